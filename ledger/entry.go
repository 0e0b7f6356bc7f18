package ledger

import "time"

// Version is the format version of every record that stockledger writes.
const Version = 1

// Kind says what an entry records.
type Kind string

// The kinds of entry.
const (
	Applied    Kind = "applied"    // the event changed the stock
	Refused    Kind = "refused"    // the event did not, and its id is now known
	Correction Kind = "correction" // a replay restated the quantity
)

// An Entry is one changelog record: an acceptance and the stock after it.
type Entry struct {
	V    int  `json:"v"`
	Kind Kind `json:"kind"`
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

// A Level is a key's state after some entry. The zero Level is a key with none.
type Level struct {
	Quantity      int64
	Seq           int64
	UpdatedMillis int64
}

// Level is the fold: an entry alone gives its key's state, because a recorded
// outcome is a fact and is never decided again.
func (e *Entry) Level() Level {
	return Level{Quantity: e.Quantity, Seq: e.Seq, UpdatedMillis: e.AcceptedAt.UnixMilli()}
}

// Stock is a key's level as the stock topic and the views show it.
type Stock struct {
	SellerID  string    `json:"sellerId"`
	SKU       string    `json:"sku"`
	Quantity  int64     `json:"quantity"`
	Seq       int64     `json:"seq"`
	UpdatedAt time.Time `json:"updatedAt"`
}

// Stock names the level.
func (l Level) Stock(sellerID, sku string) Stock {
	return Stock{sellerID, sku, l.Quantity, l.Seq, time.UnixMilli(l.UpdatedMillis).UTC()}
}

// Level undoes Level.Stock.
func (s *Stock) Level() Level { return Level{s.Quantity, s.Seq, s.UpdatedAt.UnixMilli()} }

// A Sum is stock by its definition: the sum of deltaQuantity over applied
// entries. It stays exact when a subtotal passes outside int64 and comes back.
type Sum struct {
	value int64
	wraps int64
}

// Add counts one entry's delta, if the entry was applied.
func (s *Sum) Add(kind Kind, delta int64) {
	if kind != Applied {
		return
	}
	next := s.value + delta
	if delta > 0 && next < s.value {
		s.wraps++
	} else if delta < 0 && next > s.value {
		s.wraps--
	}
	s.value = next
}

// Value returns the sum, and whether it fits in an int64.
func (s Sum) Value() (int64, bool) { return s.value, s.wraps == 0 }

// Merge adds another sum to s.
func (s *Sum) Merge(o Sum) {
	s.Add(Applied, o.value)
	s.wraps += o.wraps
}
