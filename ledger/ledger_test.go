package ledger_test

import (
	"math"
	"math/big"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
	"pgregory.net/rapid"

	"github.com/stockledger/stockledger/ledger"
)

var noon = time.Date(2026, 3, 4, 12, 0, 0, 0, time.UTC)

func TestInvariant7OnePureRule(t *testing.T) {
	event := func(delta int64, minimum *int64) ledger.Event {
		return ledger.Event{EventID: "e", SellerID: "s", SKU: "k", DeltaQuantity: delta, EventTime: noon, MinQuantity: minimum}
	}
	stock := func(n int64) ledger.State { return ledger.State{Level: ledger.Level{Quantity: n}} }
	known := func(e ledger.Event) ledger.State { return ledger.State{Known: true, Prior: e.Content()} }
	after := func(d time.Duration) ledger.Event { e := event(5, nil); e.EventTime = noon.Add(d); return e }
	zero := new(int64)
	for name, c := range map[string]struct {
		state    ledger.State
		event    ledger.Event
		outcome  ledger.Outcome
		kind     ledger.Kind
		reason   ledger.Reason
		quantity int64
	}{
		"new":                 {stock(3), event(5, nil), ledger.Accepted, ledger.Applied, "", 8},
		"zero":                {stock(3), event(0, nil), ledger.Accepted, ledger.Applied, "", 3},
		"may go negative":     {stock(3), event(-5, nil), ledger.Accepted, ledger.Applied, "", -2},
		"down to the minimum": {stock(3), event(-3, zero), ledger.Accepted, ledger.Applied, "", 0},
		"below the minimum":   {stock(3), event(-5, zero), ledger.Rejected, ledger.Refused, ledger.BelowMinimum, 3},
		"increase below it":   {stock(-9), event(1, zero), ledger.Accepted, ledger.Applied, "", -8},
		"overflow":            {stock(math.MaxInt64), event(1, nil), ledger.Rejected, ledger.Refused, ledger.Overflow, math.MaxInt64},
		"underflow":           {stock(-1), event(math.MinInt64, nil), ledger.Rejected, ledger.Refused, ledger.Overflow, -1},
		"repeat":              {known(event(5, nil)), event(5, nil), ledger.Duplicate, "", "", 0},
		"same millisecond":    {known(event(5, nil)), after(time.Microsecond), ledger.Duplicate, "", "", 0},
		"next millisecond":    {known(event(5, nil)), after(time.Millisecond), ledger.Rejected, "", ledger.Conflict, 0},
		"other delta":         {known(event(5, nil)), event(50, nil), ledger.Rejected, "", ledger.Conflict, 0},
		"other minimum":       {known(event(5, nil)), event(5, zero), ledger.Rejected, "", ledger.Conflict, 0},
		"at the horizon":      {ledger.State{HorizonMillis: noon.UnixMilli()}, event(5, nil), ledger.Rejected, "", ledger.TooOld, 0},
		"past the horizon":    {ledger.State{HorizonMillis: noon.UnixMilli() - 1}, event(5, nil), ledger.Accepted, ledger.Applied, "", 5},
	} {
		t.Run(name, func(t *testing.T) {
			d := ledger.Decide(c.state, &c.event)
			require.Equal(t, c.outcome == ledger.Rejected, d.Detail != "")
			d.Detail = ""
			require.Equal(t, ledger.Decision{Outcome: c.outcome, Kind: c.kind, Reason: c.reason, Quantity: c.quantity}, d)
		})
	}
}

func TestSumIsExact(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var sum ledger.Sum
		want := new(big.Int)
		for _, delta := range rapid.SliceOf(rapid.Int64()).Draw(t, "deltas") {
			sum.Add(ledger.Applied, delta)
			sum.Add(ledger.Refused, delta)
			want.Add(want, big.NewInt(delta))
		}
		got, fits := sum.Value()
		require.Equal(t, want.IsInt64(), fits)
		if fits {
			require.Equal(t, want.Int64(), got)
		}
	})
}

func TestRepairAllowsForLaterEntriesAndActsOnce(t *testing.T) {
	repair := ledger.Repair{ReplayID: "r", Seq: 4, Sum: 10, Recorded: 17}
	entry, ok := repair.Correct("a%3Ab:k", ledger.Level{Quantity: 15, Seq: 6}, 0, noon)
	require.True(t, ok)
	require.Equal(t, ledger.Level{Quantity: 8, Seq: 7, UpdatedMillis: noon.UnixMilli()}, entry.Level())
	require.Equal(t, "a:b", entry.SellerID)
	_, ok = repair.Correct("a%3Ab:k", entry.Level(), entry.Seq, noon)
	require.False(t, ok)
}

func FuzzKey(f *testing.F) {
	for _, seed := range [][2]string{{"s1", "x:y"}, {"s1:x", "y"}, {"%3A", "%25"}, {"%253A", ":"}, {"é", "a/b c"}} {
		f.Add(seed[0], seed[1])
	}
	java := kgo.StickyKeyPartitioner(nil).ForTopic("t")
	f.Fuzz(func(t *testing.T, seller, sku string) {
		key := ledger.Key(seller, sku)
		gotSeller, gotSKU := ledger.SplitKey(key)
		require.Equal(t, [2]string{seller, sku}, [2]string{gotSeller, gotSKU})
		require.EqualValues(t, java.Partition(&kgo.Record{Key: []byte(key)}, 61), ledger.Owner([]byte(key), 61))
		require.NotEqual(t, ledger.NewID(key+"x", "y"), ledger.NewID(key, "xy"))
	})
}

func TestOwnerIsJavasPartition(t *testing.T) {
	require.EqualValues(t, 8, ledger.Owner([]byte("seller-42:SKU-12345"), 12))
}
