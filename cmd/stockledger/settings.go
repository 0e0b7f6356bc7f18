package main

import "strings"

// withFlagNames rewords an error of the Go packages, which name their own
// settings, for someone who gives those settings as flags.
var withFlagNames = strings.NewReplacer(
	"Config.DataDir", "--data-dir",
	"Config.Flow", "--flow",
	"Config.InputTopic", "--input-topic",
	"Config.SessionTimeout", "--session-timeout",
	"Setup.Start", "--start-offsets",
	"Kafka.Brokers", "--brokers",
	"Kafka.SASL", "the --sasl-* flags",
	"Kafka.TLS", "the --tls-* flags",
).Replace
