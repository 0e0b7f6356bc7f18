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
	query        client.RejectionQuery
	showOriginal bool
}

func rejectionsCommand() *cobra.Command {
	var r rejectionsOptions
	cmd := &cobra.Command{
		Use:   "rejections",
		Short: "Show rejected records and why, newest first",
		Example: `  stockledger rejections --seller acme --reason conflict
  stockledger rejections --event o-81
  stockledger rejections --unattributed --original`,
		Args: cobra.NoArgs,
		RunE: r.action(r.run),
	}
	cmd.Flags().StringVar(&r.query.SellerID, "seller", "", "only this seller's")
	cmd.Flags().StringVar(&r.query.SKU, "sku", "", "only this SKU's")
	cmd.Flags().StringVar(&r.query.EventID, "event", "", "only those of the event or order with this `id`")
	cmd.Flags().BoolVar(&r.query.Unattributed, "unattributed", false, "only those whose seller could not be read")
	cmd.Flags().StringVar((*string)(&r.query.Reason), "reason", "", "only those with this reason")
	var reasons []string
	for _, reason := range ledger.Reasons {
		reasons = append(reasons, string(reason))
	}
	choices(cmd, "reason", reasons...)
	cmd.Flags().BoolVar(&r.showOriginal, "original", false, "show what was kept of each record too")
	r.addList(cmd, 50)
	cmd.MarkFlagsMutuallyExclusive("seller", "unattributed")
	return cmd
}

func (r *rejectionsOptions) run(ctx context.Context, _ []string) error {
	columns := slices.Clone(rejectionColumns)
	if r.showOriginal {
		original := func(rejection ledger.Rejection) string { return string(rejection.Original) }
		columns = append(columns, textColumn("original", original))
	}
	key := func(rejection ledger.Rejection) string { return string(rejection.Key) }
	columns = append(columns, textColumn("key", key))
	fetch := func(ctx context.Context, paging client.Paging) (client.Page[ledger.Rejection], error) {
		query := r.query
		query.Paging = paging
		return r.client.Rejections(ctx, query)
	}
	if err := show(r.format, columns, listItems(ctx, &r.remote, fetch), "There are no such rejections."); err != nil {
		return err
	}
	return r.pointToUnattributed(ctx)
}

// pointToUnattributed tells of records that a filter by seller or SKU may have missed.
func (r *rejectionsOptions) pointToUnattributed(ctx context.Context) error {
	if r.query.Unattributed || r.query.SellerID == "" && r.query.SKU == "" {
		return nil
	}
	query := client.RejectionQuery{EventID: r.query.EventID, Reason: r.query.Reason, Unattributed: true}
	query.Limit = 1
	page, err := ask(ctx, func(ctx context.Context) (client.Page[ledger.Rejection], error) {
		return r.client.Rejections(ctx, query)
	})
	if len(page.Items) > 0 {
		note("Some rejected records have no seller that could be read, so this list may lack them; " +
			"`stockledger rejections --unattributed` shows them.")
	}
	return err
}
