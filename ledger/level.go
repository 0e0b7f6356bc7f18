package ledger

import "time"

// A Level is a key's state after some entry. The zero Level is a key with none.
type Level struct {
	Quantity      int64
	Seq           int64
	UpdatedMillis int64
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
	updatedAt := time.UnixMilli(l.UpdatedMillis).UTC()
	return Stock{SellerID: sellerID, SKU: sku, Quantity: l.Quantity, Seq: l.Seq, UpdatedAt: updatedAt}
}

// Level undoes Level.Stock.
func (s *Stock) Level() Level {
	return Level{Quantity: s.Quantity, Seq: s.Seq, UpdatedMillis: s.UpdatedAt.UnixMilli()}
}
