package view

import (
	"context"
	"errors"
	"time"

	"github.com/stockledger/stockledger/internal/changelog"
	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/folder"
	"github.com/stockledger/stockledger/internal/history"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/internal/refusal"
	"github.com/stockledger/stockledger/internal/store"
	"github.com/stockledger/stockledger/ledger"
)

// copies is all that a view holds of its flow.
type copies struct {
	latest *latestFlow
	dir    *store.Dir
	budget store.Budget
	// stock is the topic that the partitions copy.
	stock        *topic
	stockTopicID string
	partitions   []*partition
	// rejections, evidence, orders and decisions are nil in a stock-only view.
	rejections, evidence *documentTopic
	orders               *orderTopic
	decisions            *decisions
}

// owner returns the partition that holds a key.
func (c *copies) owner(key string) *partition {
	return c.partitions[ledger.Owner([]byte(key), int32(len(c.partitions)))]
}

func (c *copies) checkpoints() (all []changelog.Checkpoint) {
	for _, p := range c.partitions {
		all = append(all, p.checkpoint())
	}
	return all
}

// stockTopic names the topic that the stock comes from.
func (v *View) stockTopic() string {
	if v.config.StockOnly {
		return v.name.Stock()
	}
	return v.name.Table()
}

func (v *View) openCopies(ctx context.Context, dir *store.Dir) (*copies, error) {
	f, err := flow.Open(ctx, v.config.Kafka, string(v.name))
	if errors.Is(err, flow.ErrNoFlow) {
		err = errors.Join(dir.Check(""), err)
	}
	if err != nil {
		return nil, err
	}
	latest := new(latestFlow)
	latest.Store(&flowState{Flow: f})
	c := &copies{
		latest: latest,
		dir:    dir,
		budget: store.Budget{Memory: v.config.Memory, Partitions: f.Partitions},
		stock:  newTopic(v.stockTopic(), f.Partitions, latest),
	}
	if err := v.openStock(ctx, c); err != nil {
		_ = c.close() // the first error is the one to report
		return nil, err
	}
	if !v.config.StockOnly {
		c.rejections = v.newRejections(c)
		c.evidence = v.newEvidence(c)
		c.orders = v.newOrders(c)
		c.decisions = newDecisions()
	}
	return c, nil
}

func (v *View) openStock(ctx context.Context, c *copies) error {
	if !c.flow().Opened && !c.flow().IsImporting() {
		return errors.New("the opening stock is not complete")
	}
	if err := v.verify(ctx, c); err != nil {
		return err
	}
	described, stable, err := c.describeStock(ctx)
	if err != nil {
		return err
	}
	if !v.config.StockOnly && endsBeforeImport(c.flow(), stable) {
		c.latest.Store(&flowState{Flow: c.flow(), importSeenAt: time.Now()})
	}
	// The recorded id stays when brokers that had none give the changelog one.
	c.stockTopicID = c.flow().TableID
	if v.config.StockOnly {
		c.stockTopicID = flow.TopicID(described)
	}
	if err := c.bindDir(ctx, stable); err != nil {
		return err
	}
	if err := v.saveFlow(c); err != nil {
		return err
	}
	for n := range described.Partitions {
		name := c.partitionStoreName(n)
		opened, err := v.openHistory(c, name)
		if err != nil {
			return err
		}
		p := &partition{view: v, copies: c, number: n, name: name, store: opened}
		p.reader = changelog.NewReader(v.log)
		c.partitions = append(c.partitions, p)
		c.stock.partitions[n].Copy = p
	}
	return nil
}

// endsBeforeImport reports whether some of an import's last entries cannot be read yet.
// Kafka ends a transaction in one partition after another.
func endsBeforeImport(f *flow.Flow, stable []int64) bool {
	for n, offset := range stable {
		if f.Lineage != nil && f.WasImported(f.Name.Table(), int32(n), offset) {
			return true
		}
	}
	return false
}

func (v *View) openHistory(c *copies, name string) (*history.Store, error) {
	if v.keepsRecords() {
		return history.OpenWithLog(c.dir, name, c.budget)
	}
	return history.Open(c.dir, name, c.budget)
}

// bindDir gives the folder to the flow, unless it may be the last copy of some
// entries. Then nothing in it is changed.
func (c *copies) bindDir(ctx context.Context, stable []int64) error {
	f := c.flow()
	if err := c.dir.Check(f.ID); err != nil {
		return err
	}
	for n := range f.Partitions {
		name := c.partitionStoreName(n)
		// An offline partition's copy is proved later, if opening it leaves it as it is.
		if stable[n] == kafka.Unknown && history.IsCurrent(c.dir, name) && !c.dir.IsInDoubt() {
			continue
		}
		if err := c.proveStock(ctx, n, c.dir.Peek(name)); err != nil {
			return err
		}
	}
	if c.dir.IsInDoubt() && f.Format().HasOrders() { // otherwise their copy is proved when it is opened
		for _, name := range folder.StoreNames(c.dir, f.Name.Orders()) {
			if err := c.proveOrders(ctx, name); err != nil {
				return err
			}
		}
	}
	return c.dir.Bind(f.ID)
}

// proveStock refuses a partition's store if its rows or its record log have what Kafka has lost.
func (c *copies) proveStock(ctx context.Context, partition int32, rows changelog.Checkpoint) error {
	read := furthest(rows, c.dir.PeekLog(c.partitionStoreName(partition), 0))
	return read.Prove(ctx, c.flow().Client, c.stock.name, partition)
}

// furthest chooses between the checkpoints of a store's rows and of its record log. After a kill the log is ahead.
func furthest(rows, log changelog.Checkpoint) changelog.Checkpoint {
	if log.Position >= rows.Position {
		return log
	}
	return rows
}

func (c *copies) partitionStoreName(partition int32) string {
	return folder.PartitionStoreName(c.stock.name, c.stockTopicID, partition)
}

// failure returns the error of any partition's store that has failed.
func (c *copies) failure() error {
	for _, p := range c.partitions {
		if err := p.err(); err != nil {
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
	c.flow().Client.Close()
	if err := c.failure(); refusal.Is(err) {
		return err
	}
	return nil
}
