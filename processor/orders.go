package processor

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"golang.org/x/time/rate"

	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/internal/changelog"
	"github.com/stockledger/stockledger/internal/engine"
	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/intake"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/internal/orderstore"
	"github.com/stockledger/stockledger/internal/supervise"
	"github.com/stockledger/stockledger/ledger"
)

// ownedOrders is a partition's part of the orders topic. Goka has one table for a group,
// so this one is restored and written beside it, in the same transactions.
type ownedOrders struct {
	topic string
	store *orderstore.Store
	owner *engine.Owner
	// producer sends the steps.
	producer *kafka.Producer
}

// close leaves the store with only what is committed.
func (o *ownedOrders) close() error {
	o.producer.Close()
	return o.store.Unstage()
}

// takeOverOrders restores the orders of a partition whose last owner is fenced.
func (p *partition) takeOverOrders() (err error) {
	s := p.session
	orders := &ownedOrders{topic: s.name.Orders()}
	orders.store, err = s.stores.openOrders(p.flow, p.number)
	if err != nil {
		return err
	}
	orders.producer, err = kafka.NewPromptProducer(s.config.Kafka)
	if err != nil {
		return err
	}
	p.orders = orders
	orders.owner, err = engine.TakeOver(ownedOrderLog{partition: p})
	if err != nil {
		return err
	}
	span := kafka.Span{Topic: orders.topic, Partition: p.number}
	span.From, span.To = orders.store.Checkpoint().Position, orders.owner.RestoreTo()
	if err := s.changelog.Scan(p.ctx, span, foldOrders(p.flow, p.number, orders.store, p.log)); err != nil {
		return err
	}
	p.engine.TakeOrders(orders.store, p.flow.Partitions)
	return orders.owner.Resume(orders.store.Checkpoint().Position)
}

// ownedOrderLog is a partition of the orders topic, as an engine.Changelog.
type ownedOrderLog struct{ partition *partition }

// Fence has nothing to do: the changelog's writer is this topic's too.
func (ownedOrderLog) Fence() error { return nil }

func (l ownedOrderLog) End() (int64, error) {
	p := l.partition
	return p.flow.Client.Offset(p.ctx, p.orders.topic, p.number, kafka.End)
}

func (l ownedOrderLog) ProveStore() error {
	p := l.partition
	return p.orders.store.Checkpoint().Prove(p.ctx, p.flow.Client, p.orders.topic, p.number)
}

func (l ownedOrderLog) CountTransactional(from, to int64) (int, error) {
	return l.partition.countTransactional(l.partition.orders.topic, from, to)
}

// foldOrders returns the function that gives a store the chunks of its partition.
func foldOrders(f *flow.Flow, partition int32, store *orderstore.Store, log *slog.Logger) func(kafka.Chunk) error {
	warnings := &rate.Sometimes{Interval: time.Minute}
	return func(chunk kafka.Chunk) error {
		strays, err := store.Fold(f.Fold(partition), chunk)
		if len(strays) > 0 {
			warnings.Do(func() {
				log.Warn("passing over a stray record; see docs/runbook.md#stray-records",
					"topic", chunk.Topic, "offset", strays[0])
			})
		}
		return err
	}
}

// followOrders keeps the orders of another processor's partition up to date, until the session ends.
func (s *session) followOrders(partition int32, log *slog.Logger) error {
	f, topic := s.flow, s.name.Orders()
	store, err := s.stores.openOrders(f, partition)
	if err != nil {
		return err
	}
	prove := func() error { return store.Checkpoint().Prove(s.ctx, f.Client, topic, partition) }
	if err := supervise.Until(s.ctx, log, prove); err != nil {
		return err
	}
	span := kafka.Span{Topic: topic, Partition: partition, From: store.Checkpoint().Position}
	return s.changelog.Follow(s.ctx, span, foldOrders(f, partition, store, log))
}

// addOrderWork adds what a step has decided about orders to its batch.
func (p *partition) addOrderWork(b *batch, result *engine.Result) {
	for i := range result.Steps {
		b.steps.Add(p.flow, &result.Steps[i])
	}
	change := result.Order
	if change == nil {
		return
	}
	p.orders.store.Stage(change)
	keyStart := len(b.entryBytes)
	b.entryBytes = append(b.entryBytes, change.Record.OrderID...)
	valueStart := len(b.entryBytes)
	b.entryBytes = codec.AppendOrderRecord(b.entryBytes, &change.Record)
	b.orders = append(b.orders, b.newRecord(p.orders.topic, keyStart, valueStart))
	if change.After.State != change.Before.State {
		b.orderStates[change.After.State]++
	}
}

// recordOverheadBytes is what a record of the orders topic has besides its order: its batch,
// its key and its own fields. faultBytes is what a line has more if it is at fault.
const (
	recordOverheadBytes = 1 << 10
	faultBytes          = 64
)

// checkOrderFits rejects an order that a topic could not take. Writing it would stop the partition.
func (p *partition) checkOrderFits(record *kafka.Record, item *engine.Item) {
	const surelyFitsBytes = 2 << 10
	if item.Fault != nil || len(record.Value) <= surelyFitsBytes {
		return
	}
	needed := len(codec.AppendOrder(nil, item.Order)) + len(item.Order.Lines)*faultBytes + recordOverheadBytes
	for _, topic := range []string{p.session.name.Orders(), p.session.name.Loop()} {
		if limit := p.writer.Limit(p.ctx, topic); needed > limit {
			const detail = "the order needs records of %d bytes, and %s has max.message.bytes=%d"
			item.Fault = ledger.Faultf(ledger.TooLarge, detail, needed, topic, limit)
		}
	}
}

// sendSteps returns once Kafka has steps whose causes are committed. They are sent outside
// any transaction, so no step is ever seen whose cause was aborted.
func (p *partition) sendSteps(ctx context.Context, records []kafka.Record) error {
	if len(records) == 0 {
		return nil
	}
	if err := p.orders.producer.Start(ctx, records)(); err != nil {
		return fmt.Errorf("send the steps of orders: %w", err)
	}
	return nil
}

// maxResent bounds the records whose steps a new owner sends again. The lines of
// earlier ones ask for theirs, which only takes longer.
const maxResent = 100_000

// resumeOrders proves that the orders topic still has all that an earlier owner noted, since
// an order that it has lost would be decided again. It returns the checkpoint to note from now on.
func (p *partition) resumeOrders(noted changelog.Checkpoint) (changelog.Checkpoint, error) {
	if p.orders == nil {
		return noted, nil
	}
	if err := noted.Prove(p.ctx, p.flow.Client, p.orders.topic, p.number); err != nil {
		return noted, err
	}
	return p.orders.store.Checkpoint(), p.resendSteps(noted)
}

// resendSteps sends the steps that the last owner may have committed and not sent: those
// of the records after the checkpoint that it noted.
func (p *partition) resendSteps(noted changelog.Checkpoint) error {
	span := kafka.Span{Topic: p.orders.topic, Partition: p.number, To: p.orders.owner.RestoreTo()}
	span.From = max(noted.Position, span.To-maxResent)
	return p.flow.Client.Scan(p.ctx, span, func(chunk kafka.Chunk) error {
		var outbox intake.Outbox
		resent := map[string]bool{}
		for _, record := range chunk.Records {
			order, err := p.orders.store.Order(string(record.Key))
			if err != nil {
				return err
			}
			if resent[order.OrderID] {
				continue
			}
			resent[order.OrderID] = true
			for _, step := range engine.AppendSteps(nil, &order) {
				outbox.Add(p.flow, &step)
			}
		}
		return p.sendSteps(p.ctx, outbox.Records)
	})
}
