package simulator

import (
	"maps"

	"github.com/stockledger/stockledger/ledger"
)

// A Store is a partition's local store in maps. It is an engine.Memory.
type Store struct {
	Levels        map[string]ledger.Level
	ids           map[ledger.ID]ledger.Seen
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
		Levels:       map[string]ledger.Level{},
		ids:          map[ledger.ID]ledger.Seen{},
		restatements: map[string]ledger.Restatements{},
	}
}

func (s *Store) clone() *Store {
	return &Store{
		Levels:        maps.Clone(s.Levels),
		ids:           maps.Clone(s.ids),
		restatements:  maps.Clone(s.restatements),
		checkpoint:    s.checkpoint,
		forgottenUpTo: s.forgottenUpTo,
	}
}

// Seen implements ledger.IDs.
func (s *Store) Seen(id ledger.ID, _ ledger.Content) (ledger.Seen, bool, error) {
	seen, found := s.ids[id]
	return seen, found, nil
}

// Restatements implements engine.Memory.
func (s *Store) Restatements(key string) (ledger.Restatements, error) {
	return s.restatements[key], nil
}

// ForgottenUpTo implements engine.Memory.
func (s *Store) ForgottenUpTo() int64 { return s.forgottenUpTo }

// Put takes in an entry, and its key's level after it.
func (s *Store) Put(e *ledger.Entry, level ledger.Level) {
	key := e.Key()
	s.Levels[key] = level
	if e.Kind == ledger.Correction {
		s.restatements[key] = ledger.Restatements{Corrected: e.Seq, Misstated: s.restatements[key].Misstated}
		return
	}
	id, seen := e.Remember(ledger.NewID(key, e.EventID))
	s.ids[id] = seen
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
	for _, seen := range s.ids {
		if seen.Expired(cutoffMillis) {
			latest = max(latest, seen.Content.TimeMillis)
		}
	}
	return latest
}

// Forget deletes the ids that can be forgotten, and counts them.
func (s *Store) Forget(horizonMillis, cutoffMillis int64) int {
	s.forgottenUpTo = max(s.forgottenUpTo, horizonMillis)
	before := len(s.ids)
	maps.DeleteFunc(s.ids, func(_ ledger.ID, seen ledger.Seen) bool {
		return seen.CanForget(horizonMillis, cutoffMillis)
	})
	return before - len(s.ids)
}
