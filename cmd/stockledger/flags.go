package main

import (
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/stockledger/stockledger/cluster"
	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/internal/files"
	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/kafka"
)

func variable(flag string) string {
	return "STOCKLEDGER_" + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))
}

// readEnvironment gives each flag that was not typed the value of its variable.
func readEnvironment(flags *pflag.FlagSet) (err error) {
	flags.VisitAll(func(f *pflag.Flag) {
		value := os.Getenv(variable(f.Name))
		if value == "" || f.Changed || err != nil {
			return
		}
		if err = flags.Set(f.Name, value); err != nil {
			err = fmt.Errorf("%s: %w", variable(f.Name), err)
		}
	})
	return err
}

// secretFlag adds --NAME-file. The secret itself is never a flag, where other
// users of the machine could read it.
func secretFlag(flags *pflag.FlagSet, s *kafka.Secret, name, what string) {
	s.Variable = variable(name)
	flags.StringVar(&s.File, name+"-file", "", fmt.Sprintf("`file` that holds %s, which can also be in %s", what, s.Variable))
}

func choices(cmd *cobra.Command, flag string, values ...string) {
	_ = cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp))
}

// kafkaFlags are the flags of every command that reaches Kafka.
type kafkaFlags struct {
	brokers []string
	flow    string
	tls     kafka.TLSFiles
	login   kafka.Login
}

func (k *kafkaFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringSliceVar(&k.brokers, "brokers", []string{cluster.DefaultBroker}, "bootstrap `addresses`, separated by commas")
	addFlowFlag(flags, &k.flow)
	flags.BoolVar(&k.tls.Enable, "tls", false, "connect to Kafka with TLS; any --tls-* flag implies it")
	flags.StringVar(&k.tls.CA, "tls-ca", "", "PEM `file` of the authorities to trust, instead of the system's")
	flags.StringVar(&k.tls.Cert, "tls-cert", "", "PEM `file` of a client certificate, for mutual TLS")
	flags.StringVar(&k.tls.Key, "tls-key", "", "PEM `file` of its key")
	flags.StringVar(&k.tls.Name, "tls-server-name", "", "`name` to expect in the brokers' certificates")
	flags.StringVar(&k.login.Mechanism, "sasl-mechanism", "", "PLAIN, SCRAM-SHA-256, SCRAM-SHA-512 or OAUTHBEARER")
	choices(cmd, "sasl-mechanism", "PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER")
	flags.StringVar(&k.login.Username, "sasl-username", "", "SASL user, or OAuth client id")
	secretFlag(flags, &k.login.Password, "sasl-password", "the password or OAuth client secret")
	secretFlag(flags, &k.login.Token, "sasl-token", "an OAUTHBEARER token")
	flags.StringVar(&k.login.TokenURL, "sasl-token-url", "", "OAuth `URL` to get tokens from with the client id and secret")
	flags.StringSliceVar(&k.login.Scopes, "sasl-scopes", nil, "OAuth `scopes` to ask for")
}

func addFlowFlag(flags *pflag.FlagSet, name *string) {
	flags.StringVar(name, "flow", string(flow.Default), "`name` of the flow, its consumer group, topics and metrics")
}

func (k *kafkaFlags) config() (c cluster.Config, err error) {
	c.Brokers = k.brokers
	name, err := flow.ParseName(k.flow)
	if k.flow = string(name); err != nil {
		return c, usage(err)
	}
	if c.TLS, err = k.tls.Config(); err != nil {
		return c, err
	}
	c.SASL, err = k.login.SASL()
	return c, usage(err)
}

// pairs is a repeatable NAME=VALUE flag. A variable gives one pair on each line.
type pairs map[string]string

func (p *pairs) String() string { return "" }
func (p *pairs) Type() string   { return "NAME=VALUE" }

func (p *pairs) Set(text string) error {
	for line := range strings.SplitSeq(text, "\n") {
		name, value, ok := strings.Cut(line, "=")
		if _, twice := (*p)[name]; !ok || twice {
			return fmt.Errorf("write it as NAME=VALUE, with each name once")
		}
		if *p == nil {
			*p = pairs{}
		}
		(*p)[name] = value
	}
	return nil
}

func addMappingFlags(flags *pflag.FlagSet, m *codec.Mapping) {
	flags.Var((*pairs)(&m.Fields), "field", "read a field from another column or dotted JSON path, as `NAME=SOURCE`; a leading - negates it")
	flags.Var((*pairs)(&m.Set), "set", "give a field a constant")
	flags.BoolVar(&m.DeriveIDs, "derive-ids", false, "give an event without an id one made from its fields")
	flags.StringVar(&m.Timezone, "timezone", "", "IANA `zone` of times that name none (default UTC)")
}

func addDecimalFlag(cmd *cobra.Command, s *files.Spelling) {
	cmd.Flags().StringVar(&s.Decimal, "decimal", "", "the file's decimal `mark`, point or comma, if a number such as 1.234 is ambiguous")
	choices(cmd, "decimal", "point", "comma")
}

// stockFileFlags describe a file of stock.
type stockFileFlags struct {
	prefix      string
	fields, set pairs
	spelling    files.Spelling
}

func (s *stockFileFlags) add(cmd *cobra.Command, prefix string) {
	s.prefix = prefix
	cmd.Flags().Var(&s.fields, prefix+"field", "read the stock file's sellerId, sku or quantity from another column, as `NAME=SOURCE`")
	cmd.Flags().Var(&s.set, prefix+"set", "give one of the stock file's fields a constant")
	addDecimalFlag(cmd, &s.spelling)
}

func (s *stockFileFlags) reader() (*files.Reader, error) {
	r, err := files.NewStockReader(s.fields, s.set, s.spelling, "--"+s.prefix)
	return r, usage(err)
}
