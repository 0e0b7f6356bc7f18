// Package orderstore is a processor's store of the orders that one partition decides.
package orderstore

import (
	"errors"

	"github.com/stockledger/stockledger/internal/changelog"
	"github.com/stockledger/stockledger/internal/engine"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/internal/refusal"
	"github.com/stockledger/stockledger/internal/store"
	"github.com/stockledger/stockledger/ledger"
)

// layout changes whenever a row's form does.
const layout = store.Layout("orders-1")

// A Store is the fold of one partition of the orders topic, and of the records that its
// owner has staged on top. Rows collect in memory, and go to disk in one write with the
// checkpoint that they reach.
type Store struct {
	*store.Staging
	cutBytes int
	// rows belong to the goroutine that stages or folds.
	*rows
}

// Open opens a store by name.
func Open(dir *store.Dir, name string, budget store.Budget) (*Store, error) {
	cutBytes := min(budget.Share(20), store.MaxCutBytes)
	db, err := dir.Open(name, layout, store.Tuning{
		// LevelDB keeps this much memory even with no orders. A cut makes two or three tables.
		TableBytes: max(cutBytes/4, 256<<10), MergeAt: 20,
		BlockCacheBytes: budget.Share(32), OpenFiles: budget.OpenFiles() / 2,
	})
	if err != nil {
		return nil, err
	}
	s := &Store{cutBytes: cutBytes, rows: newRows(db, budget)}
	s.Staging, err = store.NewStaging(db, s.rows)
	if err := errors.Join(err, s.DropRows()); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return s, nil
}

// Fold takes in committed records, and returns the offsets of the strays. Nothing may be staged.
func (s *Store) Fold(fold ledger.Fold, chunk kafka.Chunk) (strays []int64, err error) {
	if chunk.Compacted {
		return nil, refusal.New(refusal.HistoryDamaged, "%s has lost orders to compaction", chunk.Topic)
	}
	for _, record := range chunk.Records {
		counted, err := s.foldRecord(fold, record)
		if err != nil {
			return nil, err
		}
		if !counted {
			strays = append(strays, record.Offset)
		}
	}
	if n := len(chunk.Records); n > 0 {
		s.Folded(changelog.After(chunk.Records[n-1]))
	}
	s.Advance(chunk.Next)
	if s.Full() {
		_, err = s.Flush()
	}
	return strays, err
}

func (s *Store) foldRecord(fold ledger.Fold, record *kafka.Record) (counted bool, err error) {
	var logged ledger.LoggedOrder
	if changelog.DecodeOrder(record, &logged) != nil {
		return false, nil
	}
	if changelog.IsImported(record) {
		logged.Source = logged.Source.OnImport()
	}
	order, err := s.Order(logged.OrderID)
	if err != nil {
		return false, err
	}
	change := engine.OrderChange{Record: logged.OrderRecord, Before: order, After: order}
	if fold.NextOrder(&change.After, &logged) != 0 {
		return false, nil
	}
	s.put(&change)
	return true, nil
}

// Stage takes in a record that Kafka has not committed yet, so that the decisions
// after it see it. Committed confirms it; otherwise Unstage takes it back.
func (s *Store) Stage(change *engine.OrderChange) {
	s.CountStaged()
	s.put(change)
}

// Full reports whether it is time to Seal.
func (s *Store) Full() bool { return s.unwritten() >= s.cutBytes }
