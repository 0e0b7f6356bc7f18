package state

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/stockledger/stockledger/ledger"
)

func numberedIDs(key string, count int) []ledger.ID {
	ids := make([]ledger.ID, count)
	for n := range ids {
		ids[n] = ledger.NewID(key, strconv.Itoa(n))
	}
	return ids
}

func TestAnIDLogFindsTheLatestRowAsAMapDoes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	ids := numberedIDs("acme:MUG", 2000)
	var log idLog
	want := map[ledger.ID][]byte{}
	for step := range 10_000 {
		id := ids[random.IntN(len(ids))]
		if random.IntN(2) == 0 {
			require.Equal(t, want[id], log.find(id), "step %d", step)
			continue
		}
		want[id] = fmt.Append(nil, "row of step ", step)
		log.Add(id[:], want[id])
	}
}

func TestAnIDLogTellsApartIDsWithOneHome(t *testing.T) {
	var log idLog
	for n := range byte(100) {
		id := ledger.ID{15: n}
		log.Add(id[:], []byte{n})
	}
	for n := range byte(100) {
		require.Equal(t, []byte{n}, log.find(ledger.ID{15: n}))
	}
	require.Nil(t, log.find(ledger.ID{15: 100}))
}

func TestAnIDLogIndexesEachRowOnceAndOnlyWhenSearched(t *testing.T) {
	ids := numberedIDs("acme:MUG", 100)
	var log idLog
	for _, id := range ids[:50] {
		log.Add(id[:], []byte("row"))
	}
	require.Empty(t, log.slots)

	for _, id := range ids[50:] {
		log.Add(id[:], []byte("row"))
		require.NotNil(t, log.find(id))
		require.Equal(t, log.Rows, log.indexed)
	}
}

func liveHeapBytes() float64 {
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

// An idRows is an idLog or the map that it replaces.
type idRows interface {
	Add(id, row []byte)
	find(id ledger.ID) []byte
}

type idMap map[ledger.ID][]byte

func (m idMap) Add(id, row []byte)       { m[ledger.ID(id)] = slices.Clone(row) }
func (m idMap) find(id ledger.ID) []byte { return m[id] }

// BenchmarkIDLog fills one cut. A restore only adds rows; an owner also looks some up.
func BenchmarkIDLog(b *testing.B) {
	ids := numberedIDs("acme:MUG", 100_000)
	row := make([]byte, 16)
	measure := func(b *testing.B, search bool, newRows func() idRows) {
		var rows idRows
		before := liveHeapBytes()
		for b.Loop() {
			rows = newRows()
			for n := range ids {
				rows.Add(ids[n][:], row)
				if search {
					rows.find(ids[n/2])
				}
			}
		}
		b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*len(ids)), "ns/id")
		b.ReportMetric((liveHeapBytes()-before)/float64(len(ids)), "B/id")
		runtime.KeepAlive(rows)
	}
	for _, search := range []bool{false, true} {
		b.Run(fmt.Sprintf("search=%t/idLog", search), func(b *testing.B) {
			measure(b, search, func() idRows { return new(idLog) })
		})
		b.Run(fmt.Sprintf("search=%t/map", search), func(b *testing.B) {
			measure(b, search, func() idRows { return idMap{} })
		})
	}
}
