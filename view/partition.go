package view

import (
	"sync"

	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/internal/changelog"
	"github.com/stockledger/stockledger/internal/history"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/internal/refusal"
	"github.com/stockledger/stockledger/internal/store"
	"github.com/stockledger/stockledger/ledger"
)

// A partition is the copy of one partition's stock, as a gokaio.StockCopy. Its
// store can be replaced while it is being fed and read.
type partition struct {
	view   *View
	copies *copies
	number int32
	// name is its store's.
	name string

	// A replacement holds both locks. Feeding needs the first, and reading the second.
	feeding sync.Mutex
	reader  *changelog.Reader
	mu      sync.RWMutex
	store   *history.Store
}

func (p *partition) read(query func(*history.Store) error) error {
	p.mu.RLock()
	defer p.mu.RUnlock()
	return query(p.store)
}

func (p *partition) err() error { return p.read((*history.Store).Err) }

func (p *partition) checkpoint() changelog.Checkpoint {
	p.mu.RLock()
	defer p.mu.RUnlock()
	return p.store.Checkpoint()
}

func (p *partition) Position() int64 { return p.checkpoint().Position }

func (p *partition) Apply(chunk kafka.Chunk) error {
	p.feeding.Lock()
	defer p.feeding.Unlock()
	defer p.view.changed.fire()
	return p.applyTo(p.store, p.reader, chunk)
}

func (p *partition) applyTo(s *history.Store, reader *changelog.Reader, chunk kafka.Chunk) error {
	if p.view.config.StockOnly {
		return applyStock(s, chunk)
	}
	return reader.Apply(s, p.copies.flow().Fold(p.number), chunk)
}

// applyStock takes in records of the stock topic, where no value is a deletion.
func applyStock(s *history.Store, chunk kafka.Chunk) error {
	for _, r := range chunk.Records {
		var level ledger.Level
		if r.Value != nil {
			stock, err := codec.DecodeStock(r.Value)
			if err != nil {
				return refusal.New("Follow docs/runbook.md#drift",
					"cannot read %s partition %d at offset %d: %v", r.Topic, r.Partition, r.Offset, err)
			}
			level = stock.Level()
		}
		if err := s.SetLevel(string(r.Key), level, r.Offset); err != nil {
			return err
		}
	}
	s.Advance(chunk.Next)
	return nil
}

func (p *partition) Level(key string) (ledger.Level, error) {
	p.mu.RLock()
	defer p.mu.RUnlock()
	if !p.view.Ready() { // a key that has stock could pass for missing
		return ledger.Level{}, ErrNotReady
	}
	return p.store.Level(key)
}

func (p *partition) List(start, limit string) (*store.List, error) {
	p.mu.RLock()
	defer p.mu.RUnlock()
	if !p.view.Ready() {
		return nil, ErrNotReady
	}
	return history.List([]*history.Store{p.store}, start, limit)
}

// reopen closes the store, calls between, and opens whatever is then under its
// name. If that fails the closed store stays, and every read of it fails.
func (p *partition) reopen(between func() error) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.store.Close()
	if err := between(); err != nil {
		return p.store.Fail(err)
	}
	opened, err := history.Open(p.copies.dir, p.name, p.copies.budget)
	if err != nil {
		return p.store.Fail(err)
	}
	p.store = opened
	return nil
}

func (p *partition) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.store.Close()
}
