// Command stockledger runs and queries a replay-safe inventory ledger on Kafka.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/spf13/cobra"
)

// Exit statuses.
const (
	exitError  = 1
	exitUsage  = 2
	exitDrift  = 3
	exitFailed = 4
)

// An exit is an error with a status of its own. With no error it prints nothing.
type exit struct {
	status int
	err    error
}

func (e *exit) Error() string { return fmt.Sprint(e.err) }

func usage(err error) error {
	if err == nil {
		return nil
	}
	return &exit{exitUsage, err}
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	cmd, err := newRoot().ExecuteContextC(ctx)
	if err == nil {
		return
	}
	e, ok := errors.AsType[*exit](err)
	if !ok { // a command's own errors are all exits, so this is from cobra's parsing
		e = &exit{exitUsage, err}
	}
	if e.err != nil {
		fmt.Fprintln(os.Stderr, "stockledger:", safeLines(withFlagNames(e.err.Error())))
	}
	if e.status == exitUsage {
		fmt.Fprintf(os.Stderr, "Run '%s --help' for usage.\n", cmd.CommandPath())
	}
	os.Exit(e.status)
}

func newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:   "stockledger",
		Short: "A replay-safe inventory ledger on Kafka",
		Long: `stockledger keeps exact stock from Kafka events that may arrive twice, and can prove it.

Start with 'stockledger dev --demo'. Every flag is also a variable: --data-dir is
STOCKLEDGER_DATA_DIR. Exit status: 0 done, 1 error, 2 usage, 3 drift found and not
repaired, 4 a reconciliation check failed.`,
		Version: version(), SilenceUsage: true, SilenceErrors: true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error { return readEnvironment(cmd.Flags()) },
	}
	for _, group := range []struct {
		title    string
		commands []*cobra.Command
	}{
		{"Run:", []*cobra.Command{devCommand(), initCommand(), processCommand(), serveCommand(), sendCommand()}},
		{"Ask:", []*cobra.Command{stockCommand(), historyCommand(), rejectionsCommand(), evidenceCommand(), statusCommand()}},
		{"Prove and repair:", []*cobra.Command{replayCommand(), rewindCommand()}},
	} {
		root.AddGroup(&cobra.Group{ID: group.title, Title: group.title})
		for _, cmd := range group.commands {
			cmd.GroupID = group.title
			root.AddCommand(cmd)
		}
	}
	return root
}

// action adapts a command's work to cobra, and gives its errors a status.
func action(run func(ctx context.Context, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		err := run(cmd.Context(), args)
		if _, ok := errors.AsType[*exit](err); err == nil || ok {
			return err
		}
		return &exit{exitError, err}
	}
}

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
