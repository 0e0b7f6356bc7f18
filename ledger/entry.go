package ledger

import "time"

// Kind says what an entry records.
type Kind string

// The kinds of entry.
const (
	Applied    Kind = "applied"    // the event changed the stock
	Refused    Kind = "refused"    // the event did not, and never will
	Correction Kind = "correction" // a replay restated the quantity
)

// An Entry is one changelog record: an event, its outcome and the stock after it.
// In an applied entry, DeltaQuantity is the change that was made.
type Entry struct {
	V    int  `json:"v"`
	Kind Kind `json:"kind"`
	// Operation is absent from corrections, and from the entries of format 1.
	Operation string `json:"operation,omitempty"`
	// Seq counts a key's entries of all kinds from 1, with no gaps.
	Seq int64 `json:"seq"`
	// Quantity and Held are the key's totals after this entry.
	Quantity int64 `json:"quantity"`
	Held     int64 `json:"held"`
	Event

	// ToDeltaQuantity is the part of DeltaQuantity that was made at ToLocationID. The
	// rest was made at LocationID.
	ToDeltaQuantity int64 `json:"toDeltaQuantity,omitempty"`
	// RequestedQuantity is the movement that was asked for at LocationID. It is set if
	// that was not made, because a count with a later time had already seen it.
	RequestedQuantity int64 `json:"requestedQuantity,omitempty"`
	// RequestedTime is a reversal's own time. Its EventTime is that of its target.
	RequestedTime time.Time `json:"requestedTime,omitzero"`
	// HoldID is the eventId of the hold that the entry opens, extends or ends. In a
	// refused entry it is a hold that was released before it came.
	HoldID string `json:"holdId,omitempty"`
	// HeldDelta is the change of what is held at LocationID.
	HeldDelta int64     `json:"heldDelta,omitempty"`
	ExpiresAt time.Time `json:"expiresAt,omitzero"`

	AcceptedAt time.Time `json:"acceptedAt"`
	Source     Source    `json:"source"`
	Reason     Reason    `json:"reason,omitempty"`   // of a refused entry
	ReplayID   string    `json:"replayId,omitempty"` // of a correction
}

// Change is what the entry adds to the stock on hand.
func (e *Entry) Change() int64 {
	if e.Kind != Applied {
		return 0
	}
	return e.DeltaQuantity
}

// HeldChange is what the entry adds to what is held.
func (e *Entry) HeldChange() int64 {
	if e.Kind != Applied {
		return 0
	}
	return e.HeldDelta
}

// IsCount reports whether the entry is that of a count which was accepted.
func (e *Entry) IsCount() bool { return e.Kind == Applied && e.CountedQuantity != nil }

// Moved is the movement that the entry dates at its EventTime in LocationID, whether or
// not a count had already seen it. If it has a ToLocationID, the opposite moved there.
func (e *Entry) Moved() int64 {
	switch {
	case e.Kind != Applied || e.IsCount():
		return 0
	case e.RequestedQuantity != 0:
		return e.RequestedQuantity
	}
	return e.DeltaQuantity - e.ToDeltaQuantity
}

// HasEvent reports whether the entry is an event's or an order's. Corrections and expiries are not.
func (e *Entry) HasEvent() bool { return e.Kind != Correction && e.Operation != ExpireName }

// Asked returns the event as it was sent, without what the entry has put in its fields.
func (e *Entry) Asked() Event {
	asked := e.Event
	if e.Kind != Applied {
		return asked
	}
	operation := OperationOf(&e.Event)
	asked.DeltaQuantity = 0
	if operation == Adjust {
		asked.DeltaQuantity = e.Moved()
	}
	if operation != Transfer {
		asked.ToLocationID = ""
	}
	if !e.RequestedTime.IsZero() {
		asked.EventTime = e.RequestedTime
	}
	return asked
}

// Fields returns the event fields that the entry can have, in the order in which they are written.
func (e *Entry) Fields() []*Field {
	if OperationOf(&e.Event) == Adjust {
		return Adjust.Fields()
	}
	return Fields
}

// IsConflict reports whether the entry is of an event whose id another had first.
func (e *Entry) IsConflict() bool { return e.Kind == Refused && e.Reason == Conflict }

// ActsOn reports whether the entry reverses the event with an id, or extends or ends the hold that it made.
func (e *Entry) ActsOn(eventID string) bool {
	isOfItsHold := e.HoldID == eventID && e.EventID != eventID && e.OrderID == ""
	return e.Kind == Applied && (e.Reverses == eventID || isOfItsHold)
}
