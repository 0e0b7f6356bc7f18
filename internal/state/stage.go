package state

import "github.com/stockledger/stockledger/ledger"

// An Update is a counted entry, with what the store needs beside it.
type Update struct {
	Entry *ledger.Entry
	// ID is that of the entry's event.
	ID ledger.ID
	// Before and After are the key's levels.
	Before, After ledger.Level
}

// Stage takes in an entry that Kafka has not committed yet, so that the decisions
// after it see it. Committed confirms it; otherwise Unstage takes it back.
func (s *Store) Stage(key string, u Update) error {
	s.CountStaged()
	s.levels.Set(key, u.After)
	return s.takeIn(key, u)
}

// takeIn makes the rows of an entry, other than its key's level.
func (s *Store) takeIn(key string, u Update) error {
	e := u.Entry
	if e.Kind == ledger.Correction {
		s.setSeq(correctedRow, key, e.Seq)
		return nil
	}
	e.EachMovement(key, s.filling.movements.add)
	if err := ledger.Apply(s.details, key, u.Before, e); err != nil {
		return err
	}
	return e.Remember(idWriter{s}, key, u.ID)
}

func (s *Store) setSeq(kind byte, key string, seq int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.filling.seqs[seqKey{kind: kind, key: key}] = seq
}
