package main

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/stockledger/stockledger/client"
	"github.com/stockledger/stockledger/ledger"
)

var entryColumns = []column[ledger.Entry]{
	numberColumn("seq", func(e ledger.Entry) int64 { return e.Seq }),
	textColumn("kind", func(e ledger.Entry) string { return strings.TrimSpace(string(e.Kind) + " " + string(e.Reason)) }),
	numberColumn("deltaQuantity", func(e ledger.Entry) int64 { return e.DeltaQuantity }),
	numberColumn("quantity", func(e ledger.Entry) int64 { return e.Quantity }),
	timeColumn("eventTime", func(e ledger.Entry) time.Time { return e.EventTime }),
	timeColumn("acceptedAt", func(e ledger.Entry) time.Time { return e.AcceptedAt }),
	textColumn("eventId", func(e ledger.Entry) string { return e.EventID }),
	textColumn("reference", func(e ledger.Entry) string { return cmp.Or(e.Reference, e.ReplayID) }),
}

func historyCommand() *cobra.Command {
	var (
		r               remote
		from, to, event string
		wait            time.Duration
	)
	cmd := &cobra.Command{
		Use:   "history SELLER SKU",
		Short: "Show the entries that explain a SKU's stock, newest first",
		Example: `  stockledger history acme MUG-350 --from 2h
  stockledger history acme MUG-350 --event ord-5512-1 --wait 5s`,
		Args: cobra.ExactArgs(2),
		RunE: r.action(func(ctx context.Context, args []string) error {
			if event != "" {
				return showEvent(ctx, &r, args[0], args[1], event, wait)
			}
			entries := pages[ledger.Entry](ctx, &r, url.Values{"from": {from}, "to": {to}}, "stock", args[0], args[1], "history")
			return unknownKey(show(&r, entryColumns, entries, "There are no entries in that time."), args[0], args[1])
		}),
	}
	cmd.Flags().StringVar(&from, "from", "", "the earliest event `time`: a date, RFC 3339, or how long ago")
	cmd.Flags().StringVar(&to, "to", "", "the latest event `time`")
	cmd.Flags().StringVar(&event, "event", "", "show only what became of the event with this `id`")
	cmd.Flags().DurationVar(&wait, "wait", 0, "how long to wait for that event")
	r.addList(cmd, 50)
	return cmd
}

func showEvent(ctx context.Context, r *remote, seller, sku, id string, wait time.Duration) error {
	answer, err := ask[client.EventAnswer](ctx, r, url.Values{"wait": {wait.String()}}, "stock", seller, sku, "events", id)
	switch {
	case status(err) == http.StatusNotFound:
		return fmt.Errorf("the ledger has not seen event %q for SKU %q of seller %q", id, sku, seller)
	case err != nil:
		return err
	case r.format.json:
		return printJSON(answer)
	}
	for _, rejection := range answer.Rejections {
		note("Rejected at partition %d offset %d as %s: %s", rejection.Source.Partition, rejection.Source.Offset, rejection.Reason, rejection.Detail)
	}
	var entries []ledger.Entry
	if answer.Entry != nil {
		entries = append(entries, *answer.Entry)
	}
	return show(r, entryColumns, all(entries), "The event did not count.")
}
