package revert

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/stockledger/stockledger/internal/clock"
	"github.com/stockledger/stockledger/internal/evidence"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/ledger"
)

const (
	// readsOfAPass are its survey's and its own.
	readsOfAPass = 2
	// batchEvents is how many reversals of a partition may be without an outcome.
	batchEvents  = 5000
	pollInterval = 10 * time.Millisecond
)

// A pass goes through the matching entries of a share that has been surveyed, and reverses them.
type pass struct {
	*survey
	// batch holds the reversals that are yet to be sent, and awaited the entries whose reversal has no outcome.
	batch   []ledger.Event
	awaited map[targetID]Match
	// keysToReverse has the hash of each key in which a dry run finds an entry to reverse.
	keysToReverse map[uint64]bool
}

func newPass(s *survey, keysToReverse map[uint64]bool) *pass {
	return &pass{survey: s, awaited: map[targetID]Match{}, keysToReverse: keysToReverse}
}

func (p *pass) reverseMatches(ctx context.Context, span kafka.Span) error {
	defer p.recordUndecided()
	p.advance(span.To-(p.matches.To-p.matches.From), 0)
	reached := p.matches.From
	visit := func(e *ledger.Logged) error {
		p.take(e)
		if len(p.batch) < batchEvents {
			return nil
		}
		return p.sendBatch(ctx)
	}
	err := p.scan(ctx, p.matches, visit, func(next int64) error {
		p.advance(next-reached, 0)
		reached = next
		return nil
	})
	if err != nil {
		return err
	}
	return p.sendBatch(ctx)
}

// take gives an entry its status, or puts its reversal in the batch.
func (p *pass) take(e *ledger.Logged) {
	if !p.filter.matchesEntry(&e.Entry) || p.strays[e.Offset] {
		return
	}
	target := targetOf(&e.Entry)
	if !p.share.hasTarget(target) || p.undoesAMatch(e, target) {
		return
	}
	match := matchOf(&e.Entry)
	match.Status, match.Refusal = p.statusOf(e, target)
	if !p.covered[p.partition].Has(e.Offset) {
		if match.Status != AlreadyReversed {
			p.matchedLater.Add(1)
		}
		return
	}
	if match.Status == ToReverse && p.sender != nil {
		p.batch = append(p.batch, reversalOf(&e.Entry, target))
		p.awaited[target] = match
		return
	}
	if match.Status == ToReverse {
		match.Change, match.MovedBack = p.effectOfReversing(e)
		p.keysToReverse[hashOfKey(e.RecordKey)] = true
	}
	p.record(match)
}

// undoesAMatch leaves out what has already put a matching entry right. So a revert
// that is repeated does not take its own reversals for entries that it has to leave.
func (p *pass) undoesAMatch(e *ledger.Logged, target targetID) bool {
	return e.Reverses != "" && p.reversals[target].targetMatches || p.undoingIDs[e.EventID]
}

func (p *pass) statusOf(e *ledger.Logged, target targetID) (Status, ledger.Reason) {
	coversEntry := func(aside evidence.SetAside) bool { return aside.Partition == p.partition && aside.Has(e.Offset) }
	if slices.ContainsFunc(p.undone, coversEntry) || p.importedUndone[e.Offset] {
		return AlreadyReversed, ""
	}
	if obstacle := obstacleIn(&e.Entry); obstacle != "" {
		return obstacle, ""
	}
	state, hasReversal := p.reversals[target]
	switch {
	case hasReversal && state.refusal == "":
		p.reversals[target] = reversalState{targetMatches: true}
		return AlreadyReversed, ""
	case hasReversal:
		return Refused, state.refusal
	case e.EventTime.UnixMilli() <= p.horizons[p.partition]:
		return Forgotten, ""
	}
	return ToReverse, ""
}

// sendBatch returns once each reversal has its entry.
func (p *pass) sendBatch(ctx context.Context) error {
	if len(p.batch) == 0 {
		return nil
	}
	send := func() error { return p.sender.Start(ctx, p.batch)() }
	if err := kafka.OutlastElection(ctx, send); err != nil {
		return err
	}
	p.batch = p.batch[:0]
	lastProgress := time.Now()
	for len(p.awaited) > 0 {
		before := len(p.awaited)
		if !clock.Sleep(ctx, pollInterval) {
			return context.Cause(ctx)
		}
		if err := p.readOutcomes(ctx); err != nil {
			return err
		}
		if len(p.awaited) < before {
			lastProgress = time.Now()
		}
		if time.Since(lastProgress) > p.config.Wait {
			const problem = "no processor has decided a reversal in partition %d for %s. Those that were sent " +
				"wait in %s, and count when one does. Start one, and run this again"
			return fmt.Errorf(problem, p.partition, p.config.Wait, p.sender.Topic())
		}
	}
	return nil
}

// readOutcomes carries the survey on over what has been committed since.
func (p *pass) readOutcomes(ctx context.Context) error {
	rest := kafka.Span{Topic: p.matches.Topic, Partition: p.partition, From: p.next}
	err := kafka.OutlastElection(ctx, func() (err error) {
		rest.To, err = p.flow.Client.Offset(ctx, rest.Topic, rest.Partition, kafka.Stable)
		return err
	})
	if err != nil {
		return err
	}
	return p.scan(ctx, rest, p.takeOutcome, func(next int64) error {
		p.next = next
		return nil
	})
}

func (p *pass) takeOutcome(e *ledger.Logged) error {
	if !p.foldEntry(e) || e.Reverses == "" {
		return nil
	}
	target := targetOf(&e.Entry)
	match, isAwaited := p.awaited[target]
	if !isAwaited || e.EventID != target.reversalID() {
		p.noteReversal(e) // another sender is at work too
		return nil
	}
	switch {
	case e.Kind == ledger.Applied:
		match.Status, match.Change = Reversed, e.Change()
		if match.Change == 0 {
			match.MovedBack = -e.ToDeltaQuantity
		}
	case e.Reason == ledger.AlreadyEnded:
		match.Status = AlreadyReversed
	default:
		match.Status, match.Refusal = Refused, e.Reason
	}
	delete(p.awaited, target)
	p.record(match)
	return nil
}

func (p *pass) recordUndecided() {
	for _, match := range p.awaited {
		match.Status = Undecided
		p.record(match)
	}
}
