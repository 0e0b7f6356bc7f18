package main

import (
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/stockledger/stockledger/cluster"
	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/kafka"
)

// kafkaFlags are the flags of every command that reaches Kafka.
type kafkaFlags struct {
	brokers     []string
	flow        string
	tls         kafka.TLSFiles
	login       kafka.Login
	compression string
	// registry has its flags only on the commands that read the input.
	registry registryFlags
}

func (k *kafkaFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringSliceVar(&k.brokers, "brokers", []string{cluster.DefaultBroker},
		"bootstrap `addresses`, separated by commas")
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
	flags.StringVar(&k.login.TokenURL, "sasl-token-url", "",
		"OAuth `URL` to get tokens from with the client id and secret")
	flags.StringSliceVar(&k.login.Scopes, "sasl-scopes", nil, "OAuth `scopes` to ask for")
	flags.StringToStringVar(&k.login.Extensions, "sasl-extensions", nil,
		"OAUTHBEARER extensions, as `NAME=VALUE,…`")
	flags.StringVar(&k.compression, "compression", kafka.DefaultCompression,
		"`codec` of what is written to Kafka: "+strings.Join(kafka.Compressions(), ", "))
	choices(cmd, "compression", kafka.Compressions()...)
}

// addForInput is add for a command that reads the input topic.
func (k *kafkaFlags) addForInput(cmd *cobra.Command) {
	k.add(cmd)
	k.registry.add(cmd.Flags())
}

func addFlowFlag(flags *pflag.FlagSet, name *string) {
	flags.StringVar(name, "flow", string(flow.Default), "`name` of the flow, its consumer group, topics and metrics")
}

// config returns the way to the cluster. It also checks the flow's name, and fills in an empty one.
func (k *kafkaFlags) config() (cluster.Config, error) {
	name, err := flow.ParseName(k.flow)
	if err != nil {
		return cluster.Config{}, usage(err)
	}
	k.flow = string(name)
	tls, err := k.tls.Config()
	if err != nil {
		return cluster.Config{}, err
	}
	sasl, err := k.login.SASL()
	if err != nil {
		return cluster.Config{}, usage(err)
	}
	if err := kafka.CheckCompression(k.compression); err != nil {
		return cluster.Config{}, usage(err)
	}
	config := cluster.Config{Brokers: k.brokers, TLS: tls, SASL: sasl, Compression: k.compression}
	config.SchemaRegistry, err = k.registry.config()
	return config, err
}
