package store

import (
	"context"
	"encoding/binary"
	"hash/maphash"
	"sync"

	"github.com/syndtr/goleveldb/leveldb/util"

	"github.com/stockledger/stockledger/ledger"
)

// A Table is a store's rows of one kind, of any size and in the order of their keys.
// Changes collect in memory, where reads find them, until their cut is on disk. One
// goroutine at a time may change it, and any may read. It copies what it is given, and
// a value that it returns must never be changed.
type Table struct {
	db   *DB
	kind byte

	mu sync.Mutex
	// filling takes changes. sealed, if any, is not on disk yet.
	filling, sealed *TableCut
	cache           rowCache
	// filter, if set, has the keys of the disk's rows.
	filter *Filter
	// writes counts the times that the disk's rows have changed.
	writes int
}

// NewTable returns a database's table of one kind. It caches up to cacheBytes of the disk's rows.
func NewTable(db *DB, kind byte, cacheBytes int) *Table {
	t := &Table{db: db, kind: kind, cache: rowCache{limit: cacheBytes}}
	t.Reset()
	return t
}

// LoadFilter spares the disk most look-ups of keys that have no row. It must come before the first change.
func (t *Table) LoadFilter(bytes int) {
	t.filter = NewFilter(bytes)
	t.db.Load(t.kind, func(rows Page, last bool) bool {
		t.mu.Lock()
		defer t.mu.Unlock()
		for key := range rows.All() {
			t.filter.Add(filterID(key))
		}
		t.filter.Complete = last
		return true
	})
}

func filterID(key []byte) (id ledger.ID) {
	binary.LittleEndian.PutUint64(id[:], maphash.Bytes(keySeeds[0], key))
	binary.LittleEndian.PutUint64(id[8:], maphash.Bytes(keySeeds[1], key))
	return id
}

func (t *Table) newCut(likelyRows int) *TableCut {
	return &TableCut{kind: t.kind, rows: make(map[string]changedRow, likelyRows)}
}

// Reset drops every change that is not on disk. No write may be under way.
func (t *Table) Reset() {
	rows := t.db.level.NewIterator(util.BytesPrefix([]byte{t.kind}), noCache)
	defer rows.Release()
	isEmpty := !rows.First() && t.db.failed(rows.Error()) == nil
	t.mu.Lock()
	defer t.mu.Unlock()
	t.filling, t.sealed = t.newCut(0), nil
	t.cache.reset(isEmpty)
	t.writes++
}

// Get returns a row's value, or nil if there is none.
func (t *Table) Get(key []byte) ([]byte, error) {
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
		t.cache.set(string(key), value)
	}
	return value, err
}

func (t *Table) inMemory(key []byte) (value []byte, sure bool) {
	if row, changed := t.filling.rows[string(key)]; changed {
		return row.value, true
	}
	if t.sealed != nil {
		if row, changed := t.sealed.rows[string(key)]; changed {
			return row.value, true
		}
	}
	if t.filter != nil && t.filter.ProvesNew(filterID(key)) {
		return nil, true
	}
	return t.cache.get(key)
}

// Cache takes in a row's present value, which the goroutine that changes the table has learnt elsewhere.
func (t *Table) Cache(key, value []byte) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if _, isInMemory := t.inMemory(key); !isInMemory {
		t.cache.set(copyRow(key, value))
	}
}

// Put sets a row. The value must not be empty.
func (t *Table) Put(key, value []byte) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.filling.put(key, value, false)
}

// Insert is Put for a key that has no row. If the row is deleted soon, the disk never sees it.
func (t *Table) Insert(key, value []byte) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.filling.put(key, value, true)
}

// Delete removes a row.
func (t *Table) Delete(key []byte) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.filling.delete(key)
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
	t.sealed, t.filling = t.filling, t.newCut(len(t.filling.rows))
	return t.sealed
}

// Written lets go of a cut that is on disk.
func (t *Table) Written(cut *TableCut) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for key, row := range cut.rows {
		t.cache.set(key, row.value)
		if t.filter != nil {
			t.filter.Add(filterID([]byte(key)))
		}
	}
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
	sources := []rowSource{newChangedRows(t.filling.inOrder(), start)}
	if t.sealed != nil {
		sources = append(sources, newChangedRows(t.sealed.inOrder(), start))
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

// SealedTables are the cuts of a store that has only tables.
type SealedTables struct {
	tables []*Table
	cuts   []*TableCut
}

// SealTables seals tables that go down through the kinds of row.
func SealTables(tables ...*Table) SealedTables {
	sealed := SealedTables{tables: tables}
	for _, table := range tables {
		sealed.cuts = append(sealed.cuts, table.Seal())
	}
	return sealed
}

// Write puts them on disk in one write with some more rows. The database remembers any failure.
func (s SealedTables) Write(db *DB, putMore func(*Write)) {
	err := db.WriteTables(func(w *Write) error {
		for _, cut := range s.cuts {
			cut.Put(w)
		}
		putMore(w)
		return nil
	})
	if err != nil {
		return
	}
	for i, table := range s.tables {
		table.Written(s.cuts[i])
	}
}
