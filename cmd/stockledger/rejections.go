package main

import (
	"context"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/stockledger/stockledger/client"
	"github.com/stockledger/stockledger/ledger"
)

var rejectionColumns = []column[ledger.Rejection]{
	timeColumn("rejectedAt", func(r ledger.Rejection) time.Time { return r.RejectedAt }),
	textColumn("reason", func(r ledger.Rejection) string { return string(r.Reason) }),
	textColumn("sellerId", func(r ledger.Rejection) string { return r.SellerID }),
	textColumn("sku", func(r ledger.Rejection) string { return r.SKU }),
	textColumn("eventId", func(r ledger.Rejection) string { return r.EventID }),
	numberColumn("partition", func(r ledger.Rejection) int64 { return int64(r.Source.Partition) }),
	numberColumn("offset", func(r ledger.Rejection) int64 { return r.Source.Offset }),
	textColumn("detail", func(r ledger.Rejection) string { return r.Detail }),
}

type rejectionsOptions struct {
	remote
	seller       string
	sku          string
	reason       string
	showOriginal bool
}

func rejectionsCommand() *cobra.Command {
	var r rejectionsOptions
	cmd := &cobra.Command{
		Use:   "rejections",
		Short: "Show rejected records and why, newest first",
		Example: `  stockledger rejections --seller acme --reason conflict
  stockledger rejections --reason malformed --original`,
		Args: cobra.NoArgs,
		RunE: r.action(r.run),
	}
	cmd.Flags().StringVar(&r.seller, "seller", "", "only this seller's")
	cmd.Flags().StringVar(&r.sku, "sku", "", "only this SKU's")
	cmd.Flags().StringVar(&r.reason, "reason", "", "only those with this reason")
	var reasons []string
	for _, reason := range ledger.Reasons {
		reasons = append(reasons, string(reason))
	}
	choices(cmd, "reason", reasons...)
	cmd.Flags().BoolVar(&r.showOriginal, "original", false, "show what was kept of each record too")
	r.addList(cmd, 50)
	return cmd
}

func (r *rejectionsOptions) run(ctx context.Context, _ []string) error {
	columns := slices.Clone(rejectionColumns)
	if r.showOriginal {
		original := func(rejection ledger.Rejection) string { return string(rejection.Original) }
		columns = append(columns, textColumn("original", original))
	}
	fetch := func(ctx context.Context, paging client.Paging) (client.Page[ledger.Rejection], error) {
		query := client.RejectionQuery{SellerID: r.seller, SKU: r.sku, Reason: ledger.Reason(r.reason), Paging: paging}
		return r.client.Rejections(ctx, query)
	}
	return show(r.format, columns, listItems(ctx, &r.remote, fetch), "There are no such rejections.")
}
