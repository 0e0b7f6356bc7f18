package simulator

import (
	"maps"

	"github.com/stockledger/stockledger/ledger"
)

// A Store is a partition's local store in maps. It is an engine.Memory.
type Store struct {
	*ledger.Book
	restatements  map[string]ledger.Restatements
	checkpoint    checkpoint
	forgottenUpTo int64
}

// A checkpoint says how far a store has read, and which record it read last.
type checkpoint struct {
	position, lastOffset int64
	// lastSerial is zero if there is no such record.
	lastSerial int
}

// NewStore returns an empty store.
func NewStore() *Store {
	return &Store{
		Book:         ledger.NewBook(),
		restatements: map[string]ledger.Restatements{},
	}
}

func (s *Store) clone() *Store {
	return &Store{
		Book:          s.Clone(),
		restatements:  maps.Clone(s.restatements),
		checkpoint:    s.checkpoint,
		forgottenUpTo: s.forgottenUpTo,
	}
}

// Details implements engine.Memory.
func (s *Store) Details() ledger.Details { return s.Book }

// Restatements implements engine.Memory.
func (s *Store) Restatements(key string) (ledger.Restatements, error) {
	return s.restatements[key], nil
}

// ForgottenUpTo implements engine.Memory.
func (s *Store) ForgottenUpTo() int64 { return s.forgottenUpTo }

// Put takes in an entry, and its key's level after it.
func (s *Store) Put(e *ledger.Entry, level ledger.Level) {
	key := e.Key()
	s.Book.Put(e, level)
	if e.Kind == ledger.Correction {
		s.restatements[key] = ledger.Restatements{Corrected: e.Seq, Misstated: s.restatements[key].Misstated}
	}
}

// Fold takes in a changelog record.
func (s *Store) Fold(fold ledger.Fold, e *ledger.Logged) ledger.Folded {
	key := string(e.RecordKey)
	folded := fold.Next(s.Levels[key], e)
	if folded.Counted {
		s.Put(&e.Entry, folded.Level)
	}
	if folded.Flaws.Has(ledger.Misstated) {
		s.restatements[key] = ledger.Restatements{Corrected: s.restatements[key].Corrected, Misstated: e.Seq}
	}
	return folded
}

// LatestExpired returns the latest event time among the ids that have expired, or zero.
func (s *Store) LatestExpired(cutoffMillis int64) (latest int64) {
	for _, seen := range s.MemoryIDs {
		if seen.Expired(cutoffMillis) {
			latest = max(latest, seen.Content.TimeMillis)
		}
	}
	return latest
}

// Forget deletes the ids that can be forgotten, and counts them.
func (s *Store) Forget(horizonMillis, cutoffMillis int64) int {
	s.forgottenUpTo = max(s.forgottenUpTo, horizonMillis)
	before := len(s.MemoryIDs)
	maps.DeleteFunc(s.MemoryIDs, func(_ ledger.ID, seen ledger.Seen) bool {
		return seen.CanForget(horizonMillis, cutoffMillis)
	})
	return before - len(s.MemoryIDs)
}
