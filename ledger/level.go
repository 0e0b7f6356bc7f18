package ledger

import "time"

// A Level is a key's state after some entry. The zero Level is a key with none.
type Level struct {
	// Quantity and Held are totals over the key's locations.
	Quantity, Held int64
	Seq            int64
	UpdatedMillis  int64
	// HasLocations says that Details has the key's locations. Until its first count or
	// named location, all of its stock is in the location with no name.
	HasLocations bool
}

// Published returns the part of the level that a stock record has.
func (l Level) Published() Level {
	l.HasLocations = false
	return l
}

// Stock is a key's level as the stock topic and the views show it.
type Stock struct {
	SellerID string `json:"sellerId"`
	SKU      string `json:"sku"`
	Quantity int64  `json:"quantity"`
	// Held is the sum of the open holds, and Available is Quantity less Held.
	Held      int64     `json:"held"`
	Available int64     `json:"available"`
	Seq       int64     `json:"seq"`
	UpdatedAt time.Time `json:"updatedAt"`
}

// Stock names the level.
func (l Level) Stock(sellerID, sku string) Stock {
	return Stock{
		SellerID: sellerID, SKU: sku, Quantity: l.Quantity, Held: l.Held, Available: l.Quantity - l.Held,
		Seq: l.Seq, UpdatedAt: time.UnixMilli(l.UpdatedMillis).UTC(),
	}
}

// Level undoes Level.Stock.
func (s *Stock) Level() Level {
	return Level{Quantity: s.Quantity, Held: s.Held, Seq: s.Seq, UpdatedMillis: s.UpdatedAt.UnixMilli()}
}
