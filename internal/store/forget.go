package store

import (
	"context"
	"slices"

	"github.com/syndtr/goleveldb/leveldb/util"
)

// LatestExpired returns the latest event time among the ids on disk whose event
// and acceptance times are both before cutoff, or zero if there is none.
func (s *Store) LatestExpired(ctx context.Context, cutoffMillis int64) (latest int64, err error) {
	rows := s.db.NewIterator(util.BytesPrefix([]byte{idRow}), noCache)
	defer rows.Release()
	for rows.Next() && ctx.Err() == nil {
		if seen := readSeen(rows.Value()); max(seen.Content.TimeMillis, seen.acceptedMillis) < cutoffMillis {
			latest = max(latest, seen.Content.TimeMillis)
		}
	}
	if ctx.Err() != nil {
		return 0, context.Cause(ctx)
	}
	return latest, s.fail(s.db.explain(rows.Error()))
}

// Forget deletes the ids that are older than cutoff and dated at or before the
// horizon, which Kafka must already hold, and frees their disk space.
func (s *Store) Forget(ctx context.Context, horizonMillis, cutoffMillis int64) (forgotten int, err error) {
	forgotten, err = s.deleteRows(ctx, idRow, func(value []byte) bool {
		seen := readSeen(value)
		return seen.Content.TimeMillis <= horizonMillis && max(seen.Content.TimeMillis, seen.acceptedMillis) < cutoffMillis
	})
	if err != nil || forgotten == 0 {
		return forgotten, err
	}
	_, err = s.deleteRows(ctx, pageRow, func(rows []byte) bool {
		_, first, _ := page(rows).first()
		return readSeen(first).acceptedMillis < cutoffMillis
	})
	if err != nil {
		return forgotten, err
	}
	s.mu.Lock()
	s.ids.ahead = idLog{}
	s.refilter()
	s.mu.Unlock()
	// A slice at a time, so that a hand-over does not wait for all of it.
	for _, kind := range []byte{idRow, pageRow} {
		for first := 0; first < 256 && ctx.Err() == nil; first += 16 {
			slice := util.Range{Start: []byte{kind, byte(first)}, Limit: util.BytesPrefix([]byte{kind, byte(first + 15)}).Limit}
			if err := s.db.CompactRange(slice); err != nil {
				return forgotten, s.fail(s.db.explain(err))
			}
		}
	}
	return forgotten, nil
}

func (s *Store) deleteRows(ctx context.Context, kind byte, expired func(value []byte) bool) (deleted int, err error) {
	for rest := util.BytesPrefix([]byte{kind}); rest.Start != nil; {
		if ctx.Err() != nil {
			return deleted, context.Cause(ctx)
		}
		n, err := s.deleteSome(rest, expired)
		if deleted += n; err != nil {
			return deleted, s.fail(err)
		}
	}
	return deleted, nil
}

// deleteSome goes through the start of rest and shortens it. It reads inside its
// write, so that it cannot delete an id that was just used again.
func (s *Store) deleteSome(rest *util.Range, expired func(value []byte) bool) (deleted int, err error) {
	err = s.write(func(put func(key, value []byte)) error {
		rows := s.db.NewIterator(rest, noCache)
		defer rows.Release()
		rest.Start = nil
		for n := 0; rows.Next(); n++ {
			if n == 16384 {
				rest.Start = slices.Clone(rows.Key())
				break
			}
			if expired(rows.Value()) {
				put(rows.Key(), nil)
				deleted++
			}
		}
		return rows.Error()
	})
	return deleted, err
}
