package main

import (
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/stockledger/stockledger/client"
	"github.com/stockledger/stockledger/internal/evidence"
)

type settleOptions struct {
	kafkaFlags kafkaFlags
	format     format
	reason     string
	execute    bool
}

func settleLossesCommand() *cobra.Command {
	var s settleOptions
	cmd := &cobra.Command{
		Use:   "settle-losses",
		Short: "Record that lost input has been made good, which ends its alarm",
		Long: `Record, in the evidence topic, that the input which Kafka lost has been sent again or
corrected. That ends the alarm, and changes no stock. It only lists the losses that
are open unless --execute is given.`,
		Example: `  stockledger settle-losses
  stockledger settle-losses --reason 'the producers sent 4 March again' --execute`,
		Args: cobra.NoArgs,
		RunE: action(s.run),
	}
	cmd.Flags().StringVar(&s.reason, "reason", "", "`text` for the evidence; --execute needs it")
	cmd.Flags().BoolVar(&s.execute, "execute", false, "store the evidence")
	s.format.addJSON(cmd)
	s.kafkaFlags.add(cmd)
	return cmd
}

func (s *settleOptions) run(ctx context.Context, _ []string) error {
	if err := evidence.CheckReason(s.reason); err != nil && s.execute {
		return usage(err)
	}
	config, err := s.kafkaFlags.config()
	if err != nil {
		return err
	}
	f, err := evidence.Open(ctx, config, s.kafkaFlags.flow, "")
	if err != nil {
		return err
	}
	defer f.Client.Close()
	open, err := evidence.OpenLosses(ctx, f)
	if err == nil && s.execute && len(open) > 0 {
		err = evidence.Settle(ctx, f, open, s.reason)
	}
	if err != nil {
		return err
	}
	if s.format.json {
		return printJSON(os.Stdout, open)
	}
	for _, loss := range open {
		fmt.Println(safe(describeLoss(client.Loss(loss))))
	}
	switch {
	case len(open) == 0:
		fmt.Println("No loss is open.")
	case s.execute:
		fmt.Println("Settled.")
	default:
		fmt.Println("Nothing was changed. Once this input is made good, add --reason and --execute.")
	}
	return nil
}
