package main

import (
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/stockledger/stockledger/cluster"
	"github.com/stockledger/stockledger/replay"
)

const maxChangesShown = 20

// printReport prints one replay's evidence, for `replay` and for `evidence ID`.
func printReport(w io.Writer, f format, e *replay.Evidence) error {
	if f.json {
		return printJSON(w, e)
	}
	fmt.Fprintf(w, "%s: %s.\n\n", safe(strings.ToUpper(string(e.Verdict))), safe(explainVerdict(e)))
	t := newTable(w)
	addReplayFacts(t, e)
	t.row()
	for _, check := range e.Checks {
		addCheck(t, check)
	}
	if err := t.Flush(); err != nil {
		return err
	}
	return printChanges(w, e)
}

func explainVerdict(e *replay.Evidence) string {
	switch e.Verdict {
	case replay.Clean:
		return "the history is sound, and every copy agrees with it"
	case replay.Repaired:
		return countAs(e.ChangedRows, "row was", "rows were") + " repaired and read back"
	case replay.Drift:
		rowsDiffer := countAs(e.ChangedRows, "row differs", "rows differ")
		if e.DryRun {
			return "the history is sound, but " + rowsDiffer + " from it; run this again with --publish to repair"
		}
		return rowsDiffer + " from the history, and the repair is not confirmed"
	case replay.Failed:
		return "do not trust the stock until you have followed the runbook; nothing was changed"
	case replay.Empty:
		return "the scope matched nothing, so nothing was proved; sellers and SKUs are case-sensitive"
	case replay.Running:
		return e.Progress.Step
	}
	return "the replay did not finish, so nothing was proved"
}

func addReplayFacts(t table, e *replay.Evidence) {
	mode := "publish"
	if e.DryRun {
		mode = "dry run"
	}
	t.row("Replay", fmt.Sprintf("%s of flow %s (%s), by %s, in %.1f s", e.ID, e.Flow, mode, e.RunBy, e.DurationSeconds))
	t.row("Scope", e.Request.String())
	t.row("History", fmt.Sprintf("%s of %s, %d applied",
		countAs(e.EventsRead, "entry", "entries"), count(e.KeysChecked, "key"), e.Accepted))
	if !e.Request.NoAudit {
		t.row("Input", fmt.Sprintf("%s, %d rejected, %d being forwarded",
			count(e.Duplicates, "duplicate"), e.Rejected, e.Pending))
	}
	for _, lost := range e.Lost {
		t.row("Lost", describeSpan(lost)+": deleted unread")
	}
	for _, aside := range e.SetAside {
		t.row("Set aside", fmt.Sprintf("%s, by %s: %s", describeSpan(aside.Span), aside.RunBy, aside.Reason))
	}
	if e.HistorySHA256 != "" {
		t.row("SHA-256", e.HistorySHA256)
	}
	if !e.DryRun {
		published := strconv.FormatBool(e.Published)
		if e.PublishNote != "" {
			published += ": " + e.PublishNote
		}
		t.row("Published", published)
	}
	if e.Error != "" {
		t.row("Error", e.Error)
	}
}

// describeSpan names a span's first and last offsets.
func describeSpan(span cluster.Span) string {
	if span.To-span.From == 1 {
		return fmt.Sprintf("%s partition %d, offset %d", span.Topic, span.Partition, span.From)
	}
	return fmt.Sprintf("%s partition %d, offsets %d to %d", span.Topic, span.Partition, span.From, span.To-1)
}

func addCheck(t table, check replay.Check) {
	if check.Count == 0 {
		t.row(string(check.Result), check.Name, check.Detail)
		return
	}
	t.row(strings.ToUpper(string(check.Result)), check.Name, count(check.Count, "fault")+": see "+safe(check.Runbook))
	for _, fault := range check.Faults {
		t.row("", "", fmt.Sprintf("key %q, %s partition %d offset %d: %s",
			fault.Key, fault.Topic, fault.Partition, fault.Offset, fault.Detail))
	}
}

var changeColumns = []column[replay.Change]{
	textColumn("copy", func(c replay.Change) string { return c.Copy }),
	textColumn("sellerId", func(c replay.Change) string { return c.SellerID }),
	textColumn("sku", func(c replay.Change) string { return c.SKU }),
	textColumn("problem", func(c replay.Change) string { return c.Problem }),
	textColumn("before", func(c replay.Change) string { return describeRow(c.Before) }),
	textColumn("after", func(c replay.Change) string { return describeRow(c.After) }),
}

func describeRow(row *replay.Row) string {
	if row == nil {
		return "none"
	}
	return fmt.Sprintf("%d (seq %d)", row.Quantity, row.Seq)
}

func printChanges(w io.Writer, e *replay.Evidence) error {
	if len(e.Changes) == 0 {
		return nil
	}
	shown := e.Changes[:min(len(e.Changes), maxChangesShown)]
	fmt.Fprintln(w)
	if err := printTable(w, changeColumns, shown); err != nil {
		return err
	}
	if more := e.ChangedRows - int64(len(shown)); more > 0 {
		fmt.Fprintf(w, "…and %s\n", count(more, "more row"))
	}
	return nil
}
