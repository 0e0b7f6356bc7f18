package ledger

import (
	"strconv"
	"time"
)

// A Line is one line of an order, as the order's owner gives it to the owner of its key.
// There it is a hold that only its order can end.
type Line struct {
	OrderID string
	OrderLine
	// EventTime is that of the entry that is asked for, and Source is the order's.
	EventTime time.Time
	Source    Source
}

// Line returns one of the order's lines, dated as its state asks.
func (o *Order) Line(index int) Line {
	line := Line{OrderID: o.OrderID, OrderLine: o.Lines[index], EventTime: o.EventTime, Source: o.Source}
	switch {
	case o.State == OrderHeld:
		line.EventTime = o.UpdatedAt
	case o.Ending != "" && o.State == o.Ending.ending():
		line.EventTime = o.EndingTime
	}
	return line
}

// HoldName returns the name of the line's hold.
func (l *Line) HoldName() HoldName {
	return HoldName{ID: l.OrderID, Scope: Scope{LocationID: l.LocationID}, OrderID: l.OrderID}
}

// Hold returns the event that holds the line, whose key is given. Decide decides it like any other.
func (l *Line) Hold(key string) Delivery {
	d := l.delivery(l.OrderID)
	d.HoldQuantity = &l.Quantity
	d.ID = d.Event.ID(key)
	return d
}

func (l *Line) delivery(eventID string) Delivery {
	event := Event{
		EventID: eventID, SellerID: l.SellerID, SKU: l.SKU, LocationID: l.LocationID, EventTime: l.EventTime,
		OrderID: l.OrderID,
	}
	return Delivery{Event: event, Source: l.Source, Format: LatestFormat}
}

// A Settlement is what has become of an order that is decided.
type Settlement struct {
	State OrderState
	// ExpiresMillis is set if the order is held.
	ExpiresMillis int64
}

// Settle fills in the entry that brings a line to its order's state, and reports whether one
// is due. A settlement that comes again, or after a later one, needs none. The ID is that of the entry's event.
func (l *Line) Settle(e *Entry, state *State, to Settlement) (id ID, due bool, err error) {
	if l.OrderLine == ErasedLine {
		return id, false, nil
	}
	hold, isOpen, err := state.Details.Hold(state.Key, l.HoldName())
	var d Delivery
	var decision Decision
	switch {
	case err != nil || !isOpen && to.State != OrderRefused:
	case !isOpen:
		d, decision, err = l.refuseLate(state)
	case to.State == OrderExpired:
		RecordExpiry(e, state.Key, hold, state.Level, state.Now)
		return id, true, nil
	case to.State == OrderHeld:
		d, decision, err = l.extend(state, hold, to.ExpiresMillis)
	case to.State == OrderTaken:
		d, decision, err = l.confirm(state, hold)
	default:
		d = l.delivery(Release.Name + ":" + l.OrderID)
		d.Releases = l.OrderID
		decision = Effect{HoldID: hold.ID, HeldDelta: -hold.Quantity}.Decision()
	}
	if err != nil || decision.Kind == "" {
		return id, false, err
	}
	decision.Record(e, &d, state.Level, state.Now)
	return d.ID, true, nil
}

// refuseLate decides a line whose order was refused before the line's turn. Its entry
// keeps the line from being held when that turn comes.
func (l *Line) refuseLate(state *State) (Delivery, Decision, error) {
	d := l.Hold(state.Key)
	decision, err := Decide(state, &d)
	if err != nil || decision.Kind == "" {
		return d, Decision{}, err
	}
	return d, refuse(AlreadyEnded, "the order was refused for another line").Decision(), nil
}

// extend names its event after the expiry, so that an earlier extension is known when it comes again.
func (l *Line) extend(state *State, hold OpenHold, expiresMillis int64) (Delivery, Decision, error) {
	d := l.delivery(Extend.Name + ":" + l.OrderID + ":" + strconv.FormatInt(expiresMillis, 10))
	d.Extends = l.OrderID
	d.ID = d.Event.ID(state.Key)
	_, known, err := state.IDs.Seen(d.ID, Content{})
	// One whose id may be forgotten is believed only by a line that is waiting for news.
	mayBeForgotten := l.EventTime.UnixMilli() <= state.HorizonMillis && hold.ExpiresMillis > state.Now.UnixMilli()
	if known || mayBeForgotten || hold.ExpiresMillis == expiresMillis {
		return d, Decision{}, err
	}
	return d, Effect{HoldID: hold.ID, ExpiresAt: time.UnixMilli(expiresMillis).UTC()}.Decision(), err
}

// confirm cannot be refused: the hold was accepted only if its confirmation fits.
func (l *Line) confirm(state *State, hold OpenHold) (Delivery, Decision, error) {
	d := l.delivery(Confirm.Name + ":" + l.OrderID)
	d.Confirms = l.OrderID
	effect, err := state.move(move{
		locationID: l.LocationID, quantity: -hold.Quantity, heldDelta: -hold.Quantity, nanos: l.EventTime.UnixNano(),
	})
	effect.HoldID = hold.ID
	return d, effect.Decision(), err
}
