package view

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/stockledger/stockledger/ledger"
)

const mug = "acme:MUG"

func TestListPagesThroughAllPartitionsInKeyOrder(t *testing.T) {
	f := newFixture(t)
	keys := []string{"acme%3A:MUG", "acme2:MUG", "acme:CUP", "acme:JUG", mug, "acme:MUG-2", "bolt:NUT"}
	for _, key := range keys {
		f.apply(key, 10, hour(1))
	}
	for _, config := range []Config{{}, {StockOnly: true}} {
		v := f.open(config)
		listed := func(q StockQuery, limit int) [][]string {
			list := func(paging Paging) ([]ledger.Stock, string, error) {
				q.Paging = paging
				return v.List(q)
			}
			return pages(t, limit, list, func(s ledger.Stock) string { return ledger.Key(s.SellerID, s.SKU) })
		}
		require.Equal(t, [][]string{keys}, listed(StockQuery{}, 0))
		require.Equal(t, [][]string{keys[:3], keys[3:6], keys[6:]}, listed(StockQuery{}, 3))
		require.Equal(t, [][]string{keys[2:4], keys[4:6]}, listed(StockQuery{SellerID: "acme"}, 2))
		require.Equal(t, [][]string{keys[:1]}, listed(StockQuery{SellerID: "acme:"}, 2))
		require.Equal(t, [][]string{keys[4:6]}, listed(StockQuery{SellerID: "acme", Prefix: "MU"}, 2))
		require.Equal(t, [][]string{keys[6:]}, listed(StockQuery{Prefix: "b"}, 2))
		require.Equal(t, [][]string{nil}, listed(StockQuery{SellerID: "nobody"}, 2))

		for _, cursor := range []string{"not base64", cursorAt("bolt:NUT")} {
			_, _, err := v.List(StockQuery{SellerID: "acme", Paging: Paging{Cursor: cursor}})
			require.ErrorIs(t, err, ErrCursor)
		}
	}
}

func seqsOf(t *testing.T, v *View, q HistoryQuery, limit int) [][]int64 {
	t.Helper()
	q.SellerID, q.SKU = ledger.SplitKey(mug)
	list := func(paging Paging) ([]ledger.Entry, string, error) {
		q.Paging = paging
		return v.History(q)
	}
	return pages(t, limit, list, func(e ledger.Entry) int64 { return e.Seq })
}

func TestHistoryPagesNewestFirst(t *testing.T) {
	f := newFixture(t)
	for _, at := range []int{1, 5, 2, 4, 3} {
		f.apply(mug, 10, hour(at))
		f.apply("acme:MUG-2", 1, hour(at))
	}
	v := f.open(Config{})

	require.Equal(t, [][]int64{{5, 4}, {3, 2}, {1}}, seqsOf(t, v, HistoryQuery{}, 2))
	require.Equal(t, [][]int64{{5, 4, 3, 2, 1}}, seqsOf(t, v, HistoryQuery{}, 5))
	require.Equal(t, [][]int64{{5, 4}, {3}}, seqsOf(t, v, HistoryQuery{From: hour(2), To: hour(4)}, 2))
	ages := HistoryQuery{From: hour(0).AddDate(-1000, 0, 0), To: hour(0).AddDate(1000, 0, 0)}
	require.Equal(t, [][]int64{{5, 4, 3, 2, 1}}, seqsOf(t, v, ages, 0))

	q := HistoryQuery{SellerID: "acme", SKU: "MUG", Paging: Paging{Limit: 2}}
	_, next, err := v.History(q)
	require.NoError(t, err)
	f.apply(mug, 10, hour(6))
	f.commit()
	require.NoError(t, v.CatchUp(f.ctx))
	q.Cursor = next
	entries, _, err := v.History(q)
	require.NoError(t, err)
	require.EqualValues(t, 3, entries[0].Seq, "a new entry does not shift the pages")

	for _, cursor := range []string{"not base64", cursorAt("0"), cursorAt(mug)} {
		q.Cursor = cursor
		_, _, err := v.History(q)
		require.ErrorIs(t, err, ErrCursor, cursor)
	}
	_, _, err = v.History(HistoryQuery{SellerID: "acme", SKU: "NONE"})
	require.ErrorIs(t, err, ErrNotFound)
}

func TestConflictsAreHiddenUnlessAskedFor(t *testing.T) {
	f := newFixture(t)
	first := f.apply(mug, 10, hour(1))
	conflict := f.refuse(eventOf(mug, first.EventID, 99, hour(2)), ledger.Conflict)
	f.reject(1, mug, first.EventID, ledger.Conflict)
	f.refuse(eventOf(mug, "sale", -50, hour(3)).NotBelow(0), ledger.BelowMinimum)
	v := f.open(Config{})

	require.Equal(t, [][]int64{{3}, {1}}, seqsOf(t, v, HistoryQuery{}, 1))
	require.Equal(t, [][]int64{{3, 2, 1}}, seqsOf(t, v, HistoryQuery{Conflicts: true}, 0))
	f.requireStock(v, mug)

	trace, err := v.Event(f.ctx, "acme", "MUG", first.EventID, 0)
	require.NoError(t, err)
	require.Equal(t, &first, trace.Entry, "the id stays with its first event")
	require.Len(t, trace.Rejections, 1)
	require.True(t, v.Knows(&first.Event))
	require.False(t, v.Knows(&conflict.Event))
	_, err = v.Event(f.ctx, "acme", "MUG", "unknown", 0)
	require.ErrorIs(t, err, ErrNotFound)
}

func TestThePastCountsOnlyAppliedEntries(t *testing.T) {
	f := newFixture(t)
	f.apply(mug, 10, hour(1))
	f.apply(mug, -3, hour(5))
	f.refuse(eventOf(mug, "sale", -50, hour(2)).NotBelow(0), ledger.BelowMinimum)
	f.now = hour(22)
	f.apply(mug, 100, hour(3))
	v := f.open(Config{})

	for _, c := range []struct {
		asOf, knownAt time.Time
		quantity      int64
	}{
		{quantity: 107},
		{asOf: hour(1).Add(-1), quantity: 0},
		{asOf: hour(1), quantity: 10},
		{asOf: hour(4), quantity: 110},
		{asOf: hour(4), knownAt: hour(21), quantity: 10},
		{knownAt: hour(20), quantity: 7},
	} {
		stock, err := v.StockAt(f.ctx, "acme", "MUG", c.asOf, c.knownAt)
		require.NoError(t, err)
		require.Equal(t, c.quantity, stock.Quantity, "as of %v, known at %v", c.asOf, c.knownAt)
	}

	points, err := v.Timeline(f.ctx, "acme", "MUG", 100)
	require.NoError(t, err)
	require.Len(t, points, 3)
	for _, point := range points {
		stock, err := v.StockAt(f.ctx, "acme", "MUG", point.Time, time.Time{})
		require.NoError(t, err)
		require.Equal(t, stock.Quantity, point.Quantity)
	}
}

func TestRejectionsAreListedNewestFirstAndEachOnce(t *testing.T) {
	f := newFixture(t)
	f.reject(1, mug, "a", ledger.Conflict)
	f.reject(2, "bolt:MUG", "a", ledger.Invalid)
	f.reject(3, mug, "b", ledger.Invalid)
	f.reject(4, "acme:CUP", "a", ledger.Conflict)
	f.reject(5, "", "", ledger.Malformed)
	f.reject(1, mug, "a", ledger.Conflict)
	f.pending = append(f.pending, keyed(f.flow.Name.Rejected(), "junk", []byte("junk")))
	v := f.open(Config{})

	for q, want := range map[RejectionQuery][][]int64{
		{}:                             {{5, 4}, {3, 2}, {1}},
		{Reason: ledger.Invalid}:       {{3, 2}},
		{SellerID: "acme"}:             {{4, 3}, {1}},
		{SKU: "MUG"}:                   {{3, 2}, {1}},
		{SellerID: "acme", SKU: "MUG"}: {{3, 1}},
		{SellerID: "nobody"}:           {nil},

		{SellerID: "acme", SKU: "MUG", EventID: "a"}: {{1}},
		{SellerID: "acme", Reason: ledger.Conflict}:  {{4, 1}},
	} {
		list := func(paging Paging) ([]ledger.Rejection, string, error) {
			q.Paging = paging
			return v.Rejections(f.ctx, q)
		}
		require.Equal(t, want, pages(t, 2, list, func(r ledger.Rejection) int64 { return r.Source.Offset }), "%+v", q)
	}
	_, _, err := v.Rejections(f.ctx, RejectionQuery{Paging: Paging{Cursor: "not base64"}})
	require.ErrorIs(t, err, ErrCursor)
}

// scans returns each query that reads a run of rows.
func scans(ctx context.Context, v *View) map[string]func() error {
	return map[string]func() error{
		"HistoryContext": func() error {
			_, _, err := v.HistoryContext(ctx, HistoryQuery{SellerID: "acme", SKU: "MUG"})
			return err
		},
		"StockAt": func() error {
			_, err := v.StockAt(ctx, "acme", "MUG", hour(9), time.Time{})
			return err
		},
		"Timeline": func() error {
			_, err := v.Timeline(ctx, "acme", "MUG", 10)
			return err
		},
		"Rejections": func() error {
			_, _, err := v.Rejections(ctx, RejectionQuery{})
			return err
		},
	}
}

func TestACancelledScanGivesAnErrorAndHarmsNoOther(t *testing.T) {
	f := newFixture(t)
	for i := range int64(20) {
		f.apply(mug, 1, hour(1))
		f.reject(i, mug, fmt.Sprint(i), ledger.Invalid)
	}
	v := f.open(Config{})

	cancelled, cancel := context.WithCancel(f.ctx)
	cancel()
	for name, scan := range scans(cancelled, v) {
		require.ErrorIs(t, scan(), context.Canceled, name)
	}
	for name, scan := range scans(f.ctx, v) {
		require.NoError(t, scan(), name)
	}
	require.NoError(t, v.copies.Load().failure())
}

func TestAStockOnlyViewHasNothingToScan(t *testing.T) {
	f := newFixture(t)
	f.apply(mug, 10, hour(1))
	f.apply("acme:CUP", 10, hour(1))
	f.pending = append(f.pending, keyed(f.flow.Name.Stock(), "acme:CUP", nil))
	v := f.open(Config{StockOnly: true})

	f.requireStock(v, mug)
	_, err := v.Stock("acme", "CUP")
	require.ErrorIs(t, err, ErrNotFound, "a tombstone deletes the key")
	for name, scan := range scans(f.ctx, v) {
		require.ErrorIs(t, scan(), ErrStockOnly, name)
	}
}

func TestAViewAnswersNothingBeforeItRunsOrAfterItCloses(t *testing.T) {
	f := newFixture(t)
	f.apply(mug, 10, hour(1))
	closed := f.open(Config{})
	require.NoError(t, closed.Close())
	fresh, err := New(Config{Kafka: f.flow.Client.Config})
	require.NoError(t, err)

	for _, v := range []*View{fresh, closed} {
		_, err := v.Stock("acme", "MUG")
		require.ErrorIs(t, err, ErrNotReady)
		_, _, err = v.List(StockQuery{})
		require.ErrorIs(t, err, ErrNotReady)
		for name, scan := range scans(f.ctx, v) {
			require.ErrorIs(t, scan(), ErrNotReady, name)
		}
	}
}

func TestRejectionsRefuseTheCursorOfAnotherList(t *testing.T) {
	f := newFixture(t)
	f.reject(1, mug, "a", ledger.Invalid)
	v := f.open(Config{})

	_, _, err := v.Rejections(f.ctx, RejectionQuery{Paging: Paging{Cursor: cursorAt(mug)}})
	require.ErrorIs(t, err, ErrCursor)
}
