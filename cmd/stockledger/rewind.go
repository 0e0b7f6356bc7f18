package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/stockledger/stockledger/internal/timetext"
	"github.com/stockledger/stockledger/processor"
)

func rewindCommand() *cobra.Command {
	var (
		kafkaFlags kafkaFlags
		output     format
		rewind     processor.Rewind
		to         string
	)
	cmd := &cobra.Command{
		Use:   "rewind",
		Short: "Move a stopped flow's input offsets back, never forward",
		Long:  "Move a stopped flow's input offsets back: never forward, and never before the flow's\nstarting point. It only shows the move unless --execute is given.",
		Example: `  stockledger rewind --to-datetime 2h
  stockledger rewind --to-earliest --execute`,
		Args: cobra.NoArgs,
		RunE: action(func(ctx context.Context, _ []string) (err error) {
			if rewind.Kafka, err = kafkaFlags.config(); err != nil {
				return err
			}
			if rewind.To, err = timetext.Since(to); err != nil {
				return usage(err)
			}
			rewind.Flow = kafkaFlags.flow
			moves, err := rewind.Run(ctx)
			if err != nil {
				return err
			}
			var records int64
			for _, m := range moves {
				records += m.Current - m.Target
			}
			type move = processor.Move
			_, err = printList(output, []column[move]{
				numberColumn("partition", func(m move) int64 { return int64(m.Partition) }),
				numberColumn("current", func(m move) int64 { return m.Current }),
				numberColumn("target", func(m move) int64 { return m.Target }),
			}, all(moves))
			if rewind.Execute {
				note("Rewound. The processors will read %s again.", count(records, "offset"))
			} else {
				note("Nothing was moved. With --execute, the processors would read %s again.", count(records, "offset"))
			}
			return err
		}),
	}
	flags := cmd.Flags()
	flags.Bool("to-earliest", false, "go back to the flow's first offsets")
	flags.StringVar(&to, "to-datetime", "", "go back to the records stamped at this `time`: a date, RFC 3339, or how long ago")
	flags.StringVar(&rewind.Offsets, "to-offset", "", "go back to this `offset` in every partition, or to PARTITION:OFFSET,…")
	cmd.MarkFlagsOneRequired("to-earliest", "to-datetime", "to-offset")
	cmd.MarkFlagsMutuallyExclusive("to-earliest", "to-datetime", "to-offset")
	flags.BoolVar(&rewind.Execute, "execute", false, "move the offsets")
	output.addJSON(cmd)
	kafkaFlags.add(cmd)
	return cmd
}
