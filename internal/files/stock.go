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

// NewStockReader returns a reader of stock, whose fields are sellerId, sku, quantity
// and an optional locationId. flagPrefix is how its messages name the flags for them.
func NewStockReader(
	fields, set map[string]string, rules codec.Rules, s Spelling, flagPrefix string,
) (*Reader, error) {
	// A row of stock is read as an event that adds it, with the rest constant.
	m := codec.Mapping{Fields: map[string]string{}, Set: map[string]string{}}
	for f := range codec.FieldCount {
		isRead := f.Declared() == ledger.FieldDeltaQuantity || f.Declared() == ledger.FieldLocationID
		if !f.Declared().Required && !isRead {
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
	rules.Unread = []string{"sellerId", "sku"}
	r, err := NewReader(m, rules, s)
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
		case "sellerId", "sku", "locationId":
			event[name] = value
		case "quantity":
			event["deltaQuantity"] = value
		default:
			return fmt.Errorf("unknown stock field %q: the fields are sellerId, sku, locationId and quantity", name)
		}
	}
	return nil
}

// Stock yields a file's stock: that of the wanted sellers, or of all if wanted is nil. The first bad
// row ends it, and so does a second row for one key and location.
func (r *Reader) Stock(name string, file io.Reader, wanted func(seller string) bool) iter.Seq2[ledger.Opening, error] {
	return func(yield func(ledger.Opening, error) bool) {
		listedAt := map[ledger.ID]int{}
		for row, err := range r.Events(name, file, false) {
			if err := cmp.Or(err, row.Bad); err != nil {
				yield(ledger.Opening{}, err)
				return
			}
			e := &row.Event
			if wanted != nil && !wanted(e.SellerID) {
				continue
			}
			place := ledger.IDOfLocation(e.Key(), e.LocationID)
			if first, isListed := listedAt[place]; isListed {
				yield(ledger.Opening{}, r.listedTwice(name, first, row))
				return
			}
			listedAt[place] = row.Line
			stock := ledger.Opening{
				SellerID: e.SellerID, SKU: e.SKU, LocationID: e.LocationID, Quantity: e.DeltaQuantity,
			}
			if !yield(stock, nil) {
				return
			}
		}
	}
}

func (r *Reader) listedTwice(name string, firstLine int, row Row) error {
	advice := r.names.Replace(adviceOnRepeat(&row.Event))
	const problem = "%s lists %s twice, on lines %d and %d: %s"
	return fmt.Errorf(problem, name, placeOf(&row.Event), firstLine, row.Line, advice)
}
