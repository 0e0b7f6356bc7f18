package simulator

import (
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"time"

	"github.com/stockledger/stockledger/internal/ledgermodel"
	"github.com/stockledger/stockledger/ledger"
)

// checkComplete requires that every record has an outcome, every order is whole, and only long holds are left.
func (w *world) checkComplete() {
	for _, a := range w.arrivals {
		if !a.isDecided() {
			w.violate(fmt.Errorf("%s has no outcome", a))
		}
	}
	w.violate(w.model.CheckComplete(w.now.Add(ledgermodel.LongHold / 2)))
}

// checkFullRewind requires that reading everything again adds no record to the history.
func (w *world) checkFullRewind() {
	before := w.records
	for _, p := range w.partitions {
		p.stored = position{orders: p.stored.orders}
	}
	w.drain()
	if w.records != before {
		w.violate(fmt.Errorf("a full rewind added %d records", w.records-before))
	}
}

// A view is a new fold of all that is committed.
type view struct {
	*Store
	entries map[string][]ledger.Entry
}

func (p *partition) newView() view {
	v := view{Store: NewStore(), entries: map[string][]ledger.Entry{}}
	for _, r := range p.changelog {
		if r.state == visible && v.Fold(p.fold, &r.Logged).Counted {
			v.entries[r.Key()] = append(v.entries[r.Key()], r.Entry)
		}
	}
	return v
}

// checkStores requires that a new view agrees with the model, and every store with that view.
func (w *world) checkStores() {
	var views []view
	var keys int
	for _, p := range w.partitions {
		views = append(views, p.newView())
		keys += len(views[len(views)-1].Levels)
	}
	if want := len(w.model.Keys()); keys != want {
		w.violate(fmt.Errorf("the changelog folds to %d keys, not %d", keys, want))
	}
	times := w.traffic.Times(startTime, 8)
	w.violate(w.model.CheckAnswers(times, func(key ledgermodel.Key) ledgermodel.Answer {
		v := views[w.ownerOf(key.String())]
		if seq := v.Levels[key.String()].Seq; seq != w.model.Seq(key) {
			w.violate(fmt.Errorf("%s folds to seq %d, not %d", key, seq, w.model.Seq(key)))
		}
		return v.answer(key.String(), times)
	}))
	for _, r := range w.replicas {
		r.crash()
		r.partition.restore(r.committed, int64(len(r.partition.changelog)))
		v := views[r.number]
		if !maps.Equal(r.committed.Levels, v.Levels) || !reflect.DeepEqual(r.committed.MemoryDetails, v.MemoryDetails) {
			w.violate(fmt.Errorf("a store of partition %d is not the fold of its changelog", r.number))
		}
		r.committed = r.disk.clone()
	}
}

// answer ignores errors: maps have none, and a sum that overflows is told by its value.
func (v view) answer(key string, times []time.Time) ledgermodel.Answer {
	level := v.Levels[key]
	answer := ledgermodel.Answer{Level: ledgermodel.Level{Quantity: level.Quantity, Held: level.Held}}
	for _, locationID := range ledgermodel.Locations {
		location, _ := ledger.LocationOf(v, key, level, locationID)
		answer.SetLocation(locationID, ledgermodel.Level{Quantity: location.Quantity, Held: location.Held})
	}
	isOfOtherKey := func(hold ledger.KeyedHold) bool { return hold.Key != key }
	answer.OpenHolds = len(slices.DeleteFunc(slices.Collect(maps.Keys(v.Holds)), isOfOtherKey))
	for _, t := range times {
		past, _ := ledger.AsOf(ledger.MovementsOf(v.entries[key]), t.UnixNano(), math.MaxInt64)
		answer.AsOf = append(answer.AsOf, past.Quantity)
	}
	return answer
}
