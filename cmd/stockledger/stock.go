package main

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/stockledger/stockledger/client"
	"github.com/stockledger/stockledger/ledger"
)

type stockOptions struct {
	remote
	prefix    string
	asOf      string
	knownAt   string
	compare   string
	stockFile stockFileFlags
}

var stockColumns = []column[ledger.Stock]{
	textColumn("sellerId", func(s ledger.Stock) string { return s.SellerID }),
	textColumn("sku", func(s ledger.Stock) string { return s.SKU }),
	numberColumn("quantity", func(s ledger.Stock) int64 { return s.Quantity }),
	numberColumn("seq", func(s ledger.Stock) int64 { return s.Seq }),
	timeColumn("updatedAt", func(s ledger.Stock) time.Time { return s.UpdatedAt }),
}

func stockCommand() *cobra.Command {
	var s stockOptions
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
	cmd.Flags().StringVar(&s.compare, "compare", "",
		"list the differences from this `file` of stock; exit 3 if there are any")
	s.stockFile.add(cmd, "")
	s.addList(cmd, 0)
	return cmd
}

func (s *stockOptions) run(ctx context.Context, args []string) error {
	var seller string
	var skus []string
	if len(args) > 0 {
		seller = args[0]
		skus = args[1:]
	}
	if err := s.check(seller, skus); err != nil {
		return usage(err)
	}
	switch {
	case s.compare != "":
		return s.compareWithFile(ctx, seller)
	case len(skus) > 0:
		return s.showSKUs(ctx, seller, skus)
	}
	return show(s.format, stockColumns, s.listStock(ctx, seller), "There is no such stock yet.")
}

// check refuses flags that do not go with each other or with the arguments.
func (s *stockOptions) check(seller string, skus []string) error {
	hasSKUs := len(skus) > 0
	if !hasSKUs && (s.asOf != "" || s.knownAt != "") {
		return errors.New("--as-of and --known-at need a seller and a SKU")
	}
	badPrefix := s.prefix != "" && (seller == "" || hasSKUs || s.compare != "")
	badCompare := s.compare != "" && hasSKUs
	if badPrefix || badCompare {
		return errors.New("--prefix takes one seller and no SKU; --compare takes at most a seller")
	}
	return nil
}

func (s *stockOptions) listStock(ctx context.Context, seller string) iter.Seq2[ledger.Stock, error] {
	fetch := func(ctx context.Context, paging client.Paging) (client.Page[ledger.Stock], error) {
		return s.client.ListStock(ctx, client.StockQuery{SellerID: seller, Prefix: s.prefix, Paging: paging})
	}
	return listItems(ctx, &s.remote, fetch)
}

func (s *stockOptions) showSKUs(ctx context.Context, seller string, skus []string) error {
	var found []ledger.Stock
	for _, sku := range skus {
		query := client.StockAtQuery{
			SellerID: seller,
			SKU:      sku,
			AsOf:     client.When(s.asOf),
			KnownAt:  client.When(s.knownAt),
		}
		answer, err := ask(ctx, func(ctx context.Context) (client.StockAnswer, error) {
			return s.client.StockAt(ctx, query)
		})
		if err != nil {
			s.explainAbsence(ctx, err)
			return explainUnknownSKU(err, seller, sku)
		}
		s.doubts.tell(answer.Freshness)
		if s.format.json && len(skus) == 1 {
			return printJSON(os.Stdout, answer)
		}
		found = append(found, answer.Stock)
	}
	_, err := printList(os.Stdout, s.format, stockColumns, itemsOf(found))
	return err
}

// explainUnknownSKU rewords ErrNotFound, and keeps any other error, or nil.
func explainUnknownSKU(err error, seller, sku string) error {
	if errors.Is(err, client.ErrNotFound) {
		return fmt.Errorf("the ledger has no SKU %q of seller %q; both are case-sensitive", sku, seller)
	}
	return err
}
