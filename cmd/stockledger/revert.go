package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/stockledger/stockledger/internal/timetext"
	"github.com/stockledger/stockledger/revert"
)

// revertFilters are the flags that pick entries.
var revertFilters = []string{"accepted-from", "accepted-to", "seller", "sku", "id", "id-prefix", "reference"}

type revertOptions struct {
	kafkaFlags               kafkaFlags
	format                   format
	memory                   string
	acceptedFrom, acceptedTo string
	past                     bool
	config                   revert.Config
	request                  revert.Request
}

func revertCommand() *cobra.Command {
	var r revertOptions
	cmd := &cobra.Command{
		Use:   "revert",
		Short: "Reverse the entries of an incident, such as a bad deploy",
		Long: `Reverse the adjustments, confirmations and transfers that match every filter given.
It only shows what it would do unless --execute is given. It is safe to repeat, and
stores evidence. Exit status 5 says that some matching entries cannot be reversed,
and 1 that nothing matches.`,
		Example: `  stockledger revert --seller acme --accepted-from 2026-03-04T09:00:00Z
  stockledger revert --id-prefix import-77- --reason 'the file was in grams' --execute
  stockledger revert --past`,
		Args:    cobra.NoArgs,
		PreRunE: refuseEmptyFilters,
		RunE:    action(r.run),
	}
	flags := cmd.Flags()
	flags.StringVar(&r.acceptedFrom, "accepted-from", "", "only entries accepted at or after this `time`")
	flags.StringVar(&r.acceptedTo, "accepted-to", "", "only entries accepted at or before this `time`")
	flags.StringVar(&r.request.SellerID, "seller", "", "only the entries of this `sellerId`")
	flags.StringVar(&r.request.SKU, "sku", "", "only the entries of this `sku`")
	flags.StringArrayVar(&r.request.EventIDs, "id", nil, "only entries with this `eventId`; repeat it for more")
	flags.Func("except", "leave out the `entry` SELLER:SKU@SEQ; repeat it for more", func(text string) error {
		exception, err := revert.ParseException(text)
		r.request.Except = append(r.request.Except, exception)
		return err
	})
	flags.StringVar(&r.request.IDPrefix, "id-prefix", "", "only entries whose eventId starts with this `text`")
	flags.StringVar(&r.request.Reference, "reference", "", "only entries whose reference is this `text`")
	flags.StringVar(&r.request.Reason, "reason", "", "`text` for the evidence")
	flags.BoolVar(&r.request.Execute, "execute", false, "send the reversals, and wait for their outcomes")
	flags.DurationVar(&r.config.Wait, "timeout", revert.DefaultWait, "how long the processors may go without progress")
	flags.BoolVar(&r.past, "past", false, "list the reverts that have been executed")
	cmd.MarkFlagsMutuallyExclusive("past", "execute")
	addReplayMemory(cmd, &r.memory)
	r.format.addJSONAndCSV(cmd)
	flags.Lookup("csv").Usage = "list every matching entry and its status, as CSV"
	r.kafkaFlags.add(cmd)
	return cmd
}

// refuseEmptyFilters keeps --seller "$SELLER", with that variable unset, from meaning every seller.
func refuseEmptyFilters(cmd *cobra.Command, _ []string) error {
	for _, name := range revertFilters {
		flag := cmd.Flags().Lookup(name)
		if flag.Changed && strings.TrimSpace(flag.Value.String()) == "" {
			return fmt.Errorf("--%s is empty", name)
		}
	}
	return nil
}

func (r *revertOptions) run(ctx context.Context, _ []string) (err error) {
	r.config.Kafka, err = r.kafkaFlags.config()
	if err != nil {
		return err
	}
	r.config.Flow = r.kafkaFlags.flow
	if r.past {
		return r.listPast(ctx)
	}
	if err := r.completeRequest(); err != nil {
		return usage(err)
	}
	r.config.Memory, err = limitReplayMemory(r.memory)
	if err != nil {
		return usage(err)
	}
	report, err := r.runAndList(ctx)
	if report == nil {
		return err
	}
	err = errors.Join(err, r.print(report))
	switch {
	case err != nil:
		return err
	case report.Matched == 0: // a misspelt filter must not pass for an incident that is undone
		return &failure{status: exitError}
	case report.Left() > 0:
		return &failure{status: exitRejected}
	}
	return nil
}

func (r *revertOptions) completeRequest() (err error) {
	r.request.AcceptedFrom, err = timetext.Bound(r.acceptedFrom, timetext.Since)
	if err != nil {
		return fmt.Errorf("--accepted-from: %w", err)
	}
	r.request.AcceptedTo, err = timetext.Bound(r.acceptedTo, timetext.Until)
	if err != nil {
		return fmt.Errorf("--accepted-to: %w", err)
	}
	err = r.request.Check()
	if errors.Is(err, revert.ErrNoFilter) {
		return fmt.Errorf("%w: give one or more of --%s", err, strings.Join(revertFilters, ", --"))
	}
	return err
}

// runAndList runs the revert. With --csv it prints each matching entry on the way.
func (r *revertOptions) runAndList(ctx context.Context) (report *revert.Report, err error) {
	if !r.format.csv {
		bar := newProgressBar(1, "reading the history")
		defer func() { _ = bar.Clear() }() // it fails only if the terminal has gone
		r.config.OnProgress = func(done, total int64) {
			bar.ChangeMax64(total + 1) // never full, since the last outcomes come after the last read
			_ = bar.Set64(done)
		}
		return revert.Run(ctx, r.config, r.request)
	}
	matches := func(yield func(revert.Match, error) bool) {
		more := true // a list that cannot be written does not stop the revert
		r.config.OnMatch = func(match revert.Match) { more = more && yield(match, nil) }
		report, err = revert.Run(ctx, r.config, r.request)
	}
	_, printErr := printList(os.Stdout, r.format, matchColumns, matches)
	return report, errors.Join(err, printErr)
}

func (r *revertOptions) print(report *revert.Report) error {
	switch {
	case r.format.json:
		return printJSON(os.Stdout, report)
	case r.format.csv:
		return printRevert(os.Stderr, report)
	}
	return printRevert(os.Stdout, report)
}

func (r *revertOptions) listPast(ctx context.Context) error {
	reports, err := revert.Past(ctx, r.config)
	if err != nil {
		return err
	}
	return show(r.format, pastRevertColumns, itemsOf(reports), "No revert has been executed.")
}
