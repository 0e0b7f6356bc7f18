package view

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"time"

	"github.com/stockledger/stockledger/internal/clock"
	"github.com/stockledger/stockledger/internal/history"
	"github.com/stockledger/stockledger/ledger"
)

// An EventQuery selects the events with one id.
type EventQuery struct {
	SellerID, SKU, EventID string
	// Scope leaves out the events that have another location, or another origin.
	ledger.Scope
	// FollowUps asks for those of a Trace. That reads the SKU's entries since the id's first.
	FollowUps bool
}

// A Trace is what became of one event id.
type Trace struct {
	// Entry is that of the id's first event. It is absent if none was accepted or refused.
	Entry *ledger.Entry `json:"entry,omitempty"`
	// Others are the entries of later events that have the id in other locations or from other origins.
	Others     []ledger.Entry     `json:"others,omitempty"`
	Rejections []ledger.Rejection `json:"rejections"`
	// FollowUps are the applied entries that act on those events, oldest first: a reversal, or a hold's extensions
	// and its end.
	FollowUps []ledger.Entry `json:"followUps,omitempty"`
	// More says that a list was cut at DefaultLimit. A Scope finds the rest.
	More bool `json:"more,omitempty"`
}

// Event is Trace for an id in all locations and origins. If wait is not zero, it first does as AwaitEvent.
func (v *View) Event(ctx context.Context, sellerID, sku, eventID string, wait time.Duration) (Trace, error) {
	q := EventQuery{SellerID: sellerID, SKU: sku, EventID: eventID}
	if wait > 0 {
		if err := v.AwaitEvent(ctx, q, wait); err != nil {
			return Trace{}, err
		}
	}
	return v.Trace(ctx, q)
}

// Trace returns the entries and the rejections under an id, or ErrNotFound.
func (v *View) Trace(ctx context.Context, q EventQuery) (Trace, error) {
	q = v.canonicalEventQuery(q)
	rejections, moreRejections, err := v.rejectionsInScope(ctx, q, DefaultLimit)
	if err != nil {
		return Trace{}, err
	}
	entries, moreEntries, err := v.entriesInScope(ctx, q, 1+DefaultLimit)
	if err != nil {
		return Trace{}, err
	}
	trace := Trace{Rejections: rejections, More: moreRejections || moreEntries}
	if len(entries) > 0 {
		trace.Entry = &entries[0]
	}
	if len(entries) > 1 {
		trace.Others = entries[1:]
	}
	if len(entries) == 0 && len(rejections) == 0 {
		return trace, ErrNotFound
	}
	if !q.FollowUps || trace.Entry == nil {
		return trace, nil
	}
	followUps, moreFollowUps, err := v.followUps(ctx, q, trace.Entry)
	trace.FollowUps, trace.More = followUps, trace.More || moreFollowUps
	return trace, err
}

func (v *View) canonicalEventQuery(q EventQuery) EventQuery {
	for _, text := range []*string{&q.SellerID, &q.SKU, &q.EventID, &q.LocationID, &q.Origin} {
		*text = v.Canonical(*text)
	}
	return q
}

// AwaitEvent waits until the ledger has decided all that is in Kafka now, the view has
// those outcomes, and the id has one. So an event that was sent before the call is not
// mistaken for an earlier one with its id.
//
// If the time runs out, the error is ErrUndecided, ErrNotFound if the id has no outcome, or both.
func (v *View) AwaitEvent(ctx context.Context, q EventQuery, wait time.Duration) error {
	c, err := v.readable()
	if err != nil {
		return err
	}
	q = v.canonicalEventQuery(q)
	if _, err := v.hasOutcome(ctx, q); err != nil { // no wait would cure it in time
		return err
	}
	waiting, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	outcomes := []Part{StockOf(q.SellerID, q.SKU), AllRejections}
	unsettled := c.decisions.await(waiting)
	if unsettled == nil {
		unsettled = v.CatchUp(waiting, outcomes...)
	}
	found, err := v.hasOutcome(ctx, q)
	switch {
	case err != nil:
		return err
	case unsettled != nil && found:
		return undecided(unsettled)
	case unsettled != nil:
		return fmt.Errorf("%w: %w", ErrNotFound, undecided(unsettled))
	case found:
		return nil
	}
	if err := v.awaitAnyOutcome(waiting, q); err != nil {
		return err
	}
	// An entry and its rejection come by different topics.
	if err := v.CatchUp(waiting, outcomes...); err != nil {
		return undecided(err)
	}
	return nil
}

func undecided(cause error) error {
	if errors.Is(cause, context.DeadlineExceeded) {
		return ErrUndecided
	}
	return fmt.Errorf("%w: %w", ErrUndecided, cause)
}

// awaitAnyOutcome waits for an event that had not reached Kafka yet.
func (v *View) awaitAnyOutcome(ctx context.Context, q EventQuery) (err error) {
	found := false
	_ = v.changed.Await(ctx, func() bool {
		clock.Sleep(ctx, 10*time.Millisecond) // a busy view changes far too often for a search each time
		found, err = v.hasOutcome(ctx, q)
		return found || err != nil
	})
	if !found && ctx.Err() != nil {
		return ErrNotFound
	}
	return err
}

func (v *View) hasOutcome(ctx context.Context, q EventQuery) (bool, error) {
	if _, err := v.loadedDocuments(ctx, rejectionsOf); err != nil {
		return false, err
	}
	_, hasEntry, err := v.entriesInScope(ctx, q, 0)
	if hasEntry || err != nil {
		return hasEntry, err
	}
	_, hasRejection, err := v.rejectionsInScope(ctx, q, 0)
	return hasRejection, err
}

// entriesInScope returns up to limit entries, oldest first, and reports whether there are more.
func (v *View) entriesInScope(
	ctx context.Context, q EventQuery, limit int,
) (entries []ledger.Entry, more bool, err error) {
	key := ledger.Key(q.SellerID, q.SKU)
	err = v.readKey(key, func(s *history.Store) error {
		return s.EntriesWithID(ctx, key, q.EventID, nil, func(entry *ledger.Entry, _ int64) bool {
			if entry.IsConflict() || !q.Overlaps(entry.Scope()) {
				return true
			}
			more = len(entries) == limit
			if !more {
				entries = append(entries, *entry)
			}
			return !more
		})
	})
	return entries, more, err
}

// rejectionsInScope returns up to limit rejections, newest first, and reports whether there are more.
func (v *View) rejectionsInScope(
	ctx context.Context, q EventQuery, limit int,
) (rejections []ledger.Rejection, more bool, err error) {
	rejections = []ledger.Rejection{}
	withID := RejectionQuery{SellerID: q.SellerID, SKU: q.SKU, EventID: q.EventID, ofOneEvent: true}
	for rejection, err := range v.allRejections(ctx, withID) {
		switch {
		case err != nil:
			return nil, false, err
		case !q.Overlaps(scopeOf(rejection)):
			continue
		case len(rejections) == limit:
			return rejections, true, nil
		}
		rejections = append(rejections, rejection)
	}
	return rejections, false, nil
}

// scopeOf gives a record that could not be read as an event the scope that overlaps all.
func scopeOf(rejection ledger.Rejection) (scope ledger.Scope) {
	_ = json.Unmarshal(rejection.Original, &scope)
	return scope
}

// allRejections yields the rejections of all a query's pages, newest first.
func (v *View) allRejections(ctx context.Context, query RejectionQuery) iter.Seq2[ledger.Rejection, error] {
	return func(yield func(ledger.Rejection, error) bool) {
		for {
			page, next, err := v.Rejections(ctx, query)
			if err != nil {
				yield(ledger.Rejection{}, err)
				return
			}
			for _, rejection := range page {
				more := yield(rejection, nil)
				if !more {
					return
				}
			}
			if next == "" {
				return
			}
			query.Cursor = next
		}
	}
}

// Knows reports whether this very event has an entry. It is cheap.
func (v *View) Knows(e *ledger.Event) (known bool) {
	_ = v.readKey(e.Key(), func(s *history.Store) error {
		known = s.Knows(e)
		return nil
	})
	return known
}
