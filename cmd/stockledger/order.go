package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/stockledger/stockledger/client"
	"github.com/stockledger/stockledger/ledger"
)

func orderCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "order",
		Short: "Place, confirm, release, extend or show an order",
		Long: "An order gets all its lines or none. Each command is safe to repeat. Exit status 5 means\n" +
			"that the request was refused, and 1 that it may still be pending: run the command again.",
		Example: `  stockledger order place o-81 --hold 15m acme MUG 2 zed TEA 1@LHR
  stockledger order confirm o-81`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return errors.New("say what to do: place, confirm, release, extend or show")
		},
	}
	cmd.AddCommand(
		placeOrderCommand(),
		orderActionCommand(ledger.ConfirmOrder, "Take a held order's lines out of stock"),
		orderActionCommand(ledger.ReleaseOrder, "Free an order's lines, or block an order that has not come yet"),
		orderActionCommand(ledger.ExtendOrder, "Hold an order's lines for --hold from now"),
		showOrderCommand(),
	)
	return cmd
}

type orderOptions struct {
	remote
	hold time.Duration
	wait time.Duration
}

func (o *orderOptions) addRequestFlags(cmd *cobra.Command) {
	cmd.Flags().DurationVar(&o.wait, "wait", client.DefaultOrderWait, "how long to wait for the outcome")
	o.format.addJSON(cmd)
	o.add(cmd)
}

func placeOrderCommand() *cobra.Command {
	var o orderOptions
	cmd := &cobra.Command{
		Use:   "place ID SELLER SKU QUANTITY[@LOCATION]...",
		Short: "Take all of an order's lines, or hold them with --hold",
		Example: `  stockledger order place o-80 acme MUG 1
  stockledger order place o-81 --hold 15m acme MUG 2 zed TEA 1@LHR`,
		Args: cobra.MinimumNArgs(1),
		RunE: o.action(func(ctx context.Context, args []string) error {
			lines, err := parseOrderLines(args[1:])
			if err != nil {
				return usage(err)
			}
			return o.request(ctx, ledger.OrderRequest{OrderID: args[0], Lines: lines})
		}),
	}
	cmd.Flags().DurationVar(&o.hold, "hold", 0, "hold the lines for this long, instead of taking them")
	o.addRequestFlags(cmd)
	return cmd
}

// parseOrderLines takes three words for each line, because a seller or a SKU may hold any separator.
func parseOrderLines(words []string) ([]ledger.OrderLine, error) {
	const wordsPerLine = 3
	if len(words) == 0 || len(words)%wordsPerLine != 0 {
		return nil, errors.New("after the order's id, give each line as three words: SELLER SKU QUANTITY[@LOCATION]")
	}
	var lines []ledger.OrderLine
	for line := range slices.Chunk(words, wordsPerLine) {
		number, locationID, _ := strings.Cut(line[2], "@")
		quantity, err := strconv.ParseInt(number, 10, 64)
		if err != nil {
			return nil, fmt.Errorf("line %d: the quantity %q is not a whole number", len(lines)+1, number)
		}
		lines = append(lines,
			ledger.OrderLine{SellerID: line[0], SKU: line[1], LocationID: locationID, Quantity: quantity})
	}
	return lines, nil
}

func orderActionCommand(action ledger.OrderAction, short string) *cobra.Command {
	var o orderOptions
	cmd := &cobra.Command{
		Use:     string(action) + " ID",
		Short:   short,
		Example: fmt.Sprintf("  stockledger order %s o-81", action),
		Args:    cobra.ExactArgs(1),
		RunE: o.action(func(ctx context.Context, args []string) error {
			return o.request(ctx, ledger.OrderRequest{OrderID: args[0], Action: action})
		}),
	}
	if action == ledger.ExtendOrder {
		cmd.Flags().DurationVar(&o.hold, "hold", ledger.DefaultHoldSeconds*time.Second, "how long to hold the lines")
	}
	o.addRequestFlags(cmd)
	return cmd
}

func (o *orderOptions) request(ctx context.Context, request ledger.OrderRequest) error {
	if o.hold < 0 || o.hold%time.Second != 0 {
		return usage(fmt.Errorf("--hold is %s, and must be a positive number of whole seconds", o.hold))
	}
	request.HoldSeconds = int64(o.hold / time.Second)
	answer, err := ask(ctx, func(ctx context.Context) (client.OrderAnswer, error) {
		return o.client.RequestOrder(ctx, request, o.wait)
	})
	switch {
	case errors.Is(err, client.ErrRefused):
		err = &failure{status: exitRejected, err: err}
	case errors.Is(err, client.ErrPending):
		err = fmt.Errorf("%w after %s; run the same command again, and see `stockledger status`", err, o.wait)
	case err != nil:
		return err
	}
	return cmp.Or(o.print(answer), err)
}

func showOrderCommand() *cobra.Command {
	var o orderOptions
	cmd := &cobra.Command{
		Use:     "show ID",
		Short:   "Show an order's state and lines",
		Example: "  stockledger order show o-81",
		Args:    cobra.ExactArgs(1),
		RunE:    o.action(o.show),
	}
	o.format.addJSON(cmd)
	o.add(cmd)
	return cmd
}

func (o *orderOptions) show(ctx context.Context, args []string) error {
	answer, err := ask(ctx, func(ctx context.Context) (client.OrderAnswer, error) {
		return o.client.Order(ctx, args[0])
	})
	switch {
	case errors.Is(err, client.ErrNotFound):
		o.explainAbsence(ctx, err)
		return fmt.Errorf("the ledger has no order %q", args[0])
	case err != nil:
		return err
	}
	o.doubts.tell(answer.Freshness)
	return o.print(answer)
}

func (o *orderOptions) print(answer client.OrderAnswer) error {
	if o.format.json {
		return printJSON(os.Stdout, answer)
	}
	return printOrder(os.Stdout, &answer.Order)
}

func printOrder(w io.Writer, order *ledger.Order) error {
	state := string(order.State)
	if order.State == ledger.OrderHeld {
		state += " until " + order.ExpiresAt.Format(time.RFC3339)
	}
	_, err := fmt.Fprintf(w, "Order %s: %s\n", safe(order.OrderID), state)
	if err != nil || len(order.Lines) == 0 {
		return err
	}
	columns := []column[ledger.OrderLine]{
		textColumn("sellerId", func(line ledger.OrderLine) string { return line.SellerID }),
		textColumn("sku", func(line ledger.OrderLine) string { return line.SKU }),
		textColumn("locationId", func(line ledger.OrderLine) string { return line.LocationID }),
		numberColumn("quantity", func(line ledger.OrderLine) int64 { return line.Quantity }),
	}
	if len(order.Faults) > 0 {
		fault := func(line ledger.OrderLine) string { return faultOf(order, line) }
		columns = append(columns, textColumn("fault", fault))
	}
	return printTable(w, columns, order.Lines)
}

func faultOf(order *ledger.Order, line ledger.OrderLine) string {
	for _, fault := range order.Faults {
		if fault.OrderLine == line {
			return fmt.Sprintf("%s, with %d available", fault.Reason, fault.Available)
		}
	}
	return ""
}
