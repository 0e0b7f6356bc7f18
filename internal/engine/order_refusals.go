package engine

import (
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/stockledger/stockledger/ledger"
)

const (
	// voteGrace is how long an order with a refused line waits for its other votes, so that
	// its refusal can name every line at fault. Its other lines stay held meanwhile.
	voteGrace = 250 * time.Millisecond
	// maxRefusals bounds the orders that wait so.
	maxRefusals = 4096
)

// refusals are the votes against orders that are still pending. A new owner asks for them again.
type refusals struct {
	byOrder map[string]*refusal
	// queue has the orders by their first such vote. Some may have been decided since.
	queue []*refusal
}

type refusal struct {
	orderID   string
	dueMillis int64
	lines     LineSet
	// faults are by the line's index, and lack the line itself.
	faults map[int]ledger.LineFault
}

func newRefusals() refusals { return refusals{byOrder: map[string]*refusal{}} }

func (all *refusals) add(vote *OrderStep, now time.Time) {
	r := all.byOrder[vote.OrderID]
	if r == nil {
		r = &refusal{
			orderID: strings.Clone(vote.OrderID), dueMillis: now.Add(voteGrace).UnixMilli(),
			faults: map[int]ledger.LineFault{},
		}
		all.byOrder[r.orderID] = r
		all.queue = append(all.queue, r)
	}
	r.lines.Add(vote.Index)
	r.faults[vote.Index] = ledger.LineFault{Reason: vote.Refusal, Available: vote.Available}
}

func (all *refusals) isCrowded() bool { return len(all.byOrder) > maxRefusals }

func (all *refusals) linesOf(orderID string) LineSet {
	if r := all.byOrder[orderID]; r != nil {
		return r.lines
	}
	return LineSet{}
}

// take returns an order's faults, if it has any, and forgets them.
func (all *refusals) take(order *ledger.Order) (faults []ledger.LineFault) {
	r := all.byOrder[order.OrderID]
	if r == nil {
		return nil
	}
	delete(all.byOrder, order.OrderID)
	for _, index := range slices.Sorted(maps.Keys(r.faults)) {
		fault := r.faults[index]
		fault.OrderLine = order.Lines[index]
		faults = append(faults, fault)
	}
	r.faults = nil
	if slices.Contains(order.Lines, ledger.ErasedLine) { // no stock would help, whichever line has voted first
		return []ledger.LineFault{ledger.ErasedFault}
	}
	return faults
}

// due returns orders that have waited long enough.
func (all *refusals) due(now time.Time, limit int) (orderIDs []string) {
	for len(orderIDs) < limit && all.nextDue() <= now.UnixMilli() {
		orderIDs = append(orderIDs, all.queue[0].orderID)
		all.queue = all.queue[1:]
	}
	return orderIDs
}

func (all *refusals) nextDue() int64 {
	for len(all.queue) > 0 && all.queue[0].faults == nil {
		all.queue = all.queue[1:]
	}
	if len(all.queue) == 0 {
		return math.MaxInt64
	}
	return all.queue[0].dueMillis
}
