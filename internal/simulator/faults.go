package simulator

import (
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/stockledger/stockledger/ledger"
)

// A Fault is one kind of thing that goes wrong.
type Fault string

const (
	crashWhenIdle      Fault = "crash between transactions"
	crashInWrite       Fault = "crash inside a write"
	crashBeforeCommit  Fault = "crash before a commit"
	crashAfterCommit   Fault = "crash after a commit"
	failedWrite        Fault = "one failed write"
	lostCommit         Fault = "lost commit"
	lostAnswer         Fault = "lost answer to a commit"
	interruptedRestore Fault = "interrupted restore"
	wipedDisk          Fault = "wiped disk"
	frozenOwner        Fault = "owner replaced without knowing"
	rewind             Fault = "rewind"
	forgottenIDs       Fault = "forgotten ids"
	clockJump          Fault = "clock jump"
	strayRecord        Fault = "stray record"
	forgedEntry        Fault = "entry forged in a transaction"
	cutTail            Fault = "changelog cut short"
)

// Faults lists every Fault.
var Faults = []Fault{
	crashWhenIdle, crashInWrite, crashBeforeCommit, crashAfterCommit, failedWrite, lostCommit, lostAnswer,
	interruptedRestore, wipedDisk, frozenOwner, rewind, forgottenIDs, clockJump, strayRecord, forgedEntry, cutTail,
}

// fault reports, one time in n, that a fault is to happen now.
func (w *world) fault(kind Fault, n int) bool {
	if w.calm || !w.chance(n) {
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
	case p.offsets != offsets{} && w.fault(rewind, 25):
		w.rewind(p)
	case w.fault(clockJump, 15):
		w.now = w.now.Add(time.Duration(w.random.Int64N(int64(4*retention))) - 3*retention/2)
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
	p.offsets.input -= w.random.IntN(p.offsets.input + 1)
	p.offsets.loop -= w.random.IntN(min(p.offsets.loop, 10) + 1)
}

// nextEntry is a well-formed entry that no input caused.
func (w *world) nextEntry(e event) ledger.Entry {
	return ledger.Entry{
		V: ledger.EntryVersion, Kind: ledger.Applied, Event: e.ledgerEvent(), Source: ledger.NoSource,
		AcceptedAt: w.now,
		Seq:        w.model.seq[e.key()] + 1, Quantity: w.model.stock[e.key()] + e.delta,
	}
}

func (w *world) inventEvent() event {
	e := w.newEvent()
	e.id, e.delta, e.guarded = fmt.Sprint("invented", w.serial), 3, false
	return e
}

// writeStray appends a record that must change nothing.
func (w *world) writeStray(p *partition) {
	e := w.inventEvent()
	entry := w.nextEntry(e)
	if w.chance(2) {
		w.append(p, entry, false, visible)
		return
	}
	if w.partitions[w.ownerOf(e)] != p { // as the key's first entry on this partition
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
	if w.ownerOf(e) != r.number || w.model.outcomeIfNew(e).word != "accepted" || !w.fault(forgedEntry, 10) {
		return
	}
	entry := w.nextEntry(e)
	if w.chance(2) {
		entry.Quantity = 1000
	}
	w.append(r.partition, entry, true, visible)
	w.appendMarker(r.partition)
	w.model.enter(e, outcome{word: "accepted"})
}

// cutTail ends a run. Kafka loses a changelog's tail, which then grows past its old
// end. Each store must be refused if, and only if, it has read into what was lost.
func (w *world) cutTail(p *partition) {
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
