package files

import (
	"cmp"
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
	m := codec.Mapping{Fields: map[string]string{}, Set: map[string]string{}}
	for f := range codec.FieldCount {
		if !f.Declared().Required && f.Declared() != ledger.FieldDeltaQuantity {
			m.Fields[f.String()] = ""
		}
	}
	m.Set["eventId"], m.Set["eventTime"] = "stock", "2000-01-01"
	if _, constant := set["quantity"]; !constant {
		m.Fields["deltaQuantity"] = "quantity"
	}
	if err := cmp.Or(asEventFields(m.Fields, fields), asEventFields(m.Set, set)); err != nil {
		return nil, err
	}
	// A stock file's other members are the old system's, and may be spelled like ours.
	r, err := NewReader(m, codec.Rules{Format: ledger.Format1}, s)
	if err != nil {
		return nil, err
	}
	r.names = strings.NewReplacer(
		"deltaQuantity", "quantity", "--field", flagPrefix+"field", "--set", flagPrefix+"set")
	return r, nil
}

// asEventFields copies the settings of a stock file's fields to those of an event's.
func asEventFields(event, stock map[string]string) error {
	for name, value := range stock {
		switch name {
		case "sellerId", "sku":
			event[name] = value
		case "quantity":
			event["deltaQuantity"] = value
		default:
			return fmt.Errorf("unknown stock field %q: the fields are sellerId, sku and quantity", name)
		}
	}
	return nil
}

// Stock yields a file's stock. The first bad row ends it.
func (r *Reader) Stock(name string, file io.Reader) iter.Seq2[ledger.Stock, error] {
	return func(yield func(ledger.Stock, error) bool) {
		for row, err := range r.Events(name, file, false) {
			if err == nil {
				err = row.Bad
			}
			stock := ledger.Stock{SellerID: row.Event.SellerID, SKU: row.Event.SKU, Quantity: row.Event.DeltaQuantity}
			if !yield(stock, err) || err != nil {
				return
			}
		}
	}
}
