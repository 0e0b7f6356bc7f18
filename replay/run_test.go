package replay

import (
	"context"
	"math"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/stockledger/stockledger/cluster"
	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/internal/evidence"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/ledger"
)

func TestEveryOutcomeIsAccountedFor(t *testing.T) {
	f := newFixture(t)
	f.pass(eventOf(mug, "sale", -4))
	conflict, oversale := eventOf(mug, "sale", -5), eventOf(mug, "large", -50).NotBelow(0)
	f.write(f.entryOf(conflict, f.pass(conflict).Offset, ledger.Conflict))
	f.reject(f.pass(conflict), ledger.Conflict)
	f.write(f.entryOf(oversale, f.pass(oversale).Offset, ledger.BelowMinimum))
	f.reject(f.passValue([]byte("junk")), ledger.Malformed)
	f.forward(f.pass(eventOf(mug, "forwarded", 1)))
	// The group has not passed these two, though the first already has its entry.
	decided := eventOf("acme:CUP", "decided", 1)
	f.publish(f.flow.Input, "", codec.AppendEvent(nil, &decided))
	f.write(f.entryOf(decided, 8, ""))
	f.publish(f.flow.Input, "", codec.AppendEvent(nil, new(eventOf(mug, "waiting", 1))))

	e := f.replay(Request{})
	require.Equal(t, Clean, e.Verdict, "%+v", e.Checks)
	require.Equal(t,
		counts{entries: 5, applied: 3, keys: 2, duplicates: 1, rejected: 4, pending: 1},
		counts{
			entries: e.EventsRead, applied: e.Accepted, keys: e.KeysChecked,
			duplicates: e.Duplicates, rejected: e.Rejected, pending: e.Pending,
		})
	for _, c := range e.Checks {
		require.Equal(t, Passed, c.Result, c.Name)
	}

	unaudited := f.replay(Request{NoAudit: true})
	require.Equal(t, e.HistorySHA256, unaudited.HistorySHA256)
	require.Equal(t, Skipped, checkNamed(t, unaudited, CheckInputAudit).Result)
	require.Equal(t, Skipped, checkNamed(t, unaudited, CheckEntrySource).Result)

	require.EqualValues(t, 1, f.replay(Request{Scope: Scope{SKU: "CUP"}}).EventsRead)
	require.Equal(t, Empty, f.replay(Request{Scope: Scope{SellerID: "nobody"}}).Verdict)
}

func TestAFaultFailsItsCheckAndIsNamed(t *testing.T) {
	const counts, doesNotCount = "it counts in the stock", "it does not count in the stock"
	table := func(f *fixture, value []byte) { f.publish(f.flow.Name.Table(), mug, value) }
	extra := eventOf(mug, "extra", 1000)
	for name, c := range map[string]struct {
		damage func(*fixture)
		failed []string
		offset int64
		detail string
	}{
		"junk": {
			damage: func(f *fixture) { table(f, []byte("junk")) },
			failed: []string{CheckDecode}, offset: 4, detail: doesNotCount,
		},
		"a tombstone": {
			damage: func(f *fixture) { table(f, nil) },
			failed: []string{CheckDecode}, offset: 4, detail: doesNotCount,
		},
		"a copy of an old entry": {
			damage: func(f *fixture) {
				old := f.entryOf(eventOf(mug, "delivery", 10), 0, "")
				old.Seq, old.Quantity = 1, 10
				table(f, codec.AppendEntry(nil, &old))
			},
			failed: []string{CheckSeq, CheckAppliedIDs}, offset: 4, detail: doesNotCount,
		},
		"an entry outside a transaction": {
			damage: func(f *fixture) { table(f, codec.AppendEntry(nil, new(f.entryOf(extra, 1, "")))) },
			failed: []string{CheckEntrySource}, offset: 4, detail: doesNotCount,
		},
		"an entry whose source is another event": {
			damage: func(f *fixture) { f.write(f.entryOf(extra, 1, "")) },
			failed: []string{CheckEntrySource}, offset: 4, detail: counts,
		},
		"an entry whose source is past the input's end": {
			damage: func(f *fixture) { f.write(f.entryOf(extra, 99, "")) },
			failed: []string{CheckEntrySource}, offset: 4, detail: counts,
		},
		"an opening stock in a flow that has none": {
			damage: func(f *fixture) {
				opening := ledger.Opening{SellerID: "acme", SKU: "CUP", Quantity: 5}
				at := f.flow.CreatedAt
				f.write(ledger.OpeningEntry(opening, ledger.Level{}, ledger.LatestFormat, at, at))
			},
			failed: []string{CheckEntrySource}, offset: 4, detail: "names no input record",
		},
		"an entry that overflows": {
			damage: func(f *fixture) {
				value := codec.AppendEntry(nil, new(f.entryOf(eventOf(mug, "huge", math.MaxInt64), 1, "")))
				f.commit(kafka.Record{Topic: f.flow.Name.Table(), Key: []byte(mug), Value: value})
			},
			failed: []string{CheckEntrySource}, offset: 4, detail: "outside 64 bits",
		},
		"an event that is applied twice": {
			damage: func(f *fixture) { f.accept(eventOf(mug, "sale", -4)) },
			failed: []string{CheckAppliedIDs}, offset: 4, detail: "already has the entry at offset 2",
		},
		"an id that is used again before the horizon covers it": {
			damage: func(f *fixture) {
				f.commit(f.flow.HorizonRecord(0, hour(1).UnixMilli()-1))
				f.accept(eventOf(mug, "sale", -5))
			},
			failed: []string{CheckAppliedIDs}, offset: 4, detail: counts,
		},
		"an event that was skipped": {
			damage: func(f *fixture) { f.pass(extra) },
			failed: []string{CheckInputAudit}, offset: 2, detail: "no entry and no rejection",
		},
		"a bad record that was skipped": {
			damage: func(f *fixture) { f.passValue([]byte("junk")) },
			failed: []string{CheckInputAudit}, offset: 2, detail: "not an event",
		},
		"a deleted head": {
			damage: func(f *fixture) {
				head := kafka.Span{Topic: f.flow.Name.Table(), To: 2}
				require.NoError(f, f.flow.Client.DeleteHeads(f.Context(), []kafka.Span{head}))
			},
			failed: []string{CheckLogStart, CheckSeq, CheckInputAudit}, offset: 2, detail: "have been deleted",
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			c.damage(f)

			e := f.replay(Request{Publish: true})
			require.Equal(t, Failed, e.Verdict)
			require.Equal(t, c.failed, e.FailedChecks)
			require.False(t, e.ReconciliationPassed || e.Published)
			faults := checkNamed(t, e, c.failed[0]).Faults
			require.Len(t, faults, 1)
			require.Equal(t, c.offset, faults[0].Offset)
			require.Contains(t, faults[0].Detail, c.detail)
		})
	}
}

func TestAnIDMayComeBackOnceItCouldBeForgottenButNotAsTheSameEvent(t *testing.T) {
	f := newFixture(t)
	f.commit(f.flow.HorizonRecord(0, hour(1).UnixMilli()))
	later := eventOf(mug, "sale", -4)
	later.EventTime = hour(2)
	f.accept(later)
	require.Equal(t, Clean, f.replay(Request{}).Verdict)

	f.accept(eventOf(mug, "delivery", 10))
	require.Equal(t, []string{CheckAppliedIDs}, f.replay(Request{}).FailedChecks)
}

func TestDriftIsReportedRowByRow(t *testing.T) {
	f := newFixture(t)
	for _, sku := range []string{"GONE", "JUNK"} {
		f.accept(eventOf("acme:"+sku, "delivery", 1))
	}
	cup := eventOf("acme:CUP", "delivery", 3)
	misstated := f.entryOf(cup, f.pass(cup).Offset, "")
	misstated.Quantity = 30
	f.write(misstated)
	stock := f.flow.Name.Stock()
	f.publish(stock, "acme:GONE", nil)
	f.publish(stock, "acme:JUNK", []byte("junk"))
	f.publish(stock, mug, stockValue(mug, ledger.Level{Quantity: 60, Seq: 2}))
	f.publish(stock, "acme:PHANTOM", stockValue("acme:PHANTOM", ledger.Level{Quantity: 5, Seq: 1}))

	e := f.replay(Request{})
	require.Equal(t, Drift, e.Verdict)
	require.True(t, e.ReconciliationPassed)
	change := func(copyName, sku, problem string, before, after *Row) Change {
		return Change{Copy: copyName, SellerID: "acme", SKU: sku, Problem: problem, Before: before, After: after}
	}
	require.Equal(t, []Change{
		change(CopyTable, "CUP", "wrong", &Row{Quantity: 30, Seq: 1}, &Row{Quantity: 3, Seq: 1}),
		change(CopyStockTopic, "GONE", "missing", nil, &Row{Quantity: 1, Seq: 1}),
		change(CopyStockTopic, "JUNK", "unreadable", nil, &Row{Quantity: 1, Seq: 1}),
		change(CopyStockTopic, "MUG", "wrong", &Row{Quantity: 60, Seq: 2}, &Row{Quantity: 6, Seq: 2}),
		change(CopyStockTopic, "PHANTOM", "phantom", &Row{Quantity: 5, Seq: 1}, nil),
	}, e.Changes)
}

// A rowView is a View with one row, which a reset replaces.
type rowView struct {
	flowID       string
	row, rebuilt ledger.Stock
	checksums    []uint64
}

func (v *rowView) Rows(context.Context, RowsQuery) (RowsPage, error) {
	return RowsPage{FlowID: v.flowID, Items: []ledger.Stock{v.row}, Checksums: v.checksums}, nil
}

func (v *rowView) Reset(context.Context, int32) error {
	v.row = v.rebuilt
	return nil
}

func (f *fixture) replayWith(view View, request Request) (*Evidence, error) {
	config := f.config()
	config.OpenView = func(string) (View, error) { return view, nil }
	request.Views = []string{"one-row"}
	return Run(f.Context(), config, request)
}

func TestAViewIsRepairedOnlyIfItAgreesAfterItsReset(t *testing.T) {
	f := newFixture(t)
	right := f.levels[mug].Stock("acme", "MUG")
	wrong := right
	wrong.Quantity++
	for _, c := range []struct {
		view    rowView
		publish bool
		want    Verdict
	}{
		{view: rowView{flowID: f.flow.ID, row: right}, publish: true, want: Clean},
		{view: rowView{flowID: f.flow.ID, row: wrong, rebuilt: right}, want: Drift},
		{view: rowView{flowID: f.flow.ID, row: wrong, rebuilt: right}, publish: true, want: Repaired},
		{view: rowView{flowID: f.flow.ID, row: wrong, rebuilt: wrong}, publish: true, want: Drift},
		{view: rowView{flowID: "another", row: right}, want: Incomplete},
	} {
		e, err := f.replayWith(&c.view, Request{Publish: c.publish})
		require.Equal(t, c.want, e.Verdict)
		require.Equal(t, c.want == Incomplete, err != nil, "%v", err)
	}
}

func TestAnInterruptedReplayClaimsNothingAndIsStillRecorded(t *testing.T) {
	f := newFixture(t)
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	config := f.config()
	config.OnProgress = func(Progress) { interrupt() }

	e, err := Run(ctx, config, Request{})
	require.ErrorContains(t, err, "interrupted")
	require.False(t, e.ReconciliationPassed)
	for _, c := range e.Checks {
		require.Equal(t, Skipped, c.Result, c.Name)
	}
	stored, err := evidence.Read[Evidence](t.Context(), f.flow, e.ID)
	require.NoError(t, err)
	require.Len(t, stored, 2)
	require.Equal(t, Unfinished, stored[0].Verdict)
	require.Equal(t, Incomplete, stored[1].Verdict)
}

func (f *fixture) setAside(from, to int64, request SetAsideRequest) (SetAsidePlan, error) {
	request.Spans, request.Reason = []cluster.Span{{From: from, To: to}}, "looked into"
	plans, err := SetRecordsAside(f.Context(), f.config(), request)
	if err != nil {
		return SetAsidePlan{}, err
	}
	return plans[0], nil
}

func TestSettingAsideCoversOnlyTheStraysThatWereThere(t *testing.T) {
	f := newFixture(t)
	_, err := f.setAside(0, 4, SetAsideRequest{Execute: true})
	require.ErrorContains(t, err, "nothing to set aside")

	f.publish(f.flow.Name.Table(), mug, []byte("junk"))
	plan, err := f.setAside(0, 100, SetAsideRequest{})
	require.NoError(t, err)
	require.EqualValues(t, 1, plan.Strays)
	require.Equal(t, Failed, f.replay(Request{}).Verdict, "a dry run stores nothing")

	plan, err = f.setAside(0, 100, SetAsideRequest{Execute: true})
	require.NoError(t, err)
	e := f.replay(Request{})
	require.Equal(t, Clean, e.Verdict)
	require.Equal(t, []SetAside{plan.SetAside}, e.SetAside)

	f.publish(f.flow.Name.Table(), mug, []byte("more junk"))
	require.Equal(t, Failed, f.replay(Request{}).Verdict)
}

func TestAnEntryThatCountsIsUndoneByItselfOrKept(t *testing.T) {
	f := newFixture(t)
	f.write(f.entryOf(eventOf(mug, "extra", 1000), 1, ""))
	_, err := f.setAside(0, 100, SetAsideRequest{Execute: true})
	require.ErrorContains(t, err, "the false entry at 0:4 counts in the stock")

	plan, err := f.setAside(4, 5, SetAsideRequest{})
	require.NoError(t, err)
	require.Equal(t, mug, plan.Key)
	require.EqualValues(t, -1000, plan.Change)
	require.NotEmpty(t, plan.UndoneBy)

	plan, err = f.setAside(4, 5, SetAsideRequest{Keep: true, Execute: true})
	require.NoError(t, err)
	require.True(t, plan.Counted)
	require.Empty(t, plan.UndoneBy)
	require.Equal(t, Clean, f.replay(Request{}).Verdict)
}

func TestAViewThatDiffersOnlyAfterItsResetIsNotClean(t *testing.T) {
	f := newFixture(t)
	right := f.levels[mug].Stock("acme", "MUG")
	wrong := right
	wrong.Quantity++

	e, err := f.replayWith(&rowView{flowID: f.flow.ID, row: right, rebuilt: wrong}, Request{Publish: true, Reset: true})
	require.NoError(t, err)
	require.NotEqual(t, Clean, e.Verdict, e.PublishNote)
}

func TestAStrayInTheRejectedTopicDoesNotExplainASkippedEvent(t *testing.T) {
	f := newFixture(t)
	f.pass(eventOf(mug, "skipped", 5))
	f.publish(f.flow.Name.Rejected(), "junk", []byte(`{"source":{"partition":0,"offset":2}}`))

	require.Equal(t, []string{CheckInputAudit}, f.replay(Request{}).FailedChecks)
}

func TestATimeScopeDoesNotVouchForTheSourcesOutsideIt(t *testing.T) {
	f := newFixture(t)
	neverSent := eventOf(mug, "extra", 1000)
	neverSent.EventTime = hour(0)
	f.write(f.entryOf(neverSent, 1, ""))

	e := f.replay(Request{Scope: Scope{From: hour(1)}})
	const wholeClaim = "every entry was written in a transaction, for the event that it names"
	require.NotEqual(t, wholeClaim, checkNamed(t, e, CheckEntrySource).Detail)
}
