package engine

import (
	"math"
	"time"
)

// keepSettlingFor is how long after a refusal the engine asks for the settled time. So
// where refusals are common, none has to wait for it.
const keepSettlingFor = 30 * time.Second

func (e *Engine) tick(t TickTime, now time.Time) (result Result, err error) {
	if t.HorizonMillis > e.horizonMillis { // it never falls: ids up to it may be gone
		e.horizonMillis = t.HorizonMillis
		result.HorizonMillis = t.HorizonMillis
	}
	e.hasStall = t.HasStall
	agenda := &Agenda{WakeMillis: math.MaxInt64}
	result.Agenda = agenda
	if e.memory == nil {
		return result, nil
	}
	if e.dueItems == 0 && t.MaxDue > 0 {
		agenda.Due, err = e.findDue(t, now)
		if err != nil {
			return Result{}, err
		}
		e.dueItems = len(agenda.Due)
	}
	agenda.WakeMillis, err = e.nextDue(now)
	if !e.room.isEmpty() || now.UnixMilli() < e.refusedMillis+keepSettlingFor.Milliseconds() {
		agenda.WakeMillis = 0
	}
	agenda.ParkedInput, agenda.ParkedLoop = e.room.firstPlaces()
	return result, err
}

func (e *Engine) nextDue(now time.Time) (int64, error) {
	holdMillis, err := e.expiry.nextDue(e.memory, now.UnixMilli())
	if err != nil || e.orders == nil {
		return holdMillis, err
	}
	orderMillis, err := e.orders.nextDue(now)
	return min(holdMillis, orderMillis), err
}

// findDue puts expiries before parked items, which may be waiting for the stock that those free.
func (e *Engine) findDue(t TickTime, now time.Time) ([]Item, error) {
	if isFirstSettled := e.expiry.passEndMillis == 0 && t.SettledMillis != 0; isFirstSettled {
		inherited, err := e.inheritLines(t.SettledMillis, now)
		if err != nil || len(inherited) > 0 {
			return inherited, err
		}
	}
	if !e.expiry.inPass {
		e.settleUpTo(e.expiry.passEndMillis)
	}
	overdue, err := e.expiry.find(e.memory, t)
	if err != nil {
		return nil, err
	}
	if len(overdue) == 0 {
		e.settleUpTo(e.expiry.passEndMillis)
	}
	if err := e.room.admit(e.settledMillis+graceMillis, now.UnixMilli()); err != nil {
		return nil, err
	}
	due := append(overdue, e.room.resumes(t.MaxDue)...)
	if e.orders == nil {
		return due, nil
	}
	dueOrders, err := e.orders.findDue(t, now)
	return append(due, dueOrders...), err
}

func (e *Engine) settleUpTo(millis int64) {
	if millis != e.settledMillis {
		e.settledMillis = millis
		e.room.unblockAll()
	}
}
