package view

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/ledger"
)

func (f *fixture) logOrder(order *ledger.Order, record ledger.OrderRecord) {
	order.Apply(&record)
	f.pending = append(f.pending, keyed(f.flow.Name.Orders(), record.OrderID, codec.AppendOrderRecord(nil, &record)))
}

// place writes a pending order that would hold one mug for some seconds.
func (f *fixture) place(orderID string, holdSeconds int64) *ledger.Order {
	order := &ledger.Order{OrderID: orderID}
	lines := []ledger.OrderLine{{SellerID: "acme", SKU: "MUG", Quantity: 1}}
	request := ledger.OrderRequest{OrderID: orderID, EventTime: hour(1), HoldSeconds: holdSeconds, Lines: lines}
	f.logOrder(order, ledger.DecideOrder(order, &request, firstRecord, f.now))
	return order
}

func (f *fixture) grant(order *ledger.Order) *ledger.Order {
	f.logOrder(order, order.Decided(nil, f.now))
	return order
}

func (f *fixture) act(order *ledger.Order, action ledger.OrderAction) {
	request := ledger.OrderRequest{OrderID: order.OrderID, EventTime: hour(2), Action: action}
	f.logOrder(order, ledger.DecideOrder(order, &request, firstRecord, f.now))
}

// holdMug writes an open hold, which is an order's line if orderID is set.
func (f *fixture) holdMug(id, orderID string, expiresAt time.Time) {
	event := eventOf("acme:MUG", id, 0, hour(1))
	event.HoldQuantity, event.OrderID = new(int64(1)), orderID
	f.record(ledger.Effect{HoldID: id, HeldDelta: 1, ExpiresAt: expiresAt}.Decision(), event)
}

func TestOrdersAreKeptBetweenRunsAndStraysChangeNothing(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	config := Config{DataDir: t.TempDir()}
	held := f.grant(f.place("held", 60))
	f.act(f.grant(f.place("taken", 60)), ledger.ConfirmOrder)
	first := f.open(config)
	require.NoError(t, first.CatchUp(f.ctx))
	require.NoError(t, first.Close())

	outOfSequence := *held
	outOfSequence.Seq++
	f.act(&outOfSequence, ledger.ReleaseOrder)
	f.pending = append(f.pending, keyed(f.flow.Name.Orders(), "held", []byte("junk")))
	f.place("pending", 60)
	v := f.open(config)
	require.NoError(t, v.CatchUp(f.ctx))

	order, err := v.Order(f.ctx, " held ")
	require.NoError(t, err)
	require.Equal(t, *held, order)
	counts, err := v.OrderCounts()
	require.NoError(t, err)
	require.Equal(t, map[ledger.OrderState]int64{
		ledger.OrderPending: 1, ledger.OrderHeld: 1, ledger.OrderTaken: 1,
		ledger.OrderRefused: 0, ledger.OrderReleased: 0, ledger.OrderExpired: 0,
	}, counts)
	_, err = v.Order(f.ctx, "unknown")
	require.ErrorIs(t, err, ErrNotFound)
}

func TestARepeatedOrderIsNotAnsweredFromACopyThatIsBehind(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	order := f.grant(f.place("o1", 60))
	request := order.Request()
	v := f.open(Config{})
	require.NoError(t, v.CatchUp(f.ctx))

	// An open transaction hides the release that is committed behind it.
	blocker, err := kafka.NewFranzClient(f.flow.Client.Config,
		kgo.TransactionalID("blocker"), kgo.RecordPartitioner(kgo.ManualPartitioner()))
	require.NoError(t, err)
	defer blocker.Close()
	require.NoError(t, blocker.BeginTransaction())
	junk := kgo.Record(keyed(f.flow.Name.Orders(), "o1", []byte("junk")))
	require.NoError(t, blocker.ProduceSync(f.ctx, &junk).FirstErr())
	f.act(order, ledger.ReleaseOrder)
	f.commit()

	brief, cancel := context.WithTimeout(f.ctx, 200*time.Millisecond)
	defer cancel()
	_, err = v.AwaitOrder(brief, &request, laterRecord)
	require.ErrorIs(t, err, ErrUndecided)

	require.NoError(t, blocker.EndTransaction(f.ctx, kgo.TryAbort))
	outcome, err := v.AwaitOrder(f.ctx, &request, laterRecord)
	require.NoError(t, err)
	require.Equal(t, ledger.OrderReleased, outcome.Order.State)
}

func TestAnOrdersTopicThatWasMadeAnewIsNotTakenForAnEmptyHistory(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	admin, err := kafka.NewFranzClient(f.flow.Client.Config)
	require.NoError(t, err)
	defer admin.Close()
	_, err = kadm.NewClient(admin).DeleteTopic(f.ctx, f.flow.Name.Orders())
	require.NoError(t, err)
	_, err = kadm.NewClient(admin).CreateTopic(f.ctx, partitions, 1, nil, f.flow.Name.Orders())
	require.NoError(t, err)

	_, err = f.open(Config{}).Order(f.ctx, "o1")
	require.ErrorIs(t, err, ErrNotReady)
}

func TestWhatIsOverdue(t *testing.T) {
	t.Parallel()
	const month = ledger.MaxHoldSeconds
	f := newFixture(t)
	f.now = time.Now().Add(-time.Hour).Truncate(time.Millisecond)
	f.apply("acme:MUG", 100, hour(0))
	f.holdMug("sound", "sound", f.grant(f.place("sound", month)).ExpiresAt)
	f.act(f.grant(f.place("ended", 60)), ledger.ReleaseOrder)
	f.holdMug("in time", "", time.Now().Add(time.Hour))
	justConfirmed := f.grant(f.place("just confirmed", month))
	f.holdMug("just confirmed", "just confirmed", justConfirmed.ExpiresAt)
	anHourAgo := f.now
	f.now = time.Now()
	f.act(justConfirmed, ledger.ConfirmOrder)
	f.place("just placed", 60)
	v := f.open(Config{})

	f.now = anHourAgo
	stuck := 0
	requireStuck := func(more int) Overdue {
		t.Helper()
		stuck += more
		if len(f.pending) > 0 {
			f.commit()
		}
		require.NoError(t, v.CatchUp(f.ctx))
		overdue, err := v.Overdue(f.ctx, time.Minute)
		require.NoError(t, err)
		require.Equal(t, stuck, overdue.Orders)
		return overdue
	}
	require.Zero(t, requireStuck(0).Holds)

	confirmed := f.grant(f.place("confirmed", month))
	f.holdMug("confirmed", "confirmed", confirmed.ExpiresAt)
	f.act(confirmed, ledger.ConfirmOrder)
	require.Contains(t, requireStuck(1).FirstOrder, `"confirmed" is taken, but its line in "acme:MUG" has not followed`)

	f.grant(f.place("never told its line", month))
	f.holdMug("never told its line", "never told its line", time.Time{})
	requireStuck(1)

	f.holdMug("no record", "no record", time.Time{})
	requireStuck(1)

	f.holdMug("unexpired", "unexpired", f.grant(f.place("unexpired", 60)).ExpiresAt)
	require.Contains(t, requireStuck(1).FirstOrder, `"unexpired" is still held`)

	f.place("pending", 60)
	f.holdMug("cart", "", anHourAgo)
	overdue := requireStuck(1)
	require.Contains(t, overdue.FirstOrder, `"pending" has been pending since`)
	require.Equal(t, 1, overdue.Holds)
	require.Contains(t, overdue.FirstHold, `"cart" of "acme:MUG"`)
	open, err := v.OpenHolds()
	require.NoError(t, err)
	require.EqualValues(t, 8, open)
}
