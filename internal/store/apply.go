package store

import (
	"fmt"
	"slices"

	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/ledger"
)

// Unreadable is a record that a store cannot fold.
type Unreadable struct {
	Offset int64
	Err    error
}

func (u *Unreadable) Error() string { return fmt.Sprintf("offset %d: %v", u.Offset, u.Err) }

// stride is how many records are decoded, and then folded under one lock.
const stride = 64

// Apply folds committed changelog records.
func (s *Store) Apply(chunk kafka.Chunk) error {
	var entries [stride]ledger.Entry
	var ids [stride]ledger.ID
	return s.apply(chunk, func(records []*kafka.Record) error {
		for i, r := range records {
			e := &entries[i]
			if err := codec.DecodeEntry(r.Value, e); err != nil {
				return &Unreadable{r.Offset, err}
			}
			if string(ledger.AppendKey(make([]byte, 0, 96), e.SellerID, e.SKU)) != string(r.Key) {
				return &Unreadable{r.Offset, fmt.Errorf("the entry is for %q but has the key %.80q", e.Key(), r.Key)}
			}
			ids[i] = ledger.NewID(string(r.Key), e.EventID)
		}
		s.Warm(len(records), func(i int) ([]byte, ledger.ID) { return records[i].Key, ids[i] })
		return nil
	}, func(i int, r *kafka.Record) { s.fold(string(r.Key), ids[i], &entries[i]) })
}

// ApplyStock folds records of the stock topic, where a nil value is a deletion.
func (s *Store) ApplyStock(chunk kafka.Chunk) error {
	var levels [stride]ledger.Level
	return s.apply(chunk, func(records []*kafka.Record) error {
		for i, r := range records {
			if levels[i] = (ledger.Level{}); r.Value == nil {
				continue
			}
			stock, err := codec.DecodeStock(r.Value)
			if err != nil {
				return &Unreadable{r.Offset, err}
			}
			levels[i] = stock.Level()
		}
		return nil
	}, func(i int, r *kafka.Record) { s.setLevel(string(r.Key), levels[i]) })
}

func (s *Store) apply(chunk kafka.Chunk, decode func([]*kafka.Record) error, fold func(int, *kafka.Record)) error {
	for records := range slices.Chunk(chunk.Records, stride) {
		if err := decode(records); err != nil {
			return err
		}
		s.mu.Lock()
		for i, r := range records {
			fold(i, r)
			s.position = r.Offset + 1
		}
		full := s.full()
		s.mu.Unlock()
		if full {
			if _, err := s.flush(); err != nil {
				return err
			}
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.position = max(s.position, chunk.Next)
	return nil
}
