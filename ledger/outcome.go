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
	// Ignored is for a record that the flow's mapping passes over.
	Ignored Outcome = "ignored"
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
	Stale              Reason = "stale"
	InFuture           Reason = "in_future"
	NotFound           Reason = "not_found"
	AlreadyEnded       Reason = "already_ended"
	Expired            Reason = "expired"
	ExceedsHold        Reason = "exceeds_hold"
	Erased             Reason = "erased"
	UnknownSchema      Reason = "unknown_schema"
)

// BeforeStart is the reason of a refused entry whose event the input topic held before
// the flow's starting point. The entry makes its id known, and there is no rejection.
const BeforeStart Reason = "before_start"

// Reasons lists every Reason that a rejection can have.
var Reasons = []Reason{
	Malformed, Invalid, UnsupportedVersion, TooLarge, TooOld, Conflict, BelowMinimum, Overflow,
	Stale, InFuture, NotFound, AlreadyEnded, Expired, ExceedsHold, Erased, UnknownSchema,
}

// A Fault says why a record does not count.
type Fault struct {
	Reason Reason
	Detail string
	// ValidInFormat1 says that format 1 reads the record as an event, which comes
	// with the fault. It may repeat one from before the flow's upgrade.
	ValidInFormat1 bool
	// Element, if not zero, is the number of the record's element that has the fault, and Excerpt what was read of it.
	Element int
	Excerpt []byte
}

// Faultf returns a Fault with a formatted detail.
func Faultf(reason Reason, detail string, args ...any) *Fault {
	return &Fault{Reason: reason, Detail: fmt.Sprintf(detail, args...)}
}

func (f *Fault) Error() string { return f.Detail }

func refuse(reason Reason, detail string, args ...any) Effect {
	return Effect{Refusal: Faultf(reason, detail, args...)}
}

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
	// Original is the fields that were read from the record or, if none could be, the
	// beginning of its value. It is base64 in JSON. Truncated says that it was cut.
	Original  []byte `json:"original,omitempty"`
	Truncated bool   `json:"truncated,omitempty"`
	// Key is that of an input record which could not be read as an event or an order. It is
	// base64 in JSON. KeyTruncated says that it was cut.
	Key          []byte `json:"key,omitempty"`
	KeyTruncated bool   `json:"keyTruncated,omitempty"`
}
