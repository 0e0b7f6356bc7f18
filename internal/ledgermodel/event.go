package ledgermodel

import (
	"encoding/json"
	"strconv"
	"time"
)

// A Number is one that may be absent. Unlike a pointer, it lets events be compared.
type Number struct {
	Value int64
	IsSet bool
}

// Some returns a Number that is set.
func Some(value int64) Number { return Number{Value: value, IsSet: true} }

// MarshalJSON implements json.Marshaler.
func (n Number) MarshalJSON() ([]byte, error) { return strconv.AppendInt(nil, n.Value, 10), nil }

// UnmarshalJSON implements json.Unmarshaler.
func (n *Number) UnmarshalJSON(text []byte) (err error) {
	n.Value, err = strconv.ParseInt(string(text), 10, 64)
	n.IsSet = true
	return err
}

// A Key is a seller's SKU.
type Key struct {
	Seller string `json:"sellerId"`
	SKU    string `json:"sku"`
}

// String returns the ledger key, for a seller whose name needs no escaping.
func (k Key) String() string { return k.Seller + ":" + k.SKU }

// An Event is what a producer sends. Its time is in UTC.
type Event struct {
	ID string `json:"eventId"`
	Key
	Time      time.Time `json:"eventTime"`
	Location  string    `json:"locationId,omitzero"`
	Origin    string    `json:"origin,omitzero"`
	Reference string    `json:"reference,omitzero"`
	Request
}

// A Request is the part of an event that asks for an operation.
type Request struct {
	Delta           Number `json:"deltaQuantity,omitzero"`
	Min             Number `json:"minQuantity,omitzero"`
	Counted         Number `json:"countedQuantity,omitzero"`
	ExpectedSeq     Number `json:"expectedSeq,omitzero"`
	Transfer        int64  `json:"transferQuantity,omitzero"`
	To              string `json:"toLocationId,omitzero"`
	Hold            int64  `json:"holdQuantity,omitzero"`
	HoldSeconds     int64  `json:"holdSeconds,omitzero"`
	Confirms        string `json:"confirms,omitzero"`
	ConfirmQuantity int64  `json:"confirmQuantity,omitzero"`
	Releases        string `json:"releases,omitzero"`
	Extends         string `json:"extends,omitzero"`
	Reverses        string `json:"reverses,omitzero"`
}

// The operations, as entries name them.
const (
	adjust   = "adjust"
	count    = "count"
	transfer = "transfer"
	hold     = "hold"
	confirm  = "confirm"
	release  = "release"
	extend   = "extend"
	expire   = "expire"
	reverse  = "reverse"
)

func (r Request) operation() string {
	switch {
	case r.Counted.IsSet:
		return count
	case r.Transfer != 0:
		return transfer
	case r.Hold != 0:
		return hold
	case r.Confirms != "":
		return confirm
	case r.Releases != "":
		return release
	case r.Extends != "":
		return extend
	case r.Reverses != "":
		return reverse
	}
	return adjust
}

// NamedHold returns the id of the hold that is confirmed, released or extended, if any.
func (r Request) NamedHold() string { return r.Confirms + r.Releases + r.Extends }

func (e Event) String() string { return asJSON(e) }

func asJSON[T Event | Order | Entry](value T) string {
	text, _ := json.Marshal(value) // these have nothing that can fail
	return string(text)
}

// An Entry is a record of the changelog.
type Entry struct {
	Kind      string `json:"kind"`
	Operation string `json:"operation"`
	Reason    string `json:"reason,omitzero"`
	Seq       int64  `json:"seq"`
	Quantity  int64  `json:"quantity"`
	Held      int64  `json:"held"`
	Event
	OrderID string `json:"orderId,omitzero"`

	ToDelta           int64     `json:"toDeltaQuantity,omitzero"`
	RequestedQuantity int64     `json:"requestedQuantity,omitzero"`
	RequestedTime     time.Time `json:"requestedTime,omitzero"`
	HoldID            string    `json:"holdId,omitzero"`
	HeldDelta         int64     `json:"heldDelta,omitzero"`
	ExpiresAt         time.Time `json:"expiresAt,omitzero"`
	AcceptedAt        time.Time `json:"acceptedAt"`
}

// ReadEntry reads the value of a changelog record.
func ReadEntry(value []byte) (e Entry, err error) {
	err = json.Unmarshal(value, &e)
	return e, err
}

func (e Entry) String() string { return asJSON(e) }

func (e Entry) isApplied() bool { return e.Kind == "applied" }

// asked returns the event that the entry claims to be of.
func (e Entry) asked() Event {
	asked := e.Event
	switch {
	case asked.operation() != adjust:
		asked.Delta = Number{}
	case e.RequestedQuantity != 0:
		asked.Delta = Some(e.RequestedQuantity)
	}
	if asked.operation() == reverse && e.isApplied() {
		asked.Time, asked.To = e.RequestedTime, ""
	}
	return asked
}
