package simulator

import (
	"fmt"
	"slices"
	"time"

	"github.com/stockledger/stockledger/internal/engine"
	"github.com/stockledger/stockledger/internal/ledgermodel"
	"github.com/stockledger/stockledger/ledger"
)

// checkNotEarly requires that being late has changed no outcome. A refusal for lack of stock
// or of its target, and an expiry, must follow its key's input from a second or more earlier.
func (w *world) checkNotEarly(s *step) {
	e := s.result.Entry
	key := ledgermodel.Key{Seller: e.SellerID, SKU: e.SKU}
	isOfKey := func(a *arrival) bool { return a.Event.Key == key }
	switch {
	case e.Operation == ledger.ExpireName && e.OrderID == "":
		w.requireDecided(e.EventTime, "the expiry of "+e.HoldID, isOfKey)
	case e.Reason == ledger.BelowMinimum || e.Reason == ledger.NotFound:
		arrivedAt := w.arrivedAt(e.Source)
		w.requireDecided(arrivedAt, "the refusal of "+e.EventID, isOfKey)
		if e.Reason == ledger.BelowMinimum {
			w.requireFreed(arrivedAt, e.EventID, ledgermodel.Place{Key: key, Location: e.LocationID})
		}
	}
}

// requireFreed looks for stock that a refused event would have had, if the processors had been on time.
func (w *world) requireFreed(arrivedAt time.Time, refusedID string, place ledgermodel.Place) {
	for _, hold := range w.model.OpenHolds(place) {
		isNotEarlier := func(a *arrival) bool {
			return a.Order != nil && a.Order.ID == hold.ID && !w.hadToWaitFor(a.at, arrivedAt)
		}
		// A confirmation that is waiting in Kafka keeps its hold, even if it came too late.
		mayKeepIt := func(a *arrival) bool {
			return a.Event.NamedHold() == hold.ID && (!a.isDecided() || a.decidedAt.After(hold.ExpiresAt))
		}
		isOverdue := !hold.ExpiresAt.IsZero() && w.hadToWaitFor(hold.ExpiresAt, arrivedAt) &&
			!slices.ContainsFunc(w.arrivals, mayKeepIt)
		if isOverdue || hold.IsUnsettled && !slices.ContainsFunc(w.arrivals, isNotEarlier) {
			const problem = "the refusal of %s, of %s, came before the end of %+v"
			w.violate(fmt.Errorf(problem, refusedID, arrivedAt.Format(time.StampMilli), hold))
		}
	}
}

// checkOrderNotEarly requires the same of an order's expiry, and of an action that finds no order.
func (w *world) checkOrderNotEarly(change *engine.OrderChange) {
	record := &change.Record
	isOfOrder := func(a *arrival) bool { return a.Order != nil && a.Order.ID == record.OrderID }
	switch {
	case record.State == ledger.OrderExpired && !record.HasRequest():
		w.requireDecided(change.Before.ExpiresAt, "the expiry of order "+record.OrderID, isOfOrder)
	case record.State == ledger.OrderUnknown:
		w.requireDecided(w.arrivedAt(record.Source), "an action on the unknown order "+record.OrderID, isOfOrder)
	}
}

func (w *world) arrivedAt(source ledger.Source) time.Time {
	return w.partitions[source.Partition].input[source.Offset].at
}

// requireDecided looks for input that matters, arrived a second or more before a time, and has no outcome.
func (w *world) requireDecided(by time.Time, what string, matters func(*arrival) bool) {
	for _, a := range w.arrivals {
		if !a.isDecided() && w.hadToWaitFor(a.at, by) && matters(a) {
			w.violate(fmt.Errorf("%s, of %s, came before %s", what, by.Format(time.StampMilli), a))
		}
	}
}

// hadToWaitFor allows for a partition that has not moved, which is waited for only so long.
// Times that a jumping clock has given cannot be compared.
func (w *world) hadToWaitFor(earlier, later time.Time) bool {
	mayHaveStalled := min(w.now.Sub(earlier), w.now.Sub(w.outageEnd)) >= engine.MaxStall
	return later.Sub(earlier) >= time.Second && !mayHaveStalled && !w.model.ClockJumps
}
