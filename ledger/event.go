// Package ledger is the pure core of stockledger: its types, the rule that
// decides an event, and the fold of entries into stock. It does no I/O and
// reads no clock, so processors, views and replays all get the same answers.
package ledger

import (
	"hash/maphash"
	"time"
)

// Limits on an event.
const (
	MaxTextBytes  = 256       // eventId, sellerId, sku and reference, each
	MaxEventBytes = 256 << 10 // the whole record value
	FirstYear     = 1990      // eventTime, inclusive
	LastYear      = 2200
)

// An Event reports one change to one key's stock.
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

// Content is what two events with one id must share to be the same event.
type Content struct {
	Delta      int64
	TimeMillis int64
	Min        int64
	HasMin     bool
}

// Content returns the part of the event that a repeat is compared by.
func (e *Event) Content() Content {
	c := Content{Delta: e.DeltaQuantity, TimeMillis: e.EventTime.UnixMilli()}
	if e.MinQuantity != nil {
		c.Min, c.HasMin = *e.MinQuantity, true
	}
	return c
}

var contentSeed = maphash.MakeSeed()

// Hash tells apart the contents of one id, within one process.
func (c Content) Hash() uint64 { return maphash.Comparable(contentSeed, c) }

// Source is a record's place in the input topic.
type Source struct {
	Partition int32 `json:"partition"`
	Offset    int64 `json:"offset"`
}

// NoSource is the source of an entry that no input record caused: opening
// stock or a correction.
var NoSource = Source{Partition: -1, Offset: -1}
