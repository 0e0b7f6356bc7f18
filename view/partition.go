package view

import (
	"sync"

	"github.com/stockledger/stockledger/internal/changelog"
	"github.com/stockledger/stockledger/internal/gokaio"
	"github.com/stockledger/stockledger/internal/history"
	"github.com/stockledger/stockledger/internal/kafka"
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

// query is read for a store that has caught up. In any other, a key that has stock could pass for missing.
func (p *partition) query(query func(*history.Store) error) error {
	p.mu.RLock()
	defer p.mu.RUnlock()
	if err := p.check(); err != nil {
		return err
	}
	return query(p.store)
}

func (p *partition) check() error { return p.copies.stock.check(int(p.number)) }

func (p *partition) progress() *topicPartition { return &p.copies.stock.partitions[p.number] }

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
	defer p.view.changed.Fire()
	if err := p.view.noticeImport(p.copies, chunk); err != nil {
		return err
	}
	if err := p.applyTo(p.store, p.reader, chunk); err != nil {
		return err
	}
	p.progress().advance(chunk.Next)
	return nil
}

func (p *partition) applyTo(s *history.Store, reader *changelog.Reader, chunk kafka.Chunk) error {
	if p.view.config.StockOnly {
		return p.applyStock(s, chunk)
	}
	if !chunk.Compacted { // the reader refuses such a chunk
		if err := s.Keep(chunk); err != nil {
			return err
		}
	}
	return reader.Apply(s, p.copies.flow().Fold(p.number), chunk)
}

func (p *partition) Level(key string) (level ledger.Level, err error) {
	err = p.query(func(s *history.Store) (err error) {
		level, err = s.Level(key)
		return err
	})
	if level.Seq == gokaio.UnreadableSeq {
		return ledger.Level{}, unreadable(key)
	}
	return level, err
}

func (p *partition) List(start, limit string) (list *store.List, err error) {
	err = p.query(func(s *history.Store) (err error) {
		list, err = history.List([]*history.Store{s}, start, limit)
		return err
	})
	return list, err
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
	opened, err := p.view.openHistory(p.copies, p.name)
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
