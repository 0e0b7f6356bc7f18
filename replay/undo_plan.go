package replay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"time"

	"github.com/stockledger/stockledger/internal/changelog"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/ledger"
)

// An undoPlanner works out the ordinary events that take a false entry back. It does not use a
// reversal, which names its target by an id that a real event may have too.
type undoPlanner struct {
	*run
	ctx   context.Context
	entry ledger.Entry
	at    location
	// table is the entry's partition, and readErr the first failure to read it.
	table   kafka.Span
	readErr error
}

// planUndo returns the events, which lack their ids, and what they do to the key's stock.
func (r *run) planUndo(ctx context.Context, at location) (events []ledger.Event, change int64, err error) {
	p := undoPlanner{run: r, ctx: ctx, at: at, table: kafka.Span{Topic: r.flow.Name.Table(), Partition: at.partition()}}
	p.entry, err = r.entryAt(ctx, at)
	if err != nil || p.entry.Kind != ledger.Applied {
		return nil, 0, err
	}
	p.table.To, err = r.offset(ctx, p.table, kafka.Stable)
	if err != nil {
		return nil, 0, err
	}
	if err := p.checkCanUndo(); err != nil {
		return nil, 0, err
	}
	events, change, err = p.adjustments()
	if err != nil {
		return nil, 0, err
	}
	if e := &p.entry; e.HeldDelta > 0 && e.HoldID != "" {
		release := p.event(e.LocationID, time.Now())
		release.Releases, release.Origin = e.HoldID, e.Origin
		events = append(events, release)
	}
	return events, change, nil
}

func (p *undoPlanner) checkCanUndo() error {
	var why string
	switch e := &p.entry; {
	case e.IsCount() && time.Until(e.EventTime) > 0:
		why = "it is a count that hides every movement until " + e.EventTime.UTC().Format(time.RFC3339)
	case e.HeldDelta > 0 && e.OrderID != "":
		why = "no event can name the hold of an order's line"
	case e.HeldDelta > 0 && p.hasEarlierHold():
		why = "a release would also end the real hold with its id"
	default:
		return p.readErr
	}
	const problem = "no event can undo the false entry at %d:%d, since %s; use SetAsideRequest.Keep, and see %s"
	return fmt.Errorf(problem, p.at.partition(), p.at.offset(), why, ruleRunbook)
}

// hasEarlierHold reports whether the entry has opened a hold that was open already.
func (p *undoPlanner) hasEarlierHold() (isOpen bool) {
	for e := range p.entries {
		isSameHold := e.HoldID == p.entry.HoldID && e.Scope() == p.entry.Scope() && e.OrderID == ""
		if e.Offset < p.at.offset() && isSameHold && e.HeldChange() != 0 {
			isOpen = e.HeldChange() > 0
		}
	}
	return isOpen
}

// adjustments have the entry's own time if they can, so that the stock is also right as of any past time.
func (p *undoPlanner) adjustments() (events []ledger.Event, change int64, err error) {
	horizons, err := p.horizons(p.ctx)
	if err != nil {
		return nil, 0, err
	}
	at := p.entry.EventTime
	if p.entry.IsCount() { // it would absorb a movement of its own time
		at = at.Add(time.Nanosecond)
	}
	happenedBy := at.UnixNano()
	inRange := ledger.FirstYear <= at.Year() && at.Year() <= ledger.LastYear
	if !inRange || at.UnixMilli() <= horizons[p.at.partition()] {
		at, happenedBy = time.Now(), ledger.EndOfTime
	}
	locationIDs := []string{p.entry.LocationID}
	if to := p.entry.ToLocationID; to != "" && to != p.entry.LocationID {
		locationIDs = append(locationIDs, to)
	}
	for _, locationID := range locationIDs {
		event := p.event(locationID, at)
		event.DeltaQuantity, err = p.difference(locationID, happenedBy)
		if err != nil {
			return nil, 0, err
		}
		if event.DeltaQuantity == 0 {
			continue
		}
		// A later count may have put the present stock right already.
		present, err := p.difference(locationID, ledger.EndOfTime)
		if err != nil {
			return nil, 0, err
		}
		events, change = append(events, event), change+present
	}
	return events, change, nil
}

func (p *undoPlanner) event(locationID string, at time.Time) ledger.Event {
	return ledger.Event{
		SellerID: p.entry.SellerID, SKU: p.entry.SKU, LocationID: locationID, EventTime: at,
		Reference: fmt.Sprintf("undoes seq %d", p.entry.Seq),
	}
}

// difference returns how much more one location would have had at a time, without the entry.
func (p *undoPlanner) difference(locationID string, happenedBy int64) (int64, error) {
	const noOffset = -1
	with, withErr := ledger.AsOf(p.movements(locationID, noOffset), happenedBy, ledger.EndOfTime)
	without, withoutErr := ledger.AsOf(p.movements(locationID, p.at.offset()), happenedBy, ledger.EndOfTime)
	return without.Quantity - with.Quantity, cmp.Or(p.readErr, withErr, withoutErr)
}

// movements yields those of one of the key's locations, except that of the entry at an offset.
func (p *undoPlanner) movements(locationID string, except int64) iter.Seq[ledger.Movement] {
	return ledger.InLocation(func(yield func(ledger.Movement) bool) {
		for e := range p.entries {
			m, isApplied := e.Movement()
			if isApplied && e.Offset != except && !yield(m) {
				return
			}
		}
	}, locationID)
}

// entries reads the key's entries from Kafka each time, since there can be any number of them.
func (p *undoPlanner) entries(yield func(*ledger.Logged) bool) {
	key, fold := p.entry.Key(), p.flow.Fold(p.at.partition())
	var e ledger.Logged
	var level ledger.Level
	err := p.flow.Client.Each(p.ctx, p.table, func(record *kafka.Record) error {
		if string(record.Key) != key || changelog.Decode(record, &e) != nil {
			return nil
		}
		folded := fold.Next(level, &e)
		level = folded.Level
		if folded.Counted && !yield(&e) {
			return errFound
		}
		return nil
	})
	if !errors.Is(err, errFound) {
		p.readErr = cmp.Or(p.readErr, err)
	}
}
