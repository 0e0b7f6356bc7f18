package store

import (
	"context"
	"sync"

	"github.com/syndtr/goleveldb/leveldb/util"
	"github.com/tidwall/btree"
)

// A Table is a store's rows of one kind, of any size and in the order of their keys.
// Changes collect in memory, where reads find them, until their cut is on disk. One
// goroutine at a time may change it, and any may read. A value must never be changed.
type Table struct {
	db   *DB
	kind byte

	mu sync.Mutex
	// filling takes changes. sealed, if any, is not on disk yet.
	filling, sealed *TableCut
	cache           rowCache
	// writes counts the times that the disk's rows have changed.
	writes int
}

// A TableCut is the rows of a table that changed between two writes.
type TableCut struct {
	kind  byte
	rows  *btree.Map[string, changedRow]
	bytes int
}

type changedRow struct {
	// value is nil if the row is deleted.
	value []byte
	// isNew says that no earlier cut has left a row under this key.
	isNew bool
}

// rowOverheadBytes is about what a row costs in memory besides its key and its value.
const rowOverheadBytes = 96

// NewTable returns a database's table of one kind. It caches up to cacheBytes of the disk's rows.
func NewTable(db *DB, kind byte, cacheBytes int) *Table {
	t := &Table{db: db, kind: kind, cache: rowCache{limit: cacheBytes}}
	t.Reset()
	return t
}

func (t *Table) newCut() *TableCut {
	return &TableCut{kind: t.kind, rows: new(btree.Map[string, changedRow])}
}

// Reset drops every change that is not on disk. No write may be under way.
func (t *Table) Reset() {
	rows := t.db.level.NewIterator(util.BytesPrefix([]byte{t.kind}), noCache)
	defer rows.Release()
	isEmpty := !rows.First() && t.db.failed(rows.Error()) == nil
	t.mu.Lock()
	defer t.mu.Unlock()
	t.filling, t.sealed = t.newCut(), nil
	t.cache.reset(isEmpty)
	t.writes++
}

// Get returns a row's value, or nil if there is none.
func (t *Table) Get(key string) ([]byte, error) {
	t.mu.Lock()
	value, sure := t.inMemory(key)
	writes := t.writes
	t.mu.Unlock()
	if sure {
		return value, nil
	}
	value, err := t.db.Get(RowKey(t.kind, key))
	t.mu.Lock()
	defer t.mu.Unlock()
	if value != nil && t.writes == writes {
		t.cache.set(key, value)
	}
	return value, err
}

func (t *Table) inMemory(key string) (value []byte, sure bool) {
	if row, changed := t.filling.rows.Get(key); changed {
		return row.value, true
	}
	if t.sealed != nil {
		if row, changed := t.sealed.rows.Get(key); changed {
			return row.value, true
		}
	}
	return t.cache.get(key)
}

// Cache takes in a row's present value, which the goroutine that changes the table has learnt elsewhere.
func (t *Table) Cache(key string, value []byte) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if _, isInMemory := t.inMemory(key); !isInMemory {
		t.cache.set(key, value)
	}
}

// Put sets a row. The value must not be empty.
func (t *Table) Put(key string, value []byte) { t.change(key, changedRow{value: value}) }

// Insert is Put for a key that has no row. If the row is deleted soon, the disk never sees it.
func (t *Table) Insert(key string, value []byte) {
	t.change(key, changedRow{value: value, isNew: true})
}

// Delete removes a row.
func (t *Table) Delete(key string) { t.change(key, changedRow{}) }

func (t *Table) change(key string, row changedRow) {
	t.mu.Lock()
	defer t.mu.Unlock()
	cut := t.filling
	old, replaced := cut.rows.Set(key, row)
	cut.bytes += len(row.value) - len(old.value)
	switch {
	case !replaced:
		cut.bytes += len(key) + rowOverheadBytes
	case old.isNew && row.value == nil:
		cut.rows.Delete(key)
		cut.bytes -= len(key) + rowOverheadBytes
	case old.isNew != row.isNew:
		cut.rows.Set(key, changedRow{value: row.value, isNew: old.isNew})
	}
}

// Unwritten returns the memory that the changes since the last Seal take.
func (t *Table) Unwritten() int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.filling.bytes
}

// Seal returns the changes since the last Seal, whose cut must be Written by now.
func (t *Table) Seal() *TableCut {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.sealed, t.filling = t.filling, t.newCut()
	return t.sealed
}

// Put adds the cut's rows to a write.
func (c *TableCut) Put(w *Write) {
	c.rows.Reverse(func(key string, row changedRow) bool {
		w.Put(c.kind, []byte(key), row.value)
		return true
	})
}

// Written lets go of a cut that is on disk.
func (t *Table) Written(cut *TableCut) {
	t.mu.Lock()
	defer t.mu.Unlock()
	cut.rows.Scan(func(key string, row changedRow) bool {
		t.cache.set(key, row.value)
		return true
	})
	t.sealed = nil
	t.writes++
}

// Scan visits the rows from start up to, but not including, limit, as they are when it
// is called, until visit returns false or ctx ends. An empty limit is no limit. A value
// is valid until visit returns.
func (t *Table) Scan(ctx context.Context, start, limit string, visit func(key string, value []byte) (more bool)) error {
	onDisk := util.Range{Start: RowKey(t.kind, start), Limit: []byte{t.kind + 1}}
	if limit != "" {
		onDisk.Limit = RowKey(t.kind, limit)
	}
	t.mu.Lock()
	sources := []rowSource{newChangedRows(t.filling.rows.Copy(), start)}
	if t.sealed != nil {
		sources = append(sources, newChangedRows(t.sealed.rows, start))
	}
	rows := t.db.level.NewIterator(&onDisk, nil)
	t.mu.Unlock()
	defer rows.Release()
	visited := 0
	for key, value := range mergeRows(append(sources, diskRows{rows}), limit) {
		if visited%cancelEvery == 0 && ctx.Err() != nil {
			return context.Cause(ctx)
		}
		visited++
		if !visit(key, value) {
			break
		}
	}
	return t.db.failed(rows.Error())
}
