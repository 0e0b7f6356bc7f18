package replay

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/internal/broker/brokertest"
	"github.com/stockledger/stockledger/internal/changelog"
	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/ledger"
)

// A shopOrder is an order whose every step a test takes, or leaves out.
type shopOrder struct {
	shop *shop
	ledger.Order
}

var (
	mugLine = ledger.OrderLine{SellerID: "acme", SKU: "MUG", LocationID: "LHR", Quantity: 2}
	teaLine = ledger.OrderLine{SellerID: "zed", SKU: "TEA", Quantity: 1}
)

func newOrderShop(t *testing.T) *shop {
	s := newShop(t)
	s.send(adjustAt("LHR", "delivery", 1000, 1), eventOf(teaLine.Key(), "delivery", 1000))
	return s
}

func (s *shop) place(id string, holdSeconds int64, lines ...ledger.OrderLine) *shopOrder {
	o := &shopOrder{shop: s}
	o.ask(ledger.OrderRequest{OrderID: id, EventTime: hour(5), HoldSeconds: holdSeconds, Lines: lines})
	return o
}

// granted returns an order for mugs and tea that has just been decided. Its lines are held.
func (s *shop) granted(id string, holdSeconds int64) *shopOrder {
	o := s.place(id, holdSeconds, mugLine, teaLine)
	o.hold(o.Lines...)
	o.write(o.Decided(nil, s.now))
	return o
}

func (o *shopOrder) ask(request ledger.OrderRequest) {
	source := o.shop.addInput(codec.AppendOrder(nil, &request))
	o.write(ledger.DecideOrder(&o.Order, &request, source, o.shop.now))
}

func (o *shopOrder) act(action ledger.OrderAction) {
	o.ask(ledger.OrderRequest{OrderID: o.OrderID, EventTime: hour(6), Action: action})
}

func (o *shopOrder) write(record ledger.OrderRecord) {
	o.Apply(&record)
	o.shop.output = append(o.shop.output, kafka.Record{
		Topic: o.shop.flow.Name.Orders(), Key: []byte(record.OrderID), Value: codec.AppendOrderRecord(nil, &record),
	})
}

func (o *shopOrder) lineEntry(line ledger.OrderLine, id string, ask func(*ledger.Event)) *ledger.Entry {
	event := ledger.Event{
		EventID: id, SellerID: line.SellerID, SKU: line.SKU, LocationID: line.LocationID,
		EventTime: hour(5), OrderID: o.OrderID,
	}
	ask(&event)
	return o.shop.decide(event, o.Source)
}

func (o *shopOrder) hold(lines ...ledger.OrderLine) {
	for _, line := range lines {
		o.shop.put(o.lineEntry(line, o.OrderID, func(e *ledger.Event) { e.HoldQuantity = &line.Quantity }))
	}
}

// settle confirms, releases or extends lines, by the field that asks for that.
func (o *shopOrder) settle(field *ledger.Field, lines ...ledger.OrderLine) {
	for _, line := range lines {
		id := fmt.Sprint(field.Name, ":", o.OrderID, ":", o.Seq)
		entry := o.lineEntry(line, id, func(e *ledger.Event) { *field.Text(e) = o.OrderID })
		if field == ledger.FieldExtends {
			entry.ExpiresAt = o.ExpiresAt
		}
		o.shop.put(entry)
	}
}

func (o *shopOrder) expire(lines ...ledger.OrderLine) {
	for _, line := range lines {
		name := ledger.HoldName{ID: o.OrderID, Scope: ledger.Scope{LocationID: line.LocationID}, OrderID: o.OrderID}
		o.shop.put(o.shop.expiry(line.Key(), name))
	}
}

func TestWholeOrdersReplayClean(t *testing.T) {
	s := newOrderShop(t)
	taken := s.granted("taken", 0)
	taken.settle(ledger.FieldConfirms, mugLine, teaLine)
	s.addInput(codec.AppendOrder(nil, new(taken.Request())))
	taken.ask(ledger.OrderRequest{OrderID: "taken", EventTime: hour(5), Lines: []ledger.OrderLine{teaLine}})

	held := s.granted("held", 60)
	held.act(ledger.ExtendOrder)
	held.settle(ledger.FieldExtends, mugLine, teaLine)
	released := s.granted("released", 60)
	released.act(ledger.ReleaseOrder)
	released.settle(ledger.FieldReleases, mugLine, teaLine)

	tooMuch := teaLine
	tooMuch.Quantity = 5000
	refused := s.place("refused", 0, mugLine, tooMuch)
	refused.hold(mugLine, tooMuch)
	refused.write(refused.Decided([]ledger.LineFault{{OrderLine: tooMuch, Reason: ledger.BelowMinimum}}, s.now))
	refused.settle(ledger.FieldReleases, mugLine)

	expired := s.granted("expired", 60)
	s.now = s.now.Add(time.Minute)
	expired.write(expired.Expiry(s.now))
	expired.expire(mugLine, teaLine)
	expired.act(ledger.ConfirmOrder)
	(&shopOrder{shop: s, Order: ledger.Order{OrderID: "never came"}}).act(ledger.ReleaseOrder)
	s.flush()

	e := s.requireClean()
	require.Equal(t, []int64{6, 0, 1, 2}, []int64{e.OrdersChecked, e.OrdersInFlight, e.Duplicates, e.Rejected})
	scoped := s.replay(Request{Scope: Scope{SKU: "TEA"}})
	require.Equal(t, Clean, scoped.Verdict, "%+v", scoped.Checks)
	require.EqualValues(t, 5, scoped.OrdersChecked)
	require.Contains(t, checkNamed(t, scoped, CheckOrders).Detail, "other lines were not compared")
}

func TestAnOrderThatIsNotWholeIsNamed(t *testing.T) {
	const tea = "zed:TEA"
	for name, c := range map[string]struct {
		damage             func(*shop)
		check, key, detail string
	}{
		"one line is never confirmed": {
			func(s *shop) { s.granted("o", 0).settle(ledger.FieldConfirms, mugLine) },
			CheckOrders, "o", `it is taken, and its line of "zed:TEA" in the location with no name is still held`,
		},
		"one line is never extended": {
			func(s *shop) { s.granted("o", 60).settle(ledger.FieldExtends, mugLine) },
			CheckOrders, "o", "does not have the order's expiresAt",
		},
		"it is never decided": {
			func(s *shop) { s.place("o", 0, mugLine).hold(mugLine) },
			CheckOrders, "o", "still pending",
		},
		"it is granted without one line": {
			func(s *shop) {
				o := s.place("o", 0, teaLine)
				o.write(o.Decided(nil, s.now))
			},
			CheckOrders, "o", "has no entry",
		},
		"it is granted with a refused line": {
			func(s *shop) {
				o := s.place("o", 0, ledger.OrderLine{SellerID: "zed", SKU: "TEA", Quantity: 5000})
				o.hold(o.Lines...)
				o.write(o.Decided(nil, s.now))
			},
			CheckOrders, tea, `the line was refused, and yet order "o" is taken`,
		},
		"one line is released and the other confirmed": {
			func(s *shop) {
				o := s.granted("o", 0)
				o.settle(ledger.FieldConfirms, mugLine)
				o.settle(ledger.FieldReleases, teaLine)
			},
			CheckOrders, tea, `cannot have this "release" entry`,
		},
		"one line of a held order expires": {
			func(s *shop) {
				o := s.granted("o", 60)
				o.settle(ledger.FieldExtends, mugLine, teaLine)
				o.expire(teaLine)
			},
			CheckOrders, tea, `cannot have this "expire" entry`,
		},
		"it expires early": {
			func(s *shop) {
				o := s.granted("o", 60)
				o.write(o.Expiry(s.now))
				o.expire(mugLine, teaLine)
			},
			CheckOrders, "o", "1m0s before its time",
		},
		"a line of no order": {
			func(s *shop) { (&shopOrder{shop: s, Order: ledger.Order{OrderID: "o"}}).hold(teaLine) },
			CheckOrders, tea, "has no such line on record",
		},
		"a record that the rule would not write": {
			func(s *shop) {
				o := s.granted("o", 0)
				o.settle(ledger.FieldConfirms, mugLine, teaLine)
				o.write(o.Expiry(s.now))
			},
			CheckOrders, "o", "an order that is taken does not become expired",
		},
		"an action that nobody sent": {
			func(s *shop) {
				o := shopOrder{shop: s}
				release := ledger.OrderRequest{OrderID: "o", EventTime: hour(6), Action: ledger.ReleaseOrder}
				o.write(ledger.DecideOrder(&o.Order, &release, ledger.Source{}, s.now))
			},
			CheckEntrySource, "o", "is not that event",
		},
		"an action that is answered twice": {
			func(s *shop) {
				o := shopOrder{shop: s, Order: ledger.Order{OrderID: "o"}}
				o.act(ledger.ReleaseOrder)
				o.act(ledger.ReleaseOrder)
			},
			CheckAppliedIDs, "o", "already has the record at offset 0",
		},
		"an order that was skipped": {
			func(s *shop) {
				order := ledger.OrderRequest{OrderID: "o", EventTime: hour(5), Lines: []ledger.OrderLine{teaLine}}
				s.addInput(codec.AppendOrder(nil, &order))
			},
			CheckInputAudit, "o", "no entry and no rejection",
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newOrderShop(t)
			c.damage(s)
			s.flush()

			faults := checkNamed(t, s.requireFails(c.check), c.check).Faults
			require.Len(t, faults, 1)
			require.Equal(t, c.key, faults[0].Key)
			require.Contains(t, faults[0].Detail, c.detail)
		})
	}
}

func TestAnOrderIsInFlightWhileAStepCanStillCome(t *testing.T) {
	requireInFlight := func(s *shop, want Result) {
		e := s.requireClean()
		require.EqualValues(s, 1, e.OrdersInFlight)
		require.Contains(s, e.Meaning, "1 order was still in flight")
		require.Equal(s, want, checkNamed(s.T, e, CheckOrders).Result)
	}
	halfTaken := func(s *shop) {
		s.granted("o", 0).settle(ledger.FieldConfirms, mugLine)
		s.flush()
	}
	t.Run("its last step was just now", func(t *testing.T) {
		s := newOrderShop(t)
		s.now = time.Now().Truncate(time.Millisecond)
		halfTaken(s)
		requireInFlight(s, Passed)
	})
	t.Run("the loop topic has waited since its last step", func(t *testing.T) {
		s := newOrderShop(t)
		s.now = time.Now().Add(-time.Hour).Truncate(time.Millisecond)
		halfTaken(s)
		loop := s.flow.Name.Loop()
		waiting := []kafka.Record{{Topic: loop, Timestamp: s.now}, {Topic: loop, Timestamp: time.Now()}}
		require.NoError(t, s.flow.Client.Publish(t.Context(), waiting...))
		requireInFlight(s, Skipped)

		brokertest.Commit(t, s.flow.Client, s.flow.Name.Group(), loop, 0, 1)
		s.requireFails(CheckOrders)
		require.Equal(t, Clean, s.replay(Request{Scope: Scope{SKU: "MUG"}}).Verdict, "the line that lags is the other")
	})
	t.Run("the group has not passed it", func(t *testing.T) {
		s := newOrderShop(t)
		o := s.place("o", 0, mugLine)
		s.flush()
		brokertest.Commit(t, s.flow.Client, s.flow.Name.Group(), s.flow.Input, 0, o.Source.Offset)
		requireInFlight(s, Skipped)
	})
}

func TestAStrayInTheOrdersTopicIsSetAsideThere(t *testing.T) {
	s := newOrderShop(t)
	s.flush()
	s.publish(s.flow.Name.Orders(), "o", []byte("junk"))
	s.publish(s.flow.Name.Table(), mug, []byte("junk"))
	_, err := s.setAside(0, 100, SetAsideRequest{Execute: true})
	require.NoError(t, err)
	fault := checkNamed(t, s.requireFails(CheckOrders), CheckOrders).Faults[0]
	require.Equal(t, s.flow.Name.Orders(), fault.Topic)

	_, err = s.setAside(0, 1, SetAsideRequest{Orders: true, Execute: true})
	require.NoError(t, err)
	s.requireClean()
}

func TestAnOrdersTopicThatHasLostItsHeadIsDamagedHistory(t *testing.T) {
	s := newOrderShop(t)
	s.granted("o", 0).settle(ledger.FieldConfirms, mugLine, teaLine)
	s.flush()
	s.expire(s.flow.Name.Orders())

	e := s.replay(Request{NoAudit: true})
	require.Equal(t, []string{CheckLogStart, CheckOrders}, e.FailedChecks)
	require.Contains(t, checkNamed(t, e, CheckLogStart).Faults[0].Detail, s.flow.Name.Orders())
}

func TestAnOrdersTopicThatHasLostItsEndIsDamagedHistory(t *testing.T) {
	s := newOrderShop(t)
	s.flush()
	noted := flow.Position{Orders: changelog.Checkpoint{Position: 5}}
	require.NoError(t, s.flow.StorePositions(t.Context(), []flow.Position{noted}))

	e := s.requireFails(CheckLogStart)
	require.Contains(t, checkNamed(t, e, CheckLogStart).Faults[0].Detail, s.flow.Name.Orders())
}
