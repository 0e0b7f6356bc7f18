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

// undo takes an entry back with ordinary events, so that every consumer which sums
// the changelog is right again. It returns once they have counted.
func (r *run) undo(ctx context.Context, plan *SetAsidePlan) error {
	for _, event := range plan.undo {
		if err := r.undoBy(ctx, event, plan.Span); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) undoBy(ctx context.Context, event ledger.Event, falseEntry kafka.Span) error {
	search := undoSearch{run: r, event: event, rest: falseEntry}
	if done, err := search.next(ctx); done || err != nil {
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
	return fmt.Errorf(problem, event.EventID, r.config.Wait, sender.Topic())
}

// An undoSearch reads the changelog after an entry, for the entry that undoes it.
type undoSearch struct {
	*run
	event ledger.Event
	rest  kafka.Span
}

func (s *undoSearch) isDoneBy(e *ledger.Entry) bool {
	if s.event.Releases != "" { // a false hold may have ended by itself
		return e.Releases == s.event.Releases && !e.IsConflict()
	}
	return e.Moved() == s.event.DeltaQuantity
}

// next reads what has been committed since the last call.
func (s *undoSearch) next(ctx context.Context) (done bool, err error) {
	s.rest.To, err = s.offset(ctx, s.rest, kafka.Stable)
	if err != nil {
		return false, err
	}
	key := s.event.Key()
	var e ledger.Logged
	err = s.flow.Client.Each(ctx, s.rest, func(r *kafka.Record) error {
		isEntryOfKey := string(r.Key) == key && r.Transactional() && changelog.Decode(r, &e) == nil
		switch {
		case !isEntryOfKey || e.EventID != s.event.EventID:
			return nil
		case s.isDoneBy(&e.Entry):
			return errFound
		}
		return fmt.Errorf("the event %s, which should undo the entry, has the entry with seq %d and did not",
			s.event.EventID, e.Seq)
	})
	s.rest.From = max(s.rest.From, s.rest.To)
	if errors.Is(err, errFound) {
		return true, nil
	}
	return false, err
}
