package simulator

import (
	"github.com/stockledger/stockledger/internal/engine"
	"github.com/stockledger/stockledger/ledger"
)

// A partition is all that Kafka holds under one partition number.
type partition struct {
	fold        ledger.Fold
	input, loop []delivery
	// earlierEnd is the end of what init put in the loop topic.
	earlierEnd int
	changelog  []*logRecord
	// orders are the committed records of the orders topic.
	orders []ledger.OrderRecord
	// stored is the group's position.
	stored        position
	horizonMillis int64

	// epoch rises with each fence, and open holds the records of the open transaction.
	epoch int
	open  []*logRecord
	// owner is the one whose take-over ended last, unless it has stopped.
	owner *owner
}

type offsets struct{ input, loop int }

func (p *partition) ends() offsets { return offsets{input: len(p.input), loop: len(p.loop)} }

// A position is how far an owner has read, and where the next would start: at the first parked records.
type position struct {
	read, restart offsets
	// orders counts the records of the orders topic whose steps have been sent.
	orders int
}

func (p *partition) deliveryAt(place engine.Place) delivery {
	if place.InLoop {
		return p.loop[place.Offset]
	}
	return p.input[place.Offset]
}

type recordState int

const (
	visible recordState = iota
	open
	// hidden is an aborted record or a transaction marker.
	hidden
)

// A logRecord is one offset of the changelog.
type logRecord struct {
	ledger.Logged
	state recordState
	// serial is the record's identity. It stands for a checksum.
	serial int
}

func (w *world) append(p *partition, entry ledger.Entry, transactional bool, state recordState) *logRecord {
	w.serial++
	r := &logRecord{state: state, serial: w.serial}
	r.Logged = ledger.Logged{
		Entry: entry, RecordKey: []byte(entry.Key()), Offset: int64(len(p.changelog)), Transactional: transactional,
	}
	p.changelog = append(p.changelog, r)
	return r
}

func (w *world) appendMarker(p *partition) { w.append(p, ledger.Entry{}, false, hidden) }

// endTransaction commits or aborts what is open.
func (w *world) endTransaction(p *partition, outcome recordState) {
	for _, r := range p.open {
		r.state = outcome
	}
	if len(p.open) > 0 {
		w.appendMarker(p)
	}
	p.open = nil
}

func (r *logRecord) after() checkpoint {
	return checkpoint{position: r.Offset + 1, lastOffset: r.Offset, lastSerial: r.serial}
}

// restore folds committed records into a store, up to an offset or an open transaction.
func (p *partition) restore(s *Store, to int64) {
	for s.checkpoint.position < to {
		r := p.changelog[s.checkpoint.position]
		switch r.state {
		case open:
			return
		case visible:
			s.Fold(p.fold, &r.Logged)
			s.checkpoint = r.after()
		case hidden:
			s.checkpoint.position++
		}
	}
}

// holds reports whether the changelog is still the one that a checkpoint was taken in.
func (p *partition) holds(c checkpoint) bool {
	if c.position > int64(len(p.changelog)) {
		return false
	}
	if c.lastSerial == 0 {
		return true
	}
	last := p.changelog[c.lastOffset]
	return last.serial == c.lastSerial && last.state == visible
}
