package processor

import (
	"encoding/json"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/IBM/sarama"
	"github.com/lovoo/goka"

	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/internal/intake"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/internal/store"
	"github.com/stockledger/stockledger/internal/traffic"
	"github.com/stockledger/stockledger/ledger"
)

// queueLength only has to be generous: the session's budget is the real bound.
const queueLength = 256

// A partition decides the records of one input partition and its loop partition.
type partition struct {
	session *session
	number  int32
	writer  *kafka.Writer
	// store is nil in an input partition that was added after the flow was made.
	store     *store.Store
	recoverTo atomic.Int64
	horizon   atomic.Int64
	traffic   traffic.Meter

	// A batch goes through these queues in turn.
	fetched, prepared, decided chan *batch
	messages                   chan *sarama.ConsumerMessage
	promise                    *goka.Promise
	// coming counts the batches in all three.
	coming atomic.Int32

	// current is the batch that Goka is in. midRecord stays true if a decision
	// never finished, and then that batch is not committed.
	current   *batch
	midRecord bool
}

func newPartition(s *session, number int32) *partition {
	return &partition{
		session: s, number: number, promise: keptPromise(), messages: make(chan *sarama.ConsumerMessage, channelSize),
		fetched: make(chan *batch, queueLength), prepared: make(chan *batch, queueLength), decided: make(chan *batch, queueLength),
	}
}

// decideNext is Goka's callback. Its messages come in the order of the items in
// the prepared batches.
func (p *partition) decideNext(ctx goka.Context) {
	if p.midRecord {
		return
	}
	if p.current == nil {
		p.current = <-p.prepared
		p.current.now = time.Now().UTC().Truncate(time.Millisecond)
		p.warm(p.current)
	}
	b := p.current
	p.midRecord = true
	var err error
	if b.task != nil {
		b.task(b)
	}
	for reached := len(b.items) == 0; !reached && err == nil; b.decided++ {
		it := &b.items[b.decided]
		reached, err = it.inGoka, p.decide(ctx, b, it)
	}
	if err == nil && b.decided == len(b.items) {
		err = p.seal()
	}
	if err != nil {
		p.session.fail(err)
		return
	}
	p.midRecord = false
}

func (p *partition) decide(ctx goka.Context, b *batch, it *item) error {
	switch {
	case it.repair:
		return p.repair(ctx, b, it)
	case it.fault != nil:
		return p.reject(b, it, it.fault)
	case it.owner != p.number && b.Topic == p.session.flow.Input:
		b.others = append(b.others, intake.Forward(p.session.flow, b.Records[b.decided], it.key, it.owner))
		b.tally.Forwarded++
		return nil
	case it.owner != p.number:
		it.source = ledger.NoSource
		return p.reject(b, it, &codec.Fault{Reason: ledger.Malformed, Detail: "this record is on the wrong partition of the loop topic"})
	}
	event, state := &it.event, ledger.State{HorizonMillis: p.horizon.Load()}
	var err error
	if !it.known {
		err = it.lookUp(p.store)
	}
	if state.Known, state.Prior = it.known, it.prior; err == nil && !it.known {
		state.Level, err = p.store.Level(ctx.Key())
	}
	if err != nil {
		return err
	}
	decision := ledger.Decide(state, event)
	if decision.Kind != "" {
		b.entry = decision.Entry(state.Level, event, it.source, b.now)
		p.write(ctx, b, it.id)
	}
	switch decision.Outcome {
	case ledger.Accepted:
		b.tally.Accepted++
	case ledger.Duplicate:
		if b.tally.Sellers[event.SellerID]++; it.redelivered {
			b.tally.Redelivered++
		} else {
			b.tally.Resent++
		}
	case ledger.Rejected:
		return p.reject(b, it, &codec.Fault{Reason: decision.Reason, Detail: decision.Detail})
	}
	return nil
}

// write is the one way in which the ledger changes: the batch's entry joins its
// transaction, and is staged in the store for the decisions that follow.
func (p *partition) write(ctx goka.Context, b *batch, id ledger.ID) {
	ctx.SetValue(b)
	p.store.Stage(ctx.Key(), id, &b.entry)
}

// maxOriginalBytes keeps a rejection, in base64, within a default Kafka record.
const maxOriginalBytes = 700 << 10

func (p *partition) reject(b *batch, it *item, fault *codec.Fault) error {
	f, record := p.session.flow, b.Records[b.decided]
	value, err := json.Marshal(ledger.Rejection{
		V: ledger.Version, Reason: fault.Reason, Detail: fault.Detail, Source: it.source,
		SellerID: it.event.SellerID, SKU: it.event.SKU, EventID: it.event.EventID, RejectedAt: b.now,
		Original: record.Value[:min(len(record.Value), maxOriginalBytes)], Truncated: len(record.Value) > maxOriginalBytes,
	})
	key := intake.RejectionKey(f, it.source)
	if it.source == ledger.NoSource {
		key = fmt.Appendf(nil, "%s:%d:%d", record.Topic, record.Partition, record.Offset)
	}
	b.others = append(b.others, kafka.Record{Topic: f.Name.Rejected(), Partition: p.number % f.Partitions, Key: key, Value: value})
	b.tally.Rejected[fault.Reason]++
	return err
}

// repair carries out a replay's command. Whether or not a correction is due,
// the key's stock record is written again, or deleted if it has no history.
func (p *partition) repair(ctx goka.Context, b *batch, it *item) error {
	var repair ledger.Repair
	if json.Unmarshal(b.Records[b.decided].Value, &repair) != nil || repair.V != ledger.Version || len(repair.ReplayID) > ledger.MaxTextBytes {
		return p.reject(b, it, &codec.Fault{Reason: ledger.UnsupportedVersion, Detail: "this repair command is not one that this release can read"})
	}
	key := ctx.Key()
	if it.owner != p.number {
		b.stock = append(b.stock, stockChange{key: key})
		return nil
	}
	level, err := p.store.Level(key)
	if err != nil {
		return err
	}
	corrected, err := p.store.LastCorrection(key)
	if err != nil {
		return err
	}
	var due bool
	if b.entry, due = repair.Correct(key, level, corrected, b.now); due {
		p.write(ctx, b, ledger.ID{})
		b.tally.Corrections++
	} else {
		b.stock = append(b.stock, stockChange{key, level})
	}
	return nil
}

// seal passes the current batch to the committer.
func (p *partition) seal() (err error) {
	b, drain := p.current, p.session.drain
	if p.store != nil && (b.task != nil || p.store.Full()) {
		if b.cut, err = p.store.Cut(drain); err != nil {
			return err
		}
	}
	select {
	case p.decided <- b:
	case <-drain.Done():
	}
	p.current = nil
	return nil
}

// finishDeciding seals what is decided of the batch that Goka stopped in.
func (p *partition) finishDeciding() {
	if b := p.current; b != nil && !p.midRecord {
		b.Next = b.Records[b.decided].Offset
		if err := p.seal(); err != nil {
			p.session.fail(err)
		}
	}
	close(p.decided)
}

// close gives up the partition, leaving its store with only what is committed.
func (p *partition) close() error {
	if p.writer != nil {
		p.writer.Close()
	}
	if p.store == nil {
		return nil
	}
	return p.store.Settle()
}
