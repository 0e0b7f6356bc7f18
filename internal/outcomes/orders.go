package outcomes

import (
	"context"
	"time"

	"github.com/stockledger/stockledger/internal/changelog"
	"github.com/stockledger/stockledger/internal/clock"
	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/ledger"
)

const decisionPollInterval = 25 * time.Millisecond

// A waitingAction is a sent action that came while its order was pending. If the order is
// then refused, the action has failed, and only the order gets a rejection.
type waitingAction struct {
	action ledger.OrderAction
	found  *trace
	row    Row
}

// awaitOrders follows the orders topic until no order that a sent record placed or acted on is pending.
func (p *partition) awaitOrders(ctx context.Context, f *flow.Flow) error {
	if !p.hasOrders {
		return nil
	}
	throughLoop := f.TookOver()
	pending := map[string][]waitingAction{}
	var record ledger.LoggedOrder
	visit := func(r *kafka.Record) error {
		if changelog.DecodeOrder(r, &record) != nil {
			return nil
		}
		waiting := pending[record.OrderID]
		found, row := p.sent.find(record.Source, throughLoop)
		if found != nil {
			*found = orderLogged
		}
		switch {
		case record.State != ledger.OrderPending:
			p.concludeActions(waiting, &record.OrderRecord)
			delete(pending, record.OrderID)
		case found == nil: // it is another sender's
		case record.Action == ledger.PlaceOrder || record.Reason != "": // the rejected topic has any rejection
			pending[record.OrderID] = waiting
		default:
			pending[record.OrderID] = append(waiting, waitingAction{action: record.Action, found: found, row: row})
		}
		return nil
	}
	for {
		err := p.readOn(ctx, f, f.Name.Orders(), &p.ordersFrom, visit)
		if err != nil || len(pending) == 0 {
			return err
		}
		if !clock.Sleep(ctx, decisionPollInterval) {
			return context.Cause(ctx)
		}
	}
}

// concludeActions gives the actions that waited for a decision the outcome that HTTP gives them.
func (p *partition) concludeActions(waiting []waitingAction, decision *ledger.OrderRecord) {
	order := ledger.Order{OrderID: decision.OrderID, State: decision.State}
	for _, w := range waiting {
		if fault, _ := order.Outcome(w.action, ""); fault != nil {
			p.reject(w.found, Rejection{Row: w.row, Reason: fault.Reason, Detail: fault.Detail})
		}
	}
}
