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
	"github.com/stockledger/stockledger/internal/timetext"
	"github.com/stockledger/stockledger/ledger"
)

type stockOptions struct {
	remote
	prefix    string
	contains  string
	asOf      string
	knownAt   string
	timezone  string
	location  locationFlag
	locations bool
	holds     bool
	compare   string
	stockFile stockFileFlags
}

var stockColumns = []column[ledger.Stock]{
	textColumn("sellerId", func(s ledger.Stock) string { return s.SellerID }),
	textColumn("sku", func(s ledger.Stock) string { return s.SKU }),
	numberColumn("quantity", func(s ledger.Stock) int64 { return s.Quantity }),
	numberColumn("seq", func(s ledger.Stock) int64 { return s.Seq }),
	timeColumn("updatedAt", func(s ledger.Stock) time.Time { return s.UpdatedAt }),
	numberColumn("held", func(s ledger.Stock) int64 { return s.Held }),
	numberColumn("available", func(s ledger.Stock) int64 { return s.Available }),
}

func stockCommand() *cobra.Command {
	var s stockOptions
	cmd := &cobra.Command{
		Use:   "stock [SELLER [SKU...]]",
		Short: "Show stock, or compare it with another system's export",
		Example: `  stockledger stock acme
  stockledger stock --contains mug
  stockledger stock acme --as-of 2026-03-31
  stockledger stock acme MUG-350 --location LHR
  stockledger stock acme MUG-350 --holds
  stockledger stock --csv > stock.csv
  stockledger stock --compare export.csv --set sellerId=acme --field quantity=OnHand`,
		RunE: s.action(s.run),
	}
	cmd.Flags().StringVar(&s.prefix, "prefix", "", "list only SKUs that start with this `text`")
	cmd.Flags().StringVar(&s.contains, "contains", "", "list only SKUs that contain this `text`, in any case")
	cmd.Flags().StringVar(&s.asOf, "as-of", "", "count events dated up to this `time`")
	cmd.Flags().StringVar(&s.knownAt, "known-at", "", "count events accepted up to this `time`")
	cmd.Flags().StringVar(&s.timezone, "timezone", "", "those times' `zone`, such as Europe/London; by default UTC")
	cmd.Flags().Var(&s.location, "location", "show the SKUs' stock in the location with this `id`")
	cmd.Flags().BoolVar(&s.locations, "locations", false, "show a row for each location")
	cmd.Flags().BoolVar(&s.holds, "holds", false, "show one SKU's open holds")
	cmd.Flags().StringVar(&s.compare, "compare", "",
		"list the differences from this `file` of stock; exit 3 if there are any")
	s.stockFile.add(cmd, "")
	s.addList(cmd, 0)
	cmd.MarkFlagsMutuallyExclusive("location", "locations", "holds", "compare", "contains")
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
	case s.contains != "":
		return show(s.format, stockColumns, s.searchStock(ctx, seller), "No SKU contains that text.")
	case s.holds:
		return s.showHolds(ctx, seller, skus[0])
	case s.locations:
		return s.showLocations(ctx, seller, skus)
	case len(skus) > 0:
		return s.showSKUs(ctx, seller, skus)
	}
	return show(s.format, stockColumns, s.listStock(ctx, seller), "There is no such stock yet.")
}

// check refuses flags that do not go with each other or with the arguments.
func (s *stockOptions) check(seller string, skus []string) error {
	hasSKUs := len(skus) > 0
	isPast := s.asOf != "" || s.knownAt != ""
	switch {
	case isPast && (s.locations || s.holds):
		return errors.New("--locations and --holds show only the present; `stockledger report` has past locations")
	case s.contains != "" && (hasSKUs || isPast || s.prefix != ""):
		return errors.New("--contains searches the present stock of all sellers or of one; it takes no SKU or --prefix")
	case s.location.id != nil && !hasSKUs:
		return errors.New("--location needs a seller and a SKU; --locations lists those of many")
	case s.holds && len(skus) != 1:
		return errors.New("--holds needs a seller and one SKU")
	case s.locations && len(skus) > 1:
		return errors.New("--locations takes at most one SKU")
	case isPast && s.compare != "":
		return errors.New("--compare compares the present stock, so it takes no --as-of or --known-at")
	}
	badPrefix := s.prefix != "" && (seller == "" || hasSKUs || s.compare != "")
	badCompare := s.compare != "" && hasSKUs
	if badPrefix || badCompare {
		return errors.New("--prefix takes one seller and no SKU; --compare takes at most a seller")
	}
	return nil
}

func (s *stockOptions) listStock(ctx context.Context, seller string) iter.Seq2[ledger.Stock, error] {
	query := client.StockQuery{
		SellerID: seller, Prefix: s.prefix, AsOf: s.pinned(s.asOf), KnownAt: s.pinned(s.knownAt), Timezone: s.timezone,
	}
	fetch := func(ctx context.Context, paging client.Paging) (client.Page[ledger.Stock], error) {
		query.Paging = paging
		return s.client.ListStock(ctx, query)
	}
	return listItems(ctx, &s.remote, fetch)
}

func (s *stockOptions) searchStock(ctx context.Context, seller string) iter.Seq2[ledger.Stock, error] {
	fetch := func(ctx context.Context, paging client.Paging) (client.Page[ledger.Stock], error) {
		return s.client.SearchStock(ctx, client.SearchQuery{Text: s.contains, SellerID: seller, Paging: paging})
	}
	return listItems(ctx, &s.remote, fetch)
}

// pinned turns a time such as "2h" into an instant, so that it is the same for every page.
// It leaves a wrong time or zone for the server to explain.
func (s *stockOptions) pinned(text string) client.When {
	zone, err := timetext.Zone(s.timezone)
	if err != nil {
		return client.When(text)
	}
	instant, err := timetext.UntilIn(text, zone)
	if err != nil {
		return client.When(text)
	}
	return client.At(instant)
}

func (s *stockOptions) showSKUs(ctx context.Context, seller string, skus []string) error {
	var found []ledger.Stock
	for _, sku := range skus {
		query := client.StockAtQuery{
			SellerID:   seller,
			SKU:        sku,
			LocationID: s.location.id,
			AsOf:       client.When(s.asOf),
			KnownAt:    client.When(s.knownAt),
			Timezone:   s.timezone,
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
