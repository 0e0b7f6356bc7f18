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
	// Quantity is the stock after this entry.
	Quantity int64 `json:"quantity"`
	Event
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

// IsConflict reports whether the entry is of an event whose id another had first.
func (e *Entry) IsConflict() bool { return e.Kind == Refused && e.Reason == Conflict }

// Remember returns what a store keeps of the entry's event, whose ID is given,
// and the ID to keep it under. A correction has no event.
func (e *Entry) Remember(id ID) (ID, Seen) {
	seen := Seen{
		Content:        e.Content(),
		Source:         e.Source,
		AcceptedMillis: e.AcceptedAt.UnixMilli(),
		ByFormat1:      e.Operation == "",
	}
	if e.Kind == Refused {
		seen.Refusal = e.Reason
	}
	if e.IsConflict() {
		id = id.OfConflict(seen.Content)
	}
	return id, seen
}
