package ledger

import "time"

// ExpireName is the operation of the entry that ends a hold whose time is up. No event can ask for it.
const ExpireName = "expire"

// RecordExpiry fills in the entry that ends a hold of a key which stands at level.
func RecordExpiry(e *Entry, key string, hold OpenHold, level Level, now time.Time) {
	d := Delivery{Source: NoSource}
	d.SellerID, d.SKU = SplitKey(key)
	d.EventID = ExpireName + ":" + hold.ID
	d.LocationID, d.Origin, d.OrderID = hold.LocationID, hold.Origin, hold.OrderID
	d.EventTime = now
	if hold.ExpiresMillis != 0 {
		d.EventTime = time.UnixMilli(hold.ExpiresMillis).UTC()
	}
	decision := Effect{HoldID: hold.ID, HeldDelta: -hold.Quantity}.Decision()
	decision.Record(e, &d, level, now)
	e.Operation = ExpireName
}
