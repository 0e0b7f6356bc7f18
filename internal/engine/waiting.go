package engine

import (
	"time"

	"github.com/stockledger/stockledger/ledger"
)

// Being late must change no outcome. So an event is refused for lack of stock or of its
// target only once all earlier input has been decided, on every partition. Until then it
// is parked, and the later items of its key and lane are parked behind it.

// graceMillis is how much earlier input has to be, to be sure of coming first. While the
// processors are less than that behind, a refusal for lack of stock does not wait at all.
const graceMillis = 1000

// MaxStall is how long a partition that does not move is waited for.
const MaxStall = 55 * time.Second

func (e *Engine) decideOrPark(key string, item *Item, level ledger.Level, now time.Time) (Result, error) {
	if e.room.isAhead(key, item) {
		return Result{Parked: true}, e.room.park(key, item)
	}
	decision, err := e.decide(key, item, level, now)
	if err != nil {
		return Result{}, err
	}
	if couldChange(item, &decision) {
		e.refusedMillis = now.UnixMilli()
		if !e.isSettledFor(item, &decision) || decision.Kind == ledger.Refused && e.hasEarlierWork(key, item) {
			return Result{Parked: true}, e.room.park(key, item)
		}
	}
	return e.carryOut(key, item, &decision, level, now)
}

// hasEarlierWork reports whether something that may have come before an item can still change its key.
func (e *Engine) hasEarlierWork(key string, item *Item) bool {
	return e.room.has(key) || e.undecided.hasBefore(key, item.Arrival.Micros)
}

// resume decides the key's first parked item, unless that has to wait longer.
func (e *Engine) resume(key string, item *Item, level ledger.Level, now time.Time) (Result, error) {
	next := e.room.first(key)
	if next == nil {
		return Result{}, nil
	}
	*item = next.Item
	switch item.Kind {
	case Order:
		return e.resumeRequest(key, item, now)
	case Overdue:
		e.room.finishFirst(key)
		return e.expire(key, item, level, now)
	case Prepare: // only its step is kept
		item.Delivery = item.Step.Hold(key)
	}
	decision, err := e.decide(key, item, level, now)
	if err != nil {
		return Result{}, err
	}
	if couldChange(item, &decision) {
		isTimeUp := e.hasStall || now.UnixMilli() >= next.admittedMillis+MaxStall.Milliseconds()
		isPatient := decision.Kind == ledger.Refused && !isTimeUp
		if !e.isSettledFor(item, &decision) || isPatient && e.undecided.hasBefore(key, item.Arrival.Micros) {
			e.room.block(key)
			return Result{Parked: true}, nil
		}
	}
	e.room.finishFirst(key)
	return e.carryOut(key, item, &decision, level, now)
}

// couldChange reports whether earlier input might prevent a decision that cannot be put
// right: a refusal, or a release that would make a paid hold's confirmation fail.
// The processors of format 1 do not say how far they have read, so that format never waits.
func couldChange(item *Item, decision *ledger.Decision) bool {
	if decision.Kind == ledger.Applied {
		return item.Releases != ""
	}
	if decision.Kind != ledger.Refused || item.Format == ledger.Format1 {
		return false
	}
	return decision.Fault.Reason == ledger.BelowMinimum || decision.Fault.Reason == ledger.NotFound
}

// isSettledFor gives a missing target no grace: a confirmation often follows its hold within a second.
func (e *Engine) isSettledFor(item *Item, decision *ledger.Decision) bool {
	if decision.Kind == ledger.Refused && decision.Fault.Reason == ledger.NotFound {
		return item.Arrival.ReadMillis <= e.settledMillis
	}
	return item.Arrival.ReadMillis <= e.settledMillis+graceMillis
}
