package gokaio

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"testing"
	"time"

	"github.com/lovoo/goka"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/internal/broker/brokertest"
	"github.com/stockledger/stockledger/internal/changelog"
	"github.com/stockledger/stockledger/internal/engine"
	"github.com/stockledger/stockledger/internal/history"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/internal/state"
	"github.com/stockledger/stockledger/internal/store"
	"github.com/stockledger/stockledger/ledger"
)

const (
	partitions = 2
	tableTopic = "inventory-table"
	patience   = 30 * time.Second
)

var (
	quiet  = slog.New(slog.DiscardHandler)
	budget = store.Budget{Memory: store.MinMemory, Partitions: partitions}
)

// A fixture is a changelog on a broker, a folder for its copies, and a table of it.
type fixture struct {
	*testing.T
	client *kafka.Client
	dir    *store.Dir
	levels map[string]ledger.Level

	table *Table
	// ctx is the table's. It ends with the first failure, or when the test has run out of patience.
	ctx  context.Context
	fail context.CancelCauseFunc
}

func newFixture(t *testing.T) *fixture {
	f := &fixture{T: t, levels: map[string]ledger.Level{}}
	f.client, _ = brokertest.Start(t, kfake.SeedTopics(partitions, tableTopic))
	dir, err := store.OpenDir(t.TempDir(), quiet)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, dir.Close()) })
	f.dir = dir
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	f.ctx, f.fail = context.WithCancelCause(ctx)
	f.table = NewTable(f.ctx, f.client, tableTopic, partitions, f.fail)
	return f
}

func ownerOf(key string) int32 { return ledger.Owner([]byte(key), partitions) }

func deliveryOf(key string, quantity int64, level ledger.Level) *ledger.Delivery {
	event := ledger.Event{EventID: fmt.Sprint("e", level.Seq+1), DeltaQuantity: quantity, EventTime: noon}
	event.SellerID, event.SKU = ledger.SplitKey(key)
	return &ledger.Delivery{Event: event, ID: ledger.NewID(key, event.EventID), Format: ledger.LatestFormat}
}

func accept(d *ledger.Delivery, level ledger.Level) *ledger.Entry {
	entry := new(ledger.Entry)
	new(ledger.Effect{Change: d.DeltaQuantity}.Decision()).Record(entry, d, level, noon)
	return entry
}

// deliver commits an entry that adds a quantity to each key.
func (f *fixture) deliver(quantity int64, keys ...string) {
	var records []kafka.Record
	for _, key := range keys {
		entry := accept(deliveryOf(key, quantity, f.levels[key]), f.levels[key])
		f.levels[key] = f.levels[key].After(entry)
		records = append(records, kafka.Record{
			Topic: tableTopic, Partition: ownerOf(key), Key: []byte(key), Value: codec.AppendEntry(nil, entry),
		})
	}
	w, err := kafka.Fence(f.ctx, f.client.Config, kafka.WriterOptions{TransactionalID: "w", Timeout: time.Minute})
	require.NoError(f, err)
	defer w.Close()
	require.NoError(f, w.Begin())
	w.Add(records)
	require.NoError(f, w.Commit(f.ctx))
}

// setCopies has each partition recovered up to its present end.
func (f *fixture) setCopies(open func(partition int32) Copy) {
	ends, err := f.client.Offsets(f.ctx, tableTopic, partitions, kafka.End)
	require.NoError(f, err)
	for p := range int32(partitions) {
		f.table.SetCopy(p, open(p), ends[p])
	}
}

// A storeCopy is a store as a Copy.
type storeCopy struct {
	partition int32
	store     interface {
		changelog.Store
		Checkpoint() changelog.Checkpoint
	}
}

func (c storeCopy) Position() int64 { return c.store.Checkpoint().Position }

func (c storeCopy) Apply(chunk kafka.Chunk) error {
	return changelog.NewReader(quiet).Apply(c.store, ledger.Fold{Partition: c.partition, Partitions: partitions}, chunk)
}

// A historyCopy is a view's store as a StockCopy.
type historyCopy struct {
	storeCopy
	*history.Store
}

func (c historyCopy) List(start, limit string) (*store.List, error) {
	return history.List([]*history.Store{c.Store}, start, limit)
}

func (f *fixture) openHistory(partition int32) Copy {
	opened, err := history.Open(f.dir, fmt.Sprint(partition), budget)
	require.NoError(f, err)
	f.Cleanup(opened.Close)
	return historyCopy{storeCopy: storeCopy{partition: partition, store: opened}, Store: opened}
}

// runView returns the table's view once it has recovered, or the table has failed.
func (f *fixture) runView() *goka.View {
	view, err := f.table.NewView(quiet)
	require.NoError(f, err)
	ctx, stop := context.WithCancel(context.Background())
	recovered := view.WaitRunning()
	var running sync.WaitGroup
	running.Go(func() { f.fail(view.Run(ctx)) })
	f.Cleanup(func() {
		f.fail(nil)
		f.table.Wait()
		stop()
		running.Wait()
	})
	select {
	case <-recovered:
	case <-f.ctx.Done():
	}
	return view
}

func (f *fixture) stock(key string) ledger.Stock { return f.levels[key].Stock(ledger.SplitKey(key)) }

// keysOf drains an iterator, and checks each value.
func (f *fixture) keysOf(it goka.Iterator, err error) (keys []string) {
	require.NoError(f, err)
	defer it.Release()
	for it.Next() {
		value, err := it.Value()
		require.NoError(f, err)
		require.Equal(f, f.stock(it.Key()), value)
		keys = append(keys, it.Key())
	}
	require.NoError(f, it.Err())
	return keys
}

func TestAViewGetsAndIteratesStock(t *testing.T) {
	f := newFixture(t)
	keys := []string{"acme:CUP", "acme:JUG", "acme:MUG", "acme:POT", "bolt:NUT", "bolt:PIN"}
	f.deliver(10, keys...)
	f.deliver(-3, "acme:MUG")
	f.setCopies(f.openHistory)
	view := f.runView()

	for _, key := range keys {
		value, err := view.Get(key)
		require.NoError(t, err)
		require.Equal(t, f.stock(key), value)
	}
	value, err := view.Get("acme:NONE")
	require.NoError(t, err)
	require.Nil(t, value)
	for key, want := range map[string]bool{"acme:MUG": true, "acme:NONE": false} {
		has, err := view.Has(key)
		require.NoError(t, err)
		require.Equal(t, want, has)
	}

	require.Equal(t, keys, f.keysOf(view.Iterator()))
	require.Equal(t, keys[4:], f.keysOf(view.IteratorWithRange("bolt:", "")), "a start alone is a prefix")
	require.Equal(t, keys[1:3], f.keysOf(view.IteratorWithRange("acme:JUG", "acme:POT")))
	require.Error(t, view.Evict("acme:MUG"), "only the changelog changes a view")
}

func TestAViewFollowsAndStillAnswersOnceItsTableHasStopped(t *testing.T) {
	f := newFixture(t)
	f.setCopies(f.openHistory)
	view := f.runView()
	shows := func() bool {
		value, err := view.Get("acme:MUG")
		return err == nil && value == f.stock("acme:MUG")
	}
	for range 3 {
		f.deliver(10, "acme:MUG")
		require.Eventually(t, shows, patience, time.Millisecond)
	}

	f.fail(errors.New("the connection was lost"))
	f.table.Wait()
	require.True(t, shows())
}

type brokenCopy struct{ err error }

func (brokenCopy) Position() int64           { return 0 }
func (c brokenCopy) Apply(kafka.Chunk) error { return c.err }

// Goka may go on to call the view recovered, so the table's context must have ended first.
func TestACopysFailureEndsTheTable(t *testing.T) {
	f := newFixture(t)
	f.deliver(10, "acme:MUG")
	broken := brokenCopy{err: errors.New("the disk is full")}
	f.setCopies(func(int32) Copy { return broken })
	f.runView()

	require.ErrorIs(t, context.Cause(f.ctx), broken.err)
}

func TestADeletedHeadFailsTheRecovery(t *testing.T) {
	f := newFixture(t)
	f.deliver(10, "acme:MUG", "acme:MUG")
	head := kafka.Span{Topic: tableTopic, Partition: ownerOf("acme:MUG"), To: 1}
	require.NoError(t, f.client.DeleteHeads(f.ctx, []kafka.Span{head}))
	f.setCopies(f.openHistory)
	f.runView()

	require.ErrorIs(t, context.Cause(f.ctx), kafka.ErrOffsetOutOfRange)
}

// A step is what a Decider was given.
type step struct {
	key   string
	item  engine.Item
	level ledger.Level
}

// An acceptor is a Decider that accepts every event which changes the stock.
type acceptor struct {
	steps   []step
	entries []string
	ticked  chan struct{}
}

func (a *acceptor) Step(key string, item *engine.Item, level ledger.Level) (*ledger.Entry, ledger.Level) {
	if item.Kind == engine.Tick {
		close(a.ticked)
		return nil, level
	}
	a.steps = append(a.steps, step{key: key, item: *item, level: level})
	if item.DeltaQuantity == 0 {
		return nil, level
	}
	entry := accept(&item.Delivery, level)
	return entry, level.After(entry)
}

func (a *acceptor) AddEntry(key string, value []byte) {
	a.entries = append(a.entries, key+" "+string(value))
}

func TestAnEventIsDecidedAtTheLevelInTheGroupTable(t *testing.T) {
	const key = "a%3Ab:MUG"
	owner := ownerOf(key)
	f := newFixture(t)
	f.deliver(10, key)
	stores := map[int32]*state.Store{}
	f.setCopies(func(partition int32) Copy {
		opened, err := state.Open(f.dir, fmt.Sprint(partition), budget)
		require.NoError(t, err)
		t.Cleanup(opened.Close)
		stores[partition] = opened
		return storeCopy{partition: partition, store: opened}
	})

	var messages Messages
	var want acceptor
	level := f.levels[key]
	for i, c := range []struct {
		topic    string
		kind     engine.Kind
		quantity int64
	}{
		{topic: "events", kind: engine.Event, quantity: -3},
		{topic: "inventory-loop", kind: engine.Forwarded, quantity: -2},
		{topic: "events", kind: engine.Event},
	} {
		item := engine.Item{Kind: c.kind, Owner: owner, Delivery: *deliveryOf(key, c.quantity, level)}
		messages.Add(c.topic, owner, int64(40+i), []byte(key), &item)
		var entry *ledger.Entry
		entry, level = want.Step(key, &item, level)
		if entry != nil {
			want.AddEntry(key, codec.AppendEntry(nil, entry))
		}
	}
	messages.Add("events", owner, 43, nil, &engine.Item{Kind: engine.Tick})

	decider := &acceptor{ticked: make(chan struct{})}
	claim := NewClaim(owner, decider, stores[owner])
	graph := Processor{
		Group: "inventory", Input: "events", Loop: "inventory-loop", Generation: 1,
		Table: f.table, Claim: claim, Log: quiet, Fail: f.fail,
		Work: func() {
			claim.Send(f.ctx, messages)
			select {
			case <-decider.ticked:
			case <-f.ctx.Done():
			}
		},
	}
	require.NoError(t, graph.Run(f.ctx))
	require.NoError(t, context.Cause(f.ctx))
	f.fail(nil)
	f.table.Wait()

	require.Equal(t, want.steps, decider.steps)
	require.Equal(t, want.entries, decider.entries)
	staged, err := stores[owner].Level(key)
	require.NoError(t, err)
	require.Equal(t, ledger.Level{Quantity: 5, Seq: 3, UpdatedMillis: noon.UnixMilli()}, staged)
	for i, hasEntry := range []bool{true, true, false} {
		item := &want.steps[i].item
		_, seen, err := stores[owner].Seen(item.ID, item.Content())
		require.NoError(t, err)
		require.Equal(t, hasEntry, seen, item.EventID)
	}

	require.EqualValues(t, 2, stores[owner].Checkpoint().Position, "the rows are staged, and not committed")
	require.NoError(t, stores[owner].Unstage())
	unstaged, err := stores[owner].Level(key)
	require.NoError(t, err)
	require.LessOrEqual(t, unstaged.Seq, int64(1))
}

func TestSendGivesUpOnAFullQueueWhenItsContextEnds(t *testing.T) {
	var messages Messages
	for range channelSize + 1 {
		messages.Add("events", 0, 0, nil, &engine.Item{Kind: engine.Tick})
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	require.False(t, NewClaim(0, nil, nil).Send(ctx, messages))
}
