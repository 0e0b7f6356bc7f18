package view

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/lovoo/goka/storage"

	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/gokaio"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/internal/refusal"
	"github.com/stockledger/stockledger/internal/store"
)

// copies is all that a view holds of its flow.
type copies struct {
	flow       *flow.Flow
	dir        *store.Dir
	partitions []*partition
	// rejections and evidence are nil in a stock-only view.
	rejections, evidence *store.Documents
	// topics starts with the one that the stock comes from.
	topics []*topic
}

func (v *View) openCopies(ctx context.Context, dir *store.Dir) (_ *copies, err error) {
	f, err := flow.Open(ctx, v.config.Kafka, string(v.name))
	if errors.Is(err, flow.ErrNoFlow) {
		err = errors.Join(dir.Check(""), err)
	}
	if err != nil {
		return nil, err
	}
	c := &copies{flow: f, dir: dir}
	defer func() {
		if err != nil {
			_ = c.close() // the first error is the one to report
		}
	}()
	if !f.Opened {
		return nil, errors.New("the opening stock is not complete")
	}
	if err := v.verify(ctx, f); err != nil {
		return nil, err
	}
	if err := dir.Bind(f.ID); err != nil {
		return nil, err
	}
	stock := &topic{name: v.name.Table()}
	if v.config.StockOnly {
		stock.name = v.name.Stock()
	}
	prefix, err := c.storeName(ctx, stock.name)
	if err != nil {
		return nil, err
	}
	for n := range f.Partitions {
		p := &partition{view: v, name: fmt.Sprintf("%s-%d", prefix, n)}
		if p.store, err = dir.Open(p.name, v.storeOptions(f)); err != nil {
			return nil, err
		}
		c.partitions, stock.copies = append(c.partitions, p), append(stock.copies, p)
	}
	if c.topics = []*topic{stock}; v.config.StockOnly {
		return c, nil
	}
	if c.rejections, err = v.openDocuments(ctx, c, v.name.Rejected(), f.Partitions, v.indexRejection, nil); err != nil {
		return nil, err
	}
	c.evidence, err = v.openDocuments(ctx, c, v.name.Evidence(), 1, v.indexEvidence, v.config.OnEvidence)
	return c, err
}

func (v *View) storeOptions(f *flow.Flow) store.Options {
	return store.Options{Role: store.Answering, Memory: v.config.Memory, Partitions: f.Partitions}
}

func (v *View) verify(ctx context.Context, f *flow.Flow) error {
	if v.config.StockOnly {
		return f.VerifyTopics(ctx)
	}
	return f.Verify(ctx)
}

// storeName holds the topic's id, so a derived topic that is made again gets a new copy.
func (c *copies) storeName(ctx context.Context, topic string) (string, error) {
	t, err := c.flow.Client.Topic(ctx, topic)
	return fmt.Sprintf("%s-%x", topic, t.ID[:4]), err
}

func (c *copies) close() (err error) {
	for _, p := range c.partitions {
		p.mu.Lock()
		if closeErr := p.store.Close(); refusal.Is(closeErr) {
			err = closeErr
		}
		p.mu.Unlock()
	}
	for _, docs := range []*store.Documents{c.rejections, c.evidence} {
		if docs != nil {
			err = errors.Join(err, docs.Close())
		}
	}
	c.flow.Client.Close()
	return err
}

// A partition is the copy of one partition's stock. Its store can be swapped
// while it is being fed and read.
type partition struct {
	view *View
	name string
	// A swap holds both locks. Feeding needs the first, and reading the second.
	feeding sync.Mutex
	mu      sync.RWMutex
	store   *store.Store
}

func (p *partition) read(query func(*store.Store) error) error {
	p.mu.RLock()
	defer p.mu.RUnlock()
	return query(p.store)
}

func (p *partition) Position() int64 {
	p.mu.RLock()
	defer p.mu.RUnlock()
	return p.store.Position()
}

func (p *partition) Apply(chunk kafka.Chunk) error {
	p.feeding.Lock()
	defer p.feeding.Unlock()
	defer p.view.changed.fire()
	return p.view.apply(p.store, chunk)
}

func (v *View) apply(s *store.Store, chunk kafka.Chunk) error {
	if v.config.StockOnly {
		return s.ApplyStock(chunk)
	}
	return s.Apply(chunk)
}

func (p *partition) Get(key string) (value []byte, err error) {
	if !p.view.Ready() { // Goka would report a stocked key as missing
		return nil, ErrNotReady
	}
	p.mu.RLock()
	defer p.mu.RUnlock()
	return gokaio.StoreCopy{Store: p.store}.Get(key)
}

func (p *partition) List(start, limit string) (storage.Iterator, error) {
	if !p.view.Ready() {
		return nil, ErrNotReady
	}
	p.mu.RLock()
	defer p.mu.RUnlock()
	return gokaio.StoreCopy{Store: p.store}.List(start, limit)
}

// replace changes the store. If that fails the old one is closed, and the view stops.
func (p *partition) replace(next func(old *store.Store) (*store.Store, error)) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	s, err := next(p.store)
	if err == nil {
		p.store = s
	}
	return err
}
