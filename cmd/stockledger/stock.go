package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/stockledger/stockledger/internal/api"
	"github.com/stockledger/stockledger/ledger"
)

type stock struct {
	remote
	seller, prefix, asOf, knownAt, compare string
	stockFile                              stockFileFlags
}

var stockColumns = []column[ledger.Stock]{
	textColumn("sellerId", func(s ledger.Stock) string { return s.SellerID }),
	textColumn("sku", func(s ledger.Stock) string { return s.SKU }),
	numberColumn("quantity", func(s ledger.Stock) int64 { return s.Quantity }),
	numberColumn("seq", func(s ledger.Stock) int64 { return s.Seq }),
	timeColumn("updatedAt", func(s ledger.Stock) time.Time { return s.UpdatedAt }),
}

func stockCommand() *cobra.Command {
	var s stock
	cmd := &cobra.Command{
		Use:   "stock [SELLER [SKU...]]",
		Short: "Show stock, or compare it with another system's export",
		Example: `  stockledger stock acme
  stockledger stock acme MUG-350 --as-of 2026-03-04
  stockledger stock --csv > stock.csv
  stockledger stock --compare export.csv --set sellerId=acme --field quantity=OnHand`,
		RunE: s.action(s.run),
	}
	cmd.Flags().StringVar(&s.prefix, "prefix", "", "list only SKUs that start with this `text`")
	cmd.Flags().StringVar(&s.asOf, "as-of", "", "count events dated up to this `time`")
	cmd.Flags().StringVar(&s.knownAt, "known-at", "", "count events accepted up to this `time`")
	cmd.Flags().StringVar(&s.compare, "compare", "", "list the differences from this `file` of stock; exit 3 if there are any")
	s.stockFile.add(cmd, "")
	s.addList(cmd, 0)
	return cmd
}

func (s *stock) run(ctx context.Context, args []string) error {
	if len(args) > 0 {
		s.seller = args[0]
	}
	switch {
	case len(args) < 2 && s.asOf+s.knownAt != "":
		return usage(errors.New("--as-of and --known-at need a seller and a SKU"))
	case len(args) > 1 && s.compare+s.prefix != "", s.prefix != "" && (s.seller == "" || s.compare != ""):
		return usage(errors.New("--prefix takes one seller and no SKU; --compare takes at most a seller"))
	case s.compare != "":
		return s.compareWithFile(ctx)
	case len(args) < 2:
		return show(&s.remote, stockColumns, pages[ledger.Stock](ctx, &s.remote, url.Values{"sellerId": {s.seller}, "prefix": {s.prefix}}, "stock"), "There is no such stock yet.")
	}
	var found []ledger.Stock
	for _, sku := range args[1:] {
		answer, err := ask[api.StockAnswer](ctx, &s.remote, url.Values{"asOf": {s.asOf}, "knownAt": {s.knownAt}}, "stock", s.seller, sku)
		if err != nil {
			return unknownKey(err, s.seller, sku)
		}
		if s.warnIfStale(answer.Freshness); s.format.json && len(args) == 2 {
			return printJSON(answer)
		}
		found = append(found, answer.Stock)
	}
	return show(&s.remote, stockColumns, all(found), "")
}

func unknownKey(err error, seller, sku string) error {
	if status(err) == http.StatusNotFound {
		return fmt.Errorf("the ledger has no SKU %q of seller %q; both are case-sensitive", sku, seller)
	}
	return err
}

// A difference lacks the quantity of the side that does not have the key.
type difference struct {
	api.Key
	Ledger *int64 `json:"ledger"`
	File   *int64 `json:"file"`
}

func quantityColumn(name string, quantity func(difference) *int64) column[difference] {
	return column[difference]{name: name, number: true, text: func(d difference) string {
		if quantity(d) == nil {
			return "absent"
		}
		return strconv.FormatInt(*quantity(d), 10)
	}}
}

// compareWithFile takes a key that one side lacks as zero there, since exports
// often leave out what is sold out.
func (s *stock) compareWithFile(ctx context.Context) error {
	theirs, err := s.readExport()
	if err != nil {
		return err
	}
	rows := len(theirs)
	s.limit = 0
	n, err := printList(s.format, []column[difference]{
		textColumn("sellerId", func(d difference) string { return d.SellerID }),
		textColumn("sku", func(d difference) string { return d.SKU }),
		quantityColumn("ledger", func(d difference) *int64 { return d.Ledger }),
		quantityColumn("file", func(d difference) *int64 { return d.File }),
	}, func(yield func(difference, error) bool) {
		for ours, err := range pages[ledger.Stock](ctx, &s.remote, url.Values{"sellerId": {s.seller}}, "stock") {
			key := ledger.Key(ours.SellerID, ours.SKU)
			d := difference{Key: api.Key{SellerID: ours.SellerID, SKU: ours.SKU}, Ledger: &ours.Quantity}
			quantity, listed := theirs[key]
			if delete(theirs, key); listed {
				d.File = &quantity
			}
			if (err != nil || quantity != ours.Quantity) && !yield(d, err) {
				return
			}
		}
		for _, key := range slices.Sorted(maps.Keys(theirs)) {
			seller, sku := ledger.SplitKey(key)
			if theirs[key] != 0 && !yield(difference{Key: api.Key{SellerID: seller, SKU: sku}, File: new(theirs[key])}, nil) {
				return
			}
		}
	})
	if err != nil {
		return err
	}
	if note("%s from the file's %s.", count(n, "difference"), count(rows, "row")); n > 0 {
		return &exit{status: exitDrift}
	}
	return nil
}

func (s *stock) readExport() (map[string]int64, error) {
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
	for row, err := range file.stock(reader) {
		key := ledger.Key(row.SellerID, row.SKU)
		if _, twice := quantities[key]; err == nil && twice {
			err = fmt.Errorf("%s lists %q twice: give each seller and SKU one row", file.name, key)
		}
		if err != nil {
			return nil, err
		}
		if row.SellerID == cmp.Or(s.seller, row.SellerID) {
			quantities[key] = row.Quantity
		}
	}
	return quantities, nil
}
