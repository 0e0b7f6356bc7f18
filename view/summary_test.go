package view

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"golang.org/x/sync/errgroup"

	"github.com/stockledger/stockledger/ledger"
)

// deliverAndHold changes a key's level, one of its locations and its holds.
func (f *fixture) deliverAndHold(key string, n int) {
	delivery, cart := eventOf(key, fmt.Sprint("in", n), 2, hour(1)), eventOf(key, fmt.Sprint("cart", n), 0, hour(1))
	delivery.LocationID = fmt.Sprint("shelf", n%5)
	cart.LocationID, cart.HoldQuantity = delivery.LocationID, new(int64(1))
	f.record(ledger.Effect{Change: 2}.Decision(), delivery)
	f.record(ledger.Effect{HoldID: cart.EventID, HeldDelta: 1, ExpiresAt: hour(23)}.Decision(), cart)
}

// disagreementIn returns an error if the parts of a summary are not all of one moment.
func disagreementIn(s Summary) error {
	var inLocations, inHolds int64
	for _, location := range s.Locations.Items {
		inLocations += location.Quantity
	}
	for _, hold := range s.Holds.Items {
		inHolds += hold.Quantity
	}
	newest := s.Entries.Items[0].Seq
	if newest != s.Stock.Seq || inLocations != s.Stock.Quantity || inHolds != s.Stock.Held {
		const detail = "%+v came with entry %d, %d in locations and %d in holds"
		return fmt.Errorf(detail, s.Stock, newest, inLocations, inHolds)
	}
	return nil
}

func TestASummaryIsOfOneMomentWhileEntriesCome(t *testing.T) {
	const commits = 100
	f := newFixture(t)
	f.deliverAndHold("acme:MUG", 0)
	v := f.open(Config{})
	var readers errgroup.Group
	for range 2 {
		readers.Go(func() error {
			for {
				summary, err := v.Summary(f.ctx, "acme", "MUG", commits)
				if err == nil {
					err = disagreementIn(summary)
				}
				if err != nil || summary.Stock.Held == commits {
					return err
				}
			}
		})
	}
	w := f.newWriter()
	defer w.Close()
	for n := 1; n < commits; n++ {
		f.deliverAndHold("acme:MUG", n)
		f.commitWith(w)
	}
	assert.NoError(t, readers.Wait())
}
