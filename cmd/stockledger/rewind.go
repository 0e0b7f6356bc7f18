package main

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"github.com/stockledger/stockledger/internal/timetext"
	"github.com/stockledger/stockledger/processor"
)

var moveColumns = []column[processor.Move]{
	numberColumn("partition", func(m processor.Move) int64 { return int64(m.Partition) }),
	numberColumn("current", func(m processor.Move) int64 { return m.Current }),
	numberColumn("target", func(m processor.Move) int64 { return m.Target }),
}

type rewindOptions struct {
	kafkaFlags kafkaFlags
	format     format
	rewind     processor.Rewind
	toDatetime string
}

func rewindCommand() *cobra.Command {
	var r rewindOptions
	cmd := &cobra.Command{
		Use:   "rewind",
		Short: "Move a stopped flow's input offsets back, never forward",
		Long: "Move a stopped flow's input offsets back: never forward, and never before the flow's\n" +
			"starting point. It only shows the move unless --execute is given.",
		Example: `  stockledger rewind --to-datetime 2h
  stockledger rewind --to-earliest --execute`,
		Args: cobra.NoArgs,
		RunE: action(r.run),
	}
	flags := cmd.Flags()
	flags.Bool("to-earliest", false, "go back to the flow's first offsets")
	flags.StringVar(&r.toDatetime, "to-datetime", "",
		"go back to the records stamped at this `time`: a date, RFC 3339, or how long ago")
	flags.StringVar(&r.rewind.Offsets, "to-offset", "",
		"go back to this `offset` in every partition, or to PARTITION:OFFSET,…")
	cmd.MarkFlagsOneRequired("to-earliest", "to-datetime", "to-offset")
	cmd.MarkFlagsMutuallyExclusive("to-earliest", "to-datetime", "to-offset")
	flags.BoolVar(&r.rewind.Execute, "execute", false, "move the offsets")
	r.format.addJSON(cmd)
	r.kafkaFlags.add(cmd)
	return cmd
}

func (r *rewindOptions) run(ctx context.Context, _ []string) (err error) {
	r.rewind.Kafka, err = r.kafkaFlags.config()
	if err != nil {
		return err
	}
	r.rewind.To, err = timetext.Since(r.toDatetime)
	if err != nil {
		return usage(err)
	}
	r.rewind.Flow = r.kafkaFlags.flow
	moves, err := r.rewind.Run(ctx)
	if err != nil {
		return err
	}
	var offsets int64
	for _, move := range moves {
		offsets += move.Current - move.Target
	}
	_, err = printList(os.Stdout, r.format, moveColumns, itemsOf(moves))
	switch {
	case offsets == 0:
		note("Nothing was moved: the input holds no processed record from that point on.")
	case r.rewind.Execute:
		note("Rewound. The processors will read " + count(offsets, "offset") + " again.")
	default:
		note("Nothing was moved. With --execute, the processors would read " + count(offsets, "offset") + " again.")
	}
	return err
}
