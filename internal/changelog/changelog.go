// Package changelog reads the records of a flow's changelog for the fold.
package changelog

import (
	"fmt"
	"log/slog"
	"slices"
	"time"

	"golang.org/x/time/rate"

	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/internal/refusal"
	"github.com/stockledger/stockledger/ledger"
)

// Decode reads a record as an entry, which then shares the record's key.
func Decode(r *kafka.Record, e *ledger.Logged) error {
	e.RecordKey, e.Offset, e.Transactional = r.Key, r.Offset, r.Transactional()
	if err := codec.DecodeEntry(r.Value, &e.Entry); err != nil {
		return err
	}
	if string(ledger.AppendKey(make([]byte, 0, 96), e.SellerID, e.SKU)) != string(r.Key) {
		return fmt.Errorf("the entry is for %.300q, which is not its record's key", e.Key())
	}
	return nil
}

// An Entry is one entry on its way into a store.
type Entry struct {
	ledger.Logged
	ID ledger.ID
	// Imported says that its Source is a place in an earlier flow.
	Imported bool
	// Folded is set by the store.
	ledger.Folded
}

// A Store is the fold of one partition.
type Store interface {
	// Fold folds a run of entries, sets their Folded, and moves to the checkpoint.
	Fold(fold ledger.Fold, run []Entry, after Checkpoint) error
	// Advance moves past offsets that hold no record.
	Advance(position int64)
}

// runLength is how many records are decoded, and then folded under one lock.
const runLength = 64

// A Reader passes one partition's records to a store.
type Reader struct {
	log      *slog.Logger
	warnings rate.Sometimes
	run      []Entry
}

// NewReader returns a reader that warns of strays on log.
func NewReader(log *slog.Logger) *Reader {
	return &Reader{log: log, warnings: rate.Sometimes{Interval: time.Minute}, run: make([]Entry, runLength)}
}

// Apply folds committed records into a store. Strays change nothing and stop nothing.
func (r *Reader) Apply(store Store, fold ledger.Fold, chunk kafka.Chunk) error {
	if chunk.Compacted {
		return refusal.New(refusal.HistoryDamaged,
			"%s partition %d has lost records to compaction, near offset %d", chunk.Topic, chunk.Partition, chunk.Next)
	}
	for records := range slices.Chunk(chunk.Records, runLength) {
		run := r.decode(records)
		if err := store.Fold(fold, run, After(records[len(records)-1])); err != nil {
			return err
		}
		for i := range run {
			if !run[i].Counted {
				r.warn(chunk.Partition, run[i].Offset)
			}
		}
	}
	store.Advance(chunk.Next)
	return nil
}

// decode leaves out the records that are not entries. No release can have meant
// one as an entry: it would first have raised the flow's format.
func (r *Reader) decode(records []*kafka.Record) []Entry {
	decoded := 0
	for _, record := range records {
		e := &r.run[decoded]
		if Decode(record, &e.Logged) != nil {
			r.warn(record.Partition, record.Offset)
			continue
		}
		e.ID = e.Event.ID(string(record.Key))
		e.Imported = IsImported(record)
		decoded++
	}
	return r.run[:decoded]
}

func (r *Reader) warn(partition int32, offset int64) {
	r.warnings.Do(func() {
		r.log.Warn("passing over a stray record in the changelog; see docs/runbook.md#stray-records",
			"partition", partition, "offset", offset)
	})
}
