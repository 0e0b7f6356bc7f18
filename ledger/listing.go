package ledger

import "time"

// LocationStock is one location of a SKU, as the views show it.
type LocationStock struct {
	SellerID string `json:"sellerId"`
	SKU      string `json:"sku"`
	// LocationID is empty for the location with no name.
	LocationID string `json:"locationId"`
	Quantity   int64  `json:"quantity"`
	Held       int64  `json:"held"`
	Available  int64  `json:"available"`
	// CountedAt is the time of its latest count, if it has had one.
	CountedAt time.Time `json:"countedAt,omitzero"`
}

// Stock names a location of a key.
func (l Location) Stock(key, locationID string) LocationStock {
	stock := LocationStock{LocationID: locationID, Quantity: l.Quantity, Held: l.Held, Available: l.Available()}
	stock.SellerID, stock.SKU = SplitKey(key)
	stock.CountedAt = timeOf(l.Counted.Nanos)
	return stock
}

// HeldStock is an open hold, as the views show it.
type HeldStock struct {
	// HoldID is the eventId of the event that made it.
	HoldID     string `json:"holdId"`
	LocationID string `json:"locationId,omitempty"`
	Origin     string `json:"origin,omitempty"`
	// OrderID is set if the hold is a line of an order.
	OrderID    string    `json:"orderId,omitempty"`
	Quantity   int64     `json:"quantity"`
	AcceptedAt time.Time `json:"acceptedAt"`
	// ExpiresAt is absent from the line of an order that is not decided yet.
	ExpiresAt time.Time `json:"expiresAt,omitzero"`
}

// Stock returns the hold as the views show it.
func (h OpenHold) Stock() HeldStock {
	return HeldStock{
		HoldID: h.ID, LocationID: h.LocationID, Origin: h.Origin, OrderID: h.OrderID, Quantity: h.Quantity,
		AcceptedAt: time.UnixMilli(h.AcceptedMillis).UTC(),
		ExpiresAt:  timeOf(h.ExpiresMillis * int64(time.Millisecond)),
	}
}

// A LineHistory is one line of an order with its entries, as the views show it.
type LineHistory struct {
	OrderLine
	// Entries are oldest first.
	Entries []Entry `json:"entries"`
}
