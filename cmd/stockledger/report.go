package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/stockledger/stockledger/client"
	"github.com/stockledger/stockledger/internal/sheet"
	"github.com/stockledger/stockledger/ledger"
)

type reportOptions struct {
	remote
	query client.ReportQuery
}

func reportCommand() *cobra.Command {
	var r reportOptions
	cmd := &cobra.Command{
		Use:   "report",
		Short: "Show what became of the stock in a period, for each SKU and location",
		Long: `Show what became of the stock in a period, for each SKU and location.

In each row, opening + in - out + variance = closing. The variance is what counts found.`,
		Example: `  stockledger report --from 2026-03-01 --to 2026-03-31 --seller acme
  stockledger report --from 2026-03-01 --to 2026-03-31 --timezone Europe/London --csv > march.csv`,
		Args: cobra.NoArgs,
		RunE: r.action(r.run),
	}
	flags := cmd.Flags()
	flags.StringVar((*string)(&r.query.From), "from", "", "the first day or `time`; by default the ledger's start")
	flags.StringVar((*string)(&r.query.To), "to", "", "the last day or `time`; without it, closing is the stock")
	flags.StringVar(&r.query.SellerID, "seller", "", "show only the seller with this `id`")
	flags.StringVar(&r.query.Prefix, "prefix", "", "show only SKUs that start with this `text`; without --seller, keys")
	flags.StringVar(&r.query.Timezone, "timezone", "", "the days' `zone`, such as Europe/London; by default UTC")
	r.addList(cmd, 0)
	return cmd
}

func (r *reportOptions) run(ctx context.Context, _ []string) error {
	query := r.query
	fetch := func(ctx context.Context, paging client.Paging) (client.Page[ledger.ReportRow], error) {
		query.Paging = paging
		page, err := r.client.Report(ctx, query)
		if err == nil {
			query = query.OfPeriod(page)
		}
		return page.Page, err
	}
	rows := listItems(ctx, &r.remote, fetch)
	return show(r.format, sheet.ReportColumns, rows, "There was no such stock in that period.")
}
