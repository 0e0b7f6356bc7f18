package chronicle

import (
	"context"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/internal/archive"
	"github.com/stockledger/stockledger/internal/store"
	"github.com/stockledger/stockledger/ledger"
)

const partitions = 3

// A story is a history in the making, with the causes of each of its records.
type story struct {
	logs   map[archive.Log][][]byte
	causes map[place][]place
	levels map[string]ledger.Level
	now    time.Time
}

// A place is a line of a log, from 1.
type place struct {
	log  archive.Log
	line int
}

func newStory() *story {
	return &story{
		logs: map[archive.Log][][]byte{}, causes: map[place][]place{}, levels: map[string]ledger.Level{},
		now: time.Date(2026, 3, 4, 9, 15, 0, 0, time.UTC),
	}
}

func (s *story) write(kind archive.Kind, key string, value []byte, causes []place) place {
	log := archive.Log{Kind: kind, Generation: 1, Partition: ledger.Owner([]byte(key), partitions)}
	s.logs[log] = append(s.logs[log], value)
	at := place{log: log, line: len(s.logs[log])}
	s.causes[at] = causes
	s.now = s.now.Add(time.Millisecond)
	return at
}

func (s *story) record(order *ledger.Order, r ledger.OrderRecord, causes ...place) place {
	order.Apply(&r)
	return s.write(archive.Orders, r.OrderID, codec.AppendOrderRecord(nil, &r), causes)
}

func (s *story) entry(orderID string, line ledger.OrderLine, heldDelta int64, causes ...place) place {
	key := line.Key()
	e := ledger.Entry{V: 1, Kind: ledger.Applied, Operation: "hold", HeldDelta: heldDelta, AcceptedAt: s.now}
	e.Event = ledger.Event{EventID: "e", SellerID: line.SellerID, SKU: line.SKU, EventTime: s.now, OrderID: orderID}
	e.Seq, e.Held = s.levels[key].Seq+1, s.levels[key].Held+heldDelta
	s.levels[key] = s.levels[key].After(&e)
	return s.write(archive.Entries, key, codec.AppendEntry(nil, &e), causes)
}

// order returns the steps of an order that is taken, to be made one after the other.
func (s *story) order(id string, skus ...string) (steps []func()) {
	order, request := &ledger.Order{OrderID: id}, ledger.OrderRequest{OrderID: id, EventTime: s.now}
	for _, sku := range skus {
		request.Lines = append(request.Lines, ledger.OrderLine{SellerID: "acme", SKU: sku, Quantity: 1})
	}
	var placed, decided place
	var holds []place
	steps = append(steps, func() {
		placed = s.record(order, ledger.DecideOrder(order, &request, ledger.Source{}, s.now))
	})
	for _, line := range request.Lines {
		steps = append(steps, func() { holds = append(holds, s.entry(id, line, 1, placed)) })
	}
	steps = append(steps, func() { decided = s.record(order, order.Decided(nil, s.now), holds...) })
	for _, line := range request.Lines {
		steps = append(steps, func() { s.entry(id, line, -1, decided) })
	}
	return steps
}

// tell makes some orders, whose steps overlap.
func (s *story) tell(random *rand.Rand, orders int) {
	var open [][]func()
	for n := 0; n < orders || len(open) > 0; {
		if n < orders && len(open) < 4 {
			skus := random.Perm(6)
			open = append(open, s.order(fmt.Sprint("o", n), fmt.Sprint("K", skus[0]), fmt.Sprint("K", skus[1])))
			n++
		}
		i := random.IntN(len(open))
		open[i][0]()
		open[i] = open[i][1:]
		if len(open[i]) == 0 {
			open = append(open[:i], open[i+1:]...)
		}
	}
}

// largestCut shortens logs until none has a record without its causes.
func (s *story) largestCut(lengths map[archive.Log]int) map[archive.Log]int {
	for isCut := false; !isCut; {
		isCut = true
		for at, causes := range s.causes {
			for _, cause := range causes {
				if at.line <= lengths[at.log] && cause.line > lengths[cause.log] {
					lengths[at.log], isCut = at.line-1, false
				}
			}
		}
	}
	return lengths
}

// A linesStream gives two lines at a time.
type linesStream struct {
	values [][]byte
	at     int
}

func (s *linesStream) Fill(_ context.Context, batch *Batch, _ int) error {
	for end := min(s.at+2, len(s.values)); s.at < end; s.at++ {
		batch.Add(Line{Value: s.values[s.at], Offset: int64(s.at), Transactional: true})
	}
	return nil
}

func (*linesStream) Close() {}

// walk returns how many lines were taken of the first lines of each log.
func (s *story) walk(t *testing.T, w *Walk, lengths map[archive.Log]int) map[archive.Log]int {
	tally, err := NewTally(store.MinMemory)
	require.NoError(t, err)
	t.Cleanup(tally.Close)
	taken := map[archive.Log]int{}
	var feeds []*Feed
	for log, values := range s.logs {
		fold := ledger.Fold{Partition: log.Partition, Partitions: partitions}
		feeds = append(feeds, &Feed{Log: log, Fold: fold, Stream: &linesStream{values: values[:lengths[log]]}})
		taken[log] = 0
	}
	w.Tally, w.Memory = tally, store.MinMemory
	w.Stray = func(r *Record) error { return fmt.Errorf("%s is a stray: %w", r.Text, r.Unreadable) }
	w.Take = func(r *Record) error {
		taken[r.Log]++
		return nil
	}
	require.NoError(t, w.Run(t.Context(), feeds))
	return taken
}

func (s *story) lengths() map[archive.Log]int {
	lengths := map[archive.Log]int{}
	for log, values := range s.logs {
		lengths[log] = len(values)
	}
	return lengths
}

func TestAWalkTakesTheLargestPartInWhichEveryRecordHasItsCauses(t *testing.T) {
	for seed := range uint64(60) {
		random := rand.New(rand.NewPCG(seed, 0))
		s := newStory()
		s.tell(random, 20)
		lengths, total := s.lengths(), 0
		for partition := range int32(partitions) {
			for _, kind := range []archive.Kind{archive.Entries, archive.Orders} {
				log := archive.Log{Kind: kind, Generation: 1, Partition: partition}
				if lengths[log] > 0 {
					lengths[log] -= random.IntN(min(lengths[log], 8))
				}
				total += lengths[log]
			}
		}
		taken := s.walk(t, &Walk{HoldBack: func(*Record) { total-- }}, lengths)
		require.Equal(t, s.largestCut(lengths), taken, "seed %d", seed)
		for _, lines := range taken {
			total -= lines
		}
		require.Zero(t, total, "each record is taken or held back")
	}
}

func TestAWalkNamesTheLinesThatWaitForAStep(t *testing.T) {
	for made, want := range []int{0, 2, 2, 2, 2, 1, 0} {
		s := newStory()
		for _, step := range s.order("o1", "MUG", "TEA")[:made] {
			step()
		}
		w, waiting := new(Walk), 0
		s.walk(t, w, s.lengths())
		require.NoError(t, w.Tally.EachUnfinished(t.Context(), func(line UnfinishedLine) error {
			waiting++
			return nil
		}))
		require.Equal(t, want, waiting, "after %d steps", made)
	}
}

func TestAFalseLineDoesNotEndAWalkOnceItIsKnownToHaveNoCause(t *testing.T) {
	s := newStory()
	s.entry("unknown", ledger.OrderLine{SellerID: "acme", SKU: "K1"}, 1)
	s.tell(rand.New(rand.NewPCG(1, 0)), 10)
	require.NotEqual(t, s.lengths(), s.walk(t, new(Walk), s.lengths()))

	isFalse := func(r *Record) bool { return r.IsEntry() && r.Entry.OrderID == "unknown" }
	require.Equal(t, s.lengths(), s.walk(t, &Walk{HasNoCause: isFalse}, s.lengths()))
}

func TestAWalkUntilATimeLeavesOutAnEffectWhoseCauseWasDatedLater(t *testing.T) {
	s := newStory()
	until := s.now.Add(time.Second)
	steps := s.order("o1", "MUG")
	steps[0]()
	s.now = s.now.Add(time.Minute) // the clock of the line's owner is ahead
	steps[1]()
	s.now = s.now.Add(-time.Minute)
	steps[2]()
	taken := 0
	for _, lines := range s.walk(t, &Walk{Until: until}, s.lengths()) {
		taken += lines
	}
	require.Equal(t, 1, taken, "the order is pending")
}
