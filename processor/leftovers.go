package processor

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/stockledger/stockledger/internal/clock"
	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/kafka"
)

// leftoversCheckedEvery is how soon leftovers are found in a partition that was offline.
const leftoversCheckedEvery = 500 * time.Millisecond

var errLeftovers = errors.New("an earlier owner's transaction is open in a partition that is back online")

func (p *partition) findLeftovers() (*kafka.Leftovers, error) {
	name := p.session.name
	written := []string{name.Table(), name.FlowTopic(), name.Loop(), name.Stock(), name.Rejected()}
	if p.session.flow.Format().HasOrders() {
		written = append(written, name.Orders())
	}
	found, err := p.writer.FindLeftovers(p.ctx, p.session.flow.Client, written)
	if err == nil {
		p.leftovers.Store(found)
	}
	return found, err
}

// endLeftovers ends a transaction of an earlier owner in the partitions where Kafka has not.
func (p *partition) endLeftovers() error {
	found, err := p.findLeftovers()
	if err != nil {
		return err
	}
	for topic := range found.Unreadable {
		p.log.Warn("commits are not checked without Read on the topic; see docs/security.md", "topic", topic)
	}
	for place, from := range found.From {
		counts, err := p.leftoverCounts(place, from)
		if err != nil {
			return err
		}
		p.log.Warn("ending a transaction that Kafka has left open", "in", place.String(), "committing", counts)
		end := p.writer.AbortLeftover
		if counts {
			end = p.writer.CommitLeftover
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

// leftoverCounts chooses an outcome that is safe whatever the transaction's was. The
// reasons are in docs/design.md, under "Dropped markers".
func (p *partition) leftoverCounts(place kafka.Place, from int64) (bool, error) {
	if place.Topic != p.changelogTopic || p.store == nil {
		return place.Topic != p.session.name.FlowTopic(), nil
	}
	// The stored positions are left out, because the flow topic may have a leftover too.
	noted, err := p.session.flow.NotedEnds(p.ctx, flow.Progress{})
	return max(noted[p.number].Position, p.store.Checkpoint().Position) > from, err
}

// watchForLeftovers runs until every partition has answered that it has none. If one has
// some, it ends the ownership, so that the next take-over deals with them.
func (p *partition) watchForLeftovers() {
	for clock.Sleep(p.ctx, leftoversCheckedEvery) {
		found, err := p.findLeftovers()
		switch {
		case err != nil: // the next try may do better
		case len(found.From) > 0:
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
