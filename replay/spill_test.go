package replay

import (
	"context"
	"fmt"
	"math"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/ledger"
)

func TestALocationHoldsAnyRecordsPlace(t *testing.T) {
	last := locateInLoop(math.MaxInt16, 1<<offsetBits-1)
	require.EqualValues(t, math.MaxInt16, last.partition())
	require.EqualValues(t, int64(1<<offsetBits-1), last.offset())
	require.True(t, canLocate(ledger.Source{}))
	for _, source := range []ledger.Source{
		ledger.NoSource, {Partition: -1}, {Offset: -1}, {Partition: 1 << 16}, {Offset: 1 << offsetBits},
	} {
		require.False(t, canLocate(source), "%+v", source)
	}
}

func TestAMarkSurvivesItsEncoding(t *testing.T) {
	m := mark{
		id: ledger.NewID(mug, "e1"), content: math.MaxUint32, core: 2, reference: 3, movement: 4,
		source: locate(3, 4), at: locate(5, 1<<40), flags: isEntry | unprocessed,
	}
	encoded := m.appendTo(nil)
	require.Len(t, encoded, markBytes)
	require.Equal(t, m, readMark(encoded))
	m.scope = scopeHash{location: 5, origin: 7}
	require.Equal(t, m, readMark(m.appendTo(nil)))
}

func TestOnlyAnEntryOfFormat1MayLackItsEventsGuard(t *testing.T) {
	in := &inspection{run: &run{flow: &flow.Flow{Upgrade: &flow.Upgrade{}}}}
	markOf := func(e ledger.Event, format ledger.Format) *mark {
		m := in.newMark([]byte(mug), &e, 0)
		m.set(byFormat1, format == ledger.Format1)
		return &m
	}
	sale := eventOf(mug, "o1", -2)
	guarded := markOf(sale.NotBelow(0), ledger.Format2)

	require.True(t, markOf(sale.NotBelow(0), ledger.Format2).isRepeatedBy(guarded))
	require.True(t, markOf(sale, ledger.Format1).isRepeatedBy(guarded))
	require.False(t, markOf(sale, ledger.Format2).isRepeatedBy(guarded))
	require.False(t, markOf(sale, ledger.Format1).isRepeatedBy(markOf(sale.NotBelow(0), ledger.Format1)))
	require.False(t, markOf(eventOf(mug, "o1", -3), ledger.Format1).isRepeatedBy(guarded))
}

func TestASpillKeepsEachIDInOnePartAndEachWritersMarksInOrder(t *testing.T) {
	// Each file gets more than a writer buffers, and more than is read at once.
	const writers, marksEach, ids = 2, 60_000, 1000
	tempDir := t.TempDir()
	r := &run{config: Config{TempDir: tempDir, Memory: 8 << 20}}
	s := r.newSpill(2 * int64(r.workerMemory()))
	require.Len(t, s.files, 3)
	err := r.inParallel(t.Context(), writers, func(_ context.Context, writer int) error {
		w := s.writer()
		for i := range int64(marksEach) {
			m := mark{id: ledger.NewID(mug, fmt.Sprint(i%ids)), at: locate(int32(writer), i), flags: isEntry}
			if err := w.addByID(&m); err != nil {
				return err
			}
		}
		return w.flush()
	})
	require.NoError(t, err)

	read := 0
	fileOf := map[ledger.ID]int{}
	require.Greater(t, len(s.parts()), len(s.files), "a file that has too many marks is read in rounds")
	for file, part := range s.parts() {
		var next [writers]int64
		require.NoError(t, s.eachMark(part, func(m *mark) error {
			if other, known := fileOf[m.id]; known && other != file || m.at.offset() < next[m.at.partition()] {
				t.Fatalf("the mark %+v is out of place in file %d", m, file)
			}
			fileOf[m.id], next[m.at.partition()] = file, m.at.offset()+1
			read++
			return nil
		}))
		require.NotZero(t, next, "file %d is empty", file)
	}
	require.Equal(t, writers*marksEach, read)
	require.Len(t, fileOf, ids)

	s.close()
	left, err := os.ReadDir(tempDir)
	require.NoError(t, err)
	require.Empty(t, left)
}
