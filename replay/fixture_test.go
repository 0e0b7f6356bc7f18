package replay

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/internal/broker/brokertest"
	"github.com/stockledger/stockledger/internal/engine"
	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/intake"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/internal/provision"
	"github.com/stockledger/stockledger/ledger"
)

const mug = "acme:MUG"

func hour(n int) time.Time { return time.Date(2026, 3, 1, n, 0, 0, 0, time.UTC) }

func eventOf(key, id string, quantity int64) ledger.Event {
	sellerID, sku := ledger.SplitKey(key)
	return ledger.Event{EventID: id, SellerID: sellerID, SKU: sku, DeltaQuantity: quantity, EventTime: hour(1)}
}

// A fixture is a flow of one partition, whose topics the test writes as a processor would, or as none would.
type fixture struct {
	*testing.T
	flow   *flow.Flow
	writer *kafka.Writer
	levels map[string]ledger.Level
}

// newFixture starts with acme:MUG at 6, after a delivery and a sale. Their entries are at offsets 0 and 2.
func newFixture(t *testing.T) *fixture {
	client, _ := brokertest.Start(t)
	f := newEmptyFixture(t, client, provision.Spec{Name: flow.Default, InputPartitions: 1})
	f.accept(eventOf(mug, "delivery", 10))
	f.accept(eventOf(mug, "sale", -4))
	return f
}

func newEmptyFixture(t *testing.T, client *kafka.Client, spec provision.Spec) *fixture {
	created, err := provision.Create(t.Context(), client, spec)
	require.NoError(t, err)
	f := &fixture{T: t, flow: created, levels: map[string]ledger.Level{}}
	f.newWriter()
	return f
}

func (f *fixture) newWriter() {
	options := kafka.WriterOptions{TransactionalID: "writer", Timeout: time.Minute}
	writer, err := kafka.Fence(f.Context(), f.flow.Client.Config, options)
	require.NoError(f, err)
	f.Cleanup(writer.Close)
	f.writer = writer
}

func (f *fixture) publish(topic, key string, value []byte) {
	require.NoError(f, f.flow.Client.Publish(f.Context(), kafka.Record{Topic: topic, Key: []byte(key), Value: value}))
}

func (f *fixture) commit(records ...kafka.Record) {
	require.NoError(f, f.writer.Begin())
	f.writer.Add(records)
	require.NoError(f, f.writer.Commit(f.Context()))
}

// passValue puts a record in the input, and moves the group past it.
func (f *fixture) passValue(value []byte) *kafka.Record {
	offset, err := f.flow.Client.Offset(f.Context(), f.flow.Input, 0, kafka.End)
	require.NoError(f, err)
	f.publish(f.flow.Input, "", value)
	brokertest.Commit(f, f.flow.Client, f.flow.Name.Group(), f.flow.Input, 0, offset+1)
	return &kafka.Record{Topic: f.flow.Input, Offset: offset, Value: value}
}

func (f *fixture) pass(event ledger.Event) *kafka.Record {
	return f.passValue(codec.AppendEvent(nil, &event))
}

// entryOf returns the key's next entry, which accepts the event unless it is given a reason.
func (f *fixture) entryOf(event ledger.Event, sourceOffset int64, reason ledger.Reason) (entry ledger.Entry) {
	decision := ledger.Effect{Change: event.DeltaQuantity}.Decision()
	if reason != "" {
		decision = ledger.Decision{Kind: ledger.Refused, Fault: &ledger.Fault{Reason: reason}}
	}
	delivery := ledger.Delivery{Event: event, Source: ledger.Source{Offset: sourceOffset}, Format: ledger.LatestFormat}
	decision.Record(&entry, &delivery, f.levels[event.Key()], hour(20))
	return entry
}

func stockValue(key string, level ledger.Level) []byte {
	return codec.AppendStock(nil, new(level.Stock(ledger.SplitKey(key))))
}

// write commits an entry and its stock record.
func (f *fixture) write(entry ledger.Entry) {
	key := entry.Key()
	f.levels[key] = f.levels[key].After(&entry)
	f.commit(
		kafka.Record{Topic: f.flow.Name.Table(), Key: []byte(key), Value: codec.AppendEntry(nil, &entry)},
		kafka.Record{Topic: f.flow.Name.Stock(), Key: []byte(key), Value: stockValue(key, f.levels[key])})
}

func (f *fixture) accept(event ledger.Event) { f.write(f.entryOf(event, f.pass(event).Offset, "")) }

func (f *fixture) reject(r *kafka.Record, reason ledger.Reason) {
	var item engine.Item
	intake.ReadFirst(f.flow, r, &item)
	f.commit(intake.Reject(f.flow, r, &item, &ledger.Fault{Reason: reason}, hour(20)))
}

func (f *fixture) forward(r *kafka.Record) {
	var item engine.Item
	key := intake.ReadFirst(f.flow, r, &item)
	f.commit(intake.Forward(f.flow, &item, key))
}

func (f *fixture) config() Config { return Config{Kafka: f.flow.Client.Config, TempDir: f.TempDir()} }

func (f *fixture) replay(request Request) *Evidence {
	f.Helper()
	evidence, err := Run(f.Context(), f.config(), request)
	require.NoError(f, err)
	return evidence
}

func checkNamed(t *testing.T, e *Evidence, name string) Check {
	t.Helper()
	for _, c := range e.Checks {
		if c.Name == name {
			return c
		}
	}
	t.Fatalf("the evidence has no check %s", name)
	return Check{}
}
