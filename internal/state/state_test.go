package state

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/stockledger/stockledger/internal/changelog"
	"github.com/stockledger/stockledger/internal/store"
	"github.com/stockledger/stockledger/ledger"
)

const storeName = "partition-0"

// smallBudget makes a store cut and evict after some hundreds of entries.
var smallBudget = store.Budget{Memory: store.MinMemory, Partitions: 64}

// firstMillis is the time of a trial's first event. Each later one is a millisecond on.
const firstMillis = 1_700_000_000_000

// A trial is a store, and the committed log that it must be the fold of.
type trial struct {
	t     *testing.T
	dir   *store.Dir
	store *Store

	log    []ledger.Entry
	staged []ledger.Entry
	// levels takes in the staged entries, and committedLevels does not.
	levels, committedLevels map[string]ledger.Level
	events                  int64
}

func newTrial(t *testing.T) *trial {
	t.Helper()
	dir, err := store.OpenDir(t.TempDir(), slog.New(slog.DiscardHandler))
	require.NoError(t, err)
	r := &trial{t: t, dir: dir, levels: map[string]ledger.Level{}, committedLevels: map[string]ledger.Level{}}
	r.open()
	t.Cleanup(func() {
		r.store.Close()
		require.NoError(t, dir.Close())
	})
	return r
}

func (r *trial) open() {
	var err error
	r.store, err = Open(r.dir, storeName, smallBudget)
	require.NoError(r.t, err)
}

func (r *trial) reopen() {
	r.store.Close()
	require.NoError(r.t, r.store.Err())
	r.dropStaged()
	r.open()
}

// killAndOpen loses whatever the store has not begun to write.
func (r *trial) killAndOpen() {
	require.NoError(r.t, r.store.Unstage())
	require.NoError(r.t, r.store.db.Close())
	r.dropStaged()
	r.open()
}

func (r *trial) dropStaged() {
	r.staged = nil
	r.levels = maps.Clone(r.committedLevels)
}

func idOf(e *ledger.Entry) ledger.ID { return ledger.NewID(e.Key(), e.EventID) }

func checkpointAt(position int) changelog.Checkpoint {
	return changelog.Checkpoint{Position: int64(position), LastOffset: int64(position - 1), LastChecksum: 99}
}

// nextEntry returns a SKU's next entry, which adds one under a new id.
func (r *trial) nextEntry(sku string) ledger.Entry {
	at := time.UnixMilli(firstMillis + r.events).UTC()
	level := r.levels[ledger.Key("acme", sku)]
	r.events++
	return ledger.Entry{
		Kind:      ledger.Applied,
		Operation: ledger.Adjust.Name,
		Seq:       level.Seq + 1,
		Quantity:  level.Quantity + 1,
		Event: ledger.Event{
			EventID: fmt.Sprint("e", r.events), SellerID: "acme", SKU: sku, DeltaQuantity: 1, EventTime: at,
		},
		AcceptedAt: at,
		Source:     ledger.Source{Partition: 2, Offset: r.events},
	}
}

func (r *trial) nextCorrection(sku string) ledger.Entry {
	e := r.nextEntry(sku)
	e.Kind = ledger.Correction
	e.Quantity -= e.DeltaQuantity
	e.EventID, e.DeltaQuantity = "", 0
	return e
}

func (r *trial) stage(e ledger.Entry) *ledger.Entry {
	level := r.levels[e.Key()].After(&e)
	update := Update{Entry: &e, ID: idOf(&e), Before: r.levels[e.Key()], After: level}
	require.NoError(r.t, r.store.Stage(e.Key(), update))
	r.levels[e.Key()] = level
	r.staged = append(r.staged, e)
	return &e
}

func (r *trial) seal() *store.Cut {
	cut, err := r.store.Seal(r.t.Context())
	require.NoError(r.t, err)
	return cut
}

// commit confirms all that is staged. The cut may be nil.
func (r *trial) commit(cut *store.Cut) {
	for _, e := range r.staged {
		r.appendToLog(e)
	}
	r.store.Committed(len(r.staged), checkpointAt(len(r.log)), cut)
	r.staged = nil
}

func (r *trial) commitToDisk() {
	cut := r.seal()
	r.commit(cut)
	require.NoError(r.t, r.store.Written(r.t.Context(), cut))
}

func (r *trial) appendToLog(e ledger.Entry) {
	r.log = append(r.log, e)
	r.committedLevels[e.Key()] = r.committedLevels[e.Key()].After(&e)
}

// foldNew gives the store an entry that an earlier owner committed.
func (r *trial) foldNew(e ledger.Entry) *ledger.Entry {
	r.appendToLog(e)
	r.dropStaged()
	r.restore()
	return &e
}

func (r *trial) fold(entries []ledger.Entry, after changelog.Checkpoint) {
	run := make([]changelog.Entry, len(entries))
	for i, e := range entries {
		run[i].Logged = ledger.Logged{Entry: e, RecordKey: []byte(e.Key()), Transactional: true}
		run[i].ID = idOf(&e)
	}
	require.NoError(r.t, r.store.Fold(ledger.Fold{Partitions: 1}, run, after))
}

// restore folds what the store lacks of the log.
func (r *trial) restore() {
	for start := int(r.store.Checkpoint().Position); start < len(r.log); start += 64 {
		end := min(start+64, len(r.log))
		r.fold(r.log[start:end], checkpointAt(end))
	}
}

func (r *trial) requireLevel(key string) {
	r.t.Helper()
	level, err := r.store.Level(key)
	require.NoError(r.t, err)
	require.Equal(r.t, r.levels[key], level, key)
}

func (r *trial) requireKnown(e *ledger.Entry) {
	r.t.Helper()
	id, want := idOf(e), e.Seen()
	if e.IsConflict() {
		id = id.OfConflict(want.Content)
	}
	seen, found, err := r.store.Seen(id, e.Content())
	require.NoError(r.t, err)
	require.True(r.t, found, e.EventID)
	require.Equal(r.t, want, seen)
}

func (r *trial) requireUnknown(e *ledger.Entry) {
	r.t.Helper()
	_, found, err := r.store.Seen(idOf(e), e.Content())
	require.NoError(r.t, err)
	require.False(r.t, found, e.EventID)
}

func (r *trial) requireRestatements(want ledger.Restatements) {
	r.t.Helper()
	got, err := r.store.Restatements("acme:MUG")
	require.NoError(r.t, err)
	require.Equal(r.t, want, got)
}

func (r *trial) waitForFilter() {
	r.t.Helper()
	require.Eventually(r.t, func() bool {
		r.store.mu.Lock()
		defer r.store.mu.Unlock()
		return r.store.ids.filter.Complete
	}, time.Minute, time.Millisecond)
}

func TestAStoreIsTheFoldOfWhatWasCommitted(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 1))
	r := newTrial(t)
	cuts := 0
	for round := range 40 {
		for range 1 + random.IntN(300) {
			e := r.nextEntry(fmt.Sprint(random.IntN(3000)))
			r.requireLevel(e.Key())
			r.requireUnknown(&e)
			r.stage(e)
		}
		batch := r.staged
		r.requireKnown(&batch[random.IntN(len(batch))])
		var cut *store.Cut
		if r.store.Full() {
			cut = r.seal()
			cuts++
		}

		aborted := random.IntN(6) == 0
		if aborted {
			require.NoError(t, r.store.Unstage())
			r.dropStaged()
		} else {
			r.commit(cut)
		}
		switch round % 10 {
		case 4:
			r.reopen()
		case 9:
			r.killAndOpen()
		}
		r.restore()

		for _, e := range batch[:min(len(batch), 30)] {
			r.requireLevel(e.Key())
			if aborted {
				r.requireUnknown(&e)
			} else {
				r.requireKnown(&e)
			}
		}
		// A rewind meets old events in the order of their acceptance.
		rewound := r.log[random.IntN(len(r.log)+1):]
		for _, e := range rewound[:min(len(rewound), 50)] {
			r.requireKnown(&e)
		}
	}
	require.Greater(t, cuts, 2, "the test is too small to cut")
}

func TestAnEntryIsKnownAtEachStepOnItsWayToDisk(t *testing.T) {
	r := newTrial(t)
	e := r.nextEntry("MUG")
	e.Event = e.NotBelow(-3)
	e.Operation = "" // as in format 1
	e.AcceptedAt = e.EventTime.Add(-time.Hour)
	r.stage(e)
	r.requireKnown(&e)

	cut := r.seal()
	r.requireKnown(&e)

	r.commit(cut)
	require.NoError(t, r.store.Written(t.Context(), cut))
	r.requireKnown(&e)

	r.killAndOpen()
	r.waitForFilter()
	r.requireKnown(&e)
}

func TestCloseWritesWhatIsCommittedWithItsCheckpoint(t *testing.T) {
	r := newTrial(t)
	e := r.stage(r.nextEntry("MUG"))
	require.Zero(t, r.store.Checkpoint(), "a staged entry is not committed")
	r.commit(nil)

	r.reopen()
	require.Equal(t, checkpointAt(1), r.store.Checkpoint())
	r.requireKnown(e)
	r.requireLevel(e.Key())
}

func TestAdvanceMovesOnlyThePositionAndOnlyForwards(t *testing.T) {
	r := newTrial(t)
	r.foldNew(r.nextEntry("MUG"))
	r.store.Advance(5)
	r.store.Advance(3)
	want := checkpointAt(1)
	want.Position = 5
	require.Equal(t, want, r.store.Checkpoint())
}

func TestAnUncommittedEntryLeavesNoTrace(t *testing.T) {
	endings := map[string]func(*trial){
		"unstaged": func(r *trial) {
			require.NoError(r.t, r.store.Unstage())
			r.dropStaged()
		},
		"sealed and unstaged": func(r *trial) {
			r.seal()
			require.NoError(r.t, r.store.Unstage())
			r.dropStaged()
		},
		"closed": (*trial).reopen,
	}
	for name, end := range endings {
		t.Run(name, func(t *testing.T) {
			r := newTrial(t)
			committed := r.stage(r.nextEntry("MUG"))
			r.commitToDisk()
			uncommitted := r.stage(r.nextEntry("MUG"))
			r.stage(r.nextCorrection("MUG"))

			end(r)
			require.Equal(t, checkpointAt(1), r.store.Checkpoint())
			r.requireKnown(committed)
			r.requireUnknown(uncommitted)
			r.requireLevel("acme:MUG")
			r.requireRestatements(ledger.Restatements{})
		})
	}
}

func TestACutLeavesOutWhatWasStagedAfterItWasSealed(t *testing.T) {
	r := newTrial(t)
	first := r.stage(r.nextEntry("MUG"))
	cut := r.seal()
	second := r.stage(r.nextEntry("MUG"))
	r.appendToLog(*first)
	r.store.Committed(1, checkpointAt(1), cut)

	r.killAndOpen()
	require.Equal(t, checkpointAt(1), r.store.Checkpoint())
	r.requireKnown(first)
	r.requireUnknown(second)
	r.requireLevel("acme:MUG")
}

func TestAStoreWithStagedEntriesRefusesToFlush(t *testing.T) {
	r := newTrial(t)
	r.stage(r.nextEntry("MUG"))
	_, err := r.store.Flush()
	require.ErrorContains(t, err, "uncommitted entries")
	require.Equal(t, err, r.store.Err())
}

func TestSealWaitsForTheCutBeforeIt(t *testing.T) {
	r := newTrial(t)
	r.stage(r.nextEntry("MUG"))
	r.seal()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := r.store.Seal(ctx)
	require.ErrorIs(t, err, context.Canceled)
}

func TestALongRestoreIsWrittenAsItGoes(t *testing.T) {
	r := newTrial(t)
	for n := range 2000 {
		r.appendToLog(r.nextEntry(fmt.Sprint(n)))
	}
	r.restore()
	r.killAndOpen()

	position := r.store.Checkpoint().Position
	require.Positive(t, position)
	require.Less(t, position, int64(len(r.log)))
	r.requireKnown(&r.log[position-1])
	r.requireUnknown(&r.log[position])
}

func TestAStraysIDIsNotRemembered(t *testing.T) {
	r := newTrial(t)
	stray := r.nextEntry("MUG")
	stray.Seq = 9
	r.fold([]ledger.Entry{stray}, checkpointAt(1))
	r.requireUnknown(&stray)
	r.requireLevel("acme:MUG")
	require.Equal(t, checkpointAt(1), r.store.Checkpoint())
}

func TestAConflictIsRememberedBesideTheFirstEvent(t *testing.T) {
	waysIn := map[string]func(*trial, ledger.Entry) *ledger.Entry{"staged": (*trial).stage, "folded": (*trial).foldNew}
	for name, add := range waysIn {
		t.Run(name, func(t *testing.T) {
			r := newTrial(t)
			first := add(r, r.nextEntry("MUG"))
			conflict := r.nextEntry("MUG")
			conflict.EventID = first.EventID
			conflict.Kind, conflict.Reason, conflict.Quantity = ledger.Refused, ledger.Conflict, first.Quantity
			add(r, conflict)
			r.requireKnown(first)
			r.requireKnown(&conflict)
		})
	}
}

func TestRestatementsAreKeptAtEachStepOnTheirWayToDisk(t *testing.T) {
	r := newTrial(t)
	misstated := r.nextEntry("MUG")
	misstated.Quantity = 99
	r.foldNew(misstated)
	r.foldNew(r.nextCorrection("MUG"))
	r.requireRestatements(ledger.Restatements{Misstated: 1, Corrected: 2})

	r.stage(r.nextCorrection("MUG"))
	want := ledger.Restatements{Misstated: 1, Corrected: 3}
	r.requireRestatements(want)

	cut := r.seal()
	r.requireRestatements(want)

	r.commit(cut)
	r.reopen()
	r.requireRestatements(want)
}

func TestARewindIsAnsweredFromPagesButOnlyForTheSameContent(t *testing.T) {
	r := newTrial(t)
	for range 20 {
		r.stage(r.nextEntry("MUG"))
	}
	r.commitToDisk()
	r.requireKnown(&r.log[0])
	r.requireKnown(&r.log[1])

	last := &r.log[19]
	_, found, sure := r.store.seenInMemory(idOf(last), last.Content())
	require.True(t, found)
	require.True(t, sure)

	_, _, sure = r.store.seenInMemory(idOf(last), r.log[0].Content())
	require.False(t, sure, "a page may be out of date, so it cannot prove a conflict")
}
