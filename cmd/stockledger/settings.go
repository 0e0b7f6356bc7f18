package main

import (
	"log/slog"
	"strings"
)

// withFlagNames rewords an error of the Go packages, which name their own
// settings, for someone who gives those settings as flags.
var withFlagNames = strings.NewReplacer(
	"Config.DataDir", "--data-dir",
	"Config.Flow", "--flow",
	"Config.InputTopic", "--input-topic",
	"Config.SessionTimeout", "--session-timeout",
	"SetAsideRequest.Keep", "--keep",
	"Setup.Partitions", "--partitions",
	"Setup.RejectionRetention", "--rejection-retention",
	"Setup.Start", "--start-offsets",
	"Kafka.Brokers", "--brokers",
	"Kafka.SASL", "the --sasl-* flags",
	"Kafka.TLS", "the --tls-* flags",
).Replace

// rewordError applies withFlagNames to a logged error. That is any value of type
// error, or the text of one under the key "error". Other values may be a user's data.
func rewordError(_ []string, attr slog.Attr) slog.Attr {
	if err, ok := attr.Value.Any().(error); ok {
		return slog.String(attr.Key, withFlagNames(err.Error()))
	}
	if attr.Key == "error" && attr.Value.Kind() == slog.KindString {
		return slog.String(attr.Key, withFlagNames(attr.Value.String()))
	}
	return attr
}
