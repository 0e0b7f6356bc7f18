package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"os"
	"slices"
	"strconv"

	"github.com/stockledger/stockledger/client"
	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/ledger"
)

// A stockPlace is a key and, in a comparison by location, one of its locations.
type stockPlace struct {
	client.Key
	LocationID string `json:"locationId,omitempty"`
}

func placeOf(sellerID, sku, locationID string) stockPlace {
	return stockPlace{Key: client.Key{SellerID: sellerID, SKU: sku}, LocationID: locationID}
}

func (p stockPlace) compare(other stockPlace) int {
	return cmp.Or(
		cmp.Compare(p.SellerID, other.SellerID),
		cmp.Compare(p.SKU, other.SKU),
		cmp.Compare(p.LocationID, other.LocationID),
	)
}

// A difference is a place whose stock is not the same in the ledger and in a file.
// The quantity of a side that lacks the place is nil.
type difference struct {
	stockPlace
	Ledger *int64 `json:"ledger"`
	File   *int64 `json:"file"`
}

var differenceColumns = []column[difference]{
	textColumn("sellerId", func(d difference) string { return d.SellerID }),
	textColumn("sku", func(d difference) string { return d.SKU }),
	{Name: "ledger", Text: func(d difference) string { return quantityOrAbsent(d.Ledger) }, IsNumber: true},
	{Name: "file", Text: func(d difference) string { return quantityOrAbsent(d.File) }, IsNumber: true},
}

var locationDifferenceColumns = slices.Insert(slices.Clone(differenceColumns), 2,
	textColumn("locationId", func(d difference) string { return d.LocationID }))

func quantityOrAbsent(quantity *int64) string {
	if quantity == nil {
		return "absent"
	}
	return strconv.FormatInt(*quantity, 10)
}

// A stockExport is another system's stock.
type stockExport struct {
	file       *stockFile
	quantities map[stockPlace]int64
	// byLocation says that some row names a location. Otherwise the rows are totals.
	byLocation bool
}

// compareWithFile is `stock --compare`.
func (s *stockOptions) compareWithFile(ctx context.Context, seller string) error {
	status, err := ask(ctx, s.client.Status)
	if err != nil {
		return err
	}
	format := cmp.Or(status.Format, ledger.Format1) // a server of that format names none
	rules := codec.Rules{Format: format, Upgraded: status.Upgraded}
	export, err := s.readExport(rules, seller)
	if err != nil {
		return err
	}
	s.limit = 0 // a key beyond a limit would seem to be absent
	columns, listing := differenceColumns, s.listTotals(ctx, seller)
	if export.byLocation {
		columns, listing = locationDifferenceColumns, s.listComparedLocations(ctx, rules, seller)
	}
	keys := 0
	ledgerStock := func(yield func(ledger.LocationStock, error) bool) {
		for stock, err := range listing {
			keys++
			if err == nil && export.isSkipped(stock) {
				continue
			}
			if !yield(stock, err) {
				return
			}
		}
	}
	found, err := printList(os.Stdout, s.format, columns, differences(ledgerStock, export.quantities))
	if err != nil {
		return err
	}
	if export.file.Rows == 0 && keys == 0 {
		return errors.New("nothing was compared: neither the file nor the ledger has such stock")
	}
	export.noteVerdict(found)
	if found > 0 {
		return &failure{status: exitDrift}
	}
	if s.doubts.outOfDate {
		return errors.New("that is no proof, since the ledger's stock may be out of date; see `stockledger status`")
	}
	return nil
}

// listTotals gives each key's total as if it were all in the location with no name.
func (s *stockOptions) listTotals(ctx context.Context, seller string) iter.Seq2[ledger.LocationStock, error] {
	return func(yield func(ledger.LocationStock, error) bool) {
		for stock, err := range s.listStock(ctx, seller) {
			if !yield(ledger.LocationStock{SellerID: stock.SellerID, SKU: stock.SKU, Quantity: stock.Quantity}, err) {
				return
			}
		}
	}
}

// listComparedLocations gives every location, or only the one that --set says the whole file is about.
func (s *stockOptions) listComparedLocations(
	ctx context.Context, rules codec.Rules, seller string,
) iter.Seq2[ledger.LocationStock, error] {
	only := rules.Canonical(s.stockFile.mapping.Set[ledger.FieldLocationID.Name])
	return func(yield func(ledger.LocationStock, error) bool) {
		for stock, err := range s.listLocations(ctx, seller) {
			isCompared := err != nil || only == "" || stock.LocationID == only
			if isCompared && !yield(stock, err) {
				return
			}
		}
	}
}

// differences compares the ledger's stock with an export, from which it deletes each place
// that it meets. A place that one side lacks counts as zero there, since exports often
// leave out what is sold out.
func differences(
	ledgerStock iter.Seq2[ledger.LocationStock, error], export map[stockPlace]int64,
) iter.Seq2[difference, error] {
	return func(yield func(difference, error) bool) {
		for stock, err := range ledgerStock {
			if err != nil {
				yield(difference{}, err)
				return
			}
			place := placeOf(stock.SellerID, stock.SKU, stock.LocationID)
			exported, listed := export[place]
			delete(export, place)
			if exported == stock.Quantity {
				continue
			}
			found := difference{stockPlace: place, Ledger: &stock.Quantity}
			if listed {
				found.File = &exported
			}
			if !yield(found, nil) {
				return
			}
		}
		// The places that are left are those that the ledger lacks.
		for _, place := range slices.SortedFunc(maps.Keys(export), stockPlace.compare) {
			if export[place] != 0 && !yield(difference{stockPlace: place, File: new(export[place])}, nil) {
				return
			}
		}
	}
}

// readExport reads the file as the flow spells names: one seller's rows, or everyone's if seller is empty.
func (s *stockOptions) readExport(rules codec.Rules, seller string) (stockExport, error) {
	seller = rules.Canonical(seller)
	isWanted := func(rowSeller string) bool { return seller == "" || rowSeller == seller }
	file, err := openStockFile(s.compare, &s.stockFile, rules, isWanted)
	if err != nil {
		return stockExport{}, err
	}
	defer file.close()
	if err := file.check("nothing was compared", "compare"); err != nil {
		return stockExport{}, err
	}
	if file.Rows == 0 && file.otherSellers.rows > 0 {
		const problem = "nothing was compared: %s has no stock of seller %q, and %s; sellers are case-sensitive"
		return stockExport{}, fmt.Errorf(problem, file.Name, seller, &file.otherSellers)
	}
	if file.Rows == 0 && file.BadRows > 0 {
		return stockExport{}, errors.New("nothing was compared: the file has no good row")
	}
	export := stockExport{file: file, quantities: map[stockPlace]int64{}}
	for row, err := range file.stock {
		if err != nil {
			return export, err
		}
		if isWanted(row.SellerID) {
			export.quantities[placeOf(row.SellerID, row.SKU, row.LocationID)] = row.Quantity
			export.byLocation = export.byLocation || row.LocationID != ""
		}
	}
	for place := range file.unknown {
		export.byLocation = export.byLocation || place.LocationID != "" && isWanted(place.SellerID)
	}
	return export, nil
}

// isSkipped reports whether only bad rows list a place. The file then does not say that it has none.
func (e stockExport) isSkipped(stock ledger.LocationStock) bool {
	place := placeOf(stock.SellerID, stock.SKU, stock.LocationID)
	_, hasBadRow := e.file.unknown[place]
	_, hasGoodRow := e.quantities[place]
	return hasBadRow && !hasGoodRow
}

// noteVerdict says what was found, and what it leaves out.
func (e stockExport) noteVerdict(found int) {
	note(fmt.Sprintf("%s from the file's %s.", count(found, "difference"), count(e.file.Rows, "row")))
	fmt.Fprint(os.Stderr, e.file.unused())
	if e.file.BadRows > 0 {
		note("The stock that the bad rows list was not compared. If a row's SKU cannot be read, it shows as absent.")
	}
	if e.file.otherSellers.rows > 0 {
		note(fmt.Sprintf("Not compared: %s.", &e.file.otherSellers))
	}
}
