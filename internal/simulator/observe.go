package simulator

import (
	"cmp"
	"fmt"

	"github.com/stockledger/stockledger/codec"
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
	if s.arrival == nil {
		return
	}
	s.decidedAt = cmp.Or(s.decidedAt, w.now)
	switch {
	case s.Order != nil: // the model sees to it that each request has one record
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
