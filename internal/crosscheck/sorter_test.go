package crosscheck

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestASorterHoldsNoMoreThanItsShareAndLeavesNoFile(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("TMPDIR", dir)
	random := rand.New(rand.NewPCG(1, 2))
	s := sorter{maxBytes: smallSorterBytes}
	var want, got []record
	for index := range uint(1000) {
		group := groupKey{high: random.Uint64N(5), low: random.Uint64N(5)}
		data := strings.Repeat("x", 1+random.IntN(50))
		if index == 500 {
			data = strings.Repeat("long", blockBytes)
		}
		want = append(want, record{position: position{group: group, index: index}, data: []byte(data)})
		require.NoError(t, s.add(want[index]))
		require.Less(t, len(s.data)+len(s.slots)*slotBytes, smallSorterBytes)
	}
	require.NoError(t, s.drain(t.Context(), func(r record) error {
		got = append(got, record{position: r.position, data: slices.Clone(r.data)})
		return nil
	}))
	slices.SortFunc(want, func(a, b record) int { return a.compare(b.position) })
	require.Equal(t, want, got)
	left, err := os.ReadDir(dir)
	require.NoError(t, err)
	require.Empty(t, left)
}

func TestASorterWithNoFolderNamesTheVariable(t *testing.T) {
	t.Setenv("TMPDIR", filepath.Join(t.TempDir(), "missing"))
	s := sorter{maxBytes: 1}
	require.ErrorContains(t, s.add(record{}), "TMPDIR")
}
