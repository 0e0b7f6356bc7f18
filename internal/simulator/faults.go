package simulator

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/stockledger/stockledger/internal/engine"
	"github.com/stockledger/stockledger/internal/ledgermodel"
	"github.com/stockledger/stockledger/ledger"
)

// A Fault is one kind of thing that goes wrong.
type Fault string

const (
	crashWhenIdle      Fault = "crash between transactions"
	crashInWrite       Fault = "crash inside a write"
	crashBeforeCommit  Fault = "crash before a commit"
	crashAfterCommit   Fault = "crash after a commit"
	crashInSteps       Fault = "crash between an order's steps"
	repeatedStep       Fault = "repeated step"
	lostStep           Fault = "lost step"
	lateExtension      Fault = "extension of a hold that is due"
	failedWrite        Fault = "one failed write"
	lostCommit         Fault = "lost commit"
	lostAnswer         Fault = "lost answer to a commit"
	interruptedRestore Fault = "interrupted restore"
	wipedDisk          Fault = "wiped disk"
	frozenOwner        Fault = "owner replaced without knowing"
	outage             Fault = "outage"
	rewind             Fault = "rewind"
	forgottenIDs       Fault = "forgotten ids"
	clockJump          Fault = "clock jump"
	strayRecord        Fault = "stray record"
	forgedEntry        Fault = "entry forged in a transaction"
	cutTail            Fault = "changelog cut short"
)

// Faults lists every Fault.
var Faults = []Fault{
	crashWhenIdle, crashInWrite, crashBeforeCommit, crashAfterCommit, crashInSteps, repeatedStep, lostStep,
	lateExtension, failedWrite, lostCommit, lostAnswer,
	interruptedRestore, wipedDisk, frozenOwner, outage, rewind, forgottenIDs, clockJump, strayRecord, forgedEntry,
	cutTail,
}

// fault reports, one time in n or fewer, that a fault is to happen now.
func (w *world) fault(kind Fault, n int) bool {
	if w.calm || !w.chance(n*w.mildness) {
		return false
	}
	w.faults[kind]++
	return true
}

// disturb may do one of the things that come from outside a transaction.
func (w *world) disturb(r *replica) {
	p := r.partition
	switch {
	case r.owner != nil && w.fault(crashWhenIdle, 14):
		r.crash()
	case r.disk.checkpoint.position > 0 && w.fault(wipedDisk, 25):
		r.disk = NewStore()
		r.crash()
	case p.owner != nil && p.owner != r.owner && w.fault(frozenOwner, 5):
		w.tryTakeOver(r)
	case p.stored.restart != offsets{} && w.fault(rewind, 25):
		w.rewind(p)
	case !w.nested && w.fault(outage, 150):
		w.sufferOutage()
	case w.model.ClockJumps && w.fault(clockJump, 15):
		w.jumpClock()
	case w.fault(strayRecord, 10):
		w.writeStray(p)
	case len(p.open) == 0:
		w.maybeForge(r)
	}
}

// rewind stops the partition's owner, as an operator would, and moves its offsets back.
func (w *world) rewind(p *partition) {
	if p.owner != nil {
		p.owner.stopOwning()
	}
	back := p.stored.restart
	back.input -= w.random.IntN(back.input + 1)
	back.loop -= w.random.IntN(min(back.loop, 10) + 1)
	p.stored = position{read: back, restart: back, orders: p.stored.orders}
}

// sufferOutage stops every processor for a minute or two, while producers carry on.
func (w *world) sufferOutage() {
	for _, r := range w.replicas {
		r.crash()
	}
	for range 30 {
		w.pass(shortHoldSeconds * time.Second / 2)
		w.produce(w.traffic.Next(w.now))
	}
	w.outageEnd = w.now
}

// extendAtTheLastMoment sends an extension for a hold or an order that a tick has found due.
// It may be decided before the expiry has its turn.
func (w *world) extendAtTheLastMoment(due *engine.Item) {
	if due.Kind != engine.Overdue || due.Hold.OrderID != "" || !w.fault(lateExtension, 4) {
		return
	}
	if key := due.Key(); engine.IsOrderKey(key) {
		w.produce(w.traffic.ExtendOrder(strings.TrimPrefix(key, engine.OrderKey(""))))
		return
	}
	w.produce(w.traffic.ExtendHold(ledgermodel.Event{
		ID: due.Hold.ID, Key: ledgermodel.Key{Seller: due.SellerID, SKU: due.SKU},
		Location: due.Hold.LocationID, Origin: due.Hold.Origin,
	}))
}

func (w *world) jumpClock() {
	if w.now.After(w.latestTime) {
		w.latestTime = w.now
	}
	w.now = w.now.Add(-3 * shortRetention / 2)
	w.pass(4 * shortRetention)
}

// nextEntry is a well-formed entry that no input caused.
func (w *world) nextEntry(e ledgermodel.Event) ledger.Entry {
	level := w.model.Answer(e.Key, nil)
	return ledger.Entry{
		V: ledger.EntryVersion, Kind: ledger.Applied, Operation: ledger.Adjust.Name,
		Event: ledger.Event{
			EventID: e.ID, SellerID: e.Seller, SKU: e.SKU, DeltaQuantity: e.Delta.Value, EventTime: e.Time,
		},
		Source: ledger.NoSource, AcceptedAt: w.now,
		Seq: w.model.Seq(e.Key) + 1, Quantity: level.Quantity + e.Delta.Value, Held: level.Held,
	}
}

// inventEvent returns one that is dated after every count.
func (w *world) inventEvent() ledgermodel.Event {
	return ledgermodel.Event{
		ID: fmt.Sprint("invented", w.serial), Key: w.traffic.Place().Key, Time: w.now.AddDate(0, 0, 1),
		Request: ledgermodel.Request{Delta: ledgermodel.Some(3)},
	}
}

// writeStray appends a record that must change nothing.
func (w *world) writeStray(p *partition) {
	entry := w.nextEntry(w.inventEvent())
	if w.chance(2) {
		w.append(p, entry, false, visible)
		return
	}
	if w.partitions[w.ownerOf(entry.Key())] != p { // as the key's first entry on this partition
		entry.Seq = 1
	} else if w.chance(2) {
		entry.Seq = math.MaxInt32
	} else {
		entry.Seq-- // as in a copy of the last entry
	}
	w.append(p, entry, true, visible)
	w.appendMarker(p)
}

// maybeForge appends an entry that no fold can tell from a processor's. It counts,
// for its change and not its quantity, and the owner has to allow for it.
func (w *world) maybeForge(r *replica) {
	e := w.inventEvent()
	if w.ownerOf(e.Key.String()) != r.number || !w.fault(forgedEntry, 10) {
		return
	}
	entry := w.nextEntry(e)
	w.model.Send(ledgermodel.Input{Event: e})
	w.takeEntry(&entry)
	if w.chance(2) {
		entry.Quantity = 1000
	}
	w.append(r.partition, entry, true, visible)
	w.appendMarker(r.partition)
}

// cutTail ends a run. Kafka loses a changelog's tail, which then grows past its old
// end. Each store must be refused if, and only if, it has read into what was lost.
func (w *world) cutTail() {
	p := w.partitions[0]
	w.faults[cutTail]++
	length := len(p.changelog)
	kept := w.random.IntN(length + 1)
	p.changelog = p.changelog[:kept]
	for len(p.changelog) <= length {
		w.append(p, w.nextEntry(w.inventEvent()), false, visible)
	}
	for _, r := range w.replicas {
		if r.partition != p {
			continue
		}
		read := r.committed.checkpoint
		readLostRecord := read.lastSerial != 0 && read.lastOffset >= int64(kept)
		if err := w.takeOver(r); errors.Is(err, errRefused) != readLostRecord {
			const problem = "a store at %+v met a changelog cut at %d, and its take-over gave %v"
			w.violate(fmt.Errorf(problem, read, kept, err))
		}
	}
}
