package changelog

import (
	"github.com/cespare/xxhash/v2"

	"github.com/stockledger/stockledger/ledger"
)

// A DetailsChecksum stands for the quantities in one key's locations and open holds. Each is
// multiplied by a hash of its name, and the products are added up. So a view can work it out
// from its rows, and a replay from the entries' changes, with no memory of any hold.
//
// A server and a replay of different releases compare it, so the hashes must not change.
type DetailsChecksum uint64

// AddLocation adds what is on hand and held in a location.
func (c *DetailsChecksum) AddLocation(locationID string, quantity, held int64) {
	c.add(quantity, "quantity", locationID)
	c.add(held, "held", locationID)
}

// AddHold adds what a hold has.
func (c *DetailsChecksum) AddHold(name ledger.HoldName, quantity int64) {
	c.add(quantity, "hold", name.ID, name.LocationID, name.Origin, name.OrderID)
}

// AddEntry adds the changes of an entry that counts.
func (c *DetailsChecksum) AddEntry(e *ledger.Entry) {
	if e.Kind != ledger.Applied {
		return
	}
	c.AddLocation(e.LocationID, e.DeltaQuantity-e.ToDeltaQuantity, e.HeldDelta)
	c.AddLocation(e.ToLocationID, e.ToDeltaQuantity, 0)
	if e.HoldID != "" {
		c.AddHold(e.Hold().HoldName, e.HeldDelta)
	}
}

func (c *DetailsChecksum) add(quantity int64, names ...string) {
	if quantity == 0 {
		return
	}
	joined := make([]byte, 0, 128)
	for _, name := range names {
		joined = append(joined, name...)
		joined = append(joined, 0xff) // no UTF-8 text has that byte
	}
	weight := xxhash.Sum64(joined) | 1 // an odd weight turns no quantity into zero
	*c += DetailsChecksum(weight * uint64(quantity))
}
