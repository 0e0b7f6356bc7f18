package store

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"slices"

	"github.com/syndtr/goleveldb/leveldb"
	"github.com/syndtr/goleveldb/leveldb/opt"
	"github.com/syndtr/goleveldb/leveldb/util"
)

// noCache is for rows that will not be read again soon. It leaves the cache to
// the tables' indexes and filters.
var noCache = &opt.ReadOptions{DontFillCache: true}

// Get returns a row's value, or nil if there is none.
func (db *DB) Get(key []byte) ([]byte, error) { return db.get(key, nil) }

// GetOnce is Get for a row that will not be read again soon.
func (db *DB) GetOnce(key []byte) ([]byte, error) { return db.get(key, noCache) }

func (db *DB) get(key []byte, options *opt.ReadOptions) ([]byte, error) {
	value, err := db.level.Get(key, options)
	if errors.Is(err, leveldb.ErrNotFound) {
		return nil, nil
	}
	return value, db.failed(err)
}

// Number returns a row that holds one number, or zero if there is none.
func (db *DB) Number(key []byte) (int64, error) {
	value, err := db.Get(key)
	n, _ := binary.Varint(value)
	return n, err
}

// cancelEvery is how many rows a scan reads between looks at its context.
const cancelEvery = 256

// Scan visits the rows whose keys have a prefix, from prefix+start on, until
// visit returns false or ctx ends. It gives visit the keys without the prefix.
func (db *DB) Scan(ctx context.Context, prefix, start []byte, visit func(key, value []byte) (more bool)) error {
	// Given a range, LevelDB would search for both of its ends in every table.
	rows := db.level.NewIterator(nil, noCache)
	defer rows.Release()
	found := rows.Seek(append(bytes.Clone(prefix), start...))
	for n := 0; found && bytes.HasPrefix(rows.Key(), prefix); n++ {
		if n%cancelEvery == 0 && ctx.Err() != nil {
			return context.Cause(ctx)
		}
		found = visit(rows.Key()[len(prefix):], rows.Value()) && rows.Next()
	}
	return db.failed(rows.Error())
}

// KeyAtOrBefore returns the last key with a prefix that is no later than prefix+key, without
// the prefix. It returns nil if there is none.
func (db *DB) KeyAtOrBefore(prefix, key []byte) ([]byte, error) {
	justAfter := slices.Concat(prefix, key, []byte{0})
	rows := db.level.NewIterator(&util.Range{Start: prefix, Limit: justAfter}, noCache)
	defer rows.Release()
	if !rows.Last() {
		return nil, db.failed(rows.Error())
	}
	return bytes.Clone(rows.Key()[len(prefix):]), nil
}

// Load passes the rows of one kind that are on disk now to visit, some at a time
// and in the background, until it returns false or the database is closed.
func (db *DB) Load(kind byte, visit func(rows Page, last bool) (more bool)) {
	rows := db.level.NewIterator(util.BytesPrefix([]byte{kind}), noCache)
	db.scans.Go(func() {
		defer rows.Release()
		var some Page
		for rows.Next() {
			some = some.Add(rows.Key()[1:], rows.Value())
			if len(some) < 4*PageBytes {
				continue
			}
			if db.closing.Load() || !visit(some, false) {
				return
			}
			some = some[:0]
		}
		if db.failed(rows.Error()) == nil {
			visit(some, true)
		}
	})
}
