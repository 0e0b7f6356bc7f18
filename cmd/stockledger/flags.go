package main

import (
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/stockledger/stockledger/internal/kafka"
)

// variableOf returns the name of the environment variable that stands for a flag.
func variableOf(flag string) string {
	return "STOCKLEDGER_" + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))
}

// readEnvironment gives each flag that was not typed the value of its variable.
func readEnvironment(flags *pflag.FlagSet) (err error) {
	flags.VisitAll(func(f *pflag.Flag) {
		value := os.Getenv(variableOf(f.Name))
		if value == "" || f.Changed || err != nil {
			return
		}
		if setErr := flags.Set(f.Name, value); setErr != nil {
			err = fmt.Errorf("%s: %w", variableOf(f.Name), setErr)
		}
	})
	return err
}

// refuseEmpty makes it wrong usage to give one of some flags no text, as an unset shell variable does.
// The command would take that for a flag that was left out.
func refuseEmpty(cmd *cobra.Command, names ...string) {
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
		for _, name := range names {
			if flag := cmd.Flag(name); flag.Changed && flag.Value.String() == "" {
				return fmt.Errorf("--%s is empty", name)
			}
		}
		return nil
	}
}

// secretFlag adds --NAME-file. The secret itself is never a flag, where other
// users of the machine could read it.
func secretFlag(flags *pflag.FlagSet, s *kafka.Secret, name, what string) {
	s.Variable = variableOf(name)
	help := fmt.Sprintf("`file` that holds %s, which can also be in %s", what, s.Variable)
	flags.StringVar(&s.File, name+"-file", "", help)
}

// choices gives a shell the values to complete a flag with.
func choices(cmd *cobra.Command, flag string, values ...string) {
	complete := cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp)
	_ = cmd.RegisterFlagCompletionFunc(flag, complete) // it fails only for a flag that does not exist
}
