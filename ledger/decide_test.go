package ledger_test

import (
	"errors"
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/stockledger/stockledger/ledger"
)

var noon = time.Date(2026, 3, 4, 12, 0, 0, 0, time.UTC)

// adjustment returns an event that always has the same key, id and time.
func adjustment(delta int64) ledger.Event {
	return ledger.Event{EventID: "e1", SellerID: "acme", SKU: "MUG", DeltaQuantity: delta, EventTime: noon}
}

func delayed(event ledger.Event, delay time.Duration) ledger.Event {
	event.EventTime = event.EventTime.Add(delay)
	return event
}

func withReference(event ledger.Event, reference string) ledger.Event {
	event.Reference = reference
	return event
}

func deliveryOf(event ledger.Event, format ledger.Format) *ledger.Delivery {
	return &ledger.Delivery{
		Event:  event,
		ID:     ledger.NewID(event.Key(), event.EventID),
		Source: ledger.Source{Partition: 3, Offset: 9},
		Format: format,
	}
}

// An owner decides one key's deliveries, and keeps what their entries leave behind.
type owner struct {
	level         ledger.Level
	horizonMillis int64
	ids           ledger.MemoryIDs
	failures      map[ledger.ID]error
	lastEntry     ledger.Entry
}

func newOwner(quantity int64) *owner {
	return &owner{level: ledger.Level{Quantity: quantity, Seq: 1}, ids: map[ledger.ID]ledger.Seen{}}
}

func (o *owner) Seen(id ledger.ID, _ ledger.Content) (ledger.Seen, bool, error) {
	seen, found := o.ids[id]
	return seen, found, o.failures[id]
}

func (o *owner) state() *ledger.State {
	return &ledger.State{Level: o.level, IDs: o, HorizonMillis: o.horizonMillis}
}

func (o *owner) deliver(t *testing.T, delivery *ledger.Delivery) ledger.Decision {
	t.Helper()
	decision, err := ledger.Decide(o.state(), delivery)
	require.NoError(t, err)
	if decision.Kind == "" {
		return decision
	}
	decision.Record(&o.lastEntry, delivery, o.level, noon.Add(time.Hour))
	o.level = o.level.After(&o.lastEntry)
	require.NoError(t, o.lastEntry.Remember(o.ids, delivery.Key(), delivery.ID))
	return decision
}

func (o *owner) send(t *testing.T, event ledger.Event) ledger.Decision {
	t.Helper()
	return o.deliver(t, deliveryOf(event, ledger.Format2))
}

const noEntry ledger.Kind = ""

func requireRejected(t *testing.T, decision ledger.Decision, reason ledger.Reason, entry ledger.Kind) {
	t.Helper()
	require.Equal(t, ledger.Rejected, decision.Outcome)
	require.Equal(t, reason, decision.Fault.Reason)
	require.NotEmpty(t, decision.Fault.Detail)
	require.Equal(t, entry, decision.Kind)
	require.Zero(t, decision.Change)
}

func TestANewEventChangesTheStock(t *testing.T) {
	cases := []struct {
		name          string
		before, after int64
		event         ledger.Event
	}{
		{name: "an increase", before: 3, event: adjustment(5), after: 8},
		{name: "no change", before: 3, event: adjustment(0), after: 3},
		{name: "below zero without a guard", before: 3, event: adjustment(-5), after: -2},
		{name: "down to the minimum", before: 3, event: adjustment(-3).NotBelow(0), after: 0},
		{name: "an increase that ends below the minimum", before: -9, event: adjustment(1).NotBelow(0), after: -8},
		{name: "no change below the minimum", before: -9, event: adjustment(0).NotBelow(0), after: -9},
		{name: "up to the largest stock", before: 1, event: adjustment(math.MaxInt64 - 1), after: math.MaxInt64},
		{name: "down to the smallest stock", before: 0, event: adjustment(math.MinInt64), after: math.MinInt64},
	}
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			o := newOwner(c.before)
			want := ledger.Decision{Outcome: ledger.Accepted, Kind: ledger.Applied}
			want.Change = c.event.DeltaQuantity
			require.Equal(t, want, o.send(t, c.event))
			require.Equal(t, c.after, o.lastEntry.Quantity)
			require.Equal(t, c.after, o.level.Quantity)
		})
	}
}

func TestARefusalGetsAnEntryAndLeavesTheStock(t *testing.T) {
	cases := []struct {
		name   string
		stock  int64
		event  ledger.Event
		reason ledger.Reason
	}{
		{name: "below the minimum", stock: 3, event: adjustment(-4).NotBelow(0), reason: ledger.BelowMinimum},
		{name: "above 64 bits", stock: math.MaxInt64, event: adjustment(1), reason: ledger.Overflow},
		{name: "below 64 bits", stock: -1, event: adjustment(math.MinInt64), reason: ledger.Overflow},
	}
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			o := newOwner(c.stock)
			requireRejected(t, o.send(t, c.event), c.reason, ledger.Refused)
			require.Equal(t, c.event, o.lastEntry.Event)
			require.Equal(t, c.reason, o.lastEntry.Reason)
			require.Equal(t, c.stock, o.lastEntry.Quantity)
			require.Equal(t, c.stock, o.level.Quantity)
		})
	}
}

func TestARefusedEventIsNotDecidedAgainWhenStockArrives(t *testing.T) {
	o := newOwner(0)
	sale := adjustment(-1).NotBelow(0)
	o.send(t, sale)
	o.level.Quantity = 10
	require.Equal(t, ledger.Duplicate, o.send(t, sale).Outcome)
}

func TestTheSameIDAndContentIsADuplicate(t *testing.T) {
	repeats := map[string]ledger.Event{
		"identical":               adjustment(5),
		"in the same millisecond": delayed(adjustment(5), 999*time.Microsecond),
		"with another reference":  withReference(adjustment(5), "order 7"),
	}
	for name, repeat := range repeats {
		t.Run(name, func(t *testing.T) {
			o := newOwner(0)
			o.send(t, adjustment(5))
			delivery := deliveryOf(repeat, ledger.Format2)
			delivery.Source.Offset++
			require.Equal(t, ledger.Decision{Outcome: ledger.Duplicate}, o.deliver(t, delivery))
		})
	}
}

func TestTheRecordThatHasTheEntryIsRedelivered(t *testing.T) {
	o := newOwner(0)
	o.send(t, adjustment(5))
	require.Equal(t, ledger.Decision{Outcome: ledger.Duplicate, Redelivered: true}, o.send(t, adjustment(5)))
}

func TestTheSameIDWithOtherContentIsAConflict(t *testing.T) {
	conflicts := map[string]ledger.Event{
		"another quantity":     adjustment(50),
		"the next millisecond": delayed(adjustment(5), time.Millisecond),
		"a minimum of zero":    adjustment(5).NotBelow(0),
	}
	for name, conflict := range conflicts {
		t.Run(name, func(t *testing.T) {
			o := newOwner(0)
			o.send(t, adjustment(5))
			requireRejected(t, o.send(t, conflict), ledger.Conflict, ledger.Refused)
			require.True(t, o.lastEntry.IsConflict())
			require.Equal(t, ledger.Duplicate, o.send(t, adjustment(5)).Outcome, "the first event keeps the id")
		})
	}
}

func TestEachContentOfAConflictGetsOneEntry(t *testing.T) {
	o := newOwner(0)
	o.send(t, adjustment(5))
	requireRejected(t, o.send(t, adjustment(6)), ledger.Conflict, ledger.Refused)
	requireRejected(t, o.send(t, adjustment(6)), ledger.Conflict, noEntry)
	requireRejected(t, o.send(t, adjustment(7)), ledger.Conflict, ledger.Refused)
}

func TestFormat1WritesNoEntryForAConflict(t *testing.T) {
	o := newOwner(0)
	o.deliver(t, deliveryOf(adjustment(5), ledger.Format1))
	requireRejected(t, o.deliver(t, deliveryOf(adjustment(6), ledger.Format1)), ledger.Conflict, noEntry)
}

func TestAConflictBehindTheHorizonNeedsNoEntry(t *testing.T) {
	o := newOwner(0)
	o.send(t, adjustment(5))
	o.horizonMillis = noon.UnixMilli()
	requireRejected(t, o.send(t, adjustment(6)), ledger.Conflict, noEntry)
}

func TestAConflictStaysOneAfterTheFirstEventIsForgotten(t *testing.T) {
	o := newOwner(0)
	first := deliveryOf(adjustment(5), ledger.Format2)
	conflict := delayed(adjustment(5), time.Hour)
	o.deliver(t, first)
	o.send(t, conflict)

	o.horizonMillis = noon.UnixMilli()
	delete(o.ids, first.ID)
	requireRejected(t, o.send(t, conflict), ledger.Conflict, noEntry)
}

func TestAnUnknownIDIsTooOldUpToTheHorizon(t *testing.T) {
	o := newOwner(0)
	o.horizonMillis = noon.UnixMilli()
	requireRejected(t, o.send(t, adjustment(5)), ledger.TooOld, noEntry)
	require.Equal(t, ledger.Accepted, o.send(t, delayed(adjustment(5), time.Millisecond)).Outcome)
}

func TestAKnownIDBehindTheHorizonIsStillADuplicate(t *testing.T) {
	o := newOwner(0)
	o.send(t, adjustment(5))
	o.horizonMillis = noon.UnixMilli()
	require.Equal(t, ledger.Duplicate, o.send(t, adjustment(5)).Outcome)
}

func TestARecordFromBeforeTheUpgradeCountsOnlyWhileNoIDIsForgotten(t *testing.T) {
	delivery := deliveryOf(adjustment(5), ledger.Format2)
	delivery.BeforeUpgrade = true
	require.Equal(t, ledger.Accepted, newOwner(0).deliver(t, delivery).Outcome)

	forgetful := newOwner(0)
	forgetful.horizonMillis = noon.Add(-time.Hour).UnixMilli()
	requireRejected(t, forgetful.deliver(t, delivery), ledger.TooOld, noEntry)
}

func TestAFieldThatFormat1OverlookedMakesNoConflict(t *testing.T) {
	cases := []struct {
		name          string
		first, second ledger.Event
		secondFormat  ledger.Format
		want          ledger.Outcome
	}{
		{
			name:  "format 2 finds a minimum",
			first: adjustment(5), second: adjustment(5).NotBelow(0), secondFormat: ledger.Format2,
			want: ledger.Duplicate,
		},
		{
			name:  "format 1 finds a minimum",
			first: adjustment(5), second: adjustment(5).NotBelow(0), secondFormat: ledger.Format1,
			want: ledger.Rejected,
		},
		{
			name:  "the minimum differs",
			first: adjustment(5).NotBelow(1), second: adjustment(5).NotBelow(0), secondFormat: ledger.Format2,
			want: ledger.Rejected,
		},
		{
			name:  "the minimum is gone",
			first: adjustment(5).NotBelow(0), second: adjustment(5), secondFormat: ledger.Format2,
			want: ledger.Rejected,
		},
		{
			name:  "the quantity differs too",
			first: adjustment(5), second: adjustment(6).NotBelow(0), secondFormat: ledger.Format2,
			want: ledger.Rejected,
		},
	}
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			o := newOwner(0)
			o.deliver(t, deliveryOf(c.first, ledger.Format1))
			require.Equal(t, c.want, o.deliver(t, deliveryOf(c.second, c.secondFormat)).Outcome)
		})
	}
}

func TestAFailedLookUpIsReturnedAsAnError(t *testing.T) {
	errDisk := errors.New("the disk failed")
	delivery := deliveryOf(adjustment(6), ledger.Format2)
	conflictID := delivery.ID.OfConflict(delivery.Content())

	t.Run("of the event's id", func(t *testing.T) {
		o := newOwner(0)
		o.failures = map[ledger.ID]error{delivery.ID: errDisk}
		_, err := ledger.Decide(o.state(), delivery)
		require.ErrorIs(t, err, errDisk)
		_, _, err = ledger.FindDuplicate(o, delivery)
		require.ErrorIs(t, err, errDisk)
	})
	t.Run("of a known id's conflict", func(t *testing.T) {
		o := newOwner(0)
		o.send(t, adjustment(5))
		o.failures = map[ledger.ID]error{conflictID: errDisk}
		_, err := ledger.Decide(o.state(), delivery)
		require.ErrorIs(t, err, errDisk)
	})
	t.Run("of a forgotten id's conflict", func(t *testing.T) {
		o := newOwner(0)
		o.horizonMillis = 1
		o.failures = map[ledger.ID]error{conflictID: errDisk}
		_, err := ledger.Decide(o.state(), delivery)
		require.ErrorIs(t, err, errDisk)
	})
}

func TestFindDuplicateAnswersOnlyForDuplicates(t *testing.T) {
	o := newOwner(0)
	delivery := deliveryOf(adjustment(5), ledger.Format2)
	_, found, err := ledger.FindDuplicate(o, delivery)
	require.NoError(t, err)
	require.False(t, found, "a new event")

	o.deliver(t, delivery)
	decision, found, err := ledger.FindDuplicate(o, delivery)
	require.NoError(t, err)
	require.True(t, found)
	require.Equal(t, o.deliver(t, delivery), decision)

	_, found, err = ledger.FindDuplicate(o, deliveryOf(adjustment(6), ledger.Format2))
	require.NoError(t, err)
	require.False(t, found, "a conflict")
}

func TestAnEntryFollowsTheLevelAndNamesItsOperationFromFormat2(t *testing.T) {
	operations := map[ledger.Format]string{ledger.Format1: "", ledger.Format2: "adjust"}
	for format, operation := range operations {
		o := newOwner(3)
		delivery := deliveryOf(adjustment(5), format)
		o.lastEntry.Reason = ledger.Overflow // Record is given an entry that was used before
		o.deliver(t, delivery)
		require.Equal(t, ledger.Entry{
			V:          1,
			Kind:       ledger.Applied,
			Operation:  operation,
			Seq:        2,
			Quantity:   8,
			Event:      delivery.Event,
			AcceptedAt: noon.Add(time.Hour),
			Source:     delivery.Source,
		}, o.lastEntry)
	}
}

func TestOpeningStockIsAKeysFirstEntry(t *testing.T) {
	opening := ledger.Opening{SellerID: "acme", SKU: "MUG", Quantity: -7}
	event := adjustment(-7)
	event.EventID = "opening-stock"
	require.Equal(t, ledger.Entry{
		V:          1,
		Kind:       ledger.Applied,
		Operation:  "adjust",
		Seq:        1,
		Quantity:   -7,
		Event:      event,
		AcceptedAt: noon,
		Source:     ledger.NoSource,
	}, ledger.OpeningEntry(opening, ledger.Level{}, ledger.Format2, noon, noon))
}
