package state

import (
	"github.com/stockledger/stockledger/internal/changelog"
	"github.com/stockledger/stockledger/internal/store"
	"github.com/stockledger/stockledger/ledger"
)

// AppendUpdate appends the rows that Stage makes of a new entry: its key's level
// afterwards and, unless it is a correction, its id. It is how an entry passes
// through Goka's table to the store.
func AppendUpdate(dst []byte, level ledger.Level, id ledger.ID, e *ledger.Entry) []byte {
	dst = store.AppendLevel(dst, level)
	if e.Kind == ledger.Correction {
		return dst
	}
	id, seen := e.Remember(id)
	return appendSeen(append(dst, id[:]...), &seen)
}

// Stage takes in the update of an entry that Kafka has not committed yet, so that
// the decisions after it see it. Committed confirms it; otherwise Unstage takes it back.
func (s *Store) Stage(key string, update []byte) {
	level := store.ReadLevel(update)
	s.levels.Set(key, level)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.staged++
	rest := update[store.LevelBytes:]
	if len(rest) == 0 {
		s.filling.setSeq(correctedRow, key, level.Seq)
		return
	}
	id := ledger.ID(rest)
	s.addID(id, rest[len(id):])
}

// Committed confirms the oldest staged entries, of which after follows the last.
// It starts to write the cut that was sealed after them, if any.
func (s *Store) Committed(entries int, after changelog.Checkpoint, cut *Cut) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if entries > 0 {
		s.staged -= entries
		s.checkpoint = after
	}
	if cut != nil {
		s.startWriting(cut)
	}
}
