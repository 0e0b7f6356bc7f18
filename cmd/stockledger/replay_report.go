package main

import (
	"cmp"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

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
	if e.Advice != "" {
		fmt.Fprintf(w, "%s\n\n", safe(e.Advice))
	}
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
	if e.Verdict == replay.Running && e.Progress != nil {
		return e.Progress.Step
	}
	return cmp.Or(e.Meaning, "see the checks")
}

func addReplayFacts(t table, e *replay.Evidence) {
	mode := "publish"
	if e.DryRun {
		mode = "dry run"
	}
	took := fmt.Sprintf("in %.1f s", e.DurationSeconds)
	if e.Verdict == replay.Running || e.Verdict == replay.Unfinished {
		took = "begun at " + e.StartedAt.Format(time.RFC3339)
	}
	t.row("Replay", fmt.Sprintf("%s of flow %s (%s), by %s, %s", e.ID, e.Flow, mode, e.RunBy, took))
	t.row("Scope", e.Request.Describe())
	// The totals of a replay that was cut short would pass for the whole.
	if e.HistorySHA256 != "" {
		t.row("History", fmt.Sprintf("%s of %s, %d applied",
			countAs(e.EventsRead, "entry", "entries"), count(e.KeysChecked, "key"), e.Accepted))
	}
	if e.OrdersChecked > 0 && e.Error == "" {
		t.row("Orders", fmt.Sprintf("%d checked, %d in flight", e.OrdersChecked, e.OrdersInFlight))
	}
	if e.Complete() {
		input := fmt.Sprintf("%s, %d rejected, %d being forwarded",
			count(e.Duplicates, "duplicate"), e.Rejected, e.Pending)
		if e.Ignored > 0 {
			input += fmt.Sprintf(", %d ignored", e.Ignored)
		}
		t.row("Input", input)
	}
	for _, lost := range e.Lost {
		t.row("Lost", describeSpan(lost)+": Kafka no longer holds it, and it may not have counted")
	}
	for _, aside := range e.SetAside {
		t.row("Set aside", fmt.Sprintf("%s, by %s: %s", describeSpan(aside.Span), aside.RunBy, aside.Reason))
	}
	if retired := e.RetiredViews(); len(retired) > 0 {
		t.row("Retired", "view "+strings.Join(retired, ", "))
	}
	if e.HistorySHA256 != "" {
		t.row("SHA-256", e.HistorySHA256)
	}
	if !e.DryRun && len(e.Checks) > 0 {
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
	view := ""
	if check.ViewID != "" {
		view = " (view id " + check.ViewID + ")"
	}
	if check.Count == 0 {
		t.row(string(check.Result), check.Name, check.Detail+view)
		return
	}
	t.row(strings.ToUpper(string(check.Result)), check.Name, count(check.Count, "fault")+": see "+check.Runbook+view)
	for _, fault := range check.Faults {
		if check.Name == replay.CheckLogStart { // it is about no one record
			t.row("", "", fault.Detail)
			continue
		}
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
	if row.Held != 0 {
		return fmt.Sprintf("%d, %d held (seq %d)", row.Quantity, row.Held, row.Seq)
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
