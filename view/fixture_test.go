package view

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/internal/broker/brokertest"
	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/internal/provision"
	"github.com/stockledger/stockledger/internal/store"
	"github.com/stockledger/stockledger/ledger"
)

const (
	partitions = 2
	patience   = 30 * time.Second
)

func hour(n int) time.Time { return time.Date(2026, 3, 1, n, 0, 0, 0, time.UTC) }

// A fixture is a flow whose topics the test writes as a processor would.
type fixture struct {
	*testing.T
	ctx     context.Context
	flow    *flow.Flow
	brokers *kfake.Cluster
	levels  map[string]ledger.Level
	// now is when entries are accepted, and pending the records of the next commit.
	now     time.Time
	pending []kafka.Record
}

func newFixture(t *testing.T) *fixture {
	client, brokers := brokertest.Start(t)
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	created, err := provision.Create(ctx, client, provision.Spec{Name: flow.Default, InputPartitions: partitions})
	require.NoError(t, err)
	return &fixture{T: t, ctx: ctx, flow: created, brokers: brokers, levels: map[string]ledger.Level{}, now: hour(20)}
}

func keyed(topic, key string, value []byte) kafka.Record {
	return kafka.Record{Topic: topic, Partition: ledger.Owner([]byte(key), partitions), Key: []byte(key), Value: value}
}

func eventOf(key, id string, quantity int64, at time.Time) ledger.Event {
	sellerID, sku := ledger.SplitKey(key)
	return ledger.Event{EventID: id, SellerID: sellerID, SKU: sku, DeltaQuantity: quantity, EventTime: at}
}

func (f *fixture) record(decision ledger.Decision, event ledger.Event) (entry ledger.Entry) {
	key := event.Key()
	decision.Record(&entry, &ledger.Delivery{Event: event, Format: ledger.LatestFormat}, f.levels[key], f.now)
	f.levels[key] = f.levels[key].After(&entry)
	f.pending = append(f.pending,
		keyed(f.flow.Name.Table(), key, codec.AppendEntry(nil, &entry)),
		keyed(f.flow.Name.Stock(), key, codec.AppendStock(nil, new(f.stock(key)))))
	return entry
}

func (f *fixture) apply(key string, quantity int64, at time.Time) ledger.Entry {
	event := eventOf(key, fmt.Sprint("e", f.levels[key].Seq+1), quantity, at)
	return f.record(ledger.Effect{Change: quantity}.Decision(), event)
}

func (f *fixture) refuse(event ledger.Event, reason ledger.Reason) ledger.Entry {
	return f.record(ledger.Decision{Kind: ledger.Refused, Fault: &ledger.Fault{Reason: reason}}, event)
}

// reject writes the rejection of the input record at an offset. Later offsets are rejected later.
func (f *fixture) reject(offset int64, key, eventID string, reason ledger.Reason) {
	rejection := ledger.Rejection{
		V: ledger.RejectionVersion, Reason: reason, Source: ledger.Source{Offset: offset}, EventID: eventID,
		RejectedAt: f.now.Add(time.Duration(offset) * time.Second), Detail: "about " + eventID,
	}
	rejection.SellerID, rejection.SKU = ledger.SplitKey(key)
	value, err := json.Marshal(rejection)
	require.NoError(f, err)
	f.pending = append(f.pending, keyed(f.flow.Name.Rejected(), fmt.Sprint("input:0:", offset), value))
}

func (f *fixture) newWriter() *kafka.Writer {
	options := kafka.WriterOptions{TransactionalID: "writer", Timeout: time.Minute}
	w, err := kafka.Fence(f.ctx, f.flow.Client.Config, options)
	require.NoError(f, err)
	return w
}

func (f *fixture) commit() {
	w := f.newWriter()
	defer w.Close()
	f.commitWith(w)
}

func (f *fixture) commitWith(w *kafka.Writer) {
	require.NoError(f, w.Begin())
	w.Add(f.pending)
	require.NoError(f, w.Commit(f.ctx))
	f.pending = nil
}

func (f *fixture) stock(key string) ledger.Stock { return f.levels[key].Stock(ledger.SplitKey(key)) }

// open commits what is pending, and returns a view that is ready.
func (f *fixture) open(config Config) *View {
	if len(f.pending) > 0 {
		f.commit()
	}
	config.Kafka, config.Memory, config.Logger = f.flow.Client.Config, store.MinMemory, slog.New(slog.DiscardHandler)
	v, err := Open(f.ctx, config)
	require.NoError(f, err)
	f.Cleanup(func() { require.NoError(f, v.Close()) })
	return v
}

func (f *fixture) requireStock(v *View, key string) {
	f.Helper()
	stock, err := v.Stock(ledger.SplitKey(key))
	require.NoError(f, err)
	require.Equal(f, f.stock(key), stock)
}

// pages follows a list's cursors to its end, and returns what describe makes of each item.
func pages[Item, Summary any](
	t *testing.T, limit int, list func(Paging) ([]Item, string, error), describe func(Item) Summary,
) (all [][]Summary) {
	t.Helper()
	paging := Paging{Limit: limit}
	for len(all) < 100 {
		items, next, err := list(paging)
		require.NoError(t, err)
		var page []Summary
		for _, item := range items {
			page = append(page, describe(item))
		}
		all = append(all, page)
		if next == "" {
			break
		}
		paging.Cursor = next
	}
	return all
}
