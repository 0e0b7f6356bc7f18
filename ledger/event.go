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
	// EventID is unique within one SellerID and SKU. See Scope for the exceptions.
	EventID  string `json:"eventId,omitempty"`
	SellerID string `json:"sellerId"`
	SKU      string `json:"sku"`
	// DeltaQuantity asks for an adjustment, unless the event asks for another operation.
	DeltaQuantity int64     `json:"deltaQuantity"`
	EventTime     time.Time `json:"eventTime"`
	// MinQuantity, if set, refuses a decrease that would leave less available at the location.
	MinQuantity *int64 `json:"minQuantity,omitempty"`
	Reference   string `json:"reference,omitempty"`
	// LocationID is empty for the location with no name.
	LocationID string `json:"locationId,omitempty"`
	// Origin says who numbered EventID.
	Origin string `json:"origin,omitempty"`

	// CountedQuantity says that this much was on hand at EventTime.
	CountedQuantity *int64 `json:"countedQuantity,omitempty"`
	// ExpectedSeq, if set, refuses a count if the key's seq is another.
	ExpectedSeq *int64 `json:"expectedSeq,omitempty"`

	// TransferQuantity moves stock from LocationID to ToLocationID.
	TransferQuantity *int64 `json:"transferQuantity,omitempty"`
	ToLocationID     string `json:"toLocationId,omitempty"`

	// HoldQuantity sets stock aside for HoldSeconds.
	HoldQuantity *int64 `json:"holdQuantity,omitempty"`
	HoldSeconds  *int64 `json:"holdSeconds,omitempty"`
	// Confirms, Releases and Extends each name a hold by its EventID.
	Confirms string `json:"confirms,omitempty"`
	// ConfirmQuantity, if set, confirms only a part of the hold and frees the rest.
	ConfirmQuantity *int64 `json:"confirmQuantity,omitempty"`
	Releases        string `json:"releases,omitempty"`
	Extends         string `json:"extends,omitempty"`

	// Reverses names the adjustment, confirmation or transfer to undo.
	Reverses string `json:"reverses,omitempty"`

	// OrderID is set in the entries of an order's lines. It is no Field, so no input can set it.
	OrderID string `json:"orderId,omitempty"`
}

// Key returns the event's ledger key.
func (e *Event) Key() string { return Key(e.SellerID, e.SKU) }

// ID returns the ID of the event, whose ledger key is given. The lines of orders have
// IDs apart from those of events, and apart from each other's in every location.
func (e *Event) ID(key string) ID {
	if e.OrderID == "" {
		return NewID(key, e.EventID)
	}
	return deriveID(ofOrderLine, key, e.EventID, e.LocationID, e.OrderID)
}

// Source is a record's position in the input topic. See Sent, NoSource and
// ImportedSource for those that have none.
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

// ImportedSource stands for a record that an earlier flow read. It is the source of what is
// written later for an imported order: its lines' entries, and its rejection.
var ImportedSource = Source{Partition: -2, Offset: -1}

// OnImport returns what an earlier flow's source means in this one. Its place is dropped,
// because a record of this flow may have the same.
func (s Source) OnImport() Source {
	if s == NoSource {
		return s
	}
	return ImportedSource
}
