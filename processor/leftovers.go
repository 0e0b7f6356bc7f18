package processor

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/stockledger/stockledger/internal/clock"
	"github.com/stockledger/stockledger/internal/kafka"
)

// leftoversCheckedEvery is how soon leftovers are found in a partition that was offline.
const leftoversCheckedEvery = 500 * time.Millisecond

var errLeftovers = errors.New("an earlier owner's transaction is open in a partition that is back online")

func (p *partition) findLeftovers() (*kafka.Leftovers, error) {
	name := p.session.name
	written := []string{name.Table(), name.FlowTopic(), name.Loop(), name.Stock(), name.Rejected()}
	found, err := p.writer.FindLeftovers(p.ctx, p.session.flow.Client, written)
	if err == nil {
		p.leftovers.Store(found)
	}
	return found, err
}

// endLeftovers ends a transaction of an earlier owner in the partitions where Kafka has not.
//
// Nobody knows its outcome any more, but its input is read again. So its entries are aborted,
// and will be decided anew. Its other records are committed, because its entries may have
// been, and their events would then be duplicates that write nothing.
func (p *partition) endLeftovers() error {
	found, err := p.findLeftovers()
	if err != nil {
		return err
	}
	for topic := range found.Unreadable {
		p.log.Warn("commits are not checked without Read on the topic; see docs/security.md", "topic", topic)
	}
	for _, place := range found.Places {
		p.log.Warn("ending a transaction that Kafka has left open", "in", place.String())
		end := p.writer.CommitLeftover
		if place.Topic == p.changelogTopic || place.Topic == p.session.name.FlowTopic() {
			end = p.writer.AbortLeftover
		}
		if err := end(p.ctx, place); err != nil {
			return err
		}
	}
	if len(found.Unsettled) > 0 {
		p.watchers.Go(p.watchForLeftovers)
	}
	return nil
}

// watchForLeftovers runs until every partition has answered that it has none. If one has
// some, it ends the ownership, so that the next take-over deals with them.
func (p *partition) watchForLeftovers() {
	for clock.Sleep(p.ctx, leftoversCheckedEvery) {
		found, err := p.findLeftovers()
		switch {
		case err != nil: // the next try may do better
		case len(found.Places) > 0:
			p.check(errLeftovers)
		case len(found.Unsettled) == 0:
			return
		}
	}
}

// awaitSettled returns once none of some records is for a partition that may have leftovers.
func (p *partition) awaitSettled(ctx context.Context, records []kafka.Record) error {
	for {
		place, isInTheWay := p.leftovers.Load().InTheWayOf(records)
		if !isInTheWay {
			return nil
		}
		if !clock.Sleep(ctx, leftoversCheckedEvery/2) {
			return fmt.Errorf("%v does not answer: %w", place, ctx.Err())
		}
	}
}
