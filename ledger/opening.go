package ledger

import "time"

// The eventIds of a key's opening stock. They are two because one id cannot be both in
// a named location and in the one with no name.
const (
	OpeningID           = "opening-stock"
	OpeningAtLocationID = "opening-stock-at-location"
)

func openingIDAt(locationID string) string {
	if locationID == "" {
		return OpeningID
	}
	return OpeningAtLocationID
}

// An Opening is what one location of a key has when a flow starts.
type Opening struct {
	SellerID, SKU, LocationID string
	Quantity                  int64
}

// OpeningEntry returns the entry of an opening that is dated at, after its key's level.
// The caller must see to it that the key's total fits in 64 bits.
func OpeningEntry(opening Opening, level Level, format Format, at, acceptedAt time.Time) (entry Entry) {
	d := Delivery{Source: NoSource, Format: format}
	d.Event = Event{
		EventID: openingIDAt(opening.LocationID), SellerID: opening.SellerID, SKU: opening.SKU,
		LocationID: opening.LocationID, DeltaQuantity: opening.Quantity, EventTime: at,
	}
	decision := Effect{Change: opening.Quantity}.Decision()
	decision.Record(&entry, &d, level, acceptedAt)
	return entry
}

// IsOpening reports whether the entry is one of OpeningEntry's.
func (e *Entry) IsOpening() bool {
	return e.Source == NoSource && (e.EventID == OpeningID || e.EventID == OpeningAtLocationID)
}
