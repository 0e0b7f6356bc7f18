package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stockledger/stockledger/ledger"
)

func TestAKeyThatOneSideLacksCountsAsZero(t *testing.T) {
	stock := []ledger.LocationStock{
		{SellerID: "acme", SKU: "same", Quantity: 4},
		{SellerID: "acme", SKU: "other", Quantity: -1},
		{SellerID: "acme", SKU: "only-ledger", Quantity: 2},
		{SellerID: "acme", SKU: "sold-out"},
	}
	export := map[stockPlace]int64{
		placeOf("acme", "same", ""): 4, placeOf("acme", "other", ""): 0,
		placeOf("acme", "only-file", ""): 3, placeOf("acme", "never-stocked", ""): 0,
	}

	var out strings.Builder
	_, err := printList(&out, asCSV, differenceColumns, differences(itemsOf(stock), export))
	require.NoError(t, err)
	assert.Equal(t, `sellerId,sku,ledger,file
acme,other,-1,0
acme,only-ledger,2,absent
acme,only-file,absent,3
`, out.String())
}

func TestAFailedListingMakesNoKeyAbsent(t *testing.T) {
	var yielded []error
	export := map[stockPlace]int64{placeOf("acme", "MUG", ""): 3}
	for _, err := range differences(thenBroken[ledger.LocationStock](), export) {
		yielded = append(yielded, err)
	}
	assert.Equal(t, []error{errBroken}, yielded)
}
