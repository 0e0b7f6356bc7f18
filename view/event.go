package view

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/stockledger/stockledger/internal/clock"
	"github.com/stockledger/stockledger/internal/documents"
	"github.com/stockledger/stockledger/internal/history"
	"github.com/stockledger/stockledger/ledger"
)

// A Trace is what became of one event id.
type Trace struct {
	// Entry is that of the id's first event. It is absent if none was accepted or refused.
	Entry      *ledger.Entry      `json:"entry,omitempty"`
	Rejections []ledger.Rejection `json:"rejections"`
}

// Event returns an event's entry and the rejections under its id, or ErrNotFound.
// If wait is not zero, it first does as AwaitEvent.
func (v *View) Event(ctx context.Context, sellerID, sku, eventID string, wait time.Duration) (trace Trace, err error) {
	if wait > 0 {
		if err := v.AwaitEvent(ctx, sellerID, sku, eventID, wait); err != nil {
			return trace, err
		}
	}
	trace.Rejections, _, err = v.Rejections(ctx, RejectionQuery{SellerID: sellerID, SKU: sku, EventID: eventID})
	if err != nil {
		return trace, err
	}
	trace.Entry, err = v.firstEntry(ctx, sellerID, sku, eventID)
	if err == nil && trace.Entry == nil && len(trace.Rejections) == 0 {
		err = ErrNotFound
	}
	return trace, err
}

// AwaitEvent waits until the ledger has decided all that is in Kafka now, the view has
// those outcomes, and the id has one. So an event that was sent before the call is not
// mistaken for an earlier one with its id.
//
// If the time runs out, the error is ErrUndecided, ErrNotFound if the id has no outcome, or both.
func (v *View) AwaitEvent(ctx context.Context, sellerID, sku, eventID string, wait time.Duration) error {
	c, err := v.readable()
	if err != nil {
		return err
	}
	if _, err := v.hasOutcome(ctx, sellerID, sku, eventID); err != nil { // no wait would cure it in time
		return err
	}
	waiting, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	outcomes := []Part{StockOf(sellerID, sku), AllRejections}
	unsettled := c.decisions.await(waiting)
	if unsettled == nil {
		unsettled = v.CatchUp(waiting, outcomes...)
	}
	found, err := v.hasOutcome(ctx, sellerID, sku, eventID)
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
	if err := v.awaitOutcome(waiting, sellerID, sku, eventID); err != nil {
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

// awaitOutcome waits for an event that had not reached Kafka yet.
func (v *View) awaitOutcome(ctx context.Context, sellerID, sku, eventID string) (err error) {
	found := false
	_ = v.changed.await(ctx, func() bool {
		clock.Sleep(ctx, 10*time.Millisecond) // a busy view changes far more often
		found, err = v.hasOutcome(ctx, sellerID, sku, eventID)
		return found || err != nil
	})
	if !found && ctx.Err() != nil {
		return ErrNotFound
	}
	return err
}

func (v *View) hasOutcome(ctx context.Context, sellerID, sku, eventID string) (bool, error) {
	t, err := v.loadedDocuments(ctx, rejectionsOf)
	if err != nil {
		return false, err
	}
	entry, err := v.firstEntry(ctx, sellerID, sku, eventID)
	if entry != nil || err != nil {
		return entry != nil, err
	}
	rejected := false
	err = t.read(func(s *documents.Store) error {
		// A page with room for none reads no document, and has a cursor if there is any.
		_, next, err := s.List(ctx, documents.Query{Term: eventTerm(sellerID, sku, eventID)})
		rejected = next != ""
		return err
	})
	return rejected, err
}

// firstEntry returns the entry of the first event that had an id, or nil.
func (v *View) firstEntry(ctx context.Context, sellerID, sku, eventID string) (entry *ledger.Entry, err error) {
	key := ledger.Key(sellerID, sku)
	err = v.readKey(key, func(s *history.Store) error {
		return s.EntriesWithID(ctx, key, eventID, nil, func(e *ledger.Entry) bool {
			entry = e
			return false
		})
	})
	return entry, err
}

// Knows reports whether this very event has an entry. It is cheap.
func (v *View) Knows(e *ledger.Event) (known bool) {
	_ = v.readKey(e.Key(), func(s *history.Store) error {
		known = s.Knows(e)
		return nil
	})
	return known
}
