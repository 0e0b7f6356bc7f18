package files

import (
	"cmp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/ledger"
)

var sevenMugs = ledger.Opening{SellerID: "acme", SKU: "MUG", Quantity: 7}

// readStock returns the stock in a file named "f", up to its first error or bad row.
func readStock(t *testing.T, fields, set map[string]string, text string) (stocks []ledger.Opening, firstErr error) {
	t.Helper()
	reader, err := NewStockReader(codec.Mapping{Fields: fields, Set: set}, codec.LatestRules, Spelling{}, "--opening-")
	require.NoError(t, err)
	listing := reader.NewStockListing("f")
	for row, err := range reader.Events("f", strings.NewReader(text)) {
		if err := cmp.Or(err, row.Bad); err != nil {
			return stocks, err
		}
		if !row.IsEvent() {
			continue
		}
		if err := listing.Add(&row); err != nil {
			return stocks, err
		}
		stocks = append(stocks, StockOf(&row))
	}
	return stocks, nil
}

func TestAStockFileIsReadWhateverItsOtherMembersSay(t *testing.T) {
	texts := []string{
		"sellerId,sku,quantity\nacme,MUG,7\n",
		"Seller ID,SKU,Quantity,Min Quantity,eventTime,schemaVersion\nacme,MUG,7,none,never,9\n",
		`{"sellerId":"acme","sku":"MUG","quantity":7,"minQuantity":"none","seller_id":12,"deltaQuantity":1}`,
	}
	for _, text := range texts {
		stocks, err := readStock(t, nil, nil, text)
		require.NoError(t, err, text)
		require.Equal(t, []ledger.Opening{sevenMugs}, stocks, text)
	}
}

func TestStockFieldsCanBeMappedOrConstant(t *testing.T) {
	fields := map[string]string{"sku": "article", "quantity": "on hand"}
	stocks, err := readStock(t, fields, map[string]string{"sellerId": "acme"}, "article,on hand\nMUG,7\n")
	require.NoError(t, err)
	require.Equal(t, []ledger.Opening{sevenMugs}, stocks)

	stocks, err = readStock(t, nil, map[string]string{"quantity": "7"}, "sellerId,sku\nacme,MUG\n")
	require.NoError(t, err)
	require.Equal(t, []ledger.Opening{sevenMugs}, stocks)
}

func TestAStockFileHasNoneOfAnEventsOtherFields(t *testing.T) {
	m := codec.Mapping{Fields: map[string]string{"eventId": "id"}}
	_, err := NewStockReader(m, codec.LatestRules, Spelling{}, "--opening-")
	require.ErrorContains(t, err, `unknown stock field "eventId"`)
}

func TestAStockFilesBadRowNamesItsOwnField(t *testing.T) {
	stocks, err := readStock(t, nil, nil, "sellerId,sku,quantity\nacme,MUG,7\nacme,CUP,many\nacme,JUG,1\n")
	require.EqualError(t, err, `f:3: quantity "many" is not a whole number`)
	require.Equal(t, []ledger.Opening{sevenMugs}, stocks)
}

func TestAStockFilesErrorsNameItsOwnFieldsAndFlags(t *testing.T) {
	_, err := readStock(t, nil, nil, "sellerId,sku,count\nacme,MUG,7\n")
	require.ErrorContains(t, err, "--opening-field quantity=COLUMN")
	require.ErrorContains(t, err, "--opening-set quantity=VALUE")
}

func TestAStockFileHasARowForEachLocation(t *testing.T) {
	const text = "SKU,Location,On hand\nMUG,Shop,4\nMUG,Depot,6\n"
	seller := map[string]string{"sellerId": "acme"}
	stocks, err := readStock(t, map[string]string{"quantity": "On hand", "locationId": "Location"}, seller, text)
	require.NoError(t, err)
	require.Equal(t, []ledger.Opening{
		{SellerID: "acme", SKU: "MUG", LocationID: "Shop", Quantity: 4},
		{SellerID: "acme", SKU: "MUG", LocationID: "Depot", Quantity: 6},
	}, stocks)

	_, err = readStock(t, map[string]string{"quantity": "On hand"}, seller, text)
	require.ErrorContains(t, err, `f:3: "acme:MUG" is listed twice, on lines 2 and 3`)
	require.ErrorContains(t, err, "--opening-field locationId=Location")
}
