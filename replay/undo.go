package replay

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/stockledger/stockledger/internal/changelog"
	"github.com/stockledger/stockledger/internal/clock"
	"github.com/stockledger/stockledger/internal/intake"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/ledger"
)

// undo takes an entry's change back with an ordinary event, so that every consumer
// which sums the changelog is right again. It returns once that event has counted.
func (r *run) undo(ctx context.Context, plan *SetAsidePlan) error {
	search := undoSearch{run: r, plan: plan, rest: plan.Span}
	if done, err := search.next(ctx); done || err != nil {
		return err
	}
	event, err := r.undoEvent(ctx, plan)
	if err != nil {
		return err
	}
	sender, err := intake.NewSender(r.flow)
	if err != nil {
		return err
	}
	defer sender.Close()
	send := func() error { return sender.Start(ctx, []ledger.Event{event})() }
	if err := kafka.OutlastElection(ctx, send); err != nil {
		return err
	}
	for deadline := time.Now().Add(r.config.Wait); time.Now().Before(deadline); {
		if !clock.Sleep(ctx, 50*time.Millisecond) {
			return context.Cause(ctx)
		}
		if done, err := search.next(ctx); done || err != nil {
			return err
		}
	}
	const problem = "no processor took the event %s within %s; it waits in %s, and undoes the entry when one does. " +
		"Start one, and run this again to store the evidence"
	return fmt.Errorf(problem, plan.UndoneBy, r.config.Wait, sender.Topic())
}

// undoEvent has the entry's own time if it can, so that the stock is also right as of any past time.
func (r *run) undoEvent(ctx context.Context, plan *SetAsidePlan) (ledger.Event, error) {
	entry, err := r.entryAt(ctx, locate(plan.Partition, plan.From))
	if err != nil {
		return ledger.Event{}, err
	}
	horizons, err := r.horizons(ctx)
	event := ledger.Event{
		EventID: plan.UndoneBy, SellerID: entry.SellerID, SKU: entry.SKU,
		DeltaQuantity: plan.Change, EventTime: entry.EventTime, Reference: fmt.Sprintf("undoes seq %d", entry.Seq),
	}
	inRange := ledger.FirstYear <= event.EventTime.Year() && event.EventTime.Year() <= ledger.LastYear
	if !inRange || event.EventTime.UnixMilli() <= horizons[plan.Partition] {
		event.EventTime = time.Now()
	}
	return event, err
}

// An undoSearch reads the changelog after an entry, for the entry that undoes it.
type undoSearch struct {
	*run
	plan *SetAsidePlan
	rest kafka.Span
}

var errUndone = errors.New("the entry is undone")

// next reads what has been committed since the last call.
func (s *undoSearch) next(ctx context.Context) (done bool, err error) {
	s.rest.To, err = s.offset(ctx, s.rest, kafka.Stable)
	if err != nil {
		return false, err
	}
	var e ledger.Logged
	err = s.flow.Client.Each(ctx, s.rest, func(r *kafka.Record) error {
		isEntryOfKey := string(r.Key) == s.plan.Key && r.Transactional() && changelog.Decode(r, &e) == nil
		switch {
		case !isEntryOfKey || e.EventID != s.plan.UndoneBy:
			return nil
		case e.Change() == s.plan.Change:
			return errUndone
		}
		return fmt.Errorf("the event %s, which should undo the entry, has the entry with seq %d and did not",
			s.plan.UndoneBy, e.Seq)
	})
	s.rest.From = max(s.rest.From, s.rest.To)
	if errors.Is(err, errUndone) {
		return true, nil
	}
	return false, err
}
