package processor

import (
	"time"

	"github.com/stockledger/stockledger/internal/engine"
	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/intake"
	"github.com/stockledger/stockledger/internal/items"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/internal/store"
	"github.com/stockledger/stockledger/ledger"
)

// screenBatches passes the partition's batches to Goka until the partition ends,
// and returns when the last of them is committed. A batch is never cut short.
func (p *partition) screenBatches() {
	scratch := new(screening)
	for p.ctx.Err() == nil {
		if b := p.nextBatch(); b != nil {
			p.submit(b, scratch)
		}
	}
	last := p.newControlBatch(control{})
	p.queued.Add(1)
	p.submit(last, scratch)
	select {
	case <-last.control.committed:
	case <-p.committing.Done():
	}
}

// nextBatch returns nil if the partition ends first.
func (p *partition) nextBatch() *batch {
	if len(p.due) > 0 {
		return <-p.due
	}
	select {
	case b := <-p.due:
		return b
	case b := <-p.fetched:
		return b
	case <-p.tickWanted:
		return p.newDueBatch(nil)
	case <-p.ctx.Done():
		return nil
	}
}

func (p *partition) submit(b *batch, scratch *screening) {
	if err := p.screen(b, scratch); err != nil {
		p.fail(err)
	}
	messages := b.messages // from here on the batch is Goka's
	if p.committing.Err() == nil && send(p.committing, p.screened, b) {
		p.claim.Send(p.committing, messages)
	}
}

// screening is the memory in which one batch at a time is decoded.
type screening struct {
	// These have a place for each item. Most records have one, and a record of steps has none here.
	items []engine.Item
	keys  [][]byte
	ids   []ledger.ID
	// ends has, for each record, the place after its last item.
	ends []int
	// read is the item that is being decoded.
	read engine.Item
}

func (s *screening) decode(f *flow.Flow, b *batch) {
	s.items, s.keys, s.ids, s.ends = s.items[:0], s.keys[:0], s.ids[:0], s.ends[:0]
	for _, record := range b.Records {
		if !intake.IsSteps(f, record) {
			for key := range intake.Read(f, record, &s.read) {
				s.read.Arrival.NoteRead(b.fetchedAt)
				s.items, s.keys, s.ids = append(s.items, s.read), append(s.keys, key), append(s.ids, s.read.ID)
			}
		}
		s.ends = append(s.ends, len(s.items))
	}
}

// release lets go of the records' memory, and of the room that a record of many elements has needed.
func (s *screening) release() {
	clear(s.keys)
	if len(s.items) > 2*maxBatchRecords {
		*s = screening{}
	}
}

// screen decodes a batch's records. Those that need no state get their results
// now: bad records, other partitions' events and known duplicates. The rest
// become Goka's messages.
func (p *partition) screen(b *batch, scratch *screening) error {
	b.undecided = spareUndecided.Get().(*undecided)
	b.now = time.Now().UTC().Truncate(time.Millisecond)
	scratch.decode(p.flow, b)
	if p.store != nil {
		p.store.FindNew(scratch.ids, func(i int) { scratch.items[i].LooksNew = true })
	}
	next := 0
	for i, record := range b.Records {
		if intake.IsSteps(p.flow, record) {
			p.screenSteps(b, record)
		}
		for ; next < scratch.ends[i]; next++ {
			if err := p.screenItem(b, record, scratch.keys[next], &scratch.items[next]); err != nil {
				return err
			}
		}
	}
	if b.Topic == p.flow.Input {
		p.session.orderWindow.correct(b.likelyOrders, scratch.items)
	}
	scratch.release()
	p.addDue(b)
	b.messages.Add(p.flow.Input, b.Partition, b.Next, nil, new(p.newTick(b)))
	return nil
}

func (p *partition) screenItem(b *batch, record *kafka.Record, key []byte, item *engine.Item) error {
	if item.Kind == engine.Order {
		p.checkOrderFits(record, item)
	}
	result, final, err := p.engine.Screen(item)
	switch {
	case err != nil:
		return err
	case !final && item.Kind == engine.Order:
		b.addOrderItem(key, item)
	case !final:
		b.messages.Add(b.Topic, b.Partition, record.Offset, key, item)
		b.keys, b.ids = append(b.keys, key), append(b.ids, item.ID)
	case result.Forward:
		b.others = append(b.others, intake.Forward(p.flow, item, key))
		b.tally.Forwarded++
	case result.WriteStock:
		b.stock = append(b.stock, stockChange{key: string(key), level: result.Level})
	default:
		p.addOutcome(b, record, item, &result)
	}
	return nil
}

// screenSteps adds each of a record's steps to the batch.
func (p *partition) screenSteps(b *batch, record *kafka.Record) {
	for key, item := range intake.ReadSteps(p.flow, record) {
		if item.Fault != nil {
			p.addOutcome(b, record, item, &engine.Result{Outcome: ledger.Rejected, Rejection: item.Fault})
			return
		}
		item.Arrival.NoteRead(b.fetchedAt)
		if !item.Step.IsForLine() {
			b.addOrderItem(key, item)
			continue
		}
		b.messages.Add(b.Topic, b.Partition, record.Offset, key, item)
		b.keys = append(b.keys, key)
	}
}

// Step implements gokaio.Decider.
func (p *partition) Step(key string, item *engine.Item, level ledger.Level) (*ledger.Entry, ledger.Level) {
	if p.committing.Err() != nil { // the level may be one that could not be read
		return nil, level
	}
	if p.deciding == nil {
		p.startDeciding()
	}
	for _, earlier := range p.deciding.takeMessage() {
		items.Read(earlier.encoded, &p.orderItem, &p.orderStep)
		p.orderItem.Owner = p.number
		p.decide(store.SharedText(earlier.key), &p.orderItem, ledger.Level{})
	}
	return p.decide(key, item, level)
}

func (p *partition) decide(key string, item *engine.Item, level ledger.Level) (*ledger.Entry, ledger.Level) {
	if p.committing.Err() != nil {
		return nil, level
	}
	b := p.deciding
	result, err := p.engine.Step(key, item, level, b.now)
	if err != nil {
		p.fail(err)
		return nil, level
	}
	p.addOutcome(b, nil, item, &result)
	p.addOrderWork(b, &result)
	if result.Entry != nil && result.Entry.Operation == ledger.ExpireName {
		b.expiries++
	}
	if result.WriteStock {
		b.stock = append(b.stock, stockChange{key: key, level: result.Level})
	}
	if result.HorizonMillis != 0 {
		b.others = append(b.others, p.flow.HorizonRecord(p.number, result.HorizonMillis))
	}
	if item.Kind == engine.Tick {
		p.follow(result.Agenda, b)
		p.seal()
	}
	return result.Entry, result.Level
}

// startDeciding takes up the batch whose first message Goka has just delivered.
func (p *partition) startDeciding() {
	p.deciding = <-p.screened
	p.deciding.reserve()
	if p.store != nil {
		p.store.Warm(p.deciding.keys, p.deciding.ids)
	}
}

// AddEntry implements gokaio.Decider.
func (p *partition) AddEntry(key string, value []byte) {
	p.deciding.addEntry(p.changelogTopic, key, value)
}

// addOutcome counts what came of an item, and adds its rejection. Only an item that could
// not be read needs its record.
func (p *partition) addOutcome(b *batch, record *kafka.Record, item *engine.Item, result *engine.Result) {
	switch {
	case result.Outcome == ledger.Accepted:
		b.tally.Accepted++
	case result.Outcome == ledger.Duplicate && result.Redelivered:
		b.tally.Redelivered++
	case result.Outcome == ledger.Duplicate:
		b.tally.Resent++
	case result.Outcome == ledger.Ignored:
		b.tally.Ignored++
	case result.Outcome == ledger.Rejected:
		b.tally.Rejected[result.Rejection.Reason]++
	case item.Kind == engine.Repair && result.Entry != nil:
		b.tally.Corrections++
	}
	if result.Outcome == ledger.Duplicate && item.Kind != engine.Order { // an order has no one seller
		b.tally.Sellers[item.SellerID]++
	}
	if result.Outcome != "" && isPlacing(item, result) {
		b.endedOrders++
	}
	if result.Rejection == nil {
		return
	}
	if record == nil {
		record = intake.RecordAt(p.flow, p.number, item.Place)
	}
	b.others = append(b.others, intake.Reject(p.flow, record, item, result.Rejection, b.now))
}

// seal passes the batch that is decided to the committer.
func (p *partition) seal() {
	b := p.deciding
	p.deciding = nil
	b.recycleDecided()
	if err := p.sealStores(b); err != nil {
		p.fail(err)
		return
	}
	if p.unsentBytes.Add(int64(b.steps.Bytes)) < maxUnsentBytes {
		send(p.committing, p.decided, b)
		return
	}
	finished := make(chan struct{})
	b.finished = finished
	send(p.committing, p.decided, b)
	select {
	case <-finished:
	case <-p.committing.Done():
	}
}

// maxUnsentBytes bounds the steps that wait for their commit. The session's budget cannot:
// a short action on a large order has many.
const maxUnsentBytes = 2 << 20

func (p *partition) sealStores(b *batch) (err error) {
	asked := b.control != nil && b.control.writeStore
	if p.store != nil && (asked || p.store.Full()) {
		b.cut, err = p.store.Seal(p.committing)
	}
	if err == nil && p.orders != nil && p.orders.store.Full() {
		b.orderCut, err = p.orders.store.Seal(p.committing)
	}
	return err
}
