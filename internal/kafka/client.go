// Package kafka is the one place that configures Kafka clients, and holds the
// ways of reading a log that the rest of stockledger shares.
package kafka

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"
	"github.com/twmb/franz-go/pkg/sasl"
)

// DefaultBroker is where `stockledger dev` listens.
const DefaultBroker = "127.0.0.1:9092"

const dialTimeout = 5 * time.Second

// Config says how to reach a cluster.
type Config struct {
	// Brokers are the bootstrap addresses. The default is 127.0.0.1:9092.
	Brokers []string
	// TLS, if set, encrypts every connection.
	TLS *tls.Config
	// SASL, if set, authenticates every connection.
	SASL sasl.Mechanism
}

func (c Config) seeds() []string {
	if len(c.Brokers) == 0 {
		return []string{DefaultBroker}
	}
	return c.Brokers
}

// NewClient returns a client with the connection settings and then opts. It
// does not connect yet.
func (c Config) NewClient(opts ...kgo.Opt) (*kgo.Client, error) {
	base := []kgo.Opt{
		kgo.SeedBrokers(c.seeds()...),
		kgo.ClientID("stockledger"),
		kgo.DialTimeout(dialTimeout),
		kgo.RetryTimeout(15 * time.Second),
		kgo.RetryBackoffFn(func(tries int) time.Duration { return min(time.Second, 20*time.Millisecond<<min(tries, 6)) }),
		kgo.MetadataMinAge(100 * time.Millisecond),
		kgo.UnknownTopicRetries(50), // some seconds, for every broker to hear of a new topic
		kgo.DisableClientMetrics(),
		kgo.RequiredAcks(kgo.AllISRAcks()),
		kgo.ProducerBatchCompression(kgo.SnappyCompression()),
	}
	if c.TLS != nil {
		base = append(base, kgo.DialTLSConfig(c.TLS))
	}
	if c.SASL != nil {
		base = append(base, kgo.SASL(c.SASL))
	}
	return kgo.NewClient(append(base, opts...)...)
}

// A Client asks a cluster questions and scans its logs.
type Client struct {
	Config Config
	Admin  *kadm.Client
	kgo    *kgo.Client
}

// Connect returns a client once a broker has answered.
func (c Config) Connect(ctx context.Context) (*Client, error) {
	versions := kversion.Stable()
	// The last versions that name topics, and so need no broker to know their ids.
	versions.SetMaxKeyVersion(kmsg.OffsetCommit.Int16(), 9)
	versions.SetMaxKeyVersion(kmsg.OffsetFetch.Int16(), 9)
	cl, err := c.NewClient(kgo.MaxVersions(versions))
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, 15*time.Second)
	defer cancel()
	if err := cl.Ping(ctx); err != nil {
		cl.Close()
		return nil, fmt.Errorf("cannot reach Kafka at %s: %w; %s", strings.Join(c.seeds(), ","), err, advice(err))
	}
	return &Client{Config: c, Admin: kadm.NewClient(cl), kgo: cl}, nil
}

// Close ends the client's connections.
func (c *Client) Close() { c.kgo.Close() }

func advice(err error) string {
	switch {
	case badLogin(err):
		return "check the --sasl-* flags"
	case badTLS(err):
		return "check the --tls-* flags"
	}
	if _, hungUp := errors.AsType[*kgo.ErrFirstReadEOF](err); hungUp {
		return "the broker hung up: it may need --tls, a client certificate or --sasl-mechanism"
	}
	return "check --brokers, or start a local broker with `stockledger dev`"
}

// Denied reports whether err is a wrong password, certificate or permission,
// which no retry will cure.
func Denied(err error) bool {
	return badLogin(err) || badTLS(err) || isAny(err,
		kerr.TopicAuthorizationFailed, kerr.GroupAuthorizationFailed,
		kerr.ClusterAuthorizationFailed, kerr.TransactionalIDAuthorizationFailed)
}

func badLogin(err error) bool {
	return isAny(err, kerr.SaslAuthenticationFailed, kerr.UnsupportedSaslMechanism, kerr.IllegalSaslState, errToken)
}

func badTLS(err error) bool {
	_, unverified := errors.AsType[*tls.CertificateVerificationError](err)
	_, notTLS := errors.AsType[tls.RecordHeaderError](err)
	op, isOp := errors.AsType[*net.OpError](err)
	return unverified || notTLS || isOp && op.Op == "remote error" // a TLS alert
}

func isAny(err error, targets ...error) bool {
	return slices.ContainsFunc(targets, func(target error) bool { return errors.Is(err, target) })
}

// Sleep waits for d and reports whether ctx is still live.
func Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
