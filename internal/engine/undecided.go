package engine

import (
	"math"
	"time"

	"github.com/stockledger/stockledger/ledger"
)

// maxUndecided bounds the lines that a partition keeps track of while another stands still.
// No refusal waits for a line beyond these.
const maxUndecided = 1 << 16

// undecidedLines has, by key, the holds of orders that may yet be refused, or are about to
// expire. A refusal waits for those of earlier orders, which may give their stock back.
// Since only the later waits for the earlier, two orders do not wait for each other.
type undecidedLines struct {
	byKey map[tag]*linesOfKey
	count int
}

type linesOfKey struct {
	// micros has each hold's arrival, and earliestMicros is at or before them all.
	micros         map[tag]int64
	earliestMicros int64
}

func newUndecidedLines() undecidedLines { return undecidedLines{byKey: map[tag]*linesOfKey{}} }

// noteLine allows for the engine's entry, which is about a hold.
func (e *Engine) noteLine(key string, arrival Arrival) {
	if e.entry.OrderID == "" {
		return
	}
	hold := holdTag(key, e.entry.Hold().HoldName)
	if e.entry.HeldDelta > 0 {
		e.undecided.add(key, hold, arrival.Micros)
		return
	}
	e.undecided.remove(key, hold)
	e.room.unblock(key)
}

// unknownArrival is that of a line which an earlier owner held, until its order's owner has given the true one.
const unknownArrival = 0

// inheritLines takes in the lines that an earlier owner has left undecided, and returns the
// due work that asks about them. Those that were due by the first settled time are left to the first pass.
func (e *Engine) inheritLines(settledMillis int64, now time.Time) (due []Item, err error) {
	from, toMillis := ledger.DuePlace{Millis: settledMillis + 1}, now.UnixMilli()+ledger.UndecidedLineMillis
	err = e.memory.DueHolds(from, toMillis, func(key string, hold ledger.OpenHold) bool {
		if hold.ExpiresMillis == 0 && e.undecided.add(key, holdTag(key, hold.HoldName), unknownArrival) {
			due = append(due, overdueItem(key, hold))
		}
		return true
	})
	return due, err
}

// add leaves a line that it has as it is.
func (u *undecidedLines) add(key string, hold tag, micros int64) (added bool) {
	if u.count == maxUndecided {
		return false
	}
	of := u.byKey[keyTag(key)]
	if of == nil {
		of = &linesOfKey{micros: map[tag]int64{}, earliestMicros: micros}
		u.byKey[keyTag(key)] = of
	}
	if _, has := of.micros[hold]; has {
		return false
	}
	of.micros[hold] = micros
	of.earliestMicros = min(of.earliestMicros, micros)
	u.count++
	return true
}

func (u *undecidedLines) remove(key string, hold tag) {
	of := u.byKey[keyTag(key)]
	if of == nil {
		return
	}
	u.count -= len(of.micros)
	delete(of.micros, hold)
	u.count += len(of.micros)
	if len(of.micros) == 0 {
		delete(u.byKey, keyTag(key))
	}
}

func (u *undecidedLines) hasBefore(key string, micros int64) bool {
	of := u.byKey[keyTag(key)]
	if of == nil || micros <= of.earliestMicros {
		return false
	}
	var earliestMicros int64 = math.MaxInt64
	for _, lineMicros := range of.micros {
		if lineMicros < micros {
			return true
		}
		earliestMicros = min(earliestMicros, lineMicros)
	}
	of.earliestMicros = earliestMicros
	return false
}
