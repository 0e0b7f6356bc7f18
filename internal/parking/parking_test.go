package parking

import (
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/stockledger/stockledger/internal/engine"
	"github.com/stockledger/stockledger/internal/store"
)

func openDir(t *testing.T, path string) *store.Dir {
	dir, err := store.OpenDir(path, slog.New(slog.DiscardHandler))
	require.NoError(t, err)
	return dir
}

var smallBudget = store.Budget{Memory: store.MinMemory, Partitions: 64}

func numberedItem(n int) *engine.Item {
	item := &engine.Item{Place: engine.Place{Offset: int64(n)}}
	item.SellerID, item.SKU, item.EventID = "a:b", fmt.Sprint("sku", n), fmt.Sprint("e", n)
	item.EventTime = time.Unix(int64(n), 0).UTC()
	return item
}

func TestQueuesKeepTheirOrderThroughAFileThatIsThenEmptied(t *testing.T) {
	dir := openDir(t, t.TempDir())
	defer dir.Close()
	lot := NewLot(dir, smallBudget)
	random := rand.New(rand.NewPCG(1, 0))
	queues := []engine.Queue{lot.NewQueue(), lot.NewQueue(), lot.NewQueue()}
	want := make([][]*engine.Item, len(queues))
	var popped, wantPopped []*engine.Item
	pop := func(q int) {
		item := new(engine.Item)
		key, err := queues[q].Pop(item)
		require.NoError(t, err)
		require.Equal(t, want[q][0].Key(), key)
		popped, wantPopped, want[q] = append(popped, item), append(wantPopped, want[q][0]), want[q][1:]
	}
	for n := range 3000 {
		q := random.IntN(len(queues))
		item := numberedItem(n)
		require.NoError(t, queues[q].Push(item.Key(), item))
		want[q] = append(want[q], item)
		if random.IntN(2) == 0 {
			pop(q)
		}
	}
	require.Greater(t, lot.pagesInFile, 10)
	for q := range queues {
		for len(want[q]) > 0 {
			pop(q)
		}
	}
	require.Equal(t, wantPopped, popped, "no later page has overwritten an item's texts")

	info, err := lot.file.Stat()
	require.NoError(t, err)
	require.Zero(t, info.Size())
	lot.Close()
	require.NoFileExists(t, lot.file.Name())
}

func TestTheFileThatAKillLeavesGoesAtTheNextStart(t *testing.T) {
	path := t.TempDir()
	dir := openDir(t, path)
	file, err := dir.NewScratchFile()
	require.NoError(t, err)
	require.NoError(t, file.Close())
	require.NoError(t, dir.Close())

	require.NoError(t, openDir(t, path).Close())
	_, err = os.Stat(file.Name())
	require.ErrorIs(t, err, os.ErrNotExist)
}
