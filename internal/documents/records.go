package documents

import (
	"context"
	"errors"

	"github.com/stockledger/stockledger/internal/store"
)

// OpenToRead opens a closed store for Position and ScanRecords alone, and changes nothing in it.
func OpenToRead(dir *store.Dir, name string, partitions int32) (*Store, error) {
	db, err := dir.OpenToRead(name)
	if err != nil {
		return nil, err
	}
	s := newStore(db, partitions)
	if err := s.loadPositions(); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return s, nil
}

// ScanRecords visits the records of a partition's documents in order, as store.LogReader.Scan does.
func (s *Store) ScanRecords(
	ctx context.Context, partition int32, from int64, visit func(records store.Reader, reaches int64) (more bool),
) error {
	first := recordAt(partition, from)
	ofPartition := store.RowKey(blockRow, first[:partitionBytes])
	start, err := s.db.KeyAtOrBefore(ofPartition, first[partitionBytes:])
	if err != nil {
		return err
	}
	var page store.Page
	var records []byte
	var unpackErr error
	err = s.db.Scan(ctx, ofPartition, start, func(_, packed []byte) bool {
		page, unpackErr = s.unpack(page, packed)
		records = records[:0]
		var reaches int64
		for key, stored := range page.All() {
			records = append(records, stored...)
			reaches = record(key).offset() + 1
		}
		return unpackErr == nil && visit(records, reaches)
	})
	return errors.Join(err, unpackErr)
}
