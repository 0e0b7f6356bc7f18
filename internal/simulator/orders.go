package simulator

import (
	"fmt"

	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/internal/engine"
	"github.com/stockledger/stockledger/ledger"
)

// restoreOrders folds the orders topic. The last owner may have died before it sent the
// steps of its last records, so those are sent again.
func (o *owner) restoreOrders() {
	w, p := o.world, o.partition
	o.orders = engine.NewMemoryOrders()
	for _, record := range p.orders {
		if flaws := o.orders.Fold(p.fold, &ledger.LoggedOrder{OrderRecord: record, Transactional: true}); flaws != 0 {
			w.violate(fmt.Errorf("the record %+v has the flaws %b", record, flaws))
		}
	}
	o.engine.TakeOrders(o.orders, p.fold.Partitions)
	for _, record := range p.orders[min(p.stored.orders, len(p.orders)):] {
		w.sendSteps(engine.AppendSteps(nil, new(o.orders.Orders[record.OrderID])))
	}
	o.finished.orders = len(p.orders)
}

// sendSteps writes to the loop topic outside any transaction, so even a fenced owner can.
func (w *world) sendSteps(steps []engine.OrderStep) {
	for i := range steps {
		step := &steps[i]
		if w.loses(step) {
			continue
		}
		d := delivery{item: engine.Item{Kind: step.Kind, Step: step, Owner: step.Owner(int32(len(w.partitions)))}}
		p := w.partitions[d.item.Owner]
		p.loop = append(p.loop, d)
		if w.fault(repeatedStep, 100) {
			p.loop = append(p.loop, d)
		}
	}
}

// loses takes only steps that somebody will ask for again.
func (w *world) loses(step *engine.OrderStep) bool {
	if step.State == ledger.OrderExpired {
		return w.fault(lostStep, 2)
	}
	return (step.Kind == engine.Vote || step.Kind == engine.Ask) && w.fault(lostStep, 20)
}

// keyOf returns the key under which an item is decided.
func keyOf(item *engine.Item) string {
	switch {
	case item.Step != nil:
		return item.Step.Key()
	case item.Order != nil:
		return engine.OrderKey(item.Order.OrderID)
	}
	return item.Key()
}

// takeOrderRecord gives a committed record to the orders topic and to the model.
func (w *world) takeOrderRecord(p *partition, record *ledger.OrderRecord) {
	p.orders = append(p.orders, *record)
	w.violate(w.model.TakeOrderRecord(codec.AppendOrderRecord(nil, record)))
	w.records++
}
