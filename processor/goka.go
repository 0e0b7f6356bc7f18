package processor

import (
	"context"
	"errors"
	"fmt"
	"hash"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/IBM/sarama"
	"github.com/lovoo/goka"
	gokacodec "github.com/lovoo/goka/codec"

	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/internal/gokaio"
	"github.com/stockledger/stockledger/ledger"
)

// runGoka runs the group graph until the session ends. Each session has a Goka
// processor of its own, which is never rebalanced and so never sleeps.
func (s *session) runGoka(started func()) error {
	table := &gokaio.Table{Client: s.flow.Client, Topic: s.name.Table(), Partitions: s.flow.Partitions, Open: s.openCopy}
	table.Start(s.ctx, s.check)
	defer table.Wait()
	defer s.end()

	// Records reach Goka decoded and under their ledger key; see prepare.
	decide := func(ctx goka.Context, _ any) { s.partitions[ctx.Partition()].decideNext(ctx) }
	graph := goka.DefineGroup(goka.Group(s.name.Group()),
		goka.Input(goka.Stream(s.flow.Input), new(gokacodec.Bytes), decide),
		goka.Loop(new(gokacodec.Bytes), decide),
		goka.Persist(entryCodec{}),
	)
	options := append(table.ProcessorOptions(s.log),
		goka.WithNilHandling(goka.NilProcess),
		goka.WithPartitionChannelSize(channelSize),
		goka.WithProducerBuilder(func([]string, string, func() hash.Hash32) (goka.Producer, error) { return producer{s}, nil }),
		goka.WithConsumerGroupBuilder(func([]string, string, string) (sarama.ConsumerGroup, error) {
			return &group{session: s, started: started}, nil
		}),
	)
	if s.config.Standby {
		options = append(options, goka.WithHotStandby())
	}
	processor, err := goka.NewProcessor(nil, graph, options...)
	if err != nil {
		return err
	}
	return processor.Run(s.ctx)
}

// group is the session as Goka's consumer group. The embedded interfaces here
// stand for the methods that Goka never calls.
type group struct {
	sarama.ConsumerGroup
	session *session
	started func()
}

func (*group) Errors() <-chan error { return nil }
func (*group) Close() error         { return nil }

func (g *group) Consume(ctx context.Context, _ []string, handler sarama.ConsumerGroupHandler) error {
	s, began := g.session, time.Now()
	owned := slices.Sorted(maps.Keys(s.partitions))
	view := groupSession{ctx: ctx, generation: s.member.Generation, claims: map[string][]int32{s.flow.Input: owned, s.name.Loop(): owned}}
	s.workers.Go(s.logRecovery)
	s.check(handler.Setup(view))
	for n, left := range s.unrecovered() {
		if left > 0 { // Goka takes some interruptions for success
			s.check(fmt.Errorf("the recovery of partition %d stopped %d offsets early", n, left))
		}
	}
	if s.ctx.Err() == nil {
		s.check(s.startFeeding())
	}
	if s.ctx.Err() == nil {
		s.ready.Store(true)
		g.started()
		s.log.Info("processing", "partitions", owned, "recoveredIn", time.Since(began).Round(time.Millisecond).String())
		var claims sync.WaitGroup
		for _, p := range s.partitions {
			claims.Go(func() {
				err := handler.ConsumeClaim(view, claim{partition: p})
				s.check(errors.Join(err, fmt.Errorf("partition %d stopped", p.number)))
			})
		}
		<-s.ctx.Done()
		claims.Wait()
	}
	if err := handler.Cleanup(view); err != nil && s.drain.Err() == nil {
		s.log.Warn("goka stopped with an error", "error", err)
	}
	return nil
}

type groupSession struct {
	sarama.ConsumerGroupSession
	ctx        context.Context
	generation int32
	claims     map[string][]int32
}

func (g groupSession) Context() context.Context   { return g.ctx }
func (g groupSession) GenerationID() int32        { return g.generation }
func (g groupSession) Claims() map[string][]int32 { return g.claims }

// MarkOffset is ignored: an offset moves only when its batch has committed.
func (groupSession) MarkOffset(string, int32, int64, string) {}

// claim carries both the input and the loop records of one partition, so that
// they reach Goka in the order of the partition's batches.
type claim struct {
	sarama.ConsumerGroupClaim
	partition *partition
}

func (c claim) Topic() string                            { return c.partition.session.flow.Input }
func (c claim) Partition() int32                         { return c.partition.number }
func (c claim) InitialOffset() int64                     { return sarama.OffsetOldest }
func (c claim) Messages() <-chan *sarama.ConsumerMessage { return c.partition.messages }

// entryCodec encodes the entry that a batch is adding, into the batch's memory.
type entryCodec struct{}

func (entryCodec) Encode(value any) ([]byte, error) {
	b := value.(*batch)
	start := len(b.bytes)
	b.bytes = codec.AppendEntry(b.bytes, &b.entry)
	return b.bytes[start:], nil
}

func (entryCodec) Decode(value []byte) (any, error) { return codec.DecodeStock(value) }

// producer puts what Goka emits into the transaction of the key's partition.
type producer struct{ session *session }

// keptPromise tells Goka to carry on; the batch's commit decides the outcome.
func keptPromise() *goka.Promise {
	_, finish := goka.NewPromiseWithFinisher()
	return finish(nil, nil)
}

func (p producer) Emit(topic, key string, value []byte) *goka.Promise {
	owner := p.session.partitions[ledger.Owner([]byte(key), p.session.flow.Partitions)]
	owner.current.addEntry(topic, owner.number, key, value)
	return owner.promise
}

func (p producer) EmitWithHeaders(topic, key string, value []byte, _ goka.Headers) *goka.Promise {
	return p.Emit(topic, key, value)
}

func (producer) Close() error { return nil }
