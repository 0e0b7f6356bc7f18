package store

import (
	"context"

	"github.com/syndtr/goleveldb/leveldb"
	"github.com/syndtr/goleveldb/leveldb/util"
)

// A Write is rows that reach the disk all or none.
//
// A database must use only one of the two ways to write. A transaction does not
// wait for a journal that is still being flushed, whose older rows would then
// hide its own.
type Write struct {
	batch *leveldb.Batch
	// transaction, if set, takes the batch a few rows at a time.
	transaction *leveldb.Transaction
	err         error
	key         []byte
}

// Put writes a row of some kind, or deletes it if the value is nil.
func (w *Write) Put(kind byte, key, value []byte) {
	w.key = append(append(w.key[:0], kind), key...)
	if value == nil {
		w.batch.Delete(w.key)
	} else {
		w.batch.Put(w.key, value)
	}
	if w.transaction != nil && w.batch.Len() == 32 {
		w.spill()
	}
}

func (w *Write) spill() {
	if w.err == nil { // on a full disk, each try would write the failed table again
		w.err = w.transaction.Write(w.batch, nil)
	}
	w.batch.Reset()
}

// borrowBatch waits for one of the folder's batches.
func (d *Dir) borrowBatch() (batch *leveldb.Batch, giveBack func()) {
	batch = <-d.batches
	return batch, func() {
		batch.Reset()
		d.batches <- batch
	}
}

// WriteJournaled writes through LevelDB's journal, which suits small writes.
func (db *DB) WriteJournaled(fill func(*Write)) error {
	batch, giveBack := db.dir.borrowBatch()
	defer giveBack()
	fill(&Write{batch: batch})
	return db.failed(db.level.Write(batch, nil))
}

// WriteTables writes straight to new tables, which suits large writes. No other
// write happens while fill runs. If fill fails, nothing is written.
func (db *DB) WriteTables(fill func(*Write) error) error {
	batch, giveBack := db.dir.borrowBatch()
	defer giveBack()
	transaction, err := db.level.OpenTransaction()
	if err != nil {
		return db.failed(err)
	}
	defer transaction.Discard()
	w := &Write{batch: batch, transaction: transaction}
	if err := fill(w); err != nil {
		return err
	}
	w.spill()
	if w.err != nil {
		return db.failed(w.err)
	}
	return db.failed(transaction.Commit())
}

// Compact frees the disk space of the deleted rows of one kind. It takes a slice
// at a time, so that it can stop soon after ctx ends.
func (db *DB) Compact(ctx context.Context, kind byte) error {
	for first := 0; first < 256 && ctx.Err() == nil; first += 16 {
		last := util.BytesPrefix([]byte{kind, byte(first + 15)})
		if err := db.level.CompactRange(util.Range{Start: []byte{kind, byte(first)}, Limit: last.Limit}); err != nil {
			return db.failed(err)
		}
	}
	return nil
}
