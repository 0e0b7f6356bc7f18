package processor

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/stockledger/stockledger/internal/changelog"
	"github.com/stockledger/stockledger/internal/clock"
	"github.com/stockledger/stockledger/internal/engine"
	"github.com/stockledger/stockledger/internal/gokaio"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/internal/state"
	"github.com/stockledger/stockledger/ledger"
)

// takeOver fences the partitions' last owners, and then reads what they may have
// changed in the flow.
func (s *session) takeOver() error {
	var group errgroup.Group
	group.SetLimit(16)
	for _, p := range s.partitions {
		group.Go(p.takeOver)
	}
	if err := group.Wait(); err != nil {
		return err
	}
	latest, err := s.flow.Latest(s.ctx)
	if err != nil {
		return err
	}
	s.flow = latest
	horizons, err := s.flow.Horizons(s.ctx)
	for n, p := range s.partitions {
		p.engine = engine.New(n, p.store, horizons[n])
	}
	return err
}

func (p *partition) takeOver() (err error) {
	s := p.session
	if p.number < s.flow.Partitions {
		p.store, err = s.stores.open(s.flow, p.number)
		if err != nil {
			return err
		}
	}
	p.owner, err = engine.TakeOver(ownedChangelog{p})
	if err != nil {
		return err
	}
	p.restoreTo.Store(p.owner.RestoreTo())
	return nil
}

// resume checks the restore itself, because Goka takes some interruptions for success.
func (p *partition) resume() error {
	var position int64
	if p.store != nil {
		position = p.store.Checkpoint().Position
	}
	if err := p.owner.Resume(position); err != nil {
		return fmt.Errorf("partition %d: %w", p.number, err)
	}
	return nil
}

// ownedChangelog is a partition's changelog in Kafka, as an engine.Changelog.
type ownedChangelog struct{ partition *partition }

func (c ownedChangelog) Fence() (err error) {
	p, s := c.partition, c.partition.session
	p.writer, err = kafka.Fence(s.ctx, s.config.Kafka, kafka.WriterOptions{
		TransactionalID: s.name.TransactionalID(p.number),
		Timeout:         transactionTimeout,
	})
	return err
}

// End may be inside another producer's open transaction. The restore reads
// committed records up to it, and so waits that out.
func (c ownedChangelog) End() (int64, error) {
	p, s := c.partition, c.partition.session
	if p.store == nil {
		return 0, nil
	}
	return s.flow.Client.Offset(s.ctx, s.changelogTopic, p.number, kafka.End)
}

func (c ownedChangelog) ProveStore() error {
	p, s := c.partition, c.partition.session
	if p.store == nil {
		return nil
	}
	return p.store.Checkpoint().Prove(s.ctx, s.flow.Client, s.changelogTopic, p.number)
}

func (c ownedChangelog) CountTransactional(from, to int64) (int, error) {
	p, s := c.partition, c.partition.session
	ctx, cancel := context.WithTimeout(s.committing, transactionTimeout)
	defer cancel()
	span := kafka.Span{Topic: s.changelogTopic, Partition: p.number, From: from, To: to}
	return s.flow.Client.CountTransactional(ctx, span)
}

// newTable gives Goka each store, and the offset to restore it to.
func (s *session) newTable() (*gokaio.Table, error) {
	table := gokaio.NewTable(s.ctx, s.flow.Client, s.changelogTopic, s.flow.Partitions, s.check)
	for n := range s.flow.Partitions {
		p, owned := s.partitions[n]
		switch {
		case owned:
			table.SetCopy(n, s.newCopy(n, p.store), p.owner.RestoreTo())
		case s.config.Standby:
			standby, err := s.openStandby(n)
			if err != nil {
				return nil, err
			}
			// It follows from where it is, and holds nobody up.
			table.SetCopy(n, s.newCopy(n, standby), standby.Checkpoint().Position)
		}
	}
	return table, nil
}

func (s *session) openStandby(partition int32) (*state.Store, error) {
	standby, err := s.stores.open(s.flow, partition)
	if err != nil {
		return nil, err
	}
	return standby, standby.Checkpoint().Prove(s.ctx, s.flow.Client, s.changelogTopic, partition)
}

// A storeCopy is a store as a gokaio.Copy.
type storeCopy struct {
	store  *state.Store
	fold   ledger.Fold
	reader *changelog.Reader
}

func (s *session) newCopy(partition int32, store *state.Store) storeCopy {
	return storeCopy{store: store, fold: s.flow.Fold(partition), reader: changelog.NewReader(s.log)}
}

func (c storeCopy) Position() int64               { return c.store.Checkpoint().Position }
func (c storeCopy) Apply(chunk kafka.Chunk) error { return c.reader.Apply(c.store, c.fold, chunk) }

// unrestored returns the changelog offsets that each owned store still lacks.
func (s *session) unrestored() map[int32]int64 {
	left := map[int32]int64{}
	for n, store := range s.stores.all() {
		if p, owned := s.partitions[n]; owned {
			left[n] = max(0, p.restoreTo.Load()-store.Checkpoint().Position)
		}
	}
	return left
}

func (s *session) logRestore() {
	for clock.Sleep(s.ctx, 2*time.Second) && !s.processing.Load() {
		var total int64
		for _, left := range s.unrestored() {
			total += left
		}
		s.log.Info("restoring from the changelog", "offsetsLeft", total)
	}
}
