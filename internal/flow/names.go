// Package flow knows what a flow is in Kafka: its topics, its record, and the
// checks that the cluster still agrees with that record.
package flow

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
)

// A Name names a flow, and with it the consumer group, topics and metrics.
type Name string

// Default is the flow that commands use unless told otherwise.
const Default Name = "inventory"

var nameSyntax = regexp.MustCompile(`^[a-zA-Z][a-zA-Z0-9_-]{0,63}$`)

// ParseName checks a flow's name. The empty name is Default.
func ParseName(s string) (Name, error) {
	name := cmp.Or(Name(s), Default)
	if !nameSyntax.MatchString(string(name)) {
		return "", fmt.Errorf("bad flow name %q: use a letter and then up to 63 letters, digits, - or _", s)
	}
	return name, nil
}

// Group is the processors' consumer group.
func (n Name) Group() string { return string(n) }

// DefaultInput is the input topic, unless the flow record names another.
func (n Name) DefaultInput() string { return string(n) + ".events.v1" }

// FlowTopic holds the flow record, its upgrade and the dedupe horizons.
func (n Name) FlowTopic() string { return string(n) + ".flow.v1" }

// Table is the changelog.
func (n Name) Table() string { return string(n) + "-table" }

// Loop holds forwarded events, repairs and the steps of orders.
func (n Name) Loop() string { return string(n) + "-loop" }

// Stock holds each key's latest stock.
func (n Name) Stock() string { return string(n) + ".stock.v1" }

// Orders holds the history of orders.
func (n Name) Orders() string { return string(n) + ".orders.v1" }

// Rejected holds rejections.
func (n Name) Rejected() string { return string(n) + ".rejected.v1" }

// Evidence holds replay evidence, lost ranges and records that were set aside.
func (n Name) Evidence() string { return string(n) + ".evidence.v1" }

// TransactionalID is the id of a partition's one writer.
func (n Name) TransactionalID(partition int32) string { return fmt.Sprintf("%s-%d", n, partition) }

// Metrics is the prefix of the flow's metric names.
func (n Name) Metrics() string { return strings.ReplaceAll(string(n), "-", "_") }
