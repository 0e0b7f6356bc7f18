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
	byKey map[tag]linesOfKey
	count int
}

// linesOfKey has the arrivals of a key's holds. Most keys have one, which needs no map.
type linesOfKey struct {
	// first is zero once that hold is removed.
	first       tag
	firstMicros int64
	others      map[tag]int64
	// earliestMicros is at or before all the others.
	earliestMicros int64
}

func (of linesOfKey) has(hold tag) bool {
	_, isOther := of.others[hold]
	return isOther || hold == of.first
}

func newUndecidedLines() undecidedLines { return undecidedLines{byKey: map[tag]linesOfKey{}} }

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
	of := u.byKey[keyTag(key)]
	switch {
	case u.count == maxUndecided || of.has(hold):
		return false
	case of.first == 0:
		of.first, of.firstMicros = hold, micros
	case of.others == nil:
		of.others, of.earliestMicros = map[tag]int64{hold: micros}, micros
	default:
		of.others[hold] = micros
		of.earliestMicros = min(of.earliestMicros, micros)
	}
	u.byKey[keyTag(key)] = of
	u.count++
	return true
}

func (u *undecidedLines) remove(key string, hold tag) {
	of := u.byKey[keyTag(key)]
	if !of.has(hold) {
		return
	}
	u.count--
	delete(of.others, hold)
	if of.first == hold {
		of.first = 0
	}
	if of.first == 0 && len(of.others) == 0 {
		delete(u.byKey, keyTag(key))
		return
	}
	u.byKey[keyTag(key)] = of
}

func (u *undecidedLines) hasBefore(key string, micros int64) bool {
	of := u.byKey[keyTag(key)]
	if of.first != 0 && of.firstMicros < micros {
		return true
	}
	if len(of.others) == 0 || micros <= of.earliestMicros {
		return false
	}
	of.earliestMicros = math.MaxInt64
	for _, lineMicros := range of.others {
		if lineMicros < micros {
			return true
		}
		of.earliestMicros = min(of.earliestMicros, lineMicros)
	}
	u.byKey[keyTag(key)] = of
	return false
}
