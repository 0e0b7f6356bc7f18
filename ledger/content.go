package ledger

import (
	"fmt"
	"hash/fnv"
	"hash/maphash"
	"strings"
	"time"
)

// Content is what two events with one id must share to be the same event.
type Content struct {
	TimeMillis int64
	// Fields holds the operation's compared fields, as AppendFields writes them.
	Fields string
	Scope
	// Reference is a hash of the event's reference, or zero if it has none.
	Reference uint64
}

// Content returns the part of the event that a repeat is compared by.
func (e *Event) Content() Content {
	operation := OperationOf(e)
	fields := appendField(make([]byte, 0, 64), e, operation.Field)
	for _, option := range operation.With {
		if option.Compared {
			fields = appendField(fields, e, option)
		}
	}
	return Content{
		TimeMillis: e.EventTime.UnixMilli(),
		Fields:     string(fields),
		Scope:      e.Scope(),
		Reference:  hashReference(e.Reference),
	}
}

// Content returns that of the event as it was sent.
func (e *Entry) Content() Content {
	if e.RequestedQuantity == 0 && e.RequestedTime.IsZero() { // the usual entry is spared a copy
		return e.Event.Content()
	}
	return new(e.Asked()).Content()
}

func hashReference(reference string) uint64 {
	if reference == "" {
		return 0
	}
	hash := fnv.New64a()
	hash.Write([]byte(reference))
	return hash.Sum64() | 1
}

// event returns an event that has this content and nothing else.
func (c Content) event() *Event {
	e := &Event{EventTime: time.UnixMilli(c.TimeMillis).UTC(), LocationID: c.LocationID, Origin: c.Origin}
	ReadFields(c.Fields, e)
	return e
}

// Core returns the content with only its time and the field that asks for its operation.
func (c Content) Core() Content {
	e := c.event()
	return Content{TimeMillis: c.TimeMillis, Fields: string(appendField(nil, e, OperationOf(e).Field))}
}

// Includes reports whether c has all of other's operation, and perhaps more optional fields.
func (c Content) Includes(other Content) bool {
	if c.Core() != other.Core() {
		return false
	}
	ours, theirs := c.event(), other.event()
	for _, option := range OperationOf(ours).With {
		if option.IsSet(theirs) && string(appendField(nil, ours, option)) != string(appendField(nil, theirs, option)) {
			return false
		}
	}
	return true
}

var contentSeed = maphash.MakeSeed()

// Hash tells apart the contents of one id, within one process.
func (c Content) Hash() uint64 { return maphash.Comparable(contentSeed, c) }

func (c Content) String() string {
	e := c.event()
	var parts []string
	for _, f := range OperationOf(e).Fields() {
		switch {
		case !f.IsSet(e):
		case f.Text != nil:
			parts = append(parts, fmt.Sprintf("%s %q", f.Name, *f.Text(e)))
		case f.Time != nil:
			parts = append(parts, f.Name+" "+f.Time(e).Format(time.RFC3339Nano))
		default:
			parts = append(parts, fmt.Sprintf("%s %d", f.Name, f.GetNumber(e)))
		}
	}
	return strings.Join(parts, ", ")
}
