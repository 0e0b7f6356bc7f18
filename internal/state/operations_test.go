package state

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/stockledger/stockledger/ledger"
)

// someEvent returns an event of any operation. Ids, places and times are few, so that they meet.
func someEvent(random *rand.Rand, step int) ledger.Event {
	someID := func() string { return fmt.Sprint("e", max(0, step-random.IntN(1<<random.IntN(11)))/2) }
	e := ledger.Event{
		EventID: fmt.Sprint("e", step/2), SellerID: "acme", SKU: fmt.Sprint(random.IntN(2)),
		LocationID: []string{"", "A", "A", "B"}[random.IntN(4)], Origin: []string{"", "", "", "till"}[random.IntN(4)],
		Reference: []string{"", "r"}[random.IntN(2)],
		EventTime: time.UnixMilli(firstMillis).Add(time.Duration(step-random.IntN(3000)) * time.Second / 3).UTC(),
	}
	quantity := new(1 + random.Int64N(5))
	switch random.IntN(12) {
	case 0:
		e.CountedQuantity = new(*quantity * 20)
	case 1:
		e.TransferQuantity, e.ToLocationID = quantity, "C"
	case 2, 3, 4:
		e.HoldQuantity, e.HoldSeconds = quantity, new(1+random.Int64N(500))
	case 5:
		e.Confirms = someID()
	case 6:
		e.Releases = someID()
	case 7:
		e.Extends = someID()
	case 8:
		e.Reverses = someID()
	default:
		e.DeltaQuantity = *quantity * 3
	}
	return e
}

func bookOf(log []ledger.Entry) *ledger.Book {
	book := ledger.NewBook()
	for i := range log {
		book.Put(&log[i], book.Levels[log[i].Key()].After(&log[i]))
	}
	return book
}

func dueHolds(t *testing.T, list func(ledger.DuePlace, int64, func(string, ledger.OpenHold) bool) error) []string {
	var due []string
	require.NoError(t, list(ledger.DuePlace{}, 2*firstMillis, func(key string, hold ledger.OpenHold) bool {
		due = append(due, fmt.Sprint(key, hold))
		return true
	}))
	return due
}

func TestAStoreDecidesEveryOperationAsMapsDo(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	r := newTrial(t)
	book := ledger.NewBook()
	for step := range 6000 {
		event := someEvent(random, step)
		key, now := event.Key(), time.UnixMilli(firstMillis).Add(time.Duration(step)*time.Second).UTC()
		delivery := ledger.Delivery{Event: event, ID: event.ID(key), Format: ledger.LatestFormat}
		inMaps := book.State(key, now)
		want, err := ledger.Decide(inMaps, &delivery)
		require.NoError(t, err)

		stored := &ledger.State{Key: key, IDs: r.store, Details: r.store.Details(), Movements: r.store, Now: now}
		stored.Level, err = r.store.Level(key)
		require.NoError(t, err)
		got, err := ledger.Decide(stored, &delivery)
		require.NoError(t, err)
		require.Equal(t, want, got, "step %d", step)

		if want.Kind != "" {
			var entry ledger.Entry
			want.Record(&entry, &delivery, inMaps.Level, now)
			book.Put(r.stage(entry), inMaps.Level.After(&entry))
		}
		switch chance := random.IntN(600); {
		case chance == 0:
			r.killAndOpen()
			r.restore()
			book = bookOf(r.log)
			require.Equal(t, dueHolds(t, book.DueHolds), dueHolds(t, r.store.DueHolds))
		case chance < 3:
			r.commit(r.seal())
		case chance < 60:
			r.commit(nil)
		}
	}
	require.Greater(t, len(r.store.runs), 5)
}

func (r *trial) movedAfter(sku string, millis int64) (total int64) {
	r.t.Helper()
	location := ledger.KeyedLocation{Key: ledger.Key("acme", sku)}
	require.NoError(r.t, r.store.MovedAfter(location, millis*int64(time.Millisecond), func(n int64) { total += n }))
	return total
}

func TestMovementsAreFoundAcrossPagesAndRuns(t *testing.T) {
	const skus, each = 3, 1000
	r := newTrial(t)
	for range 2 {
		for n := range skus * each / 2 {
			r.stage(r.nextEntry(fmt.Sprint(n % skus)))
		}
		r.commitToDisk()
	}
	r.reopen()
	require.Greater(t, len(r.store.runs[0].pages), skus)
	for sku := range skus {
		require.EqualValues(t, each, r.movedAfter(fmt.Sprint(sku), firstMillis-1))
		require.EqualValues(t, each-100, r.movedAfter(fmt.Sprint(sku), firstMillis+skus*100-1))
		require.Zero(t, r.movedAfter(fmt.Sprint(sku), firstMillis+skus*each))
	}
}

func TestForgettingKeepsTheMovementsThatACountCanStillNeed(t *testing.T) {
	r := newTrial(t)
	for range 3 {
		r.stage(r.nextEntry("MUG"))
		r.stage(r.nextEntry("MUG"))
		r.commitToDisk()
	}
	const horizon = firstMillis + 2
	_, err := r.store.Forget(t.Context(), horizon, horizon+1)
	require.NoError(t, err)
	r.reopen()
	require.Len(t, r.store.runs, 2)
	require.EqualValues(t, 3, r.movedAfter("MUG", horizon))
}
