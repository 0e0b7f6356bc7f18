package history

import (
	"context"
	"fmt"
	"iter"
	"math"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stockledger/stockledger/ledger"
)

func TestReadsOfOneKeyWriteNothing(t *testing.T) {
	r := newTrial(t)
	entry := r.foldNew(r.nextEntry("MUG", ledger.Applied, 5))

	require.Equal(t, []ledger.Entry{entry}, r.entriesUpTo("MUG", math.MaxInt64))
	require.Equal(t, &entry, r.entryOf("MUG", entry.EventID))
	require.True(t, r.store.Knows(&entry.Event))
	r.killAndOpen()
	require.Zero(t, r.store.Checkpoint())
}

func TestAReadBesideWritesGetsEachEntryOnce(t *testing.T) {
	r := newTrial(t)
	for i := range 3000 {
		r.appendToLog(r.nextEntry(fmt.Sprint(i%20), ledger.Applied, 1))
	}
	folding, done := context.WithCancel(t.Context())
	var reader sync.WaitGroup
	reader.Go(func() {
		for folding.Err() == nil {
			var scanErr error
			movements := r.store.Movements(t.Context(), "acme:7", &scanErr)
			first := slices.Collect(movements)
			for i, m := range first {
				assert.EqualValues(t, len(first)-i, m.Seq)
			}
			assert.Equal(t, first, slices.Collect(movements), "a second loop gets the same")
			assert.NoError(t, scanErr)
		}
	})
	r.restore()
	done()
	reader.Wait()
}

func TestAnIDLeadsToItsEntriesInEachLocationAndOrigin(t *testing.T) {
	r := newTrial(t)
	const locations = 500
	for i := range 2 * locations {
		e := r.nextEntry("MUG", ledger.Applied, 1)
		e.EventID, e.LocationID, e.Origin = "po-1", fmt.Sprint("L", i%locations), fmt.Sprint("erp", i/locations)
		r.appendToLog(e)
	}
	r.restore()

	require.Equal(t, r.log, r.entriesWithID("MUG", "po-1", nil))
	for _, i := range []int{1, locations - 1} {
		want := []ledger.Entry{r.log[i], r.log[locations+i]}
		require.Equal(t, want, r.entriesWithID("MUG", "po-1", &want[0].LocationID))
		require.True(t, r.store.Knows(&want[0].Event))
	}
	require.Empty(t, r.entriesWithID("MUG", "po-1", new("")))
}

func TestLocationsAndHoldsOutliveTheStore(t *testing.T) {
	r := newTrial(t)
	r.foldNew(r.nextEntry("MUG", ledger.Applied, 5))
	hold := r.nextEntry("MUG", ledger.Applied, 0)
	hold.Operation, hold.LocationID, hold.HoldQuantity = ledger.Hold.Name, "LHR", new(int64(2))
	hold.HoldID, hold.HeldDelta, hold.Held, hold.ExpiresAt = hold.EventID, 2, 2, noon
	r.foldNew(hold)
	r.reopen()

	require.Equal(t, &hold, r.entryOf("MUG", hold.EventID))
	require.EqualValues(t, 1, r.store.OpenHolds())
	var due []string
	require.NoError(t, r.store.DueHolds(noon.UnixMilli(), func(key string, _ ledger.OpenHold) bool {
		due = append(due, key)
		return true
	}))
	require.Equal(t, []string{"acme:MUG"}, due)
	for id, want := range map[string]ledger.Location{"": {Quantity: 5}, "LHR": {Held: 2}} {
		_, location, err := r.store.Location("acme:MUG", id)
		require.NoError(t, err)
		require.Equal(t, want, location)
	}
}

func countMovements(_ string, movements iter.Seq[ledger.Movement]) (int, error) {
	return len(slices.Collect(movements)), nil
}

func TestAWalkMergesStoresAndTakesInKeysOfAnyLength(t *testing.T) {
	first, second := newTrial(t), newTrial(t)
	want := []Summary[int]{
		{"acme:A", 2}, {"acme:AB", maxBufferedMovements + 1}, {"acme:ABC", 1}, {"acme:AC", maxBufferedMovements},
		{"acme:AD", 1}, {"acme:B", 1},
	}
	for i, summary := range want {
		r := []*trial{first, first, first, second}[i%4]
		for range summary.Value {
			r.appendToLog(r.nextEntry(summary.Key[len("acme:"):], ledger.Applied, 1))
		}
		r.restore()
	}
	walk := func(keys Keys) (got []Summary[int]) {
		for summary, err := range Walk(t.Context(), []*Store{first.store, second.store}, keys, countMovements) {
			require.NoError(t, err)
			got = append(got, summary)
		}
		return got
	}
	require.Equal(t, want, walk(Keys{}))
	require.Equal(t, want[1:3], walk(Keys{Prefix: "acme:AB"}))
	require.Equal(t, want[2:5], walk(Keys{Prefix: "acme:A", Start: "acme:ABC"}))
}

func TestAWalkGivesNothingThatFollowsAFailure(t *testing.T) {
	first, second := newTrial(t), newTrial(t)
	first.foldNew(first.nextEntry("A", ledger.Applied, 1))
	second.foldNew(second.nextEntry("B", ledger.Applied, 1))
	second.foldNew(second.nextEntry("C", ledger.Applied, 1))
	bIsReady := make(chan struct{})
	failAtA := func(key string, _ iter.Seq[ledger.Movement]) (int, error) {
		switch key {
		case "acme:A":
			<-bIsReady
			return 0, ledger.ErrOverflow
		case "acme:C":
			close(bIsReady)
		}
		return 1, nil
	}

	var errs []error
	for _, err := range Walk(t.Context(), []*Store{first.store, second.store}, Keys{}, failAtA) {
		errs = append(errs, err)
	}
	require.Len(t, errs, 1)
	require.ErrorIs(t, errs[0], ledger.ErrOverflow)
	require.ErrorContains(t, errs[0], "acme:A")
}

func TestAWalkPassesOverMostKeysThatDoNotMatter(t *testing.T) {
	r := newTrial(t)
	r.addSKUs(3 * maxPassedOver)
	wanted := r.foldNew(r.nextEntry("SKU-3-x", ledger.Applied, 1))
	r.foldNew(r.nextEntry(wanted.SKU, ledger.Applied, 99))
	r.foldNew(r.nextEntry(wanted.SKU, ledger.Applied, 1))

	keys := Keys{Matters: func(m ledger.Movement) bool { return m.Change == 99 }}
	keyOf := func(key string, _ iter.Seq[ledger.Movement]) (string, error) { return key, nil }
	var walked []string
	for summary, err := range Walk(t.Context(), []*Store{r.store}, keys, keyOf) {
		require.NoError(t, err)
		walked = append(walked, summary.Value)
	}
	require.Len(t, walked, 3, "one in each long run of others lets the merge go on")
	require.Equal(t, wanted.Key(), walked[1])
}
