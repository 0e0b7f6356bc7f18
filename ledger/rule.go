package ledger

import (
	"fmt"
	"time"
)

// An Outcome is how an input record ends.
type Outcome string

// The outcomes.
const (
	Accepted  Outcome = "accepted"
	Duplicate Outcome = "duplicate"
	Rejected  Outcome = "rejected"
)

// A Reason says why a record was rejected.
type Reason string

// The reasons.
const (
	Malformed          Reason = "malformed"
	Invalid            Reason = "invalid"
	UnsupportedVersion Reason = "unsupported_version"
	TooLarge           Reason = "too_large"
	TooOld             Reason = "too_old"
	Conflict           Reason = "conflict"
	BelowMinimum       Reason = "below_minimum"
	Overflow           Reason = "overflow"
)

// Reasons lists every Reason.
var Reasons = []Reason{Malformed, Invalid, UnsupportedVersion, TooLarge, TooOld, Conflict, BelowMinimum, Overflow}

// A Rejection explains one rejected input record.
type Rejection struct {
	V          int       `json:"v"`
	Reason     Reason    `json:"reason"`
	Detail     string    `json:"detail"`
	Source     Source    `json:"source"`
	SellerID   string    `json:"sellerId,omitempty"`
	SKU        string    `json:"sku,omitempty"`
	EventID    string    `json:"eventId,omitempty"`
	RejectedAt time.Time `json:"rejectedAt"`
	// Original is the record's value, base64 in JSON; Truncated says that it was cut.
	Original  []byte `json:"original,omitempty"`
	Truncated bool   `json:"truncated,omitempty"`
}

// State is all that the rule may know about an event's key.
type State struct {
	Level Level
	// Known says that the event's id has an entry, whose content is Prior.
	Known bool
	Prior Content
	// HorizonMillis is the event time of the latest forgotten id, or zero.
	HorizonMillis int64
}

// A Decision is the rule's answer.
type Decision struct {
	Outcome Outcome
	// Kind is the entry to write, with Quantity as its stock, or empty for none.
	Kind     Kind
	Quantity int64
	Reason   Reason
	Detail   string
}

// Decide is the rule: it gives a valid event its outcome.
func Decide(s State, e *Event) Decision {
	content, stock := e.Content(), s.Level.Quantity
	after := stock + e.DeltaQuantity
	reject := func(kind Kind, reason Reason, detail string) Decision {
		return Decision{Outcome: Rejected, Kind: kind, Quantity: stock, Reason: reason, Detail: detail}
	}
	switch {
	case s.Known && s.Prior == content:
		return Decision{Outcome: Duplicate, Quantity: stock}
	case s.Known:
		return reject("", Conflict, fmt.Sprintf("this id is known with %s; the event has %s", s.Prior, content))
	case content.TimeMillis <= s.HorizonMillis:
		return reject("", TooOld, fmt.Sprintf("ids dated up to %s are forgotten, so this could be a repeat", millis(s.HorizonMillis)))
	case (e.DeltaQuantity > 0) != (after > stock):
		return reject(Refused, Overflow, fmt.Sprintf("stock %d%+d does not fit in 64 bits", stock, e.DeltaQuantity))
	case content.HasMin && e.DeltaQuantity < 0 && after < content.Min:
		return reject(Refused, BelowMinimum, fmt.Sprintf("stock %d would fall to %d, below minQuantity %d", stock, after, content.Min))
	}
	return Decision{Outcome: Accepted, Kind: Applied, Quantity: after}
}

// Entry returns the entry that records the decision, after the key's level.
func (d *Decision) Entry(level Level, e *Event, source Source, now time.Time) Entry {
	return Entry{V: Version, Kind: d.Kind, Seq: level.Seq + 1, Quantity: d.Quantity, Event: *e, AcceptedAt: now, Source: source, Reason: d.Reason}
}

func (c Content) String() string {
	s := fmt.Sprintf("deltaQuantity %d, eventTime %s", c.Delta, millis(c.TimeMillis))
	if c.HasMin {
		s += fmt.Sprintf(", minQuantity %d", c.Min)
	}
	return s
}

func millis(ms int64) string { return time.UnixMilli(ms).UTC().Format(time.RFC3339Nano) }
