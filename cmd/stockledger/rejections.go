package main

import (
	"context"
	"net/url"
	"time"

	"github.com/spf13/cobra"

	"github.com/stockledger/stockledger/ledger"
)

func rejectionsCommand() *cobra.Command {
	var (
		r                   remote
		seller, sku, reason string
		original            bool
	)
	cmd := &cobra.Command{
		Use:   "rejections",
		Short: "Show rejected records and why, newest first",
		Example: `  stockledger rejections --seller acme --reason conflict
  stockledger rejections --reason malformed --original`,
		Args: cobra.NoArgs,
		RunE: r.action(func(ctx context.Context, _ []string) error {
			type rejection = ledger.Rejection
			columns := []column[rejection]{
				timeColumn("rejectedAt", func(r rejection) time.Time { return r.RejectedAt }),
				textColumn("reason", func(r rejection) string { return string(r.Reason) }),
				textColumn("sellerId", func(r rejection) string { return r.SellerID }),
				textColumn("sku", func(r rejection) string { return r.SKU }),
				textColumn("eventId", func(r rejection) string { return r.EventID }),
				numberColumn("partition", func(r rejection) int64 { return int64(r.Source.Partition) }),
				numberColumn("offset", func(r rejection) int64 { return r.Source.Offset }),
				textColumn("detail", func(r rejection) string { return r.Detail }),
			}
			if original {
				columns = append(columns, textColumn("original", func(r rejection) string { return string(r.Original) }))
			}
			query := url.Values{"sellerId": {seller}, "sku": {sku}, "reason": {reason}}
			return show(&r, columns, pages[rejection](ctx, &r, query, "rejections"), "There are no such rejections.")
		}),
	}
	cmd.Flags().StringVar(&seller, "seller", "", "only this seller's")
	cmd.Flags().StringVar(&sku, "sku", "", "only this SKU's")
	cmd.Flags().StringVar(&reason, "reason", "", "only those with this reason")
	var reasons []string
	for _, reason := range ledger.Reasons {
		reasons = append(reasons, string(reason))
	}
	choices(cmd, "reason", reasons...)
	cmd.Flags().BoolVar(&original, "original", false, "show each record's original bytes too")
	r.addList(cmd, 50)
	return cmd
}
