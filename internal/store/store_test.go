package store

import (
	"fmt"
	"log/slog"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/ledger"
)

// A trial is a store with so little memory that it cuts, evicts and compacts
// all the time, and the committed log that it must be the fold of.
type trial struct {
	*Store
	t      *testing.T
	dir    *Dir
	random *rand.Rand
	log    []ledger.Entry
	levels map[string]ledger.Level
	made   int
}

func newTrial(t *testing.T, role Role) *trial {
	t.Parallel()
	dir, err := OpenDir(t.TempDir(), slog.Default())
	require.NoError(t, err)
	r := &trial{t: t, dir: dir, random: rand.New(rand.NewPCG(1, uint64(role))), levels: map[string]ledger.Level{}}
	r.open(Options{Role: role, Memory: MinMemory, Partitions: 64})
	t.Cleanup(func() { require.NoError(t, r.Close()) })
	return r
}

func (r *trial) open(o Options) {
	var err error
	r.Store, err = r.dir.Open("trial", o)
	require.NoError(r.t, err)
}

// next makes up an entry that follows the staged ones.
func (r *trial) next(staged map[string]ledger.Level) ledger.Entry {
	r.made++
	e := ledger.Event{
		EventID: fmt.Sprint("e", r.made), SellerID: "s", SKU: fmt.Sprint(r.random.IntN(1 + r.random.IntN(6000))),
		DeltaQuantity: r.random.Int64N(99), EventTime: time.UnixMilli(1e12 + int64(r.made)).UTC(),
	}
	if r.made%1000 == 0 {
		e.SKU = strings.Repeat("x", 2*pageBytes)
	}
	want, ok := staged[e.Key()]
	if !ok {
		want = r.levels[e.Key()]
	}
	decision := ledger.Decide(ledger.State{Level: want}, &e)
	entry := decision.Entry(want, &e, ledger.Source{Offset: int64(r.made)}, e.EventTime)
	staged[e.Key()] = entry.Level()
	return entry
}

func (r *trial) commit(entries []ledger.Entry) {
	for _, e := range entries {
		r.log, r.levels[e.Key()] = append(r.log, e), e.Level()
	}
}

// restore folds what the store lacks of the log.
func (r *trial) restore() {
	chunk := kafka.Chunk{Next: int64(len(r.log))}
	for offset := r.Position(); offset < chunk.Next; offset++ {
		e := &r.log[offset]
		chunk.Records = append(chunk.Records, &kafka.Record{Key: []byte(e.Key()), Value: codec.AppendEntry(nil, e), Offset: offset})
	}
	require.NoError(r.t, r.Apply(chunk))
}

func (r *trial) hasLevel(key string) {
	level, err := r.Level(key)
	require.NoError(r.t, err)
	require.Equal(r.t, r.levels[key], level, "%.20s", key)
}

func (r *trial) knows(e *ledger.Entry, want bool) {
	seen, known, err := r.Seen(ledger.NewID(e.Key(), e.EventID), e.Content())
	require.NoError(r.t, err)
	require.Equal(r.t, want, known, e.EventID)
	require.True(r.t, !known || seen.Content == e.Content() && seen.Source == e.Source, e.EventID)
}

func TestAProcessorsStoreIsTheFoldOfWhatWasCommitted(t *testing.T) {
	r := newTrial(t, Deciding)
	for round := range 150 {
		entries, staged := make([]ledger.Entry, 1+r.random.IntN(1024)), map[string]ledger.Level{}
		for i := range entries {
			entries[i] = r.next(staged)
			e := &entries[i]
			level, err := r.Level(e.Key())
			require.NoError(t, err)
			require.Equal(t, e.Seq-1, level.Seq)
			r.knows(e, false)
			r.Stage(e.Key(), ledger.NewID(e.Key(), e.EventID), e)
			r.knows(&entries[r.random.IntN(i+1)], true)
		}
		var cut *Cut
		if r.Full() {
			var err error
			cut, err = r.Cut(t.Context())
			require.NoError(t, err)
		}
		aborted := round%10 == 9
		if aborted {
			require.NoError(t, r.Settle())
			r.knows(&entries[0], false)
		} else {
			r.commit(entries)
			r.Committed(len(entries), int64(len(r.log)), cut)
		}
		if round%17 == 16 {
			require.NoError(t, r.Close())
			r.open(r.options)
			require.True(t, aborted || r.Position() == int64(len(r.log)))
		}
		r.restore()
		for i := range entries {
			r.knows(&entries[i], !aborted)
			r.hasLevel(entries[i].Key())
		}
		for i, first := 0, r.random.IntN(len(r.log)); i < 300 && first+i < len(r.log); i++ { // as in a rewind
			r.knows(&r.log[first+i], true)
		}
	}
	require.True(t, r.Store.levels.evicted, "the trial is too small to evict")
}

func TestAViewsStoreKeepsEveryEntry(t *testing.T) {
	r := newTrial(t, Answering)
	for round := range 40 {
		entries, staged := make([]ledger.Entry, r.random.IntN(2048)), map[string]ledger.Level{}
		for i := range entries {
			entries[i] = r.next(staged)
		}
		r.commit(entries)
		if round%7 == 6 {
			require.NoError(t, r.Close())
			r.open(r.options)
		}
		r.restore()
		for range 50 {
			want := r.log[r.random.IntN(len(r.log))]
			r.hasLevel(want.Key())
			require.NoError(t, r.Sync())
			entry, err := r.Entry(want.SellerID, want.SKU, want.EventID)
			require.NoError(t, err)
			require.Equal(t, &want, entry)
			var got []ledger.Entry
			require.NoError(t, r.History(want.Key(), want.Seq, func(row Row) bool {
				got = append(got, row.Entry(want.SellerID, want.SKU))
				return true
			}))
			require.Len(t, got, int(want.Seq))
			require.Equal(t, want, got[0])
		}
	}
}
