package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/internal/files"
	"github.com/stockledger/stockledger/ledger"
)

// A stockFile is one for `init --opening` or `stock --compare`. Its exported fields are a dry run's report of it.
type stockFile struct {
	Name string `json:"file"`
	// Rows counts those that are used.
	Rows int64 `json:"rows"`
	rowTally
	Fields []files.FieldRead `json:"fields"`
	Sample []stockRow        `json:"sample"`

	flags  *stockFileFlags
	input  *input
	reader *files.Reader
	// unknown has the places that a bad row names. It is true for one that is listed twice, where the first row
	// is no likelier to be the whole stock than the second, so that neither is used.
	unknown      map[stockPlace]bool
	otherSellers otherSellers
}

type stockRow struct {
	stockPlace
	Quantity int64 `json:"quantity"`
}

var stockRowColumns = []column[stockRow]{
	textColumn("sellerId", func(r stockRow) string { return r.SellerID }),
	textColumn("sku", func(r stockRow) string { return r.SKU }),
	textColumn("locationId", func(r stockRow) string { return r.LocationID }),
	numberColumn("quantity", func(r stockRow) int64 { return r.Quantity }),
}

// openStockFile checks every row, and names those that are bad or left out. Only a wanted seller's places
// must be listed once. The file has to be closed.
func openStockFile(
	name string, flags *stockFileFlags, rules codec.Rules, isWanted func(seller string) bool,
) (*stockFile, error) {
	reader, err := flags.reader(rules)
	if err != nil {
		return nil, err
	}
	in, err := openInput(name)
	if err != nil {
		return nil, err
	}
	f := &stockFile{Name: in.name, flags: flags, input: in, reader: reader, unknown: map[stockPlace]bool{}}
	if err := f.checkRows(isWanted); err != nil {
		f.close()
		return nil, err
	}
	f.noteRows()
	return f, nil
}

func (f *stockFile) close() { f.input.close() }

func (f *stockFile) checkRows(isWanted func(seller string) bool) error {
	var reading files.Reading
	listing := f.reader.NewStockListing(f.Name)
	err := f.input.readRows(f.reader, io.Discard, func(row *files.Row) error {
		reading.Add(row)
		place := placeOf(row.Event.SellerID, row.Event.SKU, row.Event.LocationID)
		switch {
		case row.IsEvent() && !isWanted(place.SellerID):
			f.otherSellers.add(place.SellerID)
		case row.IsEvent():
			row.Bad = listing.Add(row)
			f.noteListing(place, row.Bad != nil)
		case row.Bad != nil && place.SKU != "" && !f.unknown[place]:
			f.unknown[place] = false
		}
		f.add(0, f.Name, row)
		return nil
	})
	f.Fields = f.reader.FieldsRead(&reading)
	return err
}

// noteListing counts a place's first row as used, until there is a second.
func (f *stockFile) noteListing(place stockPlace, isAgain bool) {
	switch {
	case !isAgain:
		f.Rows++
	case !f.unknown[place]:
		f.unknown[place] = true
		f.Rows--
	}
}

// check fails if the file may not be used. Its arguments are those of refuseBadRows.
func (f *stockFile) check(nothingDone, verb string) error {
	if f.BadRows > 0 && !f.flags.skipBad {
		return f.refuseBadRows(nothingDone, verb)
	}
	return f.checkSomeMatched(f.flags.mapping, f.Rows+f.otherSellers.rows, f.flags.prefix)
}

func (f *stockFile) checkAsOpening() error { return f.check("nothing was created", "take") }

// noteUnused says what the opening stock lacks.
func (f *stockFile) noteUnused() {
	fmt.Fprint(os.Stderr, f.unused())
	if f.BadRows > 0 {
		note("What the bad rows list has no opening stock, and so starts at 0: send a count to set it.")
	}
}

// stock yields the rows that are used, from the file's start each time.
func (f *stockFile) stock(yield func(ledger.Opening, error) bool) {
	err := f.input.readRows(f.reader, io.Discard, func(row *files.Row) error {
		e := &row.Event
		if !row.IsEvent() || f.unknown[placeOf(e.SellerID, e.SKU, e.LocationID)] {
			return nil
		}
		if !yield(files.StockOf(row), nil) {
			return errEnoughRows
		}
		return nil
	})
	if err != nil && !errors.Is(err, errEnoughRows) {
		yield(ledger.Opening{}, err)
	}
}

func (f *stockFile) takeSample() error {
	for stock, err := range f.stock {
		if err != nil || len(f.Sample) == maxExamples {
			return err
		}
		place := placeOf(stock.SellerID, stock.SKU, stock.LocationID)
		f.Sample = append(f.Sample, stockRow{stockPlace: place, Quantity: stock.Quantity})
	}
	return nil
}

// print shows the file as it is read.
func (f *stockFile) print(w io.Writer) error {
	fmt.Fprintf(w, "Read %s of stock.\n%s", count(f.Rows, "row"), f.unused())
	return cmp.Or(printFieldsRead(w, f.Name, f.Fields), printTable(w, stockRowColumns, f.Sample))
}

// otherSellers are those of the rows that are not wanted.
type otherSellers struct {
	rows  int64
	first []string
}

func (o *otherSellers) add(seller string) {
	o.rows++
	if len(o.first) < maxExamples && !slices.Contains(o.first, seller) {
		o.first = append(o.first, seller)
	}
}

func (o *otherSellers) String() string {
	rows := countAs(o.rows, "row is another seller's", "rows are other sellers'")
	return fmt.Sprintf("%s, such as %s", rows, strings.Trim(fmt.Sprintf("%q", o.first), "[]"))
}
