package processor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/ledger"
)

const transactionTimeout = 30 * time.Second

// commitBatches commits the decided batches in order.
func (p *partition) commitBatches() {
	s := p.session
	var waiting []*batch
	for {
		if waiting = p.gather(waiting[:0]); len(waiting) == 0 {
			return
		}
		if s.drain.Err() != nil {
			continue
		}
		if err := p.commit(waiting); err != nil {
			if s.drain.Err() == nil {
				s.metrics.commitFailures.Inc()
			}
			s.fail(fmt.Errorf("commit partition %d: %w", p.number, err))
			continue
		}
		for _, b := range waiting {
			p.finish(b)
		}
		clear(waiting)
	}
}

// gather returns a transaction's batches: all that are decided, and those that
// are already on their way. So it is small and prompt when traffic is light, and
// large when it is heavy, which leaves fewer stock records to write.
func (p *partition) gather(waiting []*batch) []*batch {
	var weight int64
	patient := true
	for b := range p.decided {
		waiting, weight = append(waiting, b), weight+b.weight
		// The next cut waits for this one's commit.
		patient = patient && b.cut == nil && weight < p.session.budgetBytes()/3
		if coming := p.coming.Add(-1); len(p.decided) == 0 && (coming == 0 || !patient) {
			break
		}
	}
	return waiting
}

func (p *partition) commit(waiting []*batch) error {
	if !slices.ContainsFunc(waiting, func(b *batch) bool { return len(b.stock)+len(b.others) > 0 }) {
		return nil
	}
	if err := p.writer.Begin(); err != nil {
		return err
	}
	for _, b := range waiting {
		p.writer.Add(b.entries)
		p.writer.Add(b.others)
	}
	out := outboxes.Get().(*outbox)
	p.writer.Add(out.fill(p.session.name.Stock(), p.number, waiting))
	ctx, cancel := context.WithTimeout(p.session.drain, transactionTimeout)
	defer cancel()
	if err := p.writer.Commit(ctx); err != nil {
		return err
	}
	out.recycle()
	for _, b := range waiting {
		if n := len(b.entries); n > 0 && b.entries[n-1].Offset < p.store.Position() {
			return errors.New("the broker gave an entry an offset that the changelog already had")
		}
	}
	return nil
}

// finish lets the store, the counters and the input offset follow a commit.
func (p *partition) finish(b *batch) {
	s := p.session
	if p.store != nil {
		var position int64
		if n := len(b.entries); n > 0 {
			position = b.entries[n-1].Offset + 1
		}
		p.store.Committed(len(b.entries), position, b.cut)
	}
	if b.task != nil {
		close(b.committed)
		return
	}
	s.metrics.count(&b.tally)
	p.traffic.Count(&b.tally)
	if len(b.Records) > 0 {
		s.metrics.pollDuration.Observe(time.Since(b.fetched).Seconds())
	}
	s.offsets.advance(b.Topic, p.number, b.Next)
	s.budget.Release(b.weight)
	b.recycle()
}

// An outbox is a transaction's stock records: the last one for each key.
type outbox struct {
	records []kafka.Record
	bytes   []byte
	keys    map[string]struct{}
}

var outboxes = sync.Pool{New: func() any { return &outbox{keys: map[string]struct{}{}} }}

func (o *outbox) fill(topic string, partition int32, waiting []*batch) []kafka.Record {
	changes := 0
	for _, b := range waiting {
		changes += len(b.stock)
	}
	o.records, o.bytes = slices.Grow(o.records, changes), slices.Grow(o.bytes, 160*changes)
	for _, b := range slices.Backward(waiting) {
		for _, change := range slices.Backward(b.stock) {
			if o.keys[change.key] = struct{}{}; len(o.keys) == len(o.records) {
				continue // a later change to this key is already in
			}
			start := len(o.bytes)
			o.bytes = append(o.bytes, change.key...)
			record := kafka.Record{Topic: topic, Partition: partition, Key: o.bytes[start:], Timestamp: b.now}
			if change.level.Seq > 0 {
				stock := change.level.Stock(ledger.SplitKey(change.key))
				o.bytes = codec.AppendStock(o.bytes, &stock)
				record.Value = o.bytes[start+len(change.key):]
			}
			o.records = append(o.records, record)
		}
	}
	return o.records
}

func (o *outbox) recycle() {
	clear(o.records)
	clear(o.keys)
	o.records, o.bytes = o.records[:0], o.bytes[:0]
	outboxes.Put(o)
}
