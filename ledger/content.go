package ledger

import (
	"fmt"
	"hash/maphash"
	"strings"
	"time"
)

// Content is what two events with one id must share to be the same event.
type Content struct {
	TimeMillis int64
	// Fields holds the operation's compared fields, as AppendFields writes them.
	Fields string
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
	return Content{TimeMillis: e.EventTime.UnixMilli(), Fields: string(fields)}
}

// event returns an event that has this content and nothing else.
func (c Content) event() *Event {
	e := &Event{EventTime: time.UnixMilli(c.TimeMillis).UTC()}
	ReadFields(c.Fields, e)
	return e
}

// Core returns the content without the operation's optional fields.
func (c Content) Core() Content {
	e := c.event()
	c.Fields = string(appendField(nil, e, OperationOf(e).Field))
	return c
}

// Includes reports whether c has all that other has, and perhaps more optional fields.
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
