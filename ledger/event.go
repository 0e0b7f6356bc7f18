// Package ledger is the pure core of stockledger: its types, the operations, the
// rule that decides an event, and the fold of entries into stock. It does no I/O
// and reads no clock, so processors, views and replays all get the same answers.
package ledger

import "time"

// Limits on an event.
const (
	MaxTextBytes  = 256       // each text field
	MaxEventBytes = 256 << 10 // the whole record value
	FirstYear     = 1990      // eventTime, inclusive
	LastYear      = 2200
)

// An Event asks for one operation on one key's stock. Fields declares how each
// of its members is read, written and compared.
type Event struct {
	// EventID is unique within one SellerID and SKU.
	EventID       string    `json:"eventId,omitempty"`
	SellerID      string    `json:"sellerId"`
	SKU           string    `json:"sku"`
	DeltaQuantity int64     `json:"deltaQuantity"`
	EventTime     time.Time `json:"eventTime"`
	// MinQuantity, if set, refuses a decrease that would end below it.
	MinQuantity *int64 `json:"minQuantity,omitempty"`
	Reference   string `json:"reference,omitempty"`
}

// Key returns the event's ledger key.
func (e *Event) Key() string { return Key(e.SellerID, e.SKU) }

// Source is a record's position in the input topic. See Sent and NoSource for
// those that have none.
type Source struct {
	Partition int32 `json:"partition"`
	Offset    int64 `json:"offset"`
}

// NoSource is the source of an entry that no input record caused: opening
// stock or a correction.
var NoSource = Source{Partition: -1, Offset: -1}

// SentAt returns the source of an event that was sent to a flow which took over
// its input topic. Such an event is written to its key's partition of the loop topic.
func SentAt(loopOffset int64) Source {
	return Source{Partition: NoSource.Partition, Offset: loopOffset}
}

// Sent reports whether the source is one from SentAt.
func (s Source) Sent() bool { return s.Partition == NoSource.Partition && s.Offset >= 0 }
