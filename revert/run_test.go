package revert

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/internal/evidence"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/ledger"
)

func TestARevertUndoesWhatMatchesOnceAndSaysWhatItLeaves(t *testing.T) {
	f := newFixture(t, 2)
	longID := "bad-" + strings.Repeat("x", ledger.MaxTextBytes-len("bad-"))
	f.record(
		ledger.Event{EventID: "good-1", LocationID: "LHR", DeltaQuantity: 100},
		ledger.Event{EventID: "good-2", LocationID: "LHR", DeltaQuantity: 7},
		ledger.Event{EventID: longID, DeltaQuantity: 1000},
		ledger.Event{EventID: "bad-po", LocationID: "LHR", Origin: "shop", DeltaQuantity: 10},
		ledger.Event{EventID: "bad-po", LocationID: "LHR", Origin: "erp", DeltaQuantity: 20},
		ledger.Event{EventID: "bad-po", LocationID: "MAN", Origin: "erp", DeltaQuantity: 30},
		ledger.Event{EventID: "bad-move", LocationID: "LHR", ToLocationID: "MAN", TransferQuantity: new(int64(5))},
		ledger.Event{EventID: "bad-hold", LocationID: "LHR", HoldQuantity: new(int64(3))},
		ledger.Event{EventID: "bad-sale", LocationID: "LHR", Confirms: "bad-hold"},
		ledger.Event{EventID: "bad-mended", LocationID: "LHR", DeltaQuantity: -9},
		ledger.Event{EventID: "bad-mender", LocationID: "LHR", Reverses: "bad-mended", EventTime: noon.Add(time.Hour)},
		ledger.Event{EventID: "bad-reversal", LocationID: "LHR", Reverses: "good-2"},
		ledger.Event{EventID: "bad-counted-since", SKU: "TEA", DeltaQuantity: 50},
		ledger.Event{EventID: "bad-count", SKU: "TEA", CountedQuantity: new(int64(8)), EventTime: noon.Add(time.Hour)},
		ledger.Event{EventID: "bad-refused", SKU: "TEA", DeltaQuantity: math.MaxInt64, EventTime: time.Now()},
	)
	filter, before := Filter{IDPrefix: "bad-"}, f.entries()

	planned := f.run(filter, false)
	require.Equal(t, before, f.entries())
	want := map[Status]int64{ToReverse: 7, AlreadyReversed: 1, Count: 1, Hold: 1, Reversal: 1}
	require.Equal(t, want, statusesIn(planned))
	require.Equal(t, "3 1060", fmt.Sprint(planned.Added, planned.Removed))

	done := f.run(filter, true)
	want = map[Status]int64{Reversed: 7, AlreadyReversed: 1, Count: 1, Hold: 1, Reversal: 1}
	require.Equal(t, want, statusesIn(done))
	require.Equal(t, "3 1060", fmt.Sprint(done.Added, done.Removed))
	require.EqualValues(t, 3, done.Left())
	require.Equal(t, map[string]int64{"acme:MUG@LHR": 100, "acme:TEA@": 8}, f.stock())

	after := f.entries()
	repeated := f.run(filter, true)
	require.Equal(t, map[Status]int64{AlreadyReversed: 8, Count: 1, Hold: 1, Reversal: 1}, statusesIn(repeated))
	require.Equal(t, after, f.entries())

	past, err := Past(t.Context(), f.config)
	require.NoError(t, err)
	require.Len(t, past, 2)
	require.Equal(t, repeated.ID, past[0].ID)
	require.Equal(t, done.Groups, past[1].Groups)
}

func TestAnEntryMustMatchEveryFilter(t *testing.T) {
	f := newFixture(t, 3)
	f.record(ledger.Event{EventID: "run 7 a", DeltaQuantity: 1, Reference: "po-1"})
	firstAccepted := f.entries()[0].AcceptedAt
	f.record(
		ledger.Event{EventID: "run 71", DeltaQuantity: 2, Reference: "po-11"},
		ledger.Event{EventID: "b", SKU: "MUG-2", DeltaQuantity: 4, Reference: "po-1"},
		ledger.Event{EventID: "c", SellerID: "caf\u00e9:x", DeltaQuantity: 8},
	)
	for removed, filter := range map[int64]Filter{
		0:  {SellerID: "acme", IDPrefix: "c"},
		1:  {AcceptedFrom: firstAccepted, AcceptedTo: firstAccepted},
		3:  {SellerID: "acme", SKU: "MUG"},
		10: {EventIDs: []string{"run 71", " c", "run 7", "c"}},
		5:  {Reference: "po-1"},
		7:  {SellerID: "acme"},
		8:  {SellerID: " cafe\u0301:x "},
		11: {SKU: "MUG"},
		14: {AcceptedFrom: firstAccepted.Add(time.Millisecond)},
	} {
		require.Equal(t, removed, f.run(filter, false).Removed.Int64(), "%+v", filter)
	}
	require.EqualValues(t, 1, f.run(Filter{IDPrefix: "run 7 "}, false).Matched)
}

func TestLittleMemoryGivesTheSameResult(t *testing.T) {
	f := newFixture(t, 1)
	var events []ledger.Event
	for i := range 60 {
		id := fmt.Sprint("e", i)
		events = append(events, ledger.Event{EventID: id, DeltaQuantity: 1})
		events = append(events, ledger.Event{EventID: id, SKU: fmt.Sprint("SKU-", i), DeltaQuantity: 1})
		if i%3 > 0 {
			events = append(events, ledger.Event{EventID: "undo-" + id, Reverses: id})
		}
	}
	f.record(events...)
	var done, total int64
	f.config.Memory = 1
	f.config.OnProgress = func(read, all int64) { done, total = read, all }

	report := f.run(Filter{SellerID: "acme"}, true)
	require.Equal(t, map[Status]int64{Reversed: 80, AlreadyReversed: 40}, statusesIn(report))
	require.Empty(t, f.stock())
	require.Greater(t, total, 8*report.Offsets[0].To, "the partition was read in shares")
	require.Equal(t, total, done)
}

func TestARevertThatIsStoppedSaysSoInItsEvidence(t *testing.T) {
	f := newFixture(t, 1)
	f.record(ledger.Event{EventID: "e1", DeltaQuantity: 5})
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	f.config.OnProgress = func(int64, int64) { stop() }

	_, err := Run(ctx, f.config, Request{Filter: Filter{SellerID: "acme"}, Execute: true})
	require.ErrorIs(t, err, context.Canceled)
	past, err := Past(t.Context(), f.config)
	require.NoError(t, err)
	require.Contains(t, past[0].Error, "stopped before its end")
}

func TestBadEventsThatStillWaitInKafkaAreNotMissed(t *testing.T) {
	f := newFixture(t, 1)
	f.record(ledger.Event{EventID: "e1", DeltaQuantity: 1})
	f.stopProcessor()
	f.send(ledger.Event{EventID: "e2", DeltaQuantity: 2})
	filter := Filter{SellerID: "acme"}
	require.EqualValues(t, 1, f.run(filter, false).Backlog)

	impatient := f.config
	impatient.Wait = 50 * time.Millisecond
	_, err := Run(t.Context(), impatient, Request{Filter: filter, Execute: true})
	require.ErrorContains(t, err, "nothing was sent: no processor is running. Start one")
	past, pastErr := Past(t.Context(), f.config)
	require.NoError(t, pastErr)
	require.Equal(t, err.Error(), past[0].Error)

	f.startProcessor()
	require.Equal(t, map[Status]int64{Reversed: 2}, statusesIn(f.run(filter, true)))
	require.Empty(t, f.stock())
}

func TestARevertThatEndsEarlyLeavesEvidenceAndCanBeRunAgain(t *testing.T) {
	f := newFixture(t, 1)
	f.record(ledger.Event{EventID: "e1", DeltaQuantity: 5})
	filter := Filter{SellerID: "acme"}
	impatient := f.config
	impatient.Wait = 50 * time.Millisecond
	impatient.OnProgress = func(int64, int64) { f.stopProcessor() }

	report, err := Run(t.Context(), impatient, Request{Filter: filter, Execute: true})
	require.ErrorContains(t, err, "no processor has decided a reversal")
	require.Equal(t, map[Status]int64{Undecided: 1}, statusesIn(report))
	past, err := Past(t.Context(), f.config)
	require.NoError(t, err)
	require.Contains(t, past[0].Error, "no processor")

	f.startProcessor()
	require.Equal(t, map[Status]int64{AlreadyReversed: 1}, statusesIn(f.run(filter, true)))
	require.Len(t, f.entries(), 2)
}

func TestTwoRevertsAtOnceReverseEachEntryOnce(t *testing.T) {
	f := newFixture(t, 1)
	events := make([]ledger.Event, batchEvents+10)
	for i := range events {
		events[i] = ledger.Event{EventID: fmt.Sprint("e", i), DeltaQuantity: 1}
	}
	f.record(events...)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	other := make(chan error)
	go func() {
		_, err := Run(ctx, f.config, Request{Filter: Filter{SKU: "MUG"}, Execute: true})
		other <- err
	}()

	report := f.run(Filter{SellerID: "acme"}, true)
	require.NoError(t, <-other)
	require.EqualValues(t, len(events), report.Matched)
	require.Zero(t, report.Left())
	require.Len(t, f.entries(), 2*len(events))
	require.Empty(t, f.stock())
}

func TestARefusedReversalIsReportedEachTime(t *testing.T) {
	f := newFixture(t, 1)
	f.record(
		ledger.Event{EventID: "bad", DeltaQuantity: -1},
		ledger.Event{EventID: "full", DeltaQuantity: math.MaxInt64},
		ledger.Event{EventID: "fuller", DeltaQuantity: 1},
	)
	for range 2 {
		report := f.run(Filter{IDPrefix: "bad"}, true)
		require.Equal(t, map[Status]int64{Refused: 1}, statusesIn(report))
		require.Equal(t, ledger.Overflow, report.Groups[0].Examples[0].Refusal)
	}
}

func TestStraysAndWhatIsUndoneOrForgottenAreNotReversed(t *testing.T) {
	f := newFixture(t, 1)
	dayBefore := noon.Add(-24 * time.Hour)
	f.record(
		ledger.Event{EventID: "false", DeltaQuantity: 3},
		ledger.Event{EventID: "set-aside-0-0-0-undone", DeltaQuantity: -3},
		ledger.Event{EventID: "old", DeltaQuantity: 1, EventTime: dayBefore},
	)
	aside := evidence.SetAside{
		V: evidence.Version, Type: evidence.TypeSetAside, Span: kafka.Span{To: 1}, UndoneBy: "set-aside-0-0-0-undone",
	}
	require.NoError(t, evidence.Store(t.Context(), f.flow, aside.UndoneBy, aside))
	stray := f.entries()[0]
	stray.EventID, stray.Seq = "stray", 4
	record := kafka.Record{Topic: f.flow.Name.Table(), Key: []byte(stray.Key()), Value: codec.AppendEntry(nil, &stray)}
	require.NoError(t, f.flow.Client.Publish(t.Context(), record))
	options := kafka.WriterOptions{TransactionalID: "horizon", Timeout: time.Minute}
	writer, err := kafka.Fence(t.Context(), f.config.Kafka, options)
	require.NoError(t, err)
	defer writer.Close()
	require.NoError(t, writer.Transact(t.Context(), []kafka.Record{f.flow.HorizonRecord(0, dayBefore.UnixMilli())}))
	f.record(ledger.Event{EventID: "new", DeltaQuantity: 1})

	report := f.run(Filter{SellerID: "acme"}, false)
	require.Equal(t, map[Status]int64{ToReverse: 1, AlreadyReversed: 1, Forgotten: 1}, statusesIn(report))
}

func TestOrderLinesOpeningStockAndExpiriesAreLeft(t *testing.T) {
	line := ledger.Entry{Kind: ledger.Applied, Event: ledger.Event{OrderID: "o1", Confirms: "o1"}}
	require.Equal(t, OrderLine, obstacleIn(&line))
	opening := ledger.OpeningEntry(ledger.Opening{Quantity: 1}, ledger.Level{}, ledger.LatestFormat, noon, noon)
	require.Equal(t, Opening, obstacleIn(&opening))
	var expiry ledger.Entry
	ledger.RecordExpiry(&expiry, "acme:MUG", ledger.OpenHold{}, ledger.Level{}, noon)
	require.Equal(t, Hold, obstacleIn(&expiry))
}

func TestAReversalsIDNeverChanges(t *testing.T) {
	e := ledger.Event{EventID: "e1", SellerID: "acme", SKU: "MUG", LocationID: "LHR", Origin: "erp", EventTime: noon}
	require.Equal(t, "revert-9850db52468fdbb9f609fc622d145e98", targetOf(&ledger.Entry{Event: e}).reversalID())
}

func TestARequestThatCannotBeMeantIsRefused(t *testing.T) {
	for problem, filter := range map[string]Filter{
		"needs a filter":        {},
		"only white space":      {SellerID: " "},
		"ids is empty":          {SellerID: "acme", EventIDs: []string{}},
		"an event id is empty":  {EventIDs: []string{"e1", ""}},
		"at most 1000":          {EventIDs: slices.Repeat([]string{"e1"}, MaxEventIDs+1)},
		"after the year 9999":   {AcceptedTo: noon.AddDate(8000, 0, 0)},
		"ends before it starts": {AcceptedFrom: noon, AcceptedTo: noon.Add(-time.Second)},
		"over 256 bytes":        {SKU: strings.Repeat("x", 257)},
	} {
		request := Request{Filter: filter}
		require.ErrorContains(t, request.Check(), problem)
	}
}

func TestATransferIsMovedBackUnlessACountHasSeenIt(t *testing.T) {
	f := newFixture(t, 1)
	transfer := func(to string, quantity int64) ledger.Event {
		return ledger.Event{EventID: "bad-" + to, LocationID: "LHR", ToLocationID: to, TransferQuantity: &quantity}
	}
	count := ledger.Event{EventID: "count", LocationID: "GLA", CountedQuantity: new(int64(0))}
	count.EventTime = noon.Add(time.Hour)
	f.record(transfer("MAN", 5), transfer("GLA", 70), count)
	for _, execute := range []bool{false, true} {
		report := f.run(Filter{IDPrefix: "bad-"}, execute)
		require.Equal(t, "70 0 5", fmt.Sprint(report.Added, report.Removed, report.MovedBack))
	}
}
