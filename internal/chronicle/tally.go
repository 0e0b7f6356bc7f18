package chronicle

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/stockledger/stockledger/internal/refusal"
	"github.com/stockledger/stockledger/internal/store"
)

// layout changes whenever a row's form does.
const layout = store.Layout("tally-1")

// The kinds of row, besides the levels and the mark.
const (
	orderRow      = 'o' // orderId → its lines' states, and the order
	unfinishedRow = 'n' // orderId → a byte, since a row cannot be empty
	spareRow      = 'd' // see Tally.Spare
)

var markKey = []byte("mark")

// A Tally is what a walk knows of the history so far: each key's level, and each order. It takes
// to the disk what does not fit in memory.
type Tally struct {
	path     string
	isKept   bool
	dir      *store.Dir
	db       *store.DB
	cutBytes int

	levels             *store.Levels
	orders, unfinished *store.Table
	// Spare is a table for the walk's caller.
	Spare *store.Table
	// written is closed when the latest write has ended.
	written chan struct{}
}

const temporaryPrefix = "stockledger-tally-"

// NewTally returns an empty tally, in a temporary folder.
func NewTally(memory int) (*Tally, error) {
	removeAbandoned()
	path, err := os.MkdirTemp("", temporaryPrefix)
	if err != nil {
		return nil, refusal.New("Choose another disk with TMPDIR", "%v", err)
	}
	t := &Tally{path: path}
	if err := t.open(memory); err != nil {
		return nil, errors.Join(err, os.RemoveAll(path))
	}
	return t, nil
}

// removeAbandoned deletes the temporary tallies of processes that were killed, which hold no lock any more.
func removeAbandoned() {
	const timeToLock = time.Minute
	paths, _ := filepath.Glob(filepath.Join(os.TempDir(), temporaryPrefix+"*"))
	for _, path := range paths {
		info, err := os.Lstat(path)
		if err != nil || !info.IsDir() || time.Since(info.ModTime()) < timeToLock {
			continue
		}
		if dir, err := store.OpenDir(path, slog.New(slog.DiscardHandler)); err == nil {
			_ = errors.Join(dir.Close(), os.RemoveAll(path)) // the next tally tries again
		}
	}
}

// KeptTally returns the tally that was saved in a folder with a mark, and reports whether there is
// one. Otherwise it is empty.
func KeptTally(path, mark string, memory int) (t *Tally, found bool, err error) {
	t = &Tally{path: path, isKept: true}
	if t.open(memory) == nil {
		saved, err := t.db.Get(store.RowKey(store.MetaRow, markKey))
		if err == nil && string(saved) == mark {
			return t, true, nil
		}
		t.Close()
	}
	if err := os.RemoveAll(path); err != nil {
		return nil, false, t.explain(err)
	}
	return t, false, t.open(memory)
}

func (t *Tally) open(memory int) (err error) {
	t.dir, err = store.OpenDir(t.path, slog.New(slog.DiscardHandler))
	if err != nil {
		return t.explain(err)
	}
	if t.isKept {
		err = t.dir.Bind(string(layout)) // which drops it after a power cut
	}
	t.cutBytes = min(memory/32, store.MaxCutBytes)
	if err == nil {
		tuning := store.Tuning{TableBytes: t.cutBytes / 2, MergeAt: 16, BlockCacheBytes: memory / 32, OpenFiles: 256}
		t.db, err = t.dir.Open("tally", layout, tuning)
	}
	if err != nil {
		return t.explain(errors.Join(err, t.dir.Close()))
	}
	t.levels = store.NewLevels(t.db, store.Budget{Memory: memory, Partitions: 1})
	t.orders = store.NewTable(t.db, orderRow, memory/64)
	t.orders.LoadFilter(memory / 64)
	t.unfinished = store.NewTable(t.db, unfinishedRow, 0)
	t.Spare = store.NewTable(t.db, spareRow, 0)
	t.written = make(chan struct{})
	close(t.written)
	return nil
}

// explain puts a way out of its own in the place of a data folder's.
func (t *Tally) explain(err error) error {
	if err == nil || errors.Is(err, store.ErrDamaged) {
		return err
	}
	cause := err.Error()
	if refused, isRefusal := errors.AsType[*refusal.Error](err); isRefusal {
		cause = refused.Cause
	}
	setting := "TMPDIR"
	if t.isKept {
		setting = "--cache-dir"
	}
	return refusal.New("Nothing is lost: free that disk, or choose another with "+setting, "%s", cause)
}

// makeRoom starts a write if there is enough for one.
func (t *Tally) makeRoom() error {
	levelBytes, crowded := t.levels.Unwritten()
	if crowded || levelBytes+t.orders.Unwritten()+t.unfinished.Unwritten()+t.Spare.Unwritten() >= t.cutBytes {
		return t.startWriting(nil)
	}
	return t.explain(t.db.Err())
}

// startWriting first waits for the last write, which is what bounds the memory.
func (t *Tally) startWriting(mark []byte) error {
	<-t.written
	if err := t.db.Err(); err != nil {
		return t.explain(err)
	}
	levels, tables := t.levels.Seal(), store.SealTables(t.orders, t.unfinished, t.Spare)
	written := make(chan struct{})
	t.written = written
	go func() {
		defer close(written)
		tables.Write(t.db, func(w *store.Write) {
			levels.Put(w)
			w.Put(store.MetaRow, markKey, mark)
		})
		if t.db.Err() == nil {
			t.levels.Written(levels)
		}
	}()
	return nil
}

// Save keeps the tally for KeptTally.
func (t *Tally) Save(mark string) error {
	if err := t.startWriting([]byte(mark)); err != nil {
		return err
	}
	<-t.written
	return t.explain(t.db.Err())
}

// Close deletes a temporary tally.
func (t *Tally) Close() {
	<-t.written
	_ = errors.Join(t.db.Close(), t.dir.Close()) // a tally that fails is made again
	if !t.isKept {
		_ = os.RemoveAll(t.path)
	}
}

// EachUnfinished visits the lines that do not yet agree with their orders, and those of pending orders.
func (t *Tally) EachUnfinished(ctx context.Context, visit func(UnfinishedLine) error) (err error) {
	scanErr := t.unfinished.Scan(ctx, "", "", func(orderID string, _ []byte) bool {
		var order talliedOrder
		order, err = t.order(orderID)
		for i := 0; err == nil && i < len(order.Lines); i++ {
			if order.isUnfinished(i) {
				err = visit(UnfinishedLine{OrderID: orderID, OrderLine: order.Lines[i]})
			}
		}
		return err == nil
	})
	return errors.Join(err, t.explain(scanErr))
}
