// Package processor turns a flow's input into its changelog, exactly once per
// event id, as a Goka processor. Run several to scale out.
//
// It is the only package that writes entries.
package processor

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/stockledger/stockledger/cluster"
	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/store"
)

// Kafka says how to reach a cluster: Brokers, and TLS and SASL if it needs them.
type Kafka = cluster.Config

// DefaultSessionTimeout is how long a dead processor keeps its partitions.
const DefaultSessionTimeout = 10 * time.Second

// Config configures a Processor. Only DataDir is required.
type Config struct {
	Kafka Kafka
	// Flow defaults to "inventory".
	Flow string
	// InputTopic is used if this processor is the one to create the flow.
	InputTopic string
	// DataDir holds this processor's local stores, and nothing else's.
	DataDir string
	// SessionTimeout defaults to DefaultSessionTimeout.
	SessionTimeout time.Duration
	// Standby keeps the stores of other processors' partitions up to date.
	Standby bool
	// DedupeRetention, if not zero, is how long ids are remembered.
	DedupeRetention time.Duration
	// Memory is the bytes that queues and caches are sized for; default 512 MiB.
	Memory int
	// Name shows in `stockledger status`; the default is host and process id.
	Name       string
	Logger     *slog.Logger
	Registerer prometheus.Registerer
}

func (c *Config) complete() (flow.Name, error) {
	host, _ := os.Hostname()
	c.Name = cmp.Or(c.Name, fmt.Sprintf("%s-%d", host, os.Getpid()))
	c.SessionTimeout = cmp.Or(c.SessionTimeout, DefaultSessionTimeout)
	c.Memory = cmp.Or(c.Memory, store.DefaultMemory)
	c.Logger = cmp.Or(c.Logger, slog.Default())
	switch {
	case c.DataDir == "":
		return "", errors.New("a processor needs a data folder")
	case c.SessionTimeout < time.Second:
		return "", errors.New("the session timeout must be at least 1s")
	case c.DedupeRetention != 0 && c.DedupeRetention < time.Second:
		return "", errors.New("the dedupe retention must be at least 1s, or 0 to remember ids for ever")
	case c.Memory < store.MinMemory:
		return "", errors.New("a processor needs at least 32 MiB of memory")
	}
	return flow.ParseName(c.Flow)
}
