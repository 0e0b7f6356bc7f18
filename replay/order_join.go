package replay

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/ledger"
)

// An orderJoiner folds the orders of one part of the spill, and compares their lines with them.
type orderJoiner struct {
	*inspection
	ctx    context.Context
	orders map[string]*joinedOrder
	// byID takes the requests that the records answer, to meet the input like entries.
	byID       *spillWriter
	sourcesEnd sourcesEnd
	counts     counts

	record ledger.LoggedOrder
	entry  ledger.Entry
}

type joinedOrder struct {
	ledger.Order
	// changedBy is the record that last changed the order, and changeSource the one that it names.
	changedBy    location
	changeSource ledger.Source
	// lastStep is the latest acceptance of that record or of a line's entry.
	lastStep time.Time
	// lines has a place for each of Lines.
	lines []lineState
}

func (in *inspection) joinOrders(ctx context.Context) error {
	in.advance("matching orders", 0)
	parts := in.spills.byOrder.parts()
	return in.inParallel(ctx, len(parts), func(ctx context.Context, i int) error {
		j := &orderJoiner{
			inspection: in, ctx: ctx, orders: map[string]*joinedOrder{},
			byID: in.spills.byID.writer(), sourcesEnd: sourcesEnd{},
		}
		if err := in.spills.byOrder.each(parts[i], j.add); err != nil {
			return err
		}
		for _, order := range j.orders {
			if err := j.checkWhole(order); err != nil {
				return err
			}
		}
		in.found.add(j.counts)
		if in.audit != nil {
			in.audit.readAtLeastTo(j.sourcesEnd)
		}
		return j.byID.flush()
	})
}

func (j *orderJoiner) add(encoded []byte) error {
	at, rest := cutLocation(encoded)
	if at.inOrders() {
		return j.addRecord(at, rest)
	}
	readLine(rest, &j.entry)
	return j.addLine(at, &j.entry)
}

func (j *orderJoiner) addRecord(at location, encoded []byte) error {
	key, value, transactional := readOrderRecord(encoded)
	r := &j.record
	r.Offset, r.Transactional = at.offset(), transactional
	if err := codec.DecodeOrderRecord(value, &r.OrderRecord); err != nil {
		return j.failStray(at, err.Error())
	}
	if r.OrderID != string(key) {
		return j.failStray(at, fmt.Sprintf("the record is for order %q, which is not its key", r.OrderID))
	}
	order := j.orders[r.OrderID]
	if order == nil || at.partition() != order.changedBy.partition() {
		order = &joinedOrder{changedBy: at}
	}
	before := order.Order
	if flaws := j.flow.Fold(at.partition()).NextOrder(&order.Order, r); flaws != 0 {
		return j.failStray(at, j.describeFlaws(flaws, &before))
	}
	j.orders[r.OrderID] = order
	wasFoundFalse := j.wasImported(at) && j.earlier.recognize(at, value)
	if r.Places() {
		order.lines = make([]lineState, len(order.Lines))
	}
	if order.State != before.State || !order.ExpiresAt.Equal(before.ExpiresAt) {
		order.changedBy, order.changeSource, order.lastStep = at, r.Source, r.AcceptedAt
	}
	if r.HasRequest() {
		return j.markRequest(at, wasFoundFalse)
	}
	if early := before.ExpiresAt.Sub(r.AcceptedAt); r.State == ledger.OrderExpired && early > 0 && j.hasOrder(order) {
		return j.failEntry(j.ctx, CheckOrders, at, fmt.Sprintf("it expires the order %s before its time", early))
	}
	return nil
}

// failStray names a record that changes no order. It has no key, so it is in no scope that names some.
func (j *orderJoiner) failStray(at location, detail string) error {
	if !j.hasEveryKey() {
		return nil
	}
	return j.failRecord(j.ctx, j.check(CheckOrders), recordFault{at: at, detail: shorten(detail)})
}

func (j *orderJoiner) describeFlaws(flaws ledger.Flaws, before *ledger.Order) string {
	switch r := &j.record; {
	case flaws.Has(ledger.WrongPartition):
		return fmt.Sprintf("the order belongs on partition %d", ledger.OrderOwner(r.OrderID, j.flow.Partitions))
	case flaws.Has(ledger.OutsideTransaction):
		return notInATransaction
	case flaws.Has(ledger.OutOfSequence):
		return describeSeq(r.Seq, before.Seq)
	default:
		return fmt.Sprintf("an order that is %s does not become %s by such a record",
			describeState(before.State), describeState(r.State))
	}
}

func describeState(state ledger.OrderState) string {
	if state == ledger.OrderUnknown {
		return "unknown"
	}
	return string(state)
}

// markRequest spills a record that answers a request as if it were that request's entry.
func (j *orderJoiner) markRequest(at location, wasFoundFalse bool) error {
	r := &j.record
	source, hasSource := j.locateNamed(r.Source, at.partition())
	m := mark{id: r.ID(), source: source, at: at, flags: isEntry | counted | takesID}
	m.set(refused, r.Reason != "")
	switch {
	case j.wasImported(at):
		m.set(imported, true)
		m.set(foundFalse, wasFoundFalse)
		// An erasure can have taken out all that told this request from an earlier one.
		if slices.Contains(r.Lines, ledger.ErasedLine) {
			m.flags &^= takesID
		}
	case j.hasRequest(&r.OrderRequest):
		m.set(noSource, !hasSource)
		m.set(needsSource, hasSource)
	}
	if m.is(needsSource) && j.audit != nil {
		j.audit.noteSource(&m, r.AcceptedAt, j.sourcesEnd)
	}
	return j.byID.addByID(&m)
}

func (j *orderJoiner) hasOrder(order *joinedOrder) bool {
	return j.hasEveryKey() || slices.ContainsFunc(order.Lines, j.hasLine)
}

// isErased reports whether a line only stands for those of erased sellers, and so has no entries.
func (j *orderJoiner) isErased(line ledger.OrderLine) bool {
	return line == ledger.ErasedLine && len(j.flow.Erased()) > 0
}

func (j *orderJoiner) addLine(at location, e *ledger.Entry) error {
	order := j.orders[e.OrderID]
	index := -1
	if order != nil {
		index = slices.IndexFunc(order.Lines, func(line ledger.OrderLine) bool {
			return line.SKU == e.SKU && line.SellerID == e.SellerID && line.LocationID == e.LocationID
		})
	}
	if index < 0 || j.isErased(order.Lines[index]) {
		if j.onFalseEntry != nil {
			j.onFalseEntry(at)
		}
		detail := fmt.Sprintf("it says that it is a line of order %q, which has no such line on record", e.OrderID)
		return j.failEntry(j.ctx, CheckOrders, at, detail)
	}
	line := &order.lines[index]
	detail := line.check(e, &order.Order, order.Lines[index])
	line.apply(e)
	if e.AcceptedAt.After(order.lastStep) {
		order.lastStep = e.AcceptedAt
	}
	return j.failEntry(j.ctx, CheckOrders, at, detail)
}

// checkWhole counts an order, and fails if its lines lag behind it with no step on its way.
func (j *orderJoiner) checkWhole(order *joinedOrder) error {
	if order.State == ledger.OrderUnknown || !j.hasOrder(order) {
		return nil
	}
	j.counts.orders++
	lag := j.describeLag(order)
	// The import sends each unfinished order's steps again, and this flow's processors can take none before that.
	if opened := j.flow.Import.FinishedAt; opened.After(order.lastStep) {
		order.lastStep = opened
	}
	if j.wasImported(order.changedBy) {
		order.changeSource = ledger.NoSource
	}
	switch {
	case lag == "":
	case j.backlog.isRecent(order.lastStep):
		j.counts.ordersInFlight++
	case j.backlog.mayHaveStep(order.lastStep, order.changeSource):
		j.counts.ordersInFlight++
		j.counts.ordersDelayed++
	default:
		const detail = "the order is half done, with no step since %s: %s"
		since := order.lastStep.UTC().Format(time.RFC3339)
		return j.failEntry(j.ctx, CheckOrders, order.changedBy, fmt.Sprintf(detail, since, lag))
	}
	return nil
}

// describeLag says what is left to do for an order, as far as the scope shows.
func (j *orderJoiner) describeLag(order *joinedOrder) string {
	if order.State == ledger.OrderPending {
		return "it is still pending"
	}
	for i, line := range order.Lines {
		if lag := order.lines[i].describeLag(&order.Order); lag != "" && j.hasLine(line) && !j.isErased(line) {
			return fmt.Sprintf("it is %s, and its line of %q in %s %s",
				order.State, line.Key(), describeLocation(line.LocationID), lag)
		}
	}
	return ""
}
