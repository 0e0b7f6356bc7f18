package store

import (
	"bytes"
	"errors"
	"slices"

	"github.com/syndtr/goleveldb/leveldb/comparer"
	"github.com/syndtr/goleveldb/leveldb/iterator"

	"github.com/stockledger/stockledger/ledger"
)

// Levels iterates over the stock rows of some stores, in the order of their keys.
// It keeps its own bounds, since LevelDB would search for both in every table.
type Levels struct {
	rows           iterator.Iterator
	start, limit   []byte
	started, valid bool

	stores []*Store
	each   []iterator.Iterator
}

// List returns the rows of all stores whose keys are from start up to, but not
// including, limit. An empty limit is no limit.
func List(stores []*Store, start, limit string) (*Levels, error) {
	var err error
	for _, s := range stores {
		err = errors.Join(err, s.Sync())
	}
	if err != nil {
		return nil, err
	}
	l := &Levels{start: rowKey(stockRow, start), limit: rowKey(stockRow, limit), stores: stores}
	if limit == "" {
		l.limit = []byte{stockRow + 1}
	}
	for _, s := range stores {
		l.each = append(l.each, s.db.NewIterator(nil, nil))
	}
	l.rows = iterator.NewMergedIterator(slices.Clone(l.each), comparer.DefaultComparer, true)
	return l, nil
}

// Next moves to the next row and reports whether there is one.
func (l *Levels) Next() bool {
	if !l.started {
		return l.Seek(nil)
	}
	return l.moved(l.rows.Next())
}

// Seek moves to the first row at or after key and reports whether there is one.
func (l *Levels) Seek(key []byte) bool {
	return l.moved(l.rows.Seek(slices.MaxFunc([][]byte{l.start, rowKey(stockRow, string(key))}, bytes.Compare)))
}

func (l *Levels) moved(found bool) bool {
	l.started, l.valid = true, found && bytes.Compare(l.rows.Key(), l.limit) < 0
	return l.valid
}

// Key is the current row's ledger key.
func (l *Levels) Key() []byte {
	if !l.valid {
		return nil
	}
	return slices.Clone(l.rows.Key()[1:])
}

// Stock is the current row.
func (l *Levels) Stock() ledger.Stock {
	return readLevel(l.rows.Value()).Stock(ledger.SplitKey(string(l.rows.Key()[1:])))
}

// Err returns what ended the iteration early.
func (l *Levels) Err() error {
	for i, s := range l.stores {
		if err := l.each[i].Error(); err != nil {
			return s.fail(s.db.explain(err))
		}
	}
	return nil
}

// Release ends the iteration.
func (l *Levels) Release() { l.rows.Release() }
