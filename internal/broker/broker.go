// Package broker runs an embedded Kafka broker (kfake) that keeps its data in
// a folder. It is for trying stockledger and for tests, not for production.
package broker

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/stockledger/stockledger/internal/disk"
)

// A Broker is a running embedded broker.
type Broker struct {
	cluster *kfake.Cluster
	lock    *flock.Flock
	running string // a file that is left behind if the process dies
}

// Start runs a broker on a loopback address. Its data survives a kill, but not a power cut.
func Start(ctx context.Context, dir, address string) (*Broker, error) {
	return launch(ctx, dir, address)
}

// StartSynced is Start for a broker that has each write on the disk before it answers.
func StartSynced(ctx context.Context, dir, address string) (*Broker, error) {
	return launch(ctx, dir, address, kfake.SyncWrites())
}

func launch(ctx context.Context, dir, address string, options ...kfake.Opt) (_ *Broker, err error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	b := &Broker{lock: flock.New(filepath.Join(dir, "lock")), running: filepath.Join(dir, "running")}
	if locked, err := b.lock.TryLock(); err != nil || !locked {
		inUse := fmt.Errorf("another process is using %s: stop it, or give this one its own --data-dir", dir)
		return nil, errors.Join(inUse, err)
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, b.lock.Unlock())
		}
	}()
	if _, err := os.Stat(b.running); err == nil {
		if err := settle(ctx, dir); err != nil {
			return nil, fmt.Errorf("recover the embedded broker in %s: %w", dir, err)
		}
	}
	if err := disk.WriteFile(b.running, nil); err != nil {
		return nil, err
	}
	b.cluster, err = open(dir, address, options...)
	return b, err
}

func open(dir, address string, options ...kfake.Opt) (*kfake.Cluster, error) {
	cluster, err := listen(dir, address, options)
	// In a new folder, kfake returns the failures that it would otherwise log.
	if isFailedRename(err) && (renamer{dir}).finish(errors.Unwrap(err)) == nil {
		cluster, err = listen(dir, address, options)
	}
	if err == nil {
		undecidedNotesIn(dir).keep(cluster)
	}
	return cluster, err
}

func listen(dir, address string, options []kfake.Opt) (*kfake.Cluster, error) {
	resolved, err := net.ResolveTCPAddr("tcp", address)
	if err != nil || !resolved.IP.IsLoopback() {
		const why = "the embedded broker has no authentication"
		return nil, fmt.Errorf("%s, so it listens only on loopback, not on %q", why, address)
	}
	listener, err := net.ListenTCP("tcp", resolved)
	if err != nil {
		return nil, fmt.Errorf("%w; choose another address with --kafka-listen", err)
	}
	cluster, err := NewCluster(append(options,
		kfake.NumBrokers(1), kfake.DataDir(dir), kfake.WithLogger(renamer{dir}),
		kfake.ListenFn(func(string, string) (net.Listener, error) { return listener, nil }),
		// Nothing is cleaned: recovery after a crash needs every transaction marker.
		kfake.BrokerConfigs(map[string]string{"log.cleaner.backoff.ms": "3153600000000"}),
	)...)
	if err != nil {
		_ = listener.Close()
	}
	return cluster, err
}

// NewCluster returns a kfake cluster whose committed reads can be trusted.
//
// When a fetch reaches its limit for the whole response, kfake leaves out the
// list of aborted transactions, and their records then pass for committed. So
// that limit is lifted, and only the one for each partition applies.
func NewCluster(options ...kfake.Opt) (*kfake.Cluster, error) {
	cluster, err := kfake.NewCluster(append(options, kfake.GroupMinSessionTimeout(time.Second))...)
	if err != nil {
		return nil, err
	}
	cluster.ControlKey(kmsg.Fetch.Int16(), func(req kmsg.Request) (kmsg.Response, error, bool) {
		req.(*kmsg.FetchRequest).MaxBytes = math.MaxInt32
		return nil, nil, false
	})
	return cluster, nil
}

// Address is where the broker listens.
func (b *Broker) Address() string { return b.cluster.ListenAddrs()[0] }

// Close stops the broker and saves its state.
func (b *Broker) Close() error {
	b.cluster.Close()
	return errors.Join(os.Remove(b.running), b.lock.Unlock())
}
