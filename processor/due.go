package processor

import (
	"time"

	"github.com/stockledger/stockledger/internal/engine"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/internal/wake"
	"github.com/stockledger/stockledger/ledger"
)

// Due work is what the engine finds at a tick: expiries, and parked items whose wait is
// over. It changes the table, so it goes through Goka too, as a batch of no records.

// isAwake reports whether the engine needs ticks.
func (p *partition) isAwake() bool { return p.wakeMillis.Load() <= time.Now().UnixMilli() }

func (p *partition) askForTick() { wake.Nudge(p.tickWanted) }

// newTick returns the tick that ends a batch.
func (p *partition) newTick(b *batch) engine.Item {
	s := p.session
	tick := engine.Item{Kind: engine.Tick, Time: engine.TickTime{HasStall: s.hasStall.Load()}}
	if b.control != nil {
		tick.Time.HorizonMillis = b.control.horizonMillis
	}
	// An earlier time may count records that only the last owner had read.
	if settledMillis := s.settledMillis.Load(); settledMillis > p.resumedMillis {
		tick.Time.SettledMillis = settledMillis
	}
	if s.dueWeight.Load() < s.budget.total/4 {
		tick.Time.MaxDue = maxBatchRecords
	}
	return tick
}

// addDue makes messages of a batch's due work.
func (p *partition) addDue(b *batch) {
	for i := range b.due {
		item := &b.due[i]
		b.messages.Add(p.flow.Input, p.number, 0, ledger.AppendKey(nil, item.SellerID, item.SKU), item)
	}
}

// follow does what the tick at the end of a batch asks for.
func (p *partition) follow(agenda *engine.Agenda, b *batch) {
	p.wakeMillis.Store(agenda.WakeMillis)
	b.parked = parkedAt{input: cursorAt(agenda.ParkedInput), loop: cursorAt(agenda.ParkedLoop)}
	if len(agenda.Due) > 0 {
		p.due <- p.newDueBatch(agenda.Due) // the last one has been through the engine, so there is room
	}
}

func cursorAt(place *engine.Place) *kafka.Cursor {
	if place == nil {
		return nil
	}
	return &kafka.Cursor{Offset: place.Offset, Epoch: place.Epoch}
}

func (p *partition) newDueBatch(due []engine.Item) *batch {
	b := batches.Get().(*batch)
	b.Chunk = kafka.Chunk{Partition: p.number}
	b.isDue, b.due, b.weight = true, due, int64(len(due))*recordWeight
	p.addDueWeight(b.weight)
	p.queued.Add(1)
	return b
}

func (p *partition) addDueWeight(weight int64) {
	p.dueWeight.Add(weight)
	p.session.dueWeight.Add(weight)
}

// finishDue follows the commit of due work. More may have been waiting for its memory.
func (p *partition) finishDue(b *batch) {
	p.addDueWeight(-b.weight)
	if len(b.due) > 0 {
		p.askForTick()
	}
}
