package gokaio

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/IBM/sarama"
)

// consumerGroup is one generation of the flow's group, as Goka's consumer group.
// The embedded interfaces here stand for the methods that Goka never calls.
type consumerGroup struct {
	sarama.ConsumerGroup
	processor *Processor
	stopGoka  context.CancelFunc
}

func (*consumerGroup) Errors() <-chan error { return nil }
func (*consumerGroup) Close() error         { return nil }

func (g *consumerGroup) Consume(ctx context.Context, _ []string, handler sarama.ConsumerGroupHandler) error {
	p := g.processor
	var owned []int32
	if p.Claim != nil {
		owned = []int32{p.Claim.partition}
	}
	session := groupSession{ctx: ctx, generation: p.Generation}
	session.claims = map[string][]int32{p.Input: owned, p.Loop: owned}

	var consuming sync.WaitGroup
	if g.recoverTable(handler, session) {
		for _, partition := range owned {
			consuming.Go(func() { g.consume(handler, session, partition) })
		}
		p.Work()
	}
	g.stopGoka()
	consuming.Wait()
	if err := handler.Cleanup(session); err != nil {
		p.Log.Warn("goka stopped with an error", "error", err)
	}
	return nil
}

func (g *consumerGroup) recoverTable(handler sarama.ConsumerGroupHandler, session groupSession) (recovered bool) {
	reading := g.processor.Table.ctx
	keepGoka := context.AfterFunc(reading, g.stopGoka)
	err := handler.Setup(session)
	if !keepGoka() || reading.Err() != nil {
		return false
	}
	if err != nil {
		g.processor.Fail(err)
	}
	return err == nil
}

func (g *consumerGroup) consume(handler sarama.ConsumerGroupHandler, session groupSession, partition int32) {
	p := g.processor
	// Goka locks the context's channel twice for each message, so partitions must not share one.
	ctx, stop := context.WithCancel(session.ctx)
	defer stop()
	session.ctx = ctx
	err := handler.ConsumeClaim(session, groupClaim{claim: p.Claim, topic: p.Input, partition: partition})
	if session.ctx.Err() == nil {
		p.Fail(errors.Join(fmt.Errorf("goka stopped partition %d", partition), err))
	}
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

// MarkOffset is ignored: an offset moves only when its transaction has committed.
func (groupSession) MarkOffset(string, int32, int64, string) {}

// groupClaim carries both the input and the loop messages of one partition, so
// that they reach Goka in the order in which they were sent.
type groupClaim struct {
	sarama.ConsumerGroupClaim
	claim     *Claim
	topic     string
	partition int32
}

func (c groupClaim) Topic() string                            { return c.topic }
func (c groupClaim) Partition() int32                         { return c.partition }
func (c groupClaim) InitialOffset() int64                     { return sarama.OffsetOldest }
func (c groupClaim) Messages() <-chan *sarama.ConsumerMessage { return c.claim.messages }
