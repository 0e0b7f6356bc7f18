package main

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/stockledger/stockledger/replay"
)

type evidence = replay.Evidence

var evidenceColumns = []column[evidence]{
	textColumn("id", func(e evidence) string { return e.ID }),
	timeColumn("startedAt", func(e evidence) time.Time { return e.StartedAt }),
	textColumn("verdict", func(e evidence) string { return string(e.Verdict) }),
	numberColumn("keysChecked", func(e evidence) int64 { return e.KeysChecked }),
	numberColumn("changedRows", func(e evidence) int64 { return e.ChangedRows }),
	textColumn("runBy", func(e evidence) string { return e.RunBy }),
	textColumn("scope", func(e evidence) string { return e.Request.String() }),
}

func evidenceCommand() *cobra.Command {
	var r remote
	cmd := &cobra.Command{
		Use:   "evidence [ID]",
		Short: "List past replays, or show one's report",
		Example: `  stockledger evidence
  stockledger evidence 20260304-091500-k3x9ab --json`,
		Args: cobra.MaximumNArgs(1),
		RunE: r.action(func(ctx context.Context, args []string) error {
			if len(args) == 0 {
				return show(&r, evidenceColumns, pages[evidence](ctx, &r, url.Values{}, "replays"), "No replay has run yet.")
			}
			e, err := ask[evidence](ctx, &r, url.Values{}, "replays", args[0])
			switch {
			case status(err) == http.StatusNotFound:
				return fmt.Errorf("there is no replay %q", args[0])
			case err != nil:
				return err
			case r.format.csv:
				return show(&r, evidenceColumns, all([]evidence{e}), "")
			}
			return printEvidence(r.format, &e)
		}),
	}
	r.addList(cmd, 20)
	return cmd
}

func headline(e *evidence) string {
	rows := count(e.ChangedRows, "row differs", "rows differ")
	switch e.Verdict {
	case replay.Clean:
		return "the history is sound, and every copy agrees with it"
	case replay.Repaired:
		return count(e.ChangedRows, "row was", "rows were") + " repaired and read back"
	case replay.Drift:
		if e.DryRun {
			return "the history is sound, but " + rows + " from it; run this again with --publish to repair"
		}
		return rows + " from the history, and the repair is not confirmed"
	case replay.Failed:
		return "do not trust the stock until you have followed the runbook; nothing was changed"
	case replay.Empty:
		return "the scope matched nothing, so nothing was proved; sellers and SKUs are case-sensitive"
	case replay.Running:
		return e.Progress.Step
	}
	return "the replay did not finish, so nothing was proved"
}

const maxChangesShown = 20

func printEvidence(f format, e *evidence) error {
	if f.json {
		return printJSON(e)
	}
	fmt.Printf("%s: %s.\n\n", safe(strings.ToUpper(string(e.Verdict))), safe(headline(e)))
	t := newTable(os.Stdout)
	line := func(show bool, label, format string, args ...any) {
		if show {
			fmt.Fprintf(t, "%s\t%s\n", label, safe(fmt.Sprintf(format, args...)))
		}
	}
	mode := map[bool]string{true: "dry run", false: "publish"}[e.DryRun]
	line(true, "Replay", "%s of flow %s (%s), by %s, in %.1f s", e.ID, e.Flow, mode, e.RunBy, e.DurationSeconds)
	line(true, "Scope", "%s", &e.Request.Scope)
	line(true, "History", "%s of %s, %d applied", count(e.EventsRead, "entry", "entries"), count(e.KeysChecked, "key"), e.Accepted)
	line(!e.Request.NoAudit, "Input", "%s, %d rejected, %d being forwarded", count(e.Duplicates, "duplicate"), e.Rejected, e.Pending)
	for _, lost := range e.Lost {
		line(true, "Lost", "%s partition %d, offsets %d to %d, were deleted unread", lost.Topic, lost.Partition, lost.From, lost.To-1)
	}
	line(e.HistorySHA256 != "", "SHA-256", "%s", e.HistorySHA256)
	line(!e.DryRun, "Published", "%s", strings.TrimSuffix(fmt.Sprintf("%t: %s", e.Published, e.PublishNote), ": "))
	line(e.Error != "", "Error", "%s", e.Error)
	fmt.Fprintln(t)
	for _, c := range e.Checks {
		if c.Count == 0 {
			fmt.Fprintf(t, "%s\t%s\t%s\n", safe(string(c.Result)), safe(c.Name), safe(c.Detail))
			continue
		}
		fmt.Fprintf(t, "%s\t%s\t%s: see %s\n", safe(strings.ToUpper(string(c.Result))), safe(c.Name), count(c.Count, "fault"), safe(c.Runbook))
		for _, fault := range c.Faults {
			fmt.Fprintf(t, "\t\t%s\n", safe(fmt.Sprintf("key %q, %s partition %d offset %d: %s", fault.Key, fault.Topic, fault.Partition, fault.Offset, fault.Detail)))
		}
	}
	if err := t.Flush(); err != nil || len(e.Changes) == 0 {
		return err
	}
	fmt.Println()
	return printChanges(e)
}

func printChanges(e *evidence) error {
	type change = replay.Change
	row := func(r *replay.Row) string {
		if r == nil {
			return "none"
		}
		return fmt.Sprintf("%d (seq %d)", r.Quantity, r.Seq)
	}
	shown, err := printList(format{}, []column[change]{
		textColumn("copy", func(c change) string { return c.Copy }),
		textColumn("sellerId", func(c change) string { return c.SellerID }),
		textColumn("sku", func(c change) string { return c.SKU }),
		textColumn("problem", func(c change) string { return c.Problem }),
		textColumn("before", func(c change) string { return row(c.Before) }),
		textColumn("after", func(c change) string { return row(c.After) }),
	}, all(e.Changes[:min(len(e.Changes), maxChangesShown)]))
	if more := e.ChangedRows - int64(shown); more > 0 {
		fmt.Printf("…and %s\n", count(more, "more row"))
	}
	return err
}
