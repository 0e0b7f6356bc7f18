package store

import (
	"bytes"
	"slices"

	"github.com/syndtr/goleveldb/leveldb/comparer"
	"github.com/syndtr/goleveldb/leveldb/iterator"

	"github.com/stockledger/stockledger/ledger"
)

// A List iterates over the levels that some stores have on disk, in the order of
// their keys. It keeps its own bounds, since LevelDB would search for both in every table.
type List struct {
	merged         iterator.Iterator
	start, limit   []byte
	started, valid bool

	tables    []*Levels
	iterators []iterator.Iterator
}

// NewList returns the rows whose keys are from start up to, but not including,
// limit. An empty limit is no limit.
func NewList(tables []*Levels, start, limit string) *List {
	l := &List{start: RowKey(stockRow, start), limit: RowKey(stockRow, limit), tables: tables}
	if limit == "" {
		l.limit = []byte{stockRow + 1}
	}
	for _, table := range tables {
		l.iterators = append(l.iterators, table.db.level.NewIterator(nil, nil))
	}
	l.merged = iterator.NewMergedIterator(slices.Clone(l.iterators), comparer.DefaultComparer, true)
	return l
}

// Next moves to the next row and reports whether there is one.
func (l *List) Next() bool {
	if !l.started {
		return l.Seek(nil)
	}
	return l.moved(l.merged.Next())
}

// Seek moves to the first row at or after key and reports whether there is one.
func (l *List) Seek(key []byte) bool {
	target := RowKey(stockRow, key)
	if bytes.Compare(target, l.start) < 0 {
		target = l.start
	}
	return l.moved(l.merged.Seek(target))
}

func (l *List) moved(found bool) bool {
	l.started = true
	l.valid = found && bytes.Compare(l.merged.Key(), l.limit) < 0
	return l.valid
}

// Key is the current row's ledger key.
func (l *List) Key() []byte {
	if !l.valid {
		return nil
	}
	return slices.Clone(l.merged.Key()[1:])
}

// Stock is the current row.
func (l *List) Stock() ledger.Stock {
	return ReadLevel(l.merged.Value()).Stock(ledger.SplitKey(string(l.merged.Key()[1:])))
}

// Err returns what ended the iteration early.
func (l *List) Err() error {
	for i, table := range l.tables {
		if err := l.iterators[i].Error(); err != nil {
			return table.db.failed(err)
		}
	}
	return nil
}

// Release ends the iteration.
func (l *List) Release() { l.merged.Release() }
