package documents

import (
	"context"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/internal/store"
)

const partitions = 3

var noon = time.Date(2026, 3, 4, 12, 0, 0, 0, time.UTC)

// A trial is a store that can be opened again.
type trial struct {
	t     *testing.T
	dir   *store.Dir
	store *Store
}

func newTrial(t *testing.T) *trial {
	t.Helper()
	dir, err := store.OpenDir(t.TempDir(), slog.New(slog.DiscardHandler))
	require.NoError(t, err)
	r := &trial{t: t, dir: dir}
	r.open()
	t.Cleanup(func() {
		r.store.Close()
		require.NoError(t, dir.Close())
	})
	return r
}

func (r *trial) open() {
	var err error
	r.store, err = Open(r.t.Context(), r.dir, "rejections", Options{Partitions: partitions, Memory: store.MinMemory})
	require.NoError(r.t, err)
}

func (r *trial) reopen() {
	r.store.Close()
	require.NoError(r.t, r.store.Err())
	r.open()
}

// add gives a partition its next documents, and returns those that were new.
func (r *trial) add(partition int32, documents ...Document) (added []Document) {
	for i := range documents {
		documents[i].Record.Offset = r.store.Position(partition) + int64(i)
	}
	position := r.store.Position(partition) + int64(len(documents))
	err := r.store.Add(partition, documents, position, func(d Document) { added = append(added, d) })
	require.NoError(r.t, err)
	return added
}

func (r *trial) page(query Query) (values []string, next string) {
	found, next, err := r.store.List(r.t.Context(), query)
	require.NoError(r.t, err)
	require.LessOrEqual(r.t, len(found), query.Limit)
	for _, value := range found {
		values = append(values, string(value))
	}
	return values, next
}

func (r *trial) allPages(query Query) (values []string) {
	for {
		page, next := r.page(query)
		values = append(values, page...)
		if next == "" {
			return values
		}
		query.Cursor = next
	}
}

// document returns one that is listed under "all", some seconds after noon.
func document(key, value string, seconds int) Document {
	at := noon.Add(time.Duration(seconds) * time.Second)
	return Document{Record: &kafka.Record{Value: []byte(value)}, Key: key, Time: at, Terms: []string{"all"}}
}

// matchingValues answers a query from a map, newest first.
func matchingValues(documents map[string]Document, query Query) (values []string) {
	var matches []Document
	for _, d := range documents {
		listed := query.Term == "" || slices.Contains(d.Terms, query.Term)
		if listed && (query.Matches == nil || query.Matches([]byte(d.Label))) {
			matches = append(matches, d)
		}
	}
	slices.SortFunc(matches, func(a, b Document) int { return b.Time.Compare(a.Time) })
	for _, d := range matches {
		values = append(values, string(d.Record.Value))
	}
	return values
}

func TestAStoreMatchesAMapThroughReopening(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	terms := []string{"all", "acme", "acme:MUG"}
	labels := []string{"", "invalid", "conflict"}
	r := newTrial(t)
	want := map[string]Document{}
	var positions [partitions]int64

	for round := range 40 {
		var batch, fresh []Document
		partition := random.Int32N(partitions)
		for n := range random.IntN(20) {
			d := document(fmt.Sprint(random.IntN(300)), fmt.Sprint(round, "/", n), random.IntN(50))
			d.Record.Offset = positions[partition] + int64(n)
			d.Time = d.Time.Add(time.Duration(100*round + n)) // no two share a time
			d.Terms = terms[:1+random.IntN(len(terms))]
			d.Label = labels[random.IntN(len(labels))]
			batch = append(batch, d)
			if _, taken := want[d.Key]; !taken {
				want[d.Key] = d
				fresh = append(fresh, d)
			}
		}
		positions[partition] += int64(len(batch))
		require.Equal(t, fresh, r.add(partition, batch...))
		if round%7 == 6 {
			r.reopen()
		}

		for partition, position := range positions {
			require.Equal(t, position, r.store.Position(int32(partition)))
		}
		query := Query{Term: append(terms, "")[random.IntN(len(terms)+1)], Limit: 1 + random.IntN(30)}
		if wanted := labels[random.IntN(len(labels))]; wanted != "" {
			query.Matches = func(label []byte) bool { return string(label) == wanted }
		}
		require.Equal(t, matchingValues(want, query), r.allPages(query), query)
	}
}

func TestTheFirstRecordOfAKeyCounts(t *testing.T) {
	r := newTrial(t)
	first := document("k", "first", 0)
	require.Equal(t, []Document{first}, r.add(0, first, document("k", "in the same batch", 1)))
	require.Empty(t, r.add(0, document("k", "in a later batch", 2)))

	value, err := r.store.Get("k")
	require.NoError(t, err)
	require.Equal(t, "first", string(value))
	require.Equal(t, []string{"first"}, r.allPages(Query{Term: "all", Limit: 10}))
	require.Equal(t, int64(3), r.store.Position(0))
}

func TestAnUnknownKeyOrTermFindsNothing(t *testing.T) {
	r := newTrial(t)
	r.add(0, document("k", "value", 0))
	value, err := r.store.Get("other")
	require.NoError(t, err)
	require.Nil(t, value)
	require.Empty(t, r.allPages(Query{Term: "al", Limit: 10}))
}

func TestACursorKeepsItsPlaceWhenNewerDocumentsArrive(t *testing.T) {
	r := newTrial(t)
	r.add(0, document("a", "older", 1), document("b", "newer", 2))
	values, next := r.page(Query{Term: "all", Limit: 1})
	require.Equal(t, []string{"newer"}, values)

	r.add(0, document("c", "newest", 3))
	values, next = r.page(Query{Term: "all", Limit: 1, Cursor: next})
	require.Equal(t, []string{"older"}, values)
	require.Empty(t, next, "a full last page has no cursor")
}

func TestAPageOfLargeDocumentsEndsEarly(t *testing.T) {
	r := newTrial(t)
	large := strings.Repeat("x", maxPageBytes/2+1)
	r.add(0, document("a", "small", 1), document("b", large, 2), document("c", large, 3))

	values, next := r.page(Query{Term: "all", Limit: 10})
	require.Equal(t, 2, len(values))
	values, _ = r.page(Query{Term: "all", Limit: 10, Cursor: next})
	require.Equal(t, []string{"small"}, values)
}

func TestAFailedWriteKeepsThePosition(t *testing.T) {
	r := newTrial(t)
	r.store.Close()
	require.Error(t, r.store.Add(0, nil, 5, func(Document) {}))
	require.Zero(t, r.store.Position(0))
	require.Error(t, r.store.Err())
}

func TestListEndsWithItsContext(t *testing.T) {
	r := newTrial(t)
	r.add(0, document("k", "value", 0))
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, _, err := r.store.List(ctx, Query{Term: "all", Limit: 10})
	require.ErrorIs(t, err, context.Canceled)
}

func TestADocumentExpiresWithTheLastRecordOfItsKey(t *testing.T) {
	r := newTrial(t)
	r.add(0, document("a", "gone", 1), document("b", "repeated", 2), document("c", "young", 3))
	r.add(1, document("d", "elsewhere", 4), document("b", "the repeat", 5))

	require.NoError(t, r.store.Expire(t.Context(), []int64{2, 0, 0}))
	for _, term := range []string{"", "all"} {
		require.Equal(t, []string{"elsewhere", "young", "repeated"}, r.allPages(Query{Term: term, Limit: 1}))
	}
	r.reopen()
	require.NoError(t, r.store.Expire(t.Context(), []int64{2, 2, 0}))
	require.Len(t, r.add(0, document("a", "anew", 6)), 1)
	require.Equal(t, []string{"anew", "young"}, r.allPages(Query{Term: "all", Limit: 1}))
}

// Here rows fill up, overlap in time, span periods and are shared by many terms.
func TestLargeBatchesMatchAMapThroughExpiry(t *testing.T) {
	const aWeek = 7 * 24 * 60 * 60
	random := rand.New(rand.NewPCG(2, 2))
	r := newTrial(t)
	want := map[string]Document{}
	records := map[string][]record{}
	starts := make([]int64, partitions)

	for round := range 12 {
		partition := random.Int32N(partitions)
		var batch []Document
		for n := range 1000 {
			d := document(fmt.Sprint(random.IntN(8000)), fmt.Sprintf("%d/%040d", round, n), random.IntN(aWeek))
			d.Time = d.Time.Add(time.Duration(1000*round + n)) // no two share a time
			d.Terms = append(d.Terms, fmt.Sprint("sku", random.IntN(600)))
			batch = append(batch, d)
			if _, taken := want[d.Key]; !taken {
				want[d.Key] = d
			}
			records[d.Key] = append(records[d.Key], recordAt(partition, r.store.Position(partition)+int64(n)))
		}
		r.add(partition, batch...)

		if round%4 == 3 {
			for p := range starts {
				starts[p] += random.Int64N(r.store.Position(int32(p)) - starts[p] + 1)
			}
			require.NoError(t, r.store.Expire(t.Context(), starts))
			r.reopen()
		}
		isInTopic := func(r record) bool { return r.offset() >= starts[r.partition()] }
		for key, all := range records {
			if !isInTopic(all[0]) && !isInTopic(all[len(all)-1]) {
				delete(want, key)
				delete(records, key)
			}
		}
		for _, term := range []string{"", "all", fmt.Sprint("sku", round)} {
			query := Query{Term: term, Limit: 500}
			require.Equal(t, matchingValues(want, query), r.allPages(query), query)
		}
	}
}

func TestDocumentsOfOneTimeAreListedByOffset(t *testing.T) {
	r := newTrial(t)
	r.add(0, document("a", "0:0", 0), document("b", "0:1", 0))
	r.add(1, document("c", "1:0", 0), document("d", "1:1", 0))
	require.Equal(t, []string{"0:1", "1:1", "0:0", "1:0"}, r.allPages(Query{Limit: 1}))
}
