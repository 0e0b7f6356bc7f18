package files

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/ledger"
)

// NewStockReader returns a reader of stock, whose fields are sellerId, sku, quantity
// and an optional locationId. flagPrefix is how its messages name the flags for them.
func NewStockReader(stock codec.Mapping, rules codec.Rules, s Spelling, flagPrefix string) (*Reader, error) {
	// A row of stock is read as an event that adds it, with no id and a constant time.
	m := codec.Mapping{
		Fields: map[string]string{"eventId": ""}, Set: map[string]string{"eventTime": "2000-01-01T00:00:00Z"},
		Each: stock.Each, Where: stock.Where, DeriveIDs: true,
	}
	for f := range codec.FieldCount {
		isRead := f.Declared() == ledger.FieldDeltaQuantity || f.Declared() == ledger.FieldLocationID
		if !f.Declared().Required && !isRead {
			m.Fields[f.String()] = ""
		}
	}
	if _, constant := stock.Set["quantity"]; !constant {
		m.Fields["deltaQuantity"] = "quantity"
	}
	if err := cmp.Or(asEventFields(m.Fields, stock.Fields), asEventFields(m.Set, stock.Set)); err != nil {
		return nil, err
	}
	// A stock file's other members are the old system's, and may be spelled like ours.
	rules.Unread = []string{"sellerId", "sku"}
	r, err := NewReader(m, rules, s)
	if err != nil {
		return nil, err
	}
	r.isStock = true
	rewording := []string{"deltaQuantity", "quantity"}
	for _, flag := range []string{"field", "set", "each", "where"} {
		rewording = append(rewording, "--"+flag, flagPrefix+flag)
	}
	r.names = strings.NewReplacer(rewording...)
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

// StockOf returns the stock that a good row of a stock file gives.
func StockOf(row *Row) ledger.Opening {
	e := &row.Event
	return ledger.Opening{SellerID: e.SellerID, SKU: e.SKU, LocationID: e.LocationID, Quantity: e.DeltaQuantity}
}

// A StockListing finds the rows of a stock file that list a key and location again.
type StockListing struct {
	reader   *Reader
	cells    *CellReader
	fileName string
	listedAt map[ledger.ID]int
}

// NewStockListing returns an empty listing of the named file.
func (r *Reader) NewStockListing(fileName string) *StockListing {
	return &StockListing{reader: r, cells: r.NewCellReader(), fileName: fileName, listedAt: map[ledger.ID]int{}}
}

// Add takes in a good row, and fails if an earlier row has its place.
func (l *StockListing) Add(row *Row) error {
	place := ledger.IDOfLocation(row.Event.Key(), row.Event.LocationID)
	firstLine, isListed := l.listedAt[place]
	if !isListed {
		l.listedAt[place] = row.Line
		return nil
	}
	advice := l.reader.AdviceOnRepeat(&row.Event, likelyLocation(l.cells.Cells(row)))
	const problem = "%s:%d: %s is listed twice, on lines %d and %[2]d, so neither row is used: %[5]s"
	return fmt.Errorf(problem, l.fileName, row.Line, PlaceOf(&row.Event), firstLine, advice)
}

var namesALocation = regexp.MustCompile(`(?i)location|warehouse|store|depot|branch|site|plant|outlet|\bbin\b|shelf`)

// likelyLocation returns the name of a column that is not read and sounds like a location, or "".
func likelyLocation(cells []Cell) string {
	for _, cell := range cells {
		if !cell.IsRead && namesALocation.MatchString(cell.Name) {
			return cell.Name
		}
	}
	return ""
}
