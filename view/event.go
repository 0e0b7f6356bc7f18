package view

import (
	"context"
	"time"

	"github.com/stockledger/stockledger/internal/clock"
	"github.com/stockledger/stockledger/internal/history"
	"github.com/stockledger/stockledger/ledger"
)

// A Trace is what became of one event id.
type Trace struct {
	// Entry is that of the id's first event. It is absent if none was accepted or refused.
	Entry      *ledger.Entry      `json:"entry,omitempty"`
	Rejections []ledger.Rejection `json:"rejections"`
}

// Event returns an event's entry and the rejections under its id. It waits up
// to wait for there to be any, and then returns ErrNotFound.
func (v *View) Event(ctx context.Context, sellerID, sku, eventID string, wait time.Duration) (trace Trace, err error) {
	waiting, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	looked := false
	gaveUp := v.changed.await(waiting, func() bool {
		if looked { // each look writes the store's newest rows out, so not too often
			clock.Sleep(waiting, 5*time.Millisecond)
		}
		looked = true
		trace, err = v.trace(ctx, sellerID, sku, eventID)
		return err != nil || trace.Entry != nil || len(trace.Rejections) > 0
	})
	if gaveUp != nil {
		return trace, ErrNotFound
	}
	return trace, err
}

func (v *View) trace(ctx context.Context, sellerID, sku, eventID string) (trace Trace, err error) {
	trace.Rejections, _, err = v.Rejections(ctx, RejectionQuery{SellerID: sellerID, SKU: sku, EventID: eventID})
	if err != nil {
		return trace, err
	}
	if err := v.readKey(ledger.Key(sellerID, sku), (*history.Store).Sync); err != nil {
		return trace, err
	}
	trace.Entry, err = v.entry(sellerID, sku, eventID)
	return trace, err
}

func (v *View) entry(sellerID, sku, eventID string) (entry *ledger.Entry, err error) {
	err = v.readKey(ledger.Key(sellerID, sku), func(s *history.Store) (err error) {
		entry, err = s.Entry(sellerID, sku, eventID)
		return err
	})
	return entry, err
}

// Knows reports whether this very event has an entry. It is cheap, and may
// overlook the newest entries.
func (v *View) Knows(e *ledger.Event) bool {
	entry, _ := v.entry(e.SellerID, e.SKU, e.EventID)
	return entry != nil && entry.Content() == e.Content()
}
