// Package kafka is stockledger's Kafka client. It is the only package that calls
// franz-go, so connection settings and that library's traps are dealt with once.
package kafka

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/stockledger/stockledger/cluster"
	"github.com/stockledger/stockledger/internal/refusal"
)

const dialTimeout = 5 * time.Second

func seeds(config cluster.Config) []string {
	if len(config.Brokers) == 0 {
		return []string{cluster.DefaultBroker}
	}
	return config.Brokers
}

func retryBackoff(tries int) time.Duration {
	return min(time.Second, 20*time.Millisecond<<min(tries, 6))
}

// DefaultCompression is used unless cluster.Config names another.
const DefaultCompression = "snappy"

var codecs = map[string]kgo.CompressionCodec{
	"none":   kgo.NoCompression(),
	"gzip":   kgo.GzipCompression(),
	"snappy": kgo.SnappyCompression(),
	"lz4":    kgo.Lz4Compression(),
	"zstd":   kgo.ZstdCompression(),
}

// Compressions returns the names that cluster.Config can give.
func Compressions() []string { return slices.Sorted(maps.Keys(codecs)) }

// CheckCompression refuses a name that is neither empty nor among Compressions.
func CheckCompression(name string) error {
	if _, known := codecs[name]; known || name == "" {
		return nil
	}
	return refusal.New("Use one of "+strings.Join(Compressions(), ", "), "unknown compression %q", name)
}

// NewFranzClient returns a franz-go client with the connection settings and then
// options. It does not connect yet. Outside this package it is for tests and
// benchmarks, which stand in for other people's programs.
func NewFranzClient(config cluster.Config, options ...kgo.Opt) (*kgo.Client, error) {
	if err := CheckCompression(config.Compression); err != nil {
		return nil, err
	}
	base := []kgo.Opt{
		kgo.SeedBrokers(seeds(config)...),
		kgo.ClientID("stockledger"),
		kgo.DialTimeout(dialTimeout),
		kgo.RetryTimeout(15 * time.Second),
		kgo.RetryBackoffFn(retryBackoff),
		kgo.MetadataMinAge(100 * time.Millisecond),
		kgo.UnknownTopicRetries(50), // some seconds, for every broker to hear of a new topic
		kgo.DisableClientMetrics(),
		kgo.RequiredAcks(kgo.AllISRAcks()),
		kgo.ProducerBatchCompression(codecs[cmp.Or(config.Compression, DefaultCompression)]),
	}
	if config.TLS != nil {
		base = append(base, kgo.DialTLSConfig(config.TLS))
	}
	if config.SASL != nil {
		base = append(base, kgo.SASL(config.SASL))
	}
	return kgo.NewClient(append(base, options...)...)
}

// A Client asks a cluster questions and scans its logs.
type Client struct {
	Config cluster.Config
	admin  *kadm.Client
	kgo    *kgo.Client
	start  startWatch
}

// Connect returns a client once a broker has answered.
func Connect(ctx context.Context, config cluster.Config) (*Client, error) {
	versions := kversion.Stable()
	// The last versions that name topics, and so need no broker to know their ids.
	versions.SetMaxKeyVersion(kmsg.OffsetCommit.Int16(), 9)
	versions.SetMaxKeyVersion(kmsg.OffsetFetch.Int16(), 9)
	cl, err := NewFranzClient(config, kgo.MaxVersions(versions))
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, 15*time.Second)
	defer cancel()
	if err := cl.Ping(ctx); err != nil {
		cl.Close()
		brokers := strings.Join(seeds(config), ",")
		return nil, fmt.Errorf("cannot reach Kafka at %s: %w; %s", brokers, err, advice(err))
	}
	return &Client{Config: config, admin: kadm.NewClient(cl), kgo: cl}, nil
}

// Close ends the client's connections.
func (c *Client) Close() { c.kgo.Close() }
