package documents

import (
	"bytes"
	"context"
	"errors"
	"slices"

	"github.com/stockledger/stockledger/internal/store"
)

// Expire removes, from the lists and from the disk, every document that has no
// record left in a topic whose partitions now start at these offsets.
func (s *Store) Expire(ctx context.Context, starts []int64) error {
	s.changing.Lock()
	defer s.changing.Unlock()
	if slices.Equal(starts, s.starts) {
		return nil
	}
	if err := s.deleteBelow(ctx, starts); err != nil {
		return err
	}
	// A deleted row stays in LevelDB's files until they are compacted.
	for _, kind := range []byte{documentRow, keyRow, termRow} {
		if err := errors.Join(s.db.Compact(ctx, kind), ctx.Err()); err != nil {
			return err
		}
	}
	s.starts = slices.Clone(starts)
	return s.db.WriteJournaled(func(w *store.Write) {
		for p, start := range starts {
			w.Put(store.MetaRow, startKey(p), store.AppendNumbers(nil, start))
		}
	})
}

// deletionsPerWrite bounds the memory of an expiry.
const deletionsPerWrite = 2048

func (s *Store) deleteBelow(ctx context.Context, starts []int64) error {
	var expired []*row
	deleteExpired := func() error {
		defer func() { expired = nil }()
		return s.db.WriteJournaled(func(w *store.Write) {
			for _, r := range expired {
				r.delete(w)
			}
		})
	}
	var writeErr error
	err := s.db.Scan(ctx, []byte{documentRow}, nil, func(place, stored []byte) bool {
		if r := readRow(place, stored); r.lastOffset < starts[r.lastPartition] {
			expired = append(expired, &row{place: r.place, key: r.key, termHashes: bytes.Clone(r.termHashes)})
		}
		if len(expired) == deletionsPerWrite {
			writeErr = deleteExpired()
		}
		return writeErr == nil
	})
	if err := errors.Join(err, writeErr); err != nil {
		return err
	}
	return deleteExpired()
}
