package store

import (
	"github.com/stockledger/stockledger/internal/changelog"
)

// MetaRow is the kind of the rows that describe a store itself.
const MetaRow = '#'

// These two rows are the same in every layout, so that a store which is about to
// be rebuilt can still show that it is the last copy of some entries.
var (
	positionKey   = []byte("position")
	lastRecordKey = []byte("last-record")
)

// PutCheckpoint records how far the rows of this write reach.
func (w *Write) PutCheckpoint(c changelog.Checkpoint) {
	w.Put(MetaRow, positionKey, AppendNumbers(nil, c.Position))
	w.Put(MetaRow, lastRecordKey, AppendNumbers(nil, c.LastOffset, int64(c.LastChecksum)))
}

// Checkpoint returns how far the rows on disk reach.
func (db *DB) Checkpoint() (c changelog.Checkpoint, err error) {
	c.Position, err = db.Number(RowKey(MetaRow, positionKey))
	if err != nil {
		return c, err
	}
	value, err := db.Get(RowKey(MetaRow, lastRecordKey))
	if value != nil {
		row := Reader(value)
		c.LastOffset = row.Number()
		c.LastChecksum = uint64(row.Number())
	}
	return c, err
}

// Peek returns a closed store's checkpoint, and changes nothing in its folder. The
// checkpoint is zero for a store that is absent or cannot be read that way.
func (d *Dir) Peek(name string) changelog.Checkpoint {
	db, err := d.OpenToRead(name)
	if err != nil {
		return changelog.Checkpoint{}
	}
	defer db.close()
	c, err := db.Checkpoint()
	if err != nil {
		return changelog.Checkpoint{}
	}
	return c
}
