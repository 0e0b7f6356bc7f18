package main

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/stockledger/stockledger/internal/api"
)

func statusCommand() *cobra.Command {
	var r remote
	cmd := &cobra.Command{
		Use:     "status",
		Short:   "Show owners, lag, traffic and health",
		Example: "  stockledger status --server ledger.internal:8080",
		Args:    cobra.NoArgs,
		RunE: r.action(func(ctx context.Context, _ []string) error {
			s, err := ask[api.Status](ctx, &r, url.Values{}, "status")
			if err != nil {
				return err
			}
			if r.format.json {
				return printJSON(s)
			}
			return printStatus(&s)
		}),
	}
	r.format.addJSON(cmd)
	r.add(cmd)
	return cmd
}

func printStatus(s *api.Status) error {
	t := newTable(os.Stdout)
	line := func(label, format string, args ...any) {
		fmt.Fprintf(t, "%s\t%s\n", label, safe(fmt.Sprintf(format, args...)))
	}
	line("Flow", "%s, reading %s: %s", s.Flow, s.InputTopic, map[bool]string{true: "healthy", false: "NEEDS ATTENTION"}[s.Healthy])
	for _, problem := range s.Problems {
		line("Problem", "%s", problem)
	}
	line("Lag", "%s, with %s", count(s.Lag, "record"), count(len(s.Processors), "processor"))
	line("Per second", "%.1f accepted, %.1f duplicate, %.1f rejected", s.Traffic.Accepted, s.Traffic.Duplicates, s.Traffic.Rejected)
	if storm := s.Traffic.Storm; storm.Redelivered+storm.Resent > 0 {
		line("Duplicates", "%d read again and %d sent again lately: mostly %s", storm.Redelivered, storm.Resent, storm.Cause())
		for _, seller := range storm.Sellers {
			line("", "%d from seller %q", seller.Duplicates, seller.SellerID)
		}
	}
	line("View", "%s behind; complete as of %s", count(s.ViewBehind, "offset"), s.Freshness.CurrentAsOf.Format(time.RFC3339))
	if last := s.LastReplay; last != nil {
		line("Last replay", "%s, %s, of %s (%s)", last.Verdict, humanize.Time(last.StartedAt), last.Scope, last.ID)
	} else {
		line("Last replay", "none yet")
	}
	for _, loss := range s.LostInput {
		line("Lost input", "%s partition %d, offsets %d to %d, found %s", loss.Topic, loss.Partition, loss.From, loss.To-1, humanize.Time(loss.FoundAt))
	}
	fmt.Fprintln(t)
	if err := t.Flush(); err != nil {
		return err
	}
	type partition = api.PartitionStatus
	_, err := printList(format{}, []column[partition]{
		numberColumn("partition", func(p partition) int64 { return int64(p.Partition) }),
		textColumn("owner", func(p partition) string { return p.Owner }),
		numberColumn("offset", func(p partition) int64 { return p.Offset }),
		numberColumn("lag", func(p partition) int64 { return p.Lag }),
		numberColumn("loopLag", func(p partition) int64 { return p.LoopLag }),
	}, all(s.Partitions))
	return err
}
