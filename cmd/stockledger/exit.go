package main

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"
)

// Exit statuses.
const (
	exitError    = 1
	exitUsage    = 2
	exitDrift    = 3
	exitFailed   = 4
	exitRejected = 5
)

// A failure is an error with its exit status. With no err it prints nothing.
type failure struct {
	status int
	err    error
}

func (f *failure) Error() string { return fmt.Sprint(f.err) }

// usage marks an error as wrong usage. It keeps nil as nil.
func usage(err error) error {
	if err == nil {
		return nil
	}
	return &failure{status: exitUsage, err: err}
}

// A runFunc is a command's work.
type runFunc func(ctx context.Context, args []string) error

// action adapts a command's work to cobra, and gives every error of it a status.
func action(run runFunc) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		err := run(cmd.Context(), args)
		if _, hasStatus := errors.AsType[*failure](err); err == nil || hasStatus {
			return err
		}
		return &failure{status: exitError, err: err}
	}
}

// reportFailure prints the error that a command ended with, and returns the exit status.
func reportFailure(w io.Writer, cmd *cobra.Command, err error) int {
	failed, hasStatus := errors.AsType[*failure](err)
	if !hasStatus {
		// It did not pass through action, so it comes from reading the flags and arguments.
		failed = &failure{status: exitUsage, err: err}
	}
	if failed.err != nil {
		fmt.Fprintln(w, "stockledger:", safeLines(withFlagNames(failed.err.Error())))
	}
	if failed.status == exitUsage {
		fmt.Fprintf(w, "Run '%s --help' for usage.\n", cmd.CommandPath())
	}
	return failed.status
}
