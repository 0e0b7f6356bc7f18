package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/stockledger/stockledger/cluster"
	"github.com/stockledger/stockledger/replay"
)

type setAsideOptions struct {
	kafkaFlags kafkaFlags
	format     format
	memory     string
	config     replay.Config
	request    replay.SetAsideRequest
}

func setAsideCommand() *cobra.Command {
	var s setAsideOptions
	cmd := &cobra.Command{
		Use:   "set-aside PARTITION:OFFSET[-LAST]...",
		Short: "Record that stray changelog records have been looked into",
		Long: `Record, in the evidence topic, that changelog records which a replay fails on have
been looked into, so that replays pass again. Sound entries in a range are not
affected. A false entry that counts in the stock is first undone by an event.
It only shows what it would do unless --execute is given.`,
		Example: `  stockledger set-aside 3:9120
  stockledger set-aside 3:9120 0:500-900 --reason 'a test producer had the wrong topic' --execute`,
		Args: cobra.MinimumNArgs(1),
		RunE: action(s.run),
	}
	flags := cmd.Flags()
	flags.StringVar(&s.request.Reason, "reason", "", "`text` for the evidence; --execute needs it")
	flags.BoolVar(&s.request.Keep, "keep", false, "leave a false entry that counts in the stock as it is")
	flags.BoolVar(&s.request.Orders, "orders", false, "the records are in the orders topic, not in the changelog")
	flags.BoolVar(&s.request.Execute, "execute", false, "store the evidence")
	flags.DurationVar(&s.config.Wait, "timeout", replay.DefaultWait, "how long a processor has to undo an entry")
	addReplayMemory(cmd, &s.memory)
	s.format.addJSON(cmd)
	s.kafkaFlags.addForInput(cmd)
	return cmd
}

func (s *setAsideOptions) run(ctx context.Context, args []string) (err error) {
	s.config.Kafka, err = s.kafkaFlags.config()
	if err != nil {
		return err
	}
	s.config.Flow = s.kafkaFlags.flow
	for _, arg := range args {
		span, err := parseRecords(arg)
		if err != nil {
			return usage(err)
		}
		s.request.Spans = append(s.request.Spans, span)
	}
	if err := s.request.Check(); err != nil {
		return usage(err)
	}
	s.config.Memory, err = limitReplayMemory(s.memory)
	if err != nil {
		return usage(err)
	}
	plans, err := replay.SetRecordsAside(ctx, s.config, s.request)
	if err != nil {
		return err
	}
	if s.format.json {
		return printJSON(os.Stdout, plans)
	}
	for _, plan := range plans {
		printSetAside(os.Stdout, plan)
	}
	if s.request.Execute {
		fmt.Println("Set aside. Next, run `stockledger replay --publish`.")
	} else {
		fmt.Println("Nothing was changed. Add --reason and --execute to set this aside.")
	}
	return nil
}

// parseRecords reads PARTITION:OFFSET or PARTITION:FIRST-LAST.
func parseRecords(text string) (cluster.Span, error) {
	partitionText, offsets, _ := strings.Cut(text, ":")
	firstText, lastText, isRange := strings.Cut(offsets, "-")
	if !isRange {
		lastText = firstText
	}
	partition, errPartition := strconv.ParseUint(partitionText, 10, 31)
	first, errFirst := strconv.ParseUint(firstText, 10, 62)
	last, errLast := strconv.ParseUint(lastText, 10, 62)
	if errPartition != nil || errFirst != nil || errLast != nil {
		return cluster.Span{}, fmt.Errorf("%q is not PARTITION:OFFSET or PARTITION:FIRST-LAST", text)
	}
	return cluster.Span{Partition: int32(partition), From: int64(first), To: int64(last) + 1}, nil
}

func printSetAside(w io.Writer, plan replay.SetAsidePlan) {
	fmt.Fprintln(w, safe(describeSpan(plan.Span))+":")
	fmt.Fprintln(w, "  first fault: "+safe(plan.Fault))
	if plan.Strays > 0 {
		fmt.Fprintf(w, "  %s, with no effect on the stock\n", count(plan.Strays, "stray record"))
	}
	switch {
	case plan.Already:
		fmt.Fprintln(w, "  already set aside, as "+plan.ID)
	case plan.UndoneBy != "":
		fmt.Fprintf(w, "  1 false entry that counts, to be undone by the event %s: %+d on %s\n",
			plan.UndoneBy, plan.Change, safe(plan.Key))
	case plan.Entries > 0:
		fmt.Fprintf(w, "  %s, to be kept\n", countAs(plan.Entries, "entry that counts", "entries that count"))
	}
}
