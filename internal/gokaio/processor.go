package gokaio

import (
	"context"
	"hash"
	"log/slog"

	"github.com/IBM/sarama"
	"github.com/lovoo/goka"

	"github.com/stockledger/stockledger/internal/engine"
	"github.com/stockledger/stockledger/internal/state"
	"github.com/stockledger/stockledger/ledger"
)

// channelSize is how many messages may wait between two steps of Goka.
const channelSize = 512

// A Decider is the owner's side of one partition of the group graph.
type Decider interface {
	// Step decides an item, given its key's level. It returns the entry to write, if
	// any, and the level after that.
	Step(key string, item *engine.Item, level ledger.Level) (*ledger.Entry, ledger.Level)
	// AddEntry puts a changelog record in the open transaction. It must copy the value.
	AddEntry(key string, value []byte)
}

// A Claim is one owned partition, and the queue of its messages.
type Claim struct {
	partition int32
	decider   Decider
	store     *state.Store
	messages  chan *sarama.ConsumerMessage
	update    *update
	kept      *goka.Promise
}

// NewClaim returns a partition's claim. One that owns no key has no store.
func NewClaim(partition int32, decider Decider, store *state.Store) *Claim {
	messages := make(chan *sarama.ConsumerMessage, channelSize)
	return &Claim{
		partition: partition, decider: decider, store: store,
		messages: messages, update: new(update), kept: keptPromise(),
	}
}

// Send gives messages to Goka, and reports whether it took them all before ctx ended.
func (c *Claim) Send(ctx context.Context, m Messages) bool {
	for i := range m.list {
		select {
		case c.messages <- &m.list[i]: // several times cheaper than the select below
			continue
		default:
		}
		select {
		case c.messages <- &m.list[i]:
		case <-ctx.Done():
			return false
		}
	}
	return true
}

// A Processor is the group graph for one generation of the group. Goka never sees
// a rebalance, and so never sleeps after one.
type Processor struct {
	Group, Input, Loop string
	Generation         int32
	Table              *Table
	// Claim is nil in a processor that only stands by.
	Claim *Claim
	// Standby keeps the table's other partitions up to date.
	Standby bool
	Log     *slog.Logger
	// Work is called once Goka has recovered the table and is taking messages. Goka
	// stops when it returns.
	Work func()
	// Fail is given every failure. It must keep all later decisions from being committed.
	Fail func(error)
}

// Run recovers the table and calls Work. It gives up on the recovery if the
// table's context ends, and on everything if ctx does.
func (p *Processor) Run(ctx context.Context) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	graph := goka.DefineGroup(goka.Group(p.Group),
		goka.Input(goka.Stream(p.Input), itemCodec{}, p.callback),
		goka.Loop(itemCodec{}, p.callback),
		goka.Persist(tableCodec{}),
	)
	newProducer := func([]string, string, func() hash.Hash32) (goka.Producer, error) { return producer{p.Claim}, nil }
	newGroup := func([]string, string, string) (sarama.ConsumerGroup, error) {
		return &consumerGroup{processor: p, stopGoka: stop}, nil
	}
	options := []goka.ProcessorOption{
		goka.WithStorageBuilder(p.newStorage),
		goka.WithUpdateCallback(p.Table.update),
		goka.WithProducerBuilder(newProducer),
		goka.WithConsumerGroupBuilder(newGroup),
		goka.WithConsumerSaramaBuilder(p.Table.newConsumer),
		goka.WithTopicManagerBuilder(p.Table.newTopicManager),
		goka.WithHasher(newHasher),
		goka.WithPartitionChannelSize(channelSize),
		goka.WithLogger(logger{p.Log}),
	}
	if p.Standby {
		options = append(options, goka.WithHotStandby())
	}
	processor, err := goka.NewProcessor(nil, graph, options...)
	if err != nil {
		return err
	}
	return processor.Run(ctx)
}

// callback is the one way in which the ledger changes.
func (p *Processor) callback(ctx goka.Context, message any) {
	defer spareItems.Put(message)
	item := &message.(*decodedItem).Item
	item.Owner = ctx.Partition()
	var level ledger.Level
	if item.Kind != engine.Tick && !engine.IsOrderKey(ctx.Key()) {
		item.SellerID, item.SKU = ledger.SplitKey(ctx.Key())
		level = ctx.Value().(*levelRow).level()
	}
	claim := p.Claim
	u := claim.update
	u.Entry, u.After = claim.decider.Step(ctx.Key(), item, level)
	if u.Entry != nil {
		u.ID, u.Before = item.ID, level
		ctx.SetValue(u)
	}
}
