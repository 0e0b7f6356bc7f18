package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/stockledger/stockledger/client"
	"github.com/stockledger/stockledger/internal/traffic"
	"github.com/stockledger/stockledger/ledger"
)

func statusCommand() *cobra.Command {
	var r remote
	cmd := &cobra.Command{
		Use:     "status",
		Short:   "Show owners, lag, traffic and health",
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
	numberColumn("lag", func(p client.PartitionStatus) int64 { return p.Lag }),
	numberColumn("loopLag", func(p client.PartitionStatus) int64 { return p.LoopLag }),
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
	for _, problem := range s.Problems {
		t.row("Problem", problem)
	}
	t.row("Lag", count(s.Lag, "record")+", with "+count(len(s.Processors), "processor"))
	addTraffic(t, s.Traffic)
	t.row("View", fmt.Sprintf("%s behind; complete as of %s",
		count(s.ViewBehind, "offset"), s.Freshness.CurrentAsOf.Format(time.RFC3339)))
	t.row("Last replay", describeLastReplay(s.LastReplay))
	for _, loss := range s.LostInput {
		t.row("Lost input", describeSpan(loss.Span)+", found "+humanize.Time(loss.FoundAt))
	}
	t.row()
	if err := t.Flush(); err != nil {
		return err
	}
	return printTable(w, partitionColumns, s.Partitions)
}

func addTraffic(t table, seen client.Traffic) {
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

func describeLastReplay(last *client.ReplaySummary) string {
	if last == nil {
		return "none yet"
	}
	return fmt.Sprintf("%s, %s, of %s (%s)", last.Verdict, humanize.Time(last.StartedAt), last.Scope, last.ID)
}
