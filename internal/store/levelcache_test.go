package store

import (
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/require"

	"github.com/stockledger/stockledger/ledger"
)

func newLevelCache(limit int) *levelCache {
	return &levelCache{slots: make([]levelSlot, 256), limit: limit}
}

func TestLevelSlotBytesIsTheSizeOfASlot(t *testing.T) {
	require.EqualValues(t, unsafe.Sizeof(levelSlot{}), levelSlotBytes)
}

func TestALevelCacheBelowItsLimitMatchesAMap(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	cache := newLevelCache(1 << 20)
	want := map[string]ledger.Level{}
	for seq := range int64(10_000) {
		key := numberedKey(random.IntN(5000))
		_, known := want[key]
		slot, isNew := cache.add(hashKey(key), 0)
		require.Equal(t, !known, isNew)
		require.Equal(t, want[key], slot.level)
		slot.level = ledger.Level{Seq: seq + 1}
		want[key] = slot.level
	}
	require.Len(t, want, cache.count)
	require.False(t, cache.evicted)
}

func TestKeysWhoseHomeIsTheLastSlotWrapAround(t *testing.T) {
	cache := newLevelCache(256)
	for n := range uint32(3) {
		slot, _ := cache.add(keyHash{math.MaxUint32, n, 1}, 0)
		slot.level.Seq = int64(n + 1)
	}
	for n := range uint32(3) {
		require.Equal(t, int64(n+1), cache.find(keyHash{math.MaxUint32, n, 1}).level.Seq)
	}
}

func TestALevelCacheEvictsToStayWithinItsLimit(t *testing.T) {
	cache := newLevelCache(1000)
	for n := range 10_000 {
		cache.add(hashKey(numberedKey(n)), 0)
	}
	require.True(t, cache.evicted)
	require.Len(t, cache.slots, 1000)
}

func TestALevelCacheOutgrowsItsLimitToKeepUnwrittenLevels(t *testing.T) {
	const writtenCut, keyCount = 1, 5000
	cache := newLevelCache(1000)
	for n := range keyCount {
		slot, _ := cache.add(hashKey(numberedKey(n)), writtenCut)
		slot.cut = writtenCut + 1
		slot.level.Seq = int64(n + 1)
	}
	for n := range keyCount {
		require.Equal(t, int64(n+1), cache.find(hashKey(numberedKey(n))).level.Seq)
	}
}

func liveHeapBytes() float64 {
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

// BenchmarkLevelCache changes the levels of known keys, which arrive as bytes. Each
// structure keeps a level and its cut, and has grown to its size by itself.
func BenchmarkLevelCache(b *testing.B) {
	for _, keyCount := range []int{10_000, 700_000, 1_000_000} {
		keys := make([][]byte, keyCount)
		for n := range keys {
			keys[n] = fmt.Appendf(nil, "seller-%d:SKU-%07d", n%100, n)
		}
		measure := func(b *testing.B, change func(key []byte)) {
			before := liveHeapBytes()
			for _, key := range keys {
				change(key)
			}
			held := liveHeapBytes() - before
			for n := 0; b.Loop(); n++ {
				change(keys[n%keyCount])
			}
			b.ReportMetric(held/float64(keyCount), "B/key")
		}

		b.Run(fmt.Sprintf("keys=%d/levelCache", keyCount), func(b *testing.B) {
			cache := newLevelCache(math.MaxInt)
			measure(b, func(key []byte) {
				slot, _ := cache.add(hashKey(string(key)), 0)
				slot.level.Seq++
			})
		})
		b.Run(fmt.Sprintf("keys=%d/map", keyCount), func(b *testing.B) {
			type cachedLevel struct {
				_     uint32 // the cut
				level ledger.Level
			}
			cache := map[string]*cachedLevel{}
			measure(b, func(key []byte) {
				cached := cache[string(key)]
				if cached == nil {
					cached = new(cachedLevel)
					cache[string(key)] = cached
				}
				cached.level.Seq++
			})
		})
	}
}
