package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/stockledger/stockledger/client"
	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/traffic"
	"github.com/stockledger/stockledger/ledger"
)

func statusCommand() *cobra.Command {
	var r remote
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show owners, lag, traffic and health",
		Long: "Show owners, lag, traffic and health. It exits 0 once it has reported, whatever it\n" +
			"reports; a script reads \"healthy\" from --json.",
		Example: "  stockledger status --server ledger.internal:8080",
		Args:    cobra.NoArgs,
		RunE: r.action(func(ctx context.Context, _ []string) error {
			status, err := ask(ctx, r.client.Status)
			if err != nil {
				return err
			}
			if r.format.json {
				return printJSON(os.Stdout, status)
			}
			return printStatus(os.Stdout, &status)
		}),
	}
	r.format.addJSON(cmd)
	r.add(cmd)
	return cmd
}

var partitionColumns = []column[client.PartitionStatus]{
	numberColumn("partition", func(p client.PartitionStatus) int64 { return int64(p.Partition) }),
	textColumn("owner", func(p client.PartitionStatus) string { return p.Owner }),
	numberColumn("offset", func(p client.PartitionStatus) int64 { return p.Offset }),
	textColumn("lag", func(p client.PartitionStatus) string { return numberOrUnknown(p.Lag) }),
	textColumn("loopLag", func(p client.PartitionStatus) string { return numberOrUnknown(p.LoopLag) }),
}

const unknown = "unknown"

func numberOrUnknown(n int64) string {
	if n == client.Unknown {
		return unknown
	}
	return strconv.FormatInt(n, 10)
}

func printStatus(w io.Writer, s *client.Status) error {
	health := "NEEDS ATTENTION"
	if s.Healthy {
		health = "healthy"
	}
	t := newTable(w)
	t.row("Flow", fmt.Sprintf("%s, reading %s: %s", s.Flow, s.InputTopic, health))
	if s.Format == ledger.Format1 {
		t.row("Format", "1; see `stockledger upgrade`")
	}
	if s.Import != nil {
		t.row("Import", describeImport(s.Import))
	}
	addProblems(t, s)
	t.row("Lag", describeLag(s))
	addTraffic(t, s.Traffic)
	if s.Format.HasOrders() {
		t.row("Open holds", numberOrUnknown(s.OpenHolds))
		t.row("Orders", describeOrders(s.Orders))
	}
	t.row("Copies", describeCopies(s.Copies))
	t.row("View", describeView(s))
	t.row("Last replay", describeLastReplay(s))
	t.row("Checkpoint", describeLastCheckpoint(s))
	for _, loss := range s.LostInput {
		t.row("Lost input", describeLoss(loss))
	}
	t.row()
	if err := t.Flush(); err != nil {
		return err
	}
	return printTable(w, partitionColumns, s.Partitions)
}

// addProblems lists the problems, and then the runbook entries for them, once each.
func addProblems(t table, s *client.Status) {
	for _, problem := range s.Problems {
		t.row("Problem", withFlagNames(problem))
	}
	shown := map[string]bool{}
	for _, alarm := range s.Alarms {
		if !shown[alarm.Runbook] {
			t.row("See", alarm.Runbook)
		}
		shown[alarm.Runbook] = true
	}
}

func describeImport(i *client.Import) string {
	from := fmt.Sprintf("from flow %s (%s)", i.FromFlow, i.FromFlowID)
	if i.FinishedAt.IsZero() {
		return "not finished, " + from
	}
	return fmt.Sprintf("%s %s, finished %s", count(i.Records, "record"), from, humanize.Time(i.FinishedAt))
}

func describeLag(s *client.Status) string {
	if len(s.Partitions) == 0 {
		return unknown
	}
	lag := count(s.Lag, "record")
	if s.Lag == client.Unknown {
		lag = unknown
	}
	return lag + ", with " + count(len(s.Processors), "processor")
}

func describeOrders(counts map[ledger.OrderState]int64) string {
	if counts == nil {
		return unknown
	}
	var parts []string
	for _, state := range ledger.OrderStates {
		if counts[state] > 0 {
			parts = append(parts, humanize.Comma(counts[state])+" "+string(state))
		}
	}
	return cmp.Or(strings.Join(parts, ", "), "none yet")
}

func describeCopies(copies *client.Copies) string {
	if copies == nil {
		return unknown
	}
	fewest := flow.CopyCount{Replicas: copies.Replicas, InSync: copies.InSync, MinInSync: copies.MinInSyncReplicas}
	return fewest.Describe(copies.Brokers)
}

func describeView(s *client.Status) string {
	behind := count(s.ViewBehind, "offset") + " behind"
	if s.ViewBehind == client.Unknown {
		behind = "behind by an unknown amount"
	}
	if !s.ViewReady {
		return behind + "; still catching up"
	}
	return behind + "; complete as of " + s.Freshness.CurrentAsOf.Format(time.RFC3339)
}

func describeLoss(loss client.Loss) string {
	text := describeSpan(loss.Span) + ", found " + humanize.Time(loss.FoundAt)
	if loss.Cause != "" {
		text += "; the log was " + loss.Cause
	}
	if !loss.Certain {
		text += "; it may all have been processed"
	}
	return text
}

func addTraffic(t table, seen client.Traffic) {
	if seen.At.IsZero() {
		t.row("Per second", unknown)
		return
	}
	t.row("Per second", fmt.Sprintf("%.1f accepted, %.1f duplicate, %.1f rejected",
		seen.Accepted, seen.Duplicates, seen.Rejected))
	// The cause is worded as in a processor's log.
	storm := traffic.Storm{Redelivered: seen.Storm.Redelivered, Resent: seen.Storm.Resent}
	if storm.Redelivered+storm.Resent == 0 {
		return
	}
	t.row("Duplicates", fmt.Sprintf("%d read again and %d sent again lately: mostly %s",
		storm.Redelivered, storm.Resent, storm.Cause()))
	for _, seller := range seen.Storm.Sellers {
		t.row("", fmt.Sprintf("%d from seller %q", seller.Duplicates, seller.SellerID))
	}
}

func describeLastReplay(s *client.Status) string {
	last := s.LastReplay
	if last == nil && s.LostInput == nil {
		return unknown
	}
	if last == nil {
		return "none yet"
	}
	return fmt.Sprintf("%s, %s, of %s (%s)", last.Verdict, humanize.Time(last.StartedAt), last.Scope, last.ID)
}

func describeLastCheckpoint(s *client.Status) string {
	last := s.LastCheckpoint
	if last == nil && s.LostInput == nil {
		return unknown
	}
	if last == nil {
		return "none yet"
	}
	return fmt.Sprintf("signed %s, of %s (%s)", humanize.Time(last.SignedAt), countEntries(last.Entries), last.ID)
}
