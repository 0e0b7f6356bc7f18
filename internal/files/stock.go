package files

import (
	"fmt"
	"io"
	"iter"
	"strings"

	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/ledger"
)

// NewStockReader returns a reader of stock, whose fields are sellerId, sku and
// quantity. flagPrefix is how its messages name the flags for them.
func NewStockReader(fields, set map[string]string, s Spelling, flagPrefix string) (*Reader, error) {
	// A row of stock is read as an event that adds it, with the rest constant.
	m := codec.Mapping{Fields: map[string]string{}, Set: map[string]string{
		"eventId": "stock", "eventTime": "2000-01-01", "minQuantity": "", "reference": "", "schemaVersion": "",
	}}
	if _, constant := set["quantity"]; !constant {
		m.Fields["deltaQuantity"] = "quantity"
	}
	for _, given := range [][2]map[string]string{{fields, m.Fields}, {set, m.Set}} {
		for name, value := range given[0] {
			if name != "sellerId" && name != "sku" && name != "quantity" {
				return nil, fmt.Errorf("unknown stock field %q: the fields are sellerId, sku and quantity", name)
			}
			given[1][strings.Replace(name, "quantity", "deltaQuantity", 1)] = value
		}
	}
	r, err := NewReader(m, s)
	if err != nil {
		return nil, err
	}
	r.names = strings.NewReplacer("deltaQuantity", "quantity", "--field", flagPrefix+"field", "--set", flagPrefix+"set")
	return r, nil
}

// Stock yields a file's stock. The first bad row ends it.
func (r *Reader) Stock(name string, file io.Reader) iter.Seq2[ledger.Stock, error] {
	return func(yield func(ledger.Stock, error) bool) {
		for row, err := range r.Events(name, file, false) {
			if err == nil {
				err = row.Bad
			}
			if !yield(ledger.Stock{SellerID: row.Event.SellerID, SKU: row.Event.SKU, Quantity: row.Event.DeltaQuantity}, err) || err != nil {
				return
			}
		}
	}
}
