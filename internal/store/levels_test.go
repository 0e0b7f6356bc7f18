package store

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/stockledger/stockledger/internal/changelog"
	"github.com/stockledger/stockledger/ledger"
)

// smallBudget gives a cache of about 1,600 slots.
var smallBudget = Budget{Memory: MinMemory, Partitions: 64}

func writeCut(t *testing.T, levels *Levels, cut *LevelCut) {
	t.Helper()
	require.NoError(t, levels.db.WriteJournaled(cut.Put))
	levels.Written(cut)
}

func levelOf(t *testing.T, levels *Levels, key string) ledger.Level {
	t.Helper()
	level, err := levels.Get(key)
	require.NoError(t, err)
	return level
}

func numberedKey(n int) string { return fmt.Sprint("acme:", n) }

func TestLevelsMatchAMapThroughEvictionsResetsAndReopening(t *testing.T) {
	const keyCount = 3000
	random := rand.New(rand.NewPCG(1, 1))
	dir, _ := newDir(t)
	levels := NewLevels(openDB(t, dir, storeName), smallBudget)
	current := map[string]ledger.Level{}
	var onDisk map[string]ledger.Level
	changeSome := func() {
		for range random.IntN(400) {
			key := numberedKey(random.IntN(keyCount))
			level := ledger.Level{Quantity: int64(random.Uint64()), Seq: current[key].Seq + 1, UpdatedMillis: 1}
			if random.IntN(10) == 0 {
				level = ledger.Level{}
			}
			levels.Set(key, level)
			current[key] = level
		}
	}
	checkSome := func() {
		for range 200 {
			key := numberedKey(random.IntN(keyCount))
			require.Equal(t, current[key], levelOf(t, levels, key), key)
		}
	}

	evicted := false
	for range 60 {
		changeSome()
		cut, sealed := levels.Seal(), maps.Clone(current)
		changeSome()
		checkSome()
		writeCut(t, levels, cut)
		onDisk = sealed
		checkSome()
		levels.db.scans.Wait()
		evicted = evicted || levels.cache.evicted

		switch random.IntN(10) {
		case 0:
			levels.Reset()
			current = onDisk
		case 1:
			require.NoError(t, levels.db.Close())
			levels = NewLevels(openDB(t, dir, storeName), smallBudget)
			current = onDisk
		}
	}
	require.NoError(t, levels.db.Close())
	require.True(t, evicted, "the test is too small to evict")
}

func TestLoadingDoesNotBringBackAnOlderLevel(t *testing.T) {
	older, newer := ledger.Level{Quantity: 1, Seq: 1}, ledger.Level{Quantity: 2, Seq: 2}
	olderRow := Page(nil).Add([]byte("acme:MUG"), AppendLevel(nil, older))
	newLevels := func(t *testing.T) *Levels {
		levels := NewLevels(newDB(t), smallBudget)
		levels.db.scans.Wait()
		levels.Set("acme:MUG", newer)
		writeCut(t, levels, levels.Seal())
		return levels
	}

	t.Run("while the newer one is cached", func(t *testing.T) {
		levels := newLevels(t)
		levels.load(levels.cache, olderRow, true)
		require.Equal(t, newer, levelOf(t, levels, "acme:MUG"))
	})
	t.Run("after the newer one was evicted", func(t *testing.T) {
		levels := newLevels(t)
		levels.cache.limit = len(levels.cache.slots)
		for levels.cache.count > 0 {
			levels.cache.makeRoom(levels.written)
		}
		levels.load(levels.cache, olderRow, true)
		require.Equal(t, newer, levelOf(t, levels, "acme:MUG"))
	})
}

func TestAKeyThatChangesOftenTakesOneRowOfACut(t *testing.T) {
	levels := NewLevels(newDB(t), smallBudget)
	for seq := range int64(1000) {
		levels.Set("acme:MUG", ledger.Level{Seq: seq + 1})
	}
	require.Equal(t, 1, levels.Seal().rows.Rows)
	unwritten, _ := levels.Unwritten()
	require.Zero(t, unwritten)
}

func TestLevelsAreCrowdedBeforeTwoCutsCouldPinTheWholeCache(t *testing.T) {
	levels := NewLevels(newDB(t), smallBudget)
	_, crowded := levels.Unwritten()
	require.False(t, crowded)
	for n := range levels.slots * 3 / 8 {
		levels.Set(numberedKey(n), ledger.Level{Seq: 1})
	}
	_, crowded = levels.Unwritten()
	require.True(t, crowded)
}

func TestFoldContinuesFromTheDiskAndPassesOverStrays(t *testing.T) {
	levels := NewLevels(newDB(t), smallBudget)
	levels.Set("acme:MUG", ledger.Level{Quantity: 10, Seq: 1})
	writeCut(t, levels, levels.Seal())
	levels.db.scans.Wait()
	levels.cache = &levelCache{slots: make([]levelSlot, 256), limit: 256}

	run := make([]changelog.Entry, 3)
	for i, seq := range []int64{2, 2, 3} {
		run[i].Entry = ledger.Entry{Kind: ledger.Applied, Seq: seq, Event: ledger.Event{DeltaQuantity: 5}}
		run[i].RecordKey = []byte("acme:MUG")
		run[i].Transactional = true
	}
	require.NoError(t, levels.Fold(ledger.Fold{Partitions: 1}, run))
	require.True(t, run[0].Counted)
	require.False(t, run[1].Counted)
	require.Equal(t, int64(20), run[2].Level.Quantity)
	require.Equal(t, run[2].Level, levelOf(t, levels, "acme:MUG"))
}

func TestAListMergesStoresInKeyOrderWithinItsBounds(t *testing.T) {
	var tables []*Levels
	for _, keys := range [][]string{{"a:1", "b:2", "c:1"}, {"a:2", "b:1"}} {
		levels := NewLevels(newDB(t), smallBudget)
		for _, key := range keys {
			levels.Set(key, ledger.Level{Quantity: 5, Seq: 1})
		}
		levels.Set("b:deleted", ledger.Level{})
		writeCut(t, levels, levels.Seal())
		require.NoError(t, levels.db.WriteJournaled(func(w *Write) { putNumberedRows(w, 1) }))
		tables = append(tables, levels)
	}
	keysBetween := func(start, limit string) (keys []string) {
		list := NewList(tables, start, limit)
		defer list.Release()
		for list.Next() {
			keys = append(keys, string(list.Key()))
		}
		require.NoError(t, list.Err())
		return keys
	}
	require.Equal(t, []string{"a:1", "a:2", "b:1", "b:2", "c:1"}, keysBetween("", ""))
	require.Equal(t, []string{"a:2", "b:1"}, keysBetween("a:2", "b:2"))

	list := NewList(tables, "b:", "c:")
	defer list.Release()
	require.True(t, list.Seek([]byte("a:1")), "a seek before the start goes to the start")
	require.Equal(t, ledger.Level{Quantity: 5, Seq: 1}.Stock("b", "1"), list.Stock())
	require.False(t, list.Seek([]byte("b:3")))
	require.Nil(t, list.Key())
}
