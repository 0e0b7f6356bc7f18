package processor

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/internal/broker/brokertest"
	"github.com/stockledger/stockledger/internal/changelog"
	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/internal/progress"
	"github.com/stockledger/stockledger/internal/provision"
	"github.com/stockledger/stockledger/internal/store"
	"github.com/stockledger/stockledger/ledger"
)

const patience = 30 * time.Second

// A fixture is a flow of two partitions on a broker of its own.
type fixture struct {
	*testing.T
	ctx     context.Context
	flow    *flow.Flow
	brokers *kfake.Cluster
}

func newFixture(t *testing.T) *fixture {
	client, brokers := brokertest.Start(t)
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	created, err := provision.Create(ctx, client, provision.Spec{Name: flow.Default, InputPartitions: 2})
	require.NoError(t, err)
	return &fixture{T: t, ctx: ctx, flow: created, brokers: brokers}
}

// startProcessor runs a processor with an empty folder, until stop is called or the test ends.
func (f *fixture) startProcessor() (stop func()) {
	p, stop := f.launchProcessor(slog.DiscardHandler)
	require.Eventually(f, p.Ready, patience, time.Millisecond)
	return stop
}

// launchProcessor is startProcessor that does not wait until it is ready.
func (f *fixture) launchProcessor(log slog.Handler) (_ *Processor, stop func()) {
	p, err := New(Config{
		Kafka: f.flow.Client.Config, DataDir: f.TempDir(), Memory: store.MinMemory,
		Logger: slog.New(log),
	})
	require.NoError(f, err)
	ctx, cancel := context.WithCancel(f.ctx)
	result := make(chan error, 1)
	go func() { result <- p.Run(ctx) }()
	stop = sync.OnceFunc(func() {
		cancel()
		require.NoError(f, <-result)
	})
	f.Cleanup(stop)
	return p, stop
}

func mugEvent(id string, quantity int64) ledger.Event {
	at := time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	return ledger.Event{EventID: id, SellerID: "acme", SKU: "MUG", DeltaQuantity: quantity, EventTime: at}
}

// process sends events to an input partition, and returns when their owner has decided them.
func (f *fixture) process(partition int32, events ...ledger.Event) {
	f.publish(partition, events...)
	for _, topic := range []string{f.flow.Input, f.flow.Name.Loop()} {
		require.NoError(f, progress.Await(f.ctx, f.flow, func(int64) {}, topic))
	}
}

func (f *fixture) publish(partition int32, events ...ledger.Event) {
	var records []kafka.Record
	for _, event := range events {
		value := codec.AppendEvent(nil, &event)
		records = append(records, kafka.Record{Topic: f.flow.Input, Partition: partition, Value: value})
	}
	require.NoError(f, f.flow.Client.Publish(f.ctx, records...))
}

func (f *fixture) entries() (described []string) {
	err := f.flow.Client.ReadAll(f.ctx, f.flow.Name.Table(), kafka.End, func(r *kafka.Record) error {
		var e ledger.Logged
		require.NoError(f, changelog.Decode(r, &e))
		described = append(described, fmt.Sprintf("seq %d: %s %s, stock %d", e.Seq, e.EventID, e.Kind, e.Quantity))
		return nil
	})
	require.NoError(f, err)
	return described
}

func TestAnEventCountsOnceAcrossPartitionsAndALostFolder(t *testing.T) {
	f := newFixture(t)
	owner := ledger.Owner([]byte("acme:MUG"), 2)
	other := 1 - owner
	delivery, sale := mugEvent("delivery", 10), mugEvent("sale", -4)
	oversale := mugEvent("oversale", -7).NotBelow(0)

	stop := f.startProcessor()
	f.process(owner, delivery, delivery)
	f.process(other, delivery, sale, oversale)
	stop()

	f.startProcessor()
	f.process(owner, sale, mugEvent("return", 1), oversale)
	require.Equal(t, []string{
		"seq 1: delivery applied, stock 10",
		"seq 2: sale applied, stock 6",
		"seq 3: oversale refused, stock 6",
		"seq 4: return applied, stock 7",
	}, f.entries(), "the oversale would fit by now, but it has been decided")
}

func TestARewindIsRefusedWhileAProcessorRuns(t *testing.T) {
	f := newFixture(t)
	f.startProcessor()
	_, err := Rewind{Kafka: f.flow.Client.Config, Execute: true}.Run(f.ctx)
	require.ErrorContains(t, err, "stop them all first")
}
