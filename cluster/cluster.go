// Package cluster holds what stockledger's packages say about Kafka itself: how
// to reach a cluster, and a range of offsets in it.
package cluster

import (
	"crypto/tls"

	"github.com/twmb/franz-go/pkg/sasl"
)

// DefaultBroker is where `stockledger dev` listens.
const DefaultBroker = "127.0.0.1:9092"

// Config says how to reach a cluster.
type Config struct {
	// Brokers are the bootstrap addresses. The default is DefaultBroker.
	Brokers []string
	// TLS, if set, encrypts every connection.
	TLS *tls.Config
	// SASL, if set, authenticates every connection.
	SASL sasl.Mechanism
	// Compression is used for all that is written: snappy (the default), none,
	// gzip, lz4 or zstd. Any of them can be read.
	Compression string
	// SchemaRegistry has the schemas of input that is Avro or Protobuf.
	SchemaRegistry SchemaRegistry
}

// A Span is the offsets From up to, but not including, To in one partition.
type Span struct {
	Topic     string `json:"topic"`
	Partition int32  `json:"partition"`
	From      int64  `json:"from"`
	To        int64  `json:"to"`
}

// Has reports whether an offset is inside the span.
func (s Span) Has(offset int64) bool { return s.From <= offset && offset < s.To }
