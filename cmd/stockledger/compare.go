package main

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"os"
	"slices"
	"strconv"

	"github.com/stockledger/stockledger/client"
	"github.com/stockledger/stockledger/ledger"
)

// A difference is a key whose stock is not the same in the ledger and in a file.
// The quantity of a side that lacks the key is nil.
type difference struct {
	client.Key
	Ledger *int64 `json:"ledger"`
	File   *int64 `json:"file"`
}

var differenceColumns = []column[difference]{
	textColumn("sellerId", func(d difference) string { return d.SellerID }),
	textColumn("sku", func(d difference) string { return d.SKU }),
	{name: "ledger", text: func(d difference) string { return quantityOrAbsent(d.Ledger) }, isNumber: true},
	{name: "file", text: func(d difference) string { return quantityOrAbsent(d.File) }, isNumber: true},
}

func quantityOrAbsent(quantity *int64) string {
	if quantity == nil {
		return "absent"
	}
	return strconv.FormatInt(*quantity, 10)
}

// compareWithFile is `stock --compare`.
func (s *stockOptions) compareWithFile(ctx context.Context, seller string) error {
	export, err := s.readExport(seller)
	if err != nil {
		return err
	}
	rows := len(export)
	s.limit = 0 // a key beyond a limit would seem to be absent
	keys := 0
	ledgerStock := func(yield func(ledger.Stock, error) bool) {
		for stock, err := range s.listStock(ctx, seller) {
			keys++
			if !yield(stock, err) {
				return
			}
		}
	}
	found, err := printList(os.Stdout, s.format, differenceColumns, differences(ledgerStock, export))
	if err != nil {
		return err
	}
	if rows == 0 && keys == 0 {
		return errors.New("nothing was compared: neither the file nor the ledger has such stock")
	}
	note(fmt.Sprintf("%s from the file's %s.", count(found, "difference"), count(rows, "row")))
	if found > 0 {
		return &failure{status: exitDrift}
	}
	if s.doubts.outOfDate {
		return errors.New("that is no proof, since the ledger's stock may be out of date; see `stockledger status`")
	}
	return nil
}

// differences compares the ledger's stock with an export, from which it deletes each key
// that it meets. A key that one side lacks counts as zero there, since exports often
// leave out what is sold out.
func differences(ledgerStock iter.Seq2[ledger.Stock, error], export map[string]int64) iter.Seq2[difference, error] {
	return func(yield func(difference, error) bool) {
		for stock, err := range ledgerStock {
			if err != nil {
				yield(difference{}, err)
				return
			}
			key := ledger.Key(stock.SellerID, stock.SKU)
			exported, listed := export[key]
			delete(export, key)
			if exported == stock.Quantity {
				continue
			}
			found := difference{Key: client.Key{SellerID: stock.SellerID, SKU: stock.SKU}, Ledger: &stock.Quantity}
			if listed {
				found.File = &exported
			}
			if !yield(found, nil) {
				return
			}
		}
		// The keys that are left are those that the ledger lacks.
		for _, key := range slices.Sorted(maps.Keys(export)) {
			if export[key] == 0 {
				continue
			}
			seller, sku := ledger.SplitKey(key)
			found := difference{Key: client.Key{SellerID: seller, SKU: sku}, File: new(export[key])}
			if !yield(found, nil) {
				return
			}
		}
	}
}

// readExport returns the file's quantities by ledger key: one seller's, or everyone's if seller is empty.
func (s *stockOptions) readExport(seller string) (map[string]int64, error) {
	reader, err := s.stockFile.reader()
	if err != nil {
		return nil, err
	}
	file, err := openInput(s.compare)
	if err != nil {
		return nil, err
	}
	defer file.close()
	quantities := map[string]int64{}
	for row, err := range file.stock(reader, nil) {
		if err != nil {
			return nil, err
		}
		if seller != "" && row.SellerID != seller {
			continue
		}
		key := ledger.Key(row.SellerID, row.SKU)
		if _, twice := quantities[key]; twice {
			return nil, fmt.Errorf("%s lists %q twice: give each seller and SKU one row", file.name, key)
		}
		quantities[key] = row.Quantity
	}
	return quantities, nil
}
