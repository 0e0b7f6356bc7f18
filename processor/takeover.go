package processor

import (
	"context"
	"log/slog"
	"time"

	"github.com/stockledger/stockledger/internal/changelog"
	"github.com/stockledger/stockledger/internal/clock"
	"github.com/stockledger/stockledger/internal/engine"
	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/internal/state"
	"github.com/stockledger/stockledger/ledger"
)

// takeOver fences the partition's last owner, and then reads what that may have changed.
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
	p.facts, err = s.facts.read(p.ctx, s.flow)
	if err != nil {
		return err
	}
	p.flow = p.facts.flow
	if wasImportedAgain(s.flow, p.flow) {
		s.fail(errImportedAgain)
		return errImportedAgain
	}
	if p.flow.Format() != s.flow.Format() { // the session knows nothing of the topics that came with it
		s.fail(errUpgraded)
		return errUpgraded
	}
	var memory engine.Memory
	if p.store != nil {
		memory = p.store
	}
	p.engine = engine.New(p.number, memory, p.facts.horizons[p.number], p.parking.NewQueue)
	if p.store == nil || !p.flow.Format().HasOrders() {
		return nil
	}
	return p.takeOverOrders()
}

// checkRestored is needed because Goka takes some interruptions for success.
func (p *partition) checkRestored() error {
	var position int64
	if p.store != nil {
		position = p.store.Checkpoint().Position
	}
	return p.owner.Resume(position)
}

// ownedChangelog is a partition's changelog in Kafka, as an engine.Changelog.
type ownedChangelog struct{ partition *partition }

func (c ownedChangelog) Fence() (err error) {
	p, s := c.partition, c.partition.session
	// Kafka never answers while it cannot end the last owner's transaction, and the log should say so.
	ctx, cancel := context.WithTimeout(p.ctx, 2*transactionTimeout)
	defer cancel()
	p.writer, err = kafka.Fence(ctx, s.config.Kafka, kafka.WriterOptions{
		TransactionalID: s.name.TransactionalID(p.number),
		Timeout:         transactionTimeout,
	})
	if err != nil {
		return err
	}
	return p.endLeftovers()
}

// End may be inside another producer's open transaction. The restore reads
// committed records up to it, and so waits that out.
func (c ownedChangelog) End() (int64, error) {
	p, s := c.partition, c.partition.session
	if p.store == nil {
		return 0, nil
	}
	return s.flow.Client.Offset(p.ctx, p.changelogTopic, p.number, kafka.End)
}

func (c ownedChangelog) ProveStore() error {
	p, s := c.partition, c.partition.session
	if p.store == nil {
		return nil
	}
	return p.store.Checkpoint().Prove(p.ctx, s.flow.Client, p.changelogTopic, p.number)
}

func (c ownedChangelog) CountTransactional(from, to int64) (int, error) {
	return c.partition.countTransactional(c.partition.changelogTopic, from, to)
}

func (p *partition) countTransactional(topic string, from, to int64) (int, error) {
	ctx, cancel := context.WithTimeout(p.committing, transactionTimeout)
	defer cancel()
	span := kafka.Span{Topic: topic, Partition: p.number, From: from, To: to}
	return p.session.flow.Client.CountTransactional(ctx, span)
}

// A storeCopy is a store as a gokaio.Copy.
type storeCopy struct {
	store  *state.Store
	fold   ledger.Fold
	reader *changelog.Reader
}

func newStoreCopy(f *flow.Flow, partition int32, store *state.Store, log *slog.Logger) storeCopy {
	return storeCopy{store: store, fold: f.Fold(partition), reader: changelog.NewReader(log)}
}

func (c storeCopy) Position() int64               { return c.store.Checkpoint().Position }
func (c storeCopy) Apply(chunk kafka.Chunk) error { return c.reader.Apply(c.store, c.fold, chunk) }

// unrestored returns the changelog offsets that each owned store still lacks.
func (s *session) unrestored() map[int32]int64 {
	left := map[int32]int64{}
	for n, store := range s.stores.all() {
		if latest := s.partitions[n]; latest != nil && latest.Load() != nil {
			left[n] = max(0, latest.Load().restoreTo.Load()-store.Checkpoint().Position)
		}
	}
	return left
}

func (s *session) logRestore() {
	for clock.Sleep(s.ctx, 2*time.Second) {
		var total int64
		for _, left := range s.unrestored() {
			total += left
		}
		if total > 0 {
			s.log.Info("restoring from the changelog", "offsetsLeft", total)
		}
	}
}
