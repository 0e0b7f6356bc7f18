package view

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/stockledger/stockledger/internal/changelog"
	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/history"
	"github.com/stockledger/stockledger/internal/refusal"
	"github.com/stockledger/stockledger/internal/store"
)

// copies is all that a view holds of its flow.
type copies struct {
	// latestFlow changes only when the flow is upgraded.
	latestFlow atomic.Pointer[flow.Flow]
	dir        *store.Dir
	budget     store.Budget
	partitions []*partition
	// rejections and evidence are nil in a stock-only view.
	rejections, evidence *documentTopic
	// topics starts with the one that the stock comes from.
	topics []*topic
}

func (c *copies) flow() *flow.Flow { return c.latestFlow.Load() }

func (c *copies) stockTopic() *topic { return c.topics[0] }

func (c *copies) documentTopics() (all []*documentTopic) {
	for _, t := range []*documentTopic{c.rejections, c.evidence} {
		if t != nil {
			all = append(all, t)
		}
	}
	return all
}

func (v *View) openCopies(ctx context.Context, dir *store.Dir) (*copies, error) {
	f, err := flow.Open(ctx, v.config.Kafka, string(v.name))
	if errors.Is(err, flow.ErrNoFlow) {
		err = errors.Join(dir.Check(""), err)
	}
	if err != nil {
		return nil, err
	}
	c := &copies{dir: dir, budget: store.Budget{Memory: v.config.Memory, Partitions: f.Partitions}}
	c.latestFlow.Store(f)
	if err := v.openStores(ctx, c); err != nil {
		_ = c.close() // the first error is the one to report
		return nil, err
	}
	return c, nil
}

func (v *View) openStores(ctx context.Context, c *copies) (err error) {
	f := c.flow()
	if !f.Opened {
		return errors.New("the opening stock is not complete")
	}
	if err := v.verify(ctx, f); err != nil {
		return err
	}
	if err := v.openStock(ctx, c); err != nil || v.config.StockOnly {
		return err
	}
	c.rejections, err = v.openDocuments(ctx, c, v.name.Rejected(), f.Partitions, indexRejection, nil)
	if err != nil {
		return err
	}
	c.evidence, err = v.openDocuments(ctx, c, v.name.Evidence(), 1, indexEvidence, v.config.OnEvidence)
	return err
}

func (v *View) openStock(ctx context.Context, c *copies) error {
	stock := &topic{name: v.name.Table()}
	if v.config.StockOnly {
		stock.name = v.name.Stock()
	}
	names, err := c.storeNames(ctx, stock.name)
	if err != nil {
		return err
	}
	if err := c.bindDir(ctx, stock.name, names); err != nil {
		return err
	}
	for n, name := range names {
		opened, err := history.Open(c.dir, name, c.budget)
		if err != nil {
			return err
		}
		p := &partition{view: v, copies: c, number: int32(n), name: name, store: opened}
		p.reader = changelog.NewReader(v.log)
		c.partitions = append(c.partitions, p)
		stock.copies = append(stock.copies, p)
	}
	c.topics = []*topic{stock}
	return nil
}

// bindDir gives the folder to the flow, unless it may be the last copy of some
// entries. Then nothing in it is changed.
func (c *copies) bindDir(ctx context.Context, topic string, storeNames []string) error {
	f := c.flow()
	if err := c.dir.Check(f.ID); err != nil {
		return err
	}
	for n, name := range storeNames {
		if err := c.dir.Peek(name).Prove(ctx, f.Client, topic, int32(n)); err != nil {
			return err
		}
	}
	return c.dir.Bind(f.ID)
}

func (v *View) verify(ctx context.Context, f *flow.Flow) error {
	if v.config.StockOnly {
		return f.VerifyTopics(ctx)
	}
	return f.Verify(ctx)
}

// storeName holds the topic's id, so a derived topic that is made again gets a new copy.
func (c *copies) storeName(ctx context.Context, topic string) (string, error) {
	t, err := c.flow().Client.Topic(ctx, topic)
	return fmt.Sprintf("%s-%x", topic, t.ID[:4]), err
}

// storeNames returns a name for each partition.
func (c *copies) storeNames(ctx context.Context, topic string) (names []string, err error) {
	prefix, err := c.storeName(ctx, topic)
	for n := range c.flow().Partitions {
		names = append(names, fmt.Sprintf("%s-%d", prefix, n))
	}
	return names, err
}

// failure returns the error of any store that has failed.
func (c *copies) failure() error {
	for _, p := range c.partitions {
		if err := p.err(); err != nil {
			return err
		}
	}
	for _, t := range c.documentTopics() {
		if err := t.err(); err != nil {
			return err
		}
	}
	return nil
}

// close returns an error only for a disk that has failed. Damage is cured by the next open.
func (c *copies) close() error {
	for _, p := range c.partitions {
		p.close()
	}
	for _, t := range c.documentTopics() {
		t.close()
	}
	c.flow().Client.Close()
	if err := c.failure(); refusal.Is(err) {
		return err
	}
	return nil
}
