// Command stockledger runs and queries a replay-safe inventory ledger on Kafka.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	cmd, err := newRoot().ExecuteContextC(ctx)
	if err != nil {
		os.Exit(reportFailure(os.Stderr, cmd, err))
	}
}

func newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:   "stockledger",
		Short: "A replay-safe inventory ledger on Kafka",
		Long: `stockledger keeps exact stock from Kafka events that may arrive twice, and can prove it.

Start with 'stockledger dev --demo'. Every flag is also a variable: --data-dir is
STOCKLEDGER_DATA_DIR. Exit status: 0 done, 1 error, 2 usage, 3 drift found and not
repaired, 4 a reconciliation check failed, 5 what was sent was rejected.`,
		Version:           version(),
		SilenceUsage:      true,
		SilenceErrors:     true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error { return readEnvironment(cmd.Flags()) },
	}
	addGroup(root, "Run:", devCommand(), initCommand(), processCommand(), serveCommand(), sendCommand(),
		orderCommand(), upgradeCommand())
	addGroup(root, "Ask:", stockCommand(), historyCommand(), reportCommand(),
		rejectionsCommand(), evidenceCommand(), statusCommand())
	addGroup(root, "Prove and repair:", replayCommand(), revertCommand(), rewindCommand(), setAsideCommand(),
		settleLossesCommand())
	addGroup(root, "Copy and audit:", exportCommand(), importCommand(), checkpointCommand(), verifyCommand())
	return root
}

// addGroup adds commands that the help lists under one title.
func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title})
	for _, cmd := range commands {
		cmd.GroupID = title
		root.AddCommand(cmd)
	}
}
