package state

import (
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/stockledger/stockledger/ledger"
)

func completeFilter(bytes int, ids []ledger.ID) *idFilter {
	filter := newIDFilter(bytes)
	for _, id := range ids {
		filter.add(id)
	}
	filter.complete = true
	return filter
}

func countProvedNew(filter *idFilter, ids []ledger.ID) (proved int) {
	for _, id := range ids {
		if filter.provesNew(id) {
			proved++
		}
	}
	return proved
}

func TestAFilterNeverCallsAnAddedIDNew(t *testing.T) {
	ids := numberedIDs("acme:MUG", 5000)
	for _, bytes := range []int{16, 1000, 64 << 10} {
		require.Zero(t, countProvedNew(completeFilter(bytes, ids), ids), "%d bytes", bytes)
	}
}

func TestAFilterWithTwoBytesAnIDProvesMostNewIDsNew(t *testing.T) {
	filter := completeFilter(20_000, numberedIDs("acme:MUG", 10_000))
	require.Greater(t, countProvedNew(filter, numberedIDs("acme:CUP", 10_000)), 9900)
}

func TestAnIncompleteFilterProvesNothing(t *testing.T) {
	require.Zero(t, countProvedNew(newIDFilter(1000), numberedIDs("acme:MUG", 100)))
}

// BenchmarkIDFilter asks about new ids, with a million stored. A miss is a new id
// that is not proved new, and so costs a read of LevelDB.
func BenchmarkIDFilter(b *testing.B) {
	stored := numberedIDs("acme:MUG", 1<<20)
	fresh := numberedIDs("acme:CUP", 1<<20)
	measure := func(b *testing.B, build func() (provesNew func(ledger.ID) bool)) {
		before := liveHeapBytes()
		provesNew := build()
		held := liveHeapBytes() - before
		misses := 0
		for n := 0; b.Loop(); n++ {
			if !provesNew(fresh[n%len(fresh)]) {
				misses++
			}
		}
		b.ReportMetric(held/float64(len(stored)), "B/id")
		b.ReportMetric(100*float64(misses)/float64(b.N), "%missed")
	}
	b.Run("idFilter", func(b *testing.B) {
		measure(b, func() func(ledger.ID) bool { return completeFilter(2*len(stored), stored).provesNew })
	})
	b.Run("map", func(b *testing.B) {
		measure(b, func() func(ledger.ID) bool {
			known := map[ledger.ID]bool{}
			for _, id := range stored {
				known[id] = true
			}
			return func(id ledger.ID) bool { return !known[id] }
		})
	})
	runtime.KeepAlive(stored)
}
