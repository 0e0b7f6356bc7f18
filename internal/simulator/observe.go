package simulator

import (
	"fmt"
	"time"

	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/internal/engine"
	"github.com/stockledger/stockledger/internal/ledgermodel"
	"github.com/stockledger/stockledger/ledger"
)

// A stream is one key's records in one input partition.
type stream struct {
	key       ledgermodel.Key
	partition int32
}

// observe shows one committed step to the model.
func (w *world) observe(p *partition, s *step) {
	if s.result.Order != nil {
		w.checkOrderNotEarly(s.result.Order)
		w.takeOrderRecord(p, &s.result.Order.Record)
	}
	if s.result.Entry != nil {
		w.checkNotEarly(s)
		w.takeEntry(s.result.Entry)
		w.checkStockRecord(s)
	}
	switch {
	case s.arrival == nil:
	case s.Order != nil: // the model sees to it that each request has one record
		s.isDecided = true
	case s.earlier:
		w.observeEarlier(s)
	default:
		w.observeEvent(s)
	}
}

// takeEntry gives an entry to its readers, in the form that the changelog has.
func (w *world) takeEntry(e *ledger.Entry) {
	value := codec.AppendEntry(nil, e)
	entry, err := ledgermodel.ReadEntry(value)
	w.violate(err)
	w.violate(w.model.TakeEntry(entry))
	w.violate(w.releasedConsumer.Read(value))
	w.records++
}

func (w *world) checkStockRecord(s *step) {
	e, level := s.result.Entry, s.result.Level
	if !s.result.WriteStock || level.Quantity != e.Quantity || level.Held != e.Held || level.Seq != e.Seq {
		w.violate(fmt.Errorf("the entry %+v has the stock record %+v", *e, level))
	}
}

// observeEarlier requires that such an event has no outcome. The model sees to its entry.
func (w *world) observeEarlier(s *step) {
	if s.result.Outcome != "" || s.result.Rejection != nil {
		w.violate(fmt.Errorf("%s from before the start ended as %+v", s.arrival, s.result))
	}
}

func (w *world) observeEvent(s *step) {
	s.isDecided = true
	var rejection ledger.Reason
	if s.result.Rejection != nil {
		rejection = s.result.Rejection.Reason
	}
	switch entry := s.result.Entry; {
	case entry != nil:
		w.checkInOrder(s.arrival)
		s.refusal = entry.Reason
	case s.result.Outcome == ledger.Duplicate:
		w.violate(w.model.CheckWithoutEntry(s.Event, string(ledger.Duplicate)))
	default:
		w.violate(w.model.CheckWithoutEntry(s.Event, string(rejection)))
		return
	}
	// A duplicate has a rejection only if it is a refused record, read again.
	if isRepeatedConflict := s.refusal == ledger.Conflict && s.result.Entry == nil; isRepeatedConflict {
		return
	}
	if rejection != s.refusal {
		w.violate(fmt.Errorf("%s has the rejection %q, not %q", s.arrival, rejection, s.refusal))
	}
}

func (w *world) checkInOrder(a *arrival) {
	from := stream{key: a.Event.Key, partition: a.source.Partition}
	if a.source.Offset < w.nextSource[from] {
		w.violate(fmt.Errorf("%s got an entry after a later record of its partition", a))
	}
	w.nextSource[from] = a.source.Offset + 1
}

// checkNotEarly requires that being late has changed no outcome. A refusal for lack of stock
// or of its target, and an expiry, must follow its key's input from a second or more earlier.
func (w *world) checkNotEarly(s *step) {
	e := s.result.Entry
	key := ledgermodel.Key{Seller: e.SellerID, SKU: e.SKU}
	switch {
	case e.Operation == ledger.ExpireName && e.OrderID == "":
		w.requireDecided(e.EventTime, "the expiry of "+e.HoldID, func(a *arrival) bool {
			return a.Event.Key == key && a.Event.NamedHold() == e.HoldID &&
				a.Event.Location == e.LocationID && a.Event.Origin == e.Origin
		})
	case e.Reason == ledger.BelowMinimum || e.Reason == ledger.NotFound:
		arrivedAt := w.arrivedAt(e.Source)
		w.requireDecided(arrivedAt, "the refusal of "+e.EventID, func(a *arrival) bool { return a.Event.Key == key })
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
		if !a.isDecided && w.hadToWaitFor(a.at, by) && matters(a) {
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
