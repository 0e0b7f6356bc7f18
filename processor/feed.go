package processor

import (
	"errors"
	"fmt"
	"time"

	"github.com/stockledger/stockledger/internal/evidence"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/internal/supervise"
)

// A feed gives a partition the records of the input topic, or those of the loop topic.
// While it cannot read, the other feed carries on.
type feed struct {
	partition *partition
	topic     kafka.Topic
	// at is the place after the last record that the partition was given.
	at kafka.Cursor
	// passed, if it is past at, is how far the log had been processed before a rewind.
	passed kafka.Cursor
	// sure says that nothing past at and passed has been processed.
	sure bool
	// outOfRange says that the last read ended because the log did not hold its offset.
	outOfRange bool

	// waitFor, if set, holds the feed back until it is closed.
	waitFor <-chan struct{}
	// caughtUp, if set, is closed at the offset end, where the log ended when the feed began.
	caughtUp chan struct{}
	end      int64
}

func (f *feed) isInput() bool { return f.topic.Name == f.partition.flow.Input }

func (f *feed) follower() *kafka.Follower {
	if f.isInput() {
		return f.partition.session.input
	}
	return f.partition.session.loop
}

func (f *feed) run() {
	p := f.partition
	if f.waitFor != nil {
		select {
		case <-f.waitFor:
		case <-p.ctx.Done():
			return
		}
	}
	p.check(supervise.Run(p.ctx, p.log.With("topic", f.topic.Name), f.read, p.session.metrics.retries.Inc))
}

// read follows the log until that fails, or no longer holds the feed's place.
func (f *feed) read(func()) error {
	p := f.partition
	err := f.locate()
	if err == nil {
		err = f.follower().Follow(p.ctx, kafka.Subscription{
			Topic: f.topic, Partition: p.number, From: f.at, MaxRecords: maxBatchRecords, Visit: f.dispatch,
		})
	}
	f.outOfRange = errors.Is(err, kafka.ErrOffsetOutOfRange)
	if truncated, ok := errors.AsType[*kafka.TruncatedError](err); ok {
		return errors.Join(err, f.goBack(truncated))
	}
	if errors.Is(err, kafka.ErrRecreated) || kafka.Missing(err) {
		p.check(err)
	}
	return err
}

// locate moves the feed into the log, after recording what the log has lost.
func (f *feed) locate() error {
	p := f.partition
	client := p.flow.Client
	start, err := client.Offset(p.ctx, f.topic.Name, p.number, kafka.Start)
	if err != nil {
		return err
	}
	f.end, err = client.Offset(p.ctx, f.topic.Name, p.number, kafka.End)
	if err != nil {
		return err
	}
	if f.at.Offset < start {
		if err := f.skipDeleted(start); err != nil {
			return err
		}
	}
	if f.passed.Offset > max(f.at.Offset, start) {
		if err := client.CheckCursor(p.ctx, f.topic.Name, p.number, f.passed); err != nil {
			return err
		}
	}
	// With an epoch, the follower can say where the cut is.
	if f.at.Offset > f.end && (f.at.Epoch == kafka.NoEpoch || f.outOfRange) {
		return &kafka.TruncatedError{Topic: f.topic.Name, Partition: p.number, Read: f.at, Kept: f.end}
	}
	if f.at.Epoch == kafka.NoEpoch {
		f.at, err = client.Locate(p.ctx, f.topic.Name, p.number, f.at.Offset)
	}
	if err != nil {
		return err
	}
	return f.moveTo(f.at)
}

// skipDeleted moves to the log's start, and records any records that were deleted unread.
func (f *feed) skipDeleted(start int64) error {
	p := f.partition
	lost := kafka.Span{Topic: f.topic.Name, Partition: p.number, From: max(f.at.Offset, f.passed.Offset), To: start}
	wasTrimmed := !f.isInput() && !f.sure // trimLoop deletes only what is processed
	if lost.From < lost.To && !wasTrimmed {
		if err := evidence.StoreLoss(p.ctx, p.flow, evidence.Loss{Span: lost, Certain: f.sure}); err != nil {
			return err
		}
		p.session.metrics.lost.Add(float64(lost.To - lost.From))
		p.log.Error("records were deleted before they were processed; see docs/runbook.md#input-lost",
			"topic", lost.Topic, "from", lost.From, "to", lost.To, "certain", f.sure)
	}
	f.at = kafka.CursorAt(start)
	return nil
}

// goBack records that the log was cut short, and moves back to before its first new record.
func (f *feed) goBack(cut *kafka.TruncatedError) error {
	p := f.partition
	back := kafka.Cursor{Offset: cut.Kept, Epoch: cut.Read.Epoch}
	if !cut.Exact {
		start, err := p.flow.Client.Offset(p.ctx, f.topic.Name, p.number, kafka.Start)
		if err != nil {
			return err
		}
		back = kafka.CursorAt(start)
		if f.isInput() {
			back.Offset = max(start, min(p.flow.Floor(p.number), cut.Kept))
		}
	}
	if err := f.recordCut(cut, back.Offset); err != nil {
		return err
	}
	f.passed = kafka.Cursor{}
	if back.Offset > f.at.Offset { // a rewind has taken the feed further back already
		return nil
	}
	return f.moveTo(back)
}

func (f *feed) recordCut(cut *kafka.TruncatedError, from int64) error {
	p := f.partition
	span := kafka.Span{Topic: f.topic.Name, Partition: p.number, From: from, To: max(cut.Read.Offset, f.passed.Offset)}
	loss := evidence.Loss{Span: span, Cause: evidence.Truncated}
	if !f.isInput() {
		return p.loseLoop(loss, fmt.Sprintf("cut-%d-%d-%d", p.number, cut.Read.Epoch, cut.Read.Offset))
	}
	p.log.Error("the input was cut short, and is read again from the cut; see docs/runbook.md#input-lost",
		"from", loss.From, "to", loss.To)
	if err := evidence.StoreLoss(p.ctx, p.flow, loss); err != nil {
		return err
	}
	p.session.offsets.forgetPassed(p.number)
	return nil
}

// moveTo takes the group's offset to a place, once all that was read before is committed.
func (f *feed) moveTo(at kafka.Cursor) error {
	b := batches.Get().(*batch)
	b.Chunk = kafka.Chunk{Topic: f.topic.Name, Partition: f.partition.number, Next: at.Offset, Epoch: at.Epoch}
	f.partition.session.budget.takeNothing(&f.partition.share)
	return f.enqueue(b)
}

// dispatch hands a chunk to the partition, in as many batches as its work needs. A chunk
// of no records still moves the offset.
func (f *feed) dispatch(chunk kafka.Chunk) error {
	fetchedAt := time.Now()
	// A chunk that was declined after some of its batches comes again whole.
	for len(chunk.Records) > 0 && chunk.Records[0].Offset < f.at.Offset {
		chunk.Records = chunk.Records[1:]
	}
	for {
		records, err := translateFirst(f.partition.ctx, f.partition.session.translator, chunk.Records)
		if err != nil {
			return err
		}
		records, weight := firstBatch(f.partition.flow, records)
		if len(records) == len(chunk.Records) {
			return f.dispatchBatch(chunk, weight, fetchedAt)
		}
		part, last := chunk, records[len(records)-1]
		part.Records, part.Next, part.Epoch = records, last.Offset+1, last.LeaderEpoch
		chunk.Records = chunk.Records[len(records):]
		if err := f.dispatchBatch(part, weight, fetchedAt); err != nil {
			return err
		}
	}
}

// dispatchBatch waits until there is memory for the batch.
func (f *feed) dispatchBatch(chunk kafka.Chunk, weight int64, fetchedAt time.Time) error {
	p := f.partition
	var likelyOrders int
	if f.isInput() && p.flow.Format().HasOrders() {
		likelyOrders = guessOrders(chunk.Records)
		p.session.orderWindow.enter(p.ctx, likelyOrders)
	}
	weight, err := p.session.budget.take(p.ctx, &p.share, weight)
	if err != nil {
		return err
	}
	b := batches.Get().(*batch)
	b.Chunk, b.weight, b.fetchedAt = chunk, weight, fetchedAt
	b.likelyOrders = likelyOrders
	f.sure = true
	return f.enqueue(b)
}

func (f *feed) enqueue(b *batch) error {
	f.at = b.Cursor()
	f.partition.enqueue(b)
	if f.caughtUp != nil && f.at.Offset >= f.end {
		close(f.caughtUp)
		f.caughtUp = nil
	}
	return f.partition.ctx.Err()
}
