package main

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/stockledger/stockledger/ledger"
)

func TestADryRunTellsIDsApartAsTheLedgerDoes(t *testing.T) {
	var found collisions
	for _, e := range []ledger.Event{
		{LocationID: "A", DeltaQuantity: 1, Reference: "first"},
		{LocationID: "B", DeltaQuantity: 2},
		{LocationID: "B", DeltaQuantity: 2, Origin: "wms"},      // a repeat
		{LocationID: "B", DeltaQuantity: 3},                     // a conflict
		{DeltaQuantity: 1},                                      // a conflict
		{LocationID: "A", DeltaQuantity: 1, Reference: "other"}, // a conflict
	} {
		e.EventID, e.SellerID, e.SKU, e.EventTime = "po-1", "acme", "MUG", time.Unix(1772615700, 0)
		found.add(&e, func() string { return "here" })
	}
	assert.EqualValues(t, 1, found.Repeats)
	assert.EqualValues(t, 3, found.Conflicts)
}
