package state

import (
	"context"
	"slices"

	"github.com/stockledger/stockledger/internal/store"
)

// LatestExpired returns the latest event time among the ids on disk that have
// expired at cutoff, or zero if there is none.
func (s *Store) LatestExpired(ctx context.Context, cutoffMillis int64) (latest int64, err error) {
	err = s.db.Scan(ctx, []byte{idRow}, nil, func(_, row []byte) bool {
		if seen, _ := readSeen(row); seen.Expired(cutoffMillis) {
			latest = max(latest, seen.Content.TimeMillis)
		}
		return true
	})
	return latest, err
}

// Forget deletes the ids that have expired at cutoff and are covered by the
// horizon, which Kafka must already hold, and frees their disk space.
func (s *Store) Forget(ctx context.Context, horizonMillis, cutoffMillis int64) (forgotten int, err error) {
	if err := s.raiseHorizon(horizonMillis); err != nil {
		return 0, err
	}
	forgotten, err = s.deleteRows(ctx, idRow, func(row []byte) bool {
		seen, _ := readSeen(row)
		return seen.CanForget(horizonMillis, cutoffMillis)
	})
	if err != nil || forgotten == 0 {
		return forgotten, err
	}
	_, err = s.deleteRows(ctx, pageRow, func(page []byte) bool {
		_, firstRow, _ := store.Page(page).First()
		seen, _ := readSeen(firstRow)
		return seen.AcceptedMillis < cutoffMillis
	})
	if err != nil {
		return forgotten, err
	}
	if err := s.forgetMovements(horizonMillis); err != nil {
		return forgotten, err
	}
	s.rebuildFilter()
	for _, kind := range []byte{idRow, pageRow} {
		if err := s.db.Compact(ctx, kind); err != nil {
			return forgotten, err
		}
	}
	return forgotten, nil
}

// ForgottenUpTo implements engine.Memory.
func (s *Store) ForgottenUpTo() int64 { return s.forgottenUpTo.Load() }

func (s *Store) loadHorizon() error {
	horizonMillis, err := s.db.Number(store.RowKey(store.MetaRow, horizonKey))
	s.forgottenUpTo.Store(horizonMillis)
	return err
}

// raiseHorizon comes before any id is deleted, so that no crash can part the two.
func (s *Store) raiseHorizon(horizonMillis int64) error {
	// Writes take turns, so of two that overlap neither can lower the row.
	return s.db.WriteTables(func(w *store.Write) error {
		if horizonMillis > s.forgottenUpTo.Load() {
			s.forgottenUpTo.Store(horizonMillis)
			w.Put(store.MetaRow, horizonKey, store.AppendNumbers(nil, horizonMillis))
		}
		return nil
	})
}

// rowsPerDeletion bounds how long a deletion keeps other writes waiting.
const rowsPerDeletion = 16384

func (s *Store) deleteRows(ctx context.Context, kind byte, expired func(value []byte) bool) (deleted int, err error) {
	for start := []byte{}; start != nil; {
		var next []byte
		// It reads inside the write, so that it cannot delete an id that was just used again.
		err := s.db.WriteTables(func(w *store.Write) error {
			read := 0
			return s.db.Scan(ctx, []byte{kind}, start, func(key, value []byte) bool {
				if read == rowsPerDeletion {
					next = slices.Clone(key)
					return false
				}
				read++
				if expired(value) {
					w.Put(kind, key, nil)
					deleted++
				}
				return true
			})
		})
		if err != nil {
			return deleted, err
		}
		start = next
	}
	return deleted, nil
}
