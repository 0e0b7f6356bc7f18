package history

import (
	"errors"
	"fmt"
	"log/slog"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stockledger/stockledger/internal/changelog"
	"github.com/stockledger/stockledger/internal/store"
	"github.com/stockledger/stockledger/ledger"
)

// smallBudget makes a store write after some hundreds of entries.
var smallBudget = store.Budget{Memory: store.MinMemory, Partitions: 64}

var noon = time.Date(2026, 3, 4, 12, 0, 0, 0, time.UTC)

// A trial is a store, and the log that it must be the fold of.
type trial struct {
	t     *testing.T
	dir   *store.Dir
	store *Store
	log   []ledger.Entry
	bySKU map[string][]ledger.Entry
}

func newTrial(t *testing.T) *trial {
	t.Helper()
	dir, err := store.OpenDir(t.TempDir(), slog.New(slog.DiscardHandler))
	require.NoError(t, err)
	r := &trial{t: t, dir: dir, bySKU: map[string][]ledger.Entry{}}
	r.open()
	t.Cleanup(func() {
		r.store.Close()
		require.NoError(t, dir.Close())
	})
	return r
}

func (r *trial) open() {
	var err error
	r.store, err = Open(r.dir, "partition-0", smallBudget)
	require.NoError(r.t, err)
}

func (r *trial) reopen() {
	r.store.Close()
	require.NoError(r.t, r.store.Err())
	r.open()
}

// killAndOpen loses whatever the store has not begun to write.
func (r *trial) killAndOpen() {
	<-r.store.written
	require.NoError(r.t, r.store.db.Close())
	r.open()
}

func checkpointAt(position int) changelog.Checkpoint {
	return changelog.Checkpoint{Position: int64(position), LastOffset: int64(position - 1), LastChecksum: 99}
}

func (r *trial) wantLevel(sku string) (level ledger.Level) {
	for _, e := range r.bySKU[sku] {
		level = level.After(&e)
	}
	return level
}

// nextEntry returns a SKU's next entry, with every member that its kind can have.
func (r *trial) nextEntry(sku string, kind ledger.Kind, delta int64) ledger.Entry {
	offset := len(r.log)
	level := r.wantLevel(sku)
	e := ledger.Entry{V: ledger.EntryVersion, Kind: kind, Seq: level.Seq + 1, Quantity: level.Quantity}
	e.Event = ledger.Event{SellerID: "acme", SKU: sku, EventTime: noon.Add(-time.Duration(offset))}
	e.AcceptedAt = noon.Add(time.Duration(offset) * time.Millisecond)
	if kind == ledger.Correction {
		e.Source = ledger.NoSource
		e.ReplayID = "r1"
		return e
	}
	e.Operation = ledger.Adjust.Name
	e.EventID = fmt.Sprint("e", offset)
	e.DeltaQuantity = delta
	e.Reference = "order 7"
	e.Source = ledger.Source{Partition: 2, Offset: int64(offset)}
	e.Quantity += e.Change()
	if kind == ledger.Refused {
		e.MinQuantity = new(int64(0))
		e.Reason = ledger.BelowMinimum
	}
	return e
}

func (r *trial) appendToLog(e ledger.Entry) {
	r.log = append(r.log, e)
	r.bySKU[e.SKU] = append(r.bySKU[e.SKU], e)
}

func (r *trial) foldNew(e ledger.Entry) ledger.Entry {
	r.appendToLog(e)
	r.restore()
	return e
}

func (r *trial) fold(fold ledger.Fold, entries []ledger.Entry, after changelog.Checkpoint) {
	run := make([]changelog.Entry, len(entries))
	for i, e := range entries {
		run[i].Logged = ledger.Logged{Entry: e, RecordKey: []byte(e.Key()), Transactional: true}
		run[i].Offset = after.Position - int64(len(entries)-i)
		run[i].ID = ledger.NewID(e.Key(), e.EventID)
	}
	require.NoError(r.t, r.store.Fold(fold, run, after))
}

// restore folds what the store lacks of the log.
func (r *trial) restore() {
	for start := int(r.store.Checkpoint().Position); start < len(r.log); start += 64 {
		end := min(start+64, len(r.log))
		r.fold(ledger.Fold{Partitions: 1}, r.log[start:end], checkpointAt(end))
	}
}

func (r *trial) level(sku string) ledger.Level {
	level, err := r.store.Level(ledger.Key("acme", sku))
	require.NoError(r.t, err)
	return level
}

// entriesUpTo returns what Scan visits, turned round to be oldest first.
func (r *trial) entriesUpTo(sku string, offset int64) (entries []ledger.Entry) {
	err := r.store.Scan(r.t.Context(), ledger.Key("acme", sku), offset, func(row *Row) bool {
		entries = append(entries, row.Entry(ledger.Key("acme", sku)))
		return true
	})
	require.NoError(r.t, err)
	slices.Reverse(entries)
	return entries
}

func (r *trial) entriesWithID(sku, eventID string, locationID *string) (entries []ledger.Entry) {
	key := ledger.Key("acme", sku)
	err := r.store.EntriesWithID(r.t.Context(), key, eventID, locationID, func(e *ledger.Entry, _ int64) bool {
		entries = append(entries, *e)
		return true
	})
	require.NoError(r.t, err)
	return entries
}

// entryOf returns the first entry with an id, or nil.
func (r *trial) entryOf(sku, eventID string) *ledger.Entry {
	if entries := r.entriesWithID(sku, eventID, nil); len(entries) > 0 {
		return &entries[0]
	}
	return nil
}

func TestAStoreKeepsEveryEntryThroughKillsAndReopening(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	kinds := []ledger.Kind{ledger.Applied, ledger.Applied, ledger.Refused, ledger.Correction}
	r := newTrial(t)
	for round := range 12 {
		for range 1 + random.IntN(1000) {
			// Low numbers come often, so some keys have long histories.
			sku := fmt.Sprint(random.IntN(1 + random.IntN(3000)))
			r.appendToLog(r.nextEntry(sku, kinds[random.IntN(len(kinds))], random.Int64N(99)-50))
		}
		r.restore()
		switch round % 3 {
		case 1:
			r.reopen()
			require.Equal(t, checkpointAt(len(r.log)), r.store.Checkpoint())
		case 2:
			r.killAndOpen()
			r.restore()
		}

		for range 30 {
			offset := random.IntN(len(r.log))
			want := r.log[offset]
			require.Equal(t, r.wantLevel(want.SKU), r.level(want.SKU))
			require.Equal(t, r.bySKU[want.SKU][:want.Seq], r.entriesUpTo(want.SKU, int64(offset)))
			if want.Kind != ledger.Correction {
				require.Equal(t, &want, r.entryOf(want.SKU, want.EventID))
			}
		}
	}
}

func TestALongRestoreIsWrittenAsItGoesAndMatchesItsCheckpoint(t *testing.T) {
	r := newTrial(t)
	for range 1000 {
		r.appendToLog(r.nextEntry("MUG", ledger.Applied, 1))
	}
	r.restore()
	r.killAndOpen()

	position := r.store.Checkpoint().Position
	require.Positive(t, position)
	require.Equal(t, position, r.level("MUG").Seq)
	require.Equal(t, r.log[:position], r.entriesUpTo("MUG", math.MaxInt64))
}

func TestScanGivesTheNewestMovementFirstAndStopsWhenAsked(t *testing.T) {
	r := newTrial(t)
	r.foldNew(r.nextEntry("MUG", ledger.Applied, 5))
	newest := r.foldNew(r.nextEntry("MUG", ledger.Applied, -2))

	var movements []ledger.Movement
	err := r.store.Scan(t.Context(), "acme:MUG", math.MaxInt64, func(row *Row) bool {
		movements = append(movements, row.Movement)
		return false
	})
	require.NoError(t, err)
	require.Equal(t, []ledger.Movement{{
		Seq:           2,
		Change:        -2,
		EventNanos:    newest.EventTime.UnixNano(),
		AcceptedNanos: newest.AcceptedAt.UnixNano(),
	}}, movements)
}

func TestAnIDLeadsToItsFirstEventAndNotToAConflict(t *testing.T) {
	r := newTrial(t)
	first := r.foldNew(r.nextEntry("MUG", ledger.Applied, 5))
	conflict := r.nextEntry("MUG", ledger.Refused, 6)
	conflict.EventID = first.EventID
	conflict.Reason = ledger.Conflict
	r.foldNew(conflict)

	require.Equal(t, &first, r.entryOf("MUG", first.EventID))
	require.Equal(t, []ledger.Entry{first, conflict}, r.entriesUpTo("MUG", math.MaxInt64))
	require.Nil(t, r.entryOf("CUP", first.EventID), "an id belongs to one key")
}

func TestNoIDLeadsToACorrection(t *testing.T) {
	r := newTrial(t)
	r.foldNew(r.nextEntry("MUG", ledger.Correction, 0))
	require.Nil(t, r.entryOf("MUG", ""))
}

func TestAStrayIsNotInTheHistory(t *testing.T) {
	r := newTrial(t)
	first := r.foldNew(r.nextEntry("MUG", ledger.Applied, 5))
	stray := r.nextEntry("MUG", ledger.Applied, 100)
	stray.Seq = first.Seq
	r.fold(ledger.Fold{Partitions: 1}, []ledger.Entry{stray}, checkpointAt(2))

	require.Equal(t, r.wantLevel("MUG"), r.level("MUG"))
	require.Equal(t, []ledger.Entry{first}, r.entriesUpTo("MUG", math.MaxInt64))
	require.Nil(t, r.entryOf("MUG", stray.EventID))
	require.Equal(t, checkpointAt(2), r.store.Checkpoint())
}

func TestAStockRecordSetsOrDeletesALevelAndNamesNoLastRecord(t *testing.T) {
	r := newTrial(t)
	level := ledger.Level{Quantity: 5, Seq: 9, UpdatedMillis: 1}
	require.NoError(t, r.store.SetLevel("acme:MUG", level, 3))
	require.NoError(t, r.store.SetLevel("acme:CUP", level, 4))
	r.reopen()
	require.NoError(t, r.store.SetLevel("acme:CUP", ledger.Level{}, 7))
	r.reopen()

	require.Equal(t, level, r.level("MUG"))
	require.Zero(t, r.level("CUP"))
	require.Equal(t, changelog.Checkpoint{Position: 8}, r.store.Checkpoint())
}

func TestAdvanceMovesOnlyThePositionAndOnlyForwards(t *testing.T) {
	r := newTrial(t)
	r.foldNew(r.nextEntry("MUG", ledger.Applied, 5))
	r.store.Advance(5)
	r.store.Advance(3)
	want := checkpointAt(1)
	want.Position = 5
	require.Equal(t, want, r.store.Checkpoint())
}

func TestListTakesInTheUnwrittenLevelsOfEveryStore(t *testing.T) {
	first, second := newTrial(t), newTrial(t)
	first.foldNew(first.nextEntry("A", ledger.Applied, 1))
	second.foldNew(second.nextEntry("B", ledger.Applied, 2))
	first.foldNew(first.nextEntry("C", ledger.Applied, 3))

	list, err := List([]*Store{first.store, second.store}, "", "")
	require.NoError(t, err)
	defer list.Release()
	var quantities []int64
	for list.Next() {
		quantities = append(quantities, list.Stock().Quantity)
	}
	require.NoError(t, list.Err())
	require.Equal(t, []int64{1, 2, 3}, quantities)
}

func TestAFailedStoreNeitherAnswersFromDiskNorWrites(t *testing.T) {
	r := newTrial(t)
	r.foldNew(r.nextEntry("MUG", ledger.Applied, 5))
	errOutside := errors.New("a failure outside the store")
	require.Same(t, errOutside, r.store.Fail(errOutside))

	err := r.store.Scan(t.Context(), "acme:MUG", 1, func(*Row) bool { return true })
	require.ErrorIs(t, err, errOutside)
	_, err = List([]*Store{r.store}, "", "")
	require.ErrorIs(t, err, errOutside)

	r.store.Close()
	r.open()
	require.Zero(t, r.store.Checkpoint())
}

func TestAToleratedRepeatOfASeqKeepsBothEntries(t *testing.T) {
	r := newTrial(t)
	first := r.foldNew(r.nextEntry("MUG", ledger.Applied, 5))
	second := r.nextEntry("MUG", ledger.Applied, 100)
	second.Seq = first.Seq
	r.fold(ledger.Fold{Partitions: 1, StrictFrom: 10}, []ledger.Entry{second}, checkpointAt(2))

	var sum int64
	for _, e := range r.entriesUpTo("MUG", math.MaxInt64) {
		sum += e.Change()
	}
	assert.Equal(t, r.level("MUG").Quantity, sum)
	assert.Equal(t, first.EventID, r.entryOf("MUG", first.EventID).EventID)
}
