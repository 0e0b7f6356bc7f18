package revert

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/stockledger/stockledger/ledger"
)

func TestAnExceptionSparesOneOfTheEntriesThatShareAnID(t *testing.T) {
	f := newFixture(t, 2)
	f.record(
		ledger.Event{EventID: "file-1", LocationID: "LHR", DeltaQuantity: 1},
		ledger.Event{EventID: "file-1", LocationID: "MAN", DeltaQuantity: 20},
		ledger.Event{EventID: "file-1", SKU: "TEA", DeltaQuantity: 300},
		ledger.Event{EventID: "file-1", SKU: "POT", DeltaQuantity: 4000},
	)
	spared := []Exception{{SellerID: "acme", SKU: "MUG", Seq: 2}, {SellerID: "acme", SKU: "TEA ", Seq: 1}}
	f.run(Filter{IDPrefix: "file-", Except: spared}, true)
	want := map[string]int64{"acme:MUG@MAN": 20, "acme:TEA@": 300}
	require.Equal(t, want, f.stock())

	onlyExceptions := Request{Filter: Filter{Except: spared}}
	require.ErrorIs(t, onlyExceptions.Check(), ErrNoFilter)
	noEntry := Request{Filter: Filter{IDPrefix: "file-", Except: []Exception{{SellerID: "acme", SKU: "MUG"}}}}
	require.ErrorContains(t, noEntry.Check(), "cannot be an entry")
}

func TestAnExceptionIsReadAsItIsWritten(t *testing.T) {
	odd := Exception{SellerID: "a:b@1", SKU: "c:d@2", Seq: 3}
	read, err := ParseException(odd.String())
	require.NoError(t, err)
	require.Equal(t, odd, read)
	for _, text := range []string{"", "12", "acme:MUG", "MUG@12", "acme:MUG@last"} {
		_, err := ParseException(text)
		require.ErrorContains(t, err, "SELLER:SKU@SEQ", text)
	}
}
