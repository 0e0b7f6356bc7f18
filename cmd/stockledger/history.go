package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/stockledger/stockledger/client"
	"github.com/stockledger/stockledger/ledger"
)

var entryColumns = []column[ledger.Entry]{
	numberColumn("seq", func(e ledger.Entry) int64 { return e.Seq }),
	textColumn("kind", kindAndReason),
	numberColumn("deltaQuantity", func(e ledger.Entry) int64 { return e.DeltaQuantity }),
	numberColumn("quantity", func(e ledger.Entry) int64 { return e.Quantity }),
	timeColumn("eventTime", func(e ledger.Entry) time.Time { return e.EventTime }),
	timeColumn("acceptedAt", func(e ledger.Entry) time.Time { return e.AcceptedAt }),
	textColumn("eventId", func(e ledger.Entry) string { return e.EventID }),
	textColumn("reference", func(e ledger.Entry) string { return cmp.Or(e.Reference, e.ReplayID) }),
	textColumn("operation", func(e ledger.Entry) string { return e.Operation }),
	textColumn("locationId", func(e ledger.Entry) string { return e.LocationID }),
	numberColumn("held", func(e ledger.Entry) int64 { return e.Held }),
	textColumn("details", entryDetails),
}

// detailFields are the fields of an event that have no column.
var detailFields = ledger.FieldsExcept(ledger.FieldEventID, ledger.FieldSellerID, ledger.FieldSKU,
	ledger.FieldDeltaQuantity, ledger.FieldEventTime, ledger.FieldReference, ledger.FieldLocationID)

// entryDetails gives what else an entry says, as in "transferQuantity=5 toLocationId=MAN".
func entryDetails(e ledger.Entry) string {
	var details []string
	add := func(name, value string) {
		if value != "" {
			details = append(details, name+"="+value)
		}
	}
	for _, field := range detailFields {
		switch {
		case !field.IsSet(&e.Event):
		case field.Text != nil:
			add(field.Name, *field.Text(&e.Event))
		default:
			add(field.Name, strconv.FormatInt(field.GetNumber(&e.Event), 10))
		}
	}
	if e.RequestedQuantity != 0 {
		add("requestedQuantity", strconv.FormatInt(e.RequestedQuantity, 10))
	}
	add("orderId", e.OrderID)
	if !e.ExpiresAt.IsZero() {
		add("expiresAt", formatTime(e.ExpiresAt))
	}
	return strings.Join(details, " ")
}

func kindAndReason(e ledger.Entry) string {
	return strings.TrimSpace(string(e.Kind) + " " + string(e.Reason))
}

type historyOptions struct {
	remote
	from      string
	to        string
	location  locationFlag
	eventID   string
	conflicts bool
	wait      time.Duration
}

func historyCommand() *cobra.Command {
	var h historyOptions
	cmd := &cobra.Command{
		Use:   "history SELLER SKU",
		Short: "Show the entries that explain a SKU's stock, newest first",
		Example: `  stockledger history acme MUG-350 --from 2h
  stockledger history acme MUG-350 --event ord-5512-1 --wait 5s`,
		Args: cobra.ExactArgs(2),
		RunE: h.action(h.run),
	}
	cmd.Flags().StringVar(&h.from, "from", "", "the earliest event `time`: a date, RFC 3339, or how long ago")
	cmd.Flags().StringVar(&h.to, "to", "", "the latest event `time`")
	cmd.Flags().Var(&h.location, "location", "show only the entries in the location with this `id`")
	cmd.Flags().StringVar(&h.eventID, "event", "", "show only what became of the event with this `id`")
	cmd.Flags().DurationVar(&h.wait, "wait", 0, "how long to wait for that event")
	cmd.Flags().BoolVar(&h.conflicts, "conflicts", false, "also show the entries of events whose id another had first")
	h.addList(cmd, 50)
	return cmd
}

func (h *historyOptions) run(ctx context.Context, args []string) error {
	seller, sku := args[0], args[1]
	if h.eventID != "" {
		return h.showEvent(ctx, seller, sku)
	}
	fetch := func(ctx context.Context, paging client.Paging) (client.Page[ledger.Entry], error) {
		return h.client.History(ctx, client.HistoryQuery{
			SellerID:   seller,
			SKU:        sku,
			From:       client.When(h.from),
			To:         client.When(h.to),
			LocationID: h.location.id,
			Conflicts:  h.conflicts,
			Paging:     paging,
		})
	}
	err := show(h.format, entryColumns, listItems(ctx, &h.remote, fetch), "There are no entries in that time.")
	return explainUnknownSKU(err, seller, sku)
}

func (h *historyOptions) showEvent(ctx context.Context, seller, sku string) error {
	query := client.EventQuery{SellerID: seller, SKU: sku, EventID: h.eventID, Wait: h.wait}
	query.LocationID = h.location.String()
	answer, err := ask(ctx, func(ctx context.Context) (client.EventAnswer, error) { return h.client.Event(ctx, query) })
	switch {
	case errors.Is(err, client.ErrNotFound):
		h.explainAbsence(ctx, err)
		return fmt.Errorf("the ledger has not seen event %q for SKU %q of seller %q", h.eventID, sku, seller)
	case err != nil:
		return err
	}
	h.doubts.tell(answer.Freshness)
	if h.format.json {
		return printJSON(os.Stdout, answer)
	}
	for _, rejection := range answer.Rejections {
		source := describeSource(rejection.Source)
		note(fmt.Sprintf("Rejected at %s as %s: %s", source, rejection.Reason, rejection.Detail))
	}
	var entries []ledger.Entry
	if answer.Entry != nil {
		entries = append(entries, *answer.Entry)
	}
	entries = append(entries, answer.Others...)
	if answer.More {
		note("That id has more than is shown; --location narrows it.")
	}
	return show(h.format, entryColumns, itemsOf(entries), "The event did not count.")
}

func describeSource(source ledger.Source) string {
	switch {
	case source.Sent():
		return fmt.Sprintf("offset %d of the loop topic", source.Offset)
	case source == ledger.ImportedSource:
		return "an earlier flow's input"
	}
	return fmt.Sprintf("partition %d offset %d", source.Partition, source.Offset)
}
