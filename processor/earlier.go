package processor

import (
	"context"
	"errors"
	"slices"

	"github.com/stockledger/stockledger/internal/engine"
	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/intake"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/internal/refusal"
)

// earlierCommitBytes bounds how much of the copy is in memory, and how much an interruption loses.
const earlierCommitBytes = 8 << 20

// An earlierCopy takes the events that the input still holds from before the flow's
// starting point to their owners, through the loop topic. The owners record their ids,
// so that a producer's retry of one does not count on top of the opening stock.
type earlierCopy struct {
	flow       *flow.Flow
	writer     *kafka.Writer
	loopID     string
	translator *intake.Translator
	// progress may be nil.
	progress func(done, total int64)
	// held is what each partition has below its floor, and next how far that has been read.
	held []kafka.Span
	next []int64

	records []kafka.Record
	bytes   int
}

// copyEarlierIDs carries on from where the flow topic says that the last init stopped.
func copyEarlierIDs(ctx context.Context, f *flow.Flow, w *kafka.Writer, progress func(done, total int64)) error {
	starts, err := f.Client.Offsets(ctx, f.Input, int32(len(f.Start)), kafka.Start)
	if err != nil {
		return err
	}
	loop, err := f.Client.Topic(ctx, f.Name.Loop())
	if err != nil {
		return err
	}
	c := &earlierCopy{flow: f, writer: w, progress: progress, next: make([]int64, len(f.Start))}
	c.translator, err = intake.NewTranslator(f)
	if err != nil {
		return err
	}
	c.loopID = flow.TopicID(loop)
	if !flow.IsAnotherTopic(loop, f.Earlier.LoopID) {
		copy(c.next, f.Earlier.Offsets)
	}
	for p, floor := range f.Start {
		c.held = append(c.held, kafka.Span{Topic: f.Input, Partition: int32(p), From: min(starts[p], floor), To: floor})
		c.next[p] = max(c.next[p], c.held[p].From)
	}
	for _, span := range c.held {
		if err := c.copyPartition(ctx, span); err != nil {
			return err
		}
	}
	return c.commit(ctx, true)
}

func (c *earlierCopy) copyPartition(ctx context.Context, rest kafka.Span) error {
	next := &c.next[rest.Partition]
	for {
		rest.From = *next
		err := c.flow.Client.Scan(ctx, rest, func(chunk kafka.Chunk) error { return c.add(ctx, chunk) })
		if !errors.Is(err, kafka.ErrOffsetOutOfRange) {
			return err
		}
		// Retention may be at work meanwhile.
		start, startErr := c.flow.Client.Offset(ctx, rest.Topic, rest.Partition, kafka.Start)
		if startErr != nil || start <= *next {
			return err
		}
		*next = min(start, rest.To)
	}
}

func (c *earlierCopy) add(ctx context.Context, chunk kafka.Chunk) error {
	const recordOverhead = 400
	r := new(kafka.Record)
	for _, fetched := range chunk.Records {
		if err := c.translator.Await(ctx, fetched, r); err != nil {
			return err
		}
		copies := intake.CopyEarlier(c.flow, r)
		if len(copies) == 0 {
			if err := c.checkNeedsNoRegistry(r); err != nil {
				return err
			}
		}
		for _, record := range copies {
			c.records = append(c.records, record)
			c.bytes += recordOverhead + len(record.Key) + len(record.Value)
		}
	}
	c.next[chunk.Partition] = chunk.Next
	c.report()
	if c.bytes < earlierCommitBytes {
		return nil
	}
	return c.commit(ctx, false)
}

// checkNeedsNoRegistry is for a record with no event. If it has one after all, a retry of that would count again.
func (c *earlierCopy) checkNeedsNoRegistry(r *kafka.Record) error {
	if c.flow.Client.Config.SchemaRegistry.URL != "" {
		return nil
	}
	var item engine.Item
	intake.ReadFirst(c.flow, r, &item)
	if item.Fault == nil || !intake.LacksSchema(r, item.Fault) {
		return nil
	}
	return refusal.New("Run init again with --schema-registry URL, or with --schema-registry none if that is junk",
		"the record at partition %d offset %d of %s is probably Avro or Protobuf", r.Partition, r.Offset, r.Topic)
}

func (c *earlierCopy) report() {
	if c.progress == nil {
		return
	}
	var done, total int64
	for p, span := range c.held {
		done += c.next[p] - span.From
		total += span.To - span.From
	}
	c.progress(done, total)
}

// commit opens its transaction only now, so that a slow read cannot make it time out.
func (c *earlierCopy) commit(ctx context.Context, complete bool) error {
	copied := flow.EarlierCopy{Offsets: c.next, LoopID: c.loopID, Complete: complete}
	c.records = append(c.records, c.flow.EarlierRecord(copied))
	if err := c.writer.Transact(ctx, c.records); err != nil {
		return err
	}
	c.records, c.bytes = slices.Delete(c.records, 0, len(c.records)), 0
	return nil
}
