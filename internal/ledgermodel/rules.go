package ledgermodel

import (
	"cmp"
	"time"
)

// The reasons of refused entries.
const (
	accepted     = ""
	belowMinimum = "below_minimum"
	overflow     = "overflow"
	stale        = "stale"
	inFuture     = "in_future"
	notFound     = "not_found"
	alreadyEnded = "already_ended"
	expired      = "expired"
	exceedsHold  = "exceeds_hold"
	beforeStart  = "before_start"
)

// reasons returns those for which an event with a new id may be refused, or accepted.
func (s *stock) reasons(e Event, now, horizon time.Time) []string {
	switch e.operation() {
	case adjust:
		return []string{s.reasonOfMovement(e, e.Delta.Value)}
	case transfer:
		return []string{s.reasonOfMovement(e, -e.Transfer)}
	case count:
		return []string{s.reasonOfCount(e, now)}
	case hold:
		return s.reasonsOfHold(e, horizon)
	case reverse:
		return s.reasonsOfReversal(e, horizon)
	}
	named := e.name(e.NamedHold())
	open := s.holds[named]
	switch {
	case open == nil:
		return s.endedHolds[named].orElse(notFound, horizon)
	case e.ConfirmQuantity > open.quantity:
		return []string{exceedsHold}
	}
	return []string{accepted}
}

// orElse returns the ending's reason, unless there is no ending or it may be forgotten.
func (end ending) orElse(reason string, horizon time.Time) []string {
	switch {
	case end.reason == "":
		return []string{reason}
	case mayBeForgotten(end.time, horizon):
		return []string{end.reason, reason}
	}
	return []string{end.reason}
}

func (s *stock) reasonOfMovement(e Event, quantity int64) string {
	onHand := s.at(e.Location).quantity()
	switch {
	case s.at(e.Location).hasCountSince(e.Time):
		return accepted
	case (onHand+quantity > onHand) != (quantity > 0):
		return overflow
	case e.Min.IsSet && quantity < 0 && s.available(e.Location)+quantity < e.Min.Value:
		return belowMinimum
	}
	return accepted
}

func (s *stock) reasonOfCount(e Event, now time.Time) string {
	isLatest := isLaterCount(e, s.at(e.Location).latestCount(endOfTime))
	switch {
	case e.Time.After(now.Add(5 * time.Minute)):
		return inFuture
	case isLatest && e.ExpectedSeq.IsSet && e.ExpectedSeq.Value != s.seq:
		return stale
	}
	return accepted
}

func (s *stock) reasonsOfHold(e Event, horizon time.Time) []string {
	if s.holds[e.name(e.ID)] != nil { // it has outlived its id
		return []string{string(conflict)}
	}
	reason := accepted
	if s.available(e.Location)-e.Hold < e.Min.Value {
		reason = belowMinimum
	}
	end, hasEnded := s.endedHolds[e.name(e.ID)]
	if hasEnded {
		end.reason = alreadyEnded
	}
	return end.orElse(reason, horizon)
}

func (s *stock) reasonsOfReversal(e Event, horizon time.Time) []string {
	target := s.holderOf(e.name(e.Reverses))
	if target == nil || !target.moved.IsSet || mayBeForgotten(target.Time, horizon) {
		return []string{notFound}
	}
	return s.reversals[e.name(e.Reverses)].orElse(accepted, horizon)
}

// accept takes in an event, and returns its movement if that can be reversed.
func (s *stock) accept(e Event, now time.Time) (moved Number) {
	expiresAt := now.Add(time.Duration(cmp.Or(e.HoldSeconds, 900)) * time.Second)
	named := e.name(e.NamedHold())
	switch e.operation() {
	case adjust:
		return s.move(e, e.Delta.Value)
	case transfer:
		return s.move(e, -e.Transfer)
	case count:
		s.at(e.Location).counts = append(s.at(e.Location).counts, e)
	case hold:
		s.holds[e.name(e.ID)] = &openHold{quantity: e.Hold, expiresAt: expiresAt}
	case extend:
		s.holds[named].expiresAt = expiresAt
	case confirm:
		moved = s.move(e, -cmp.Or(e.ConfirmQuantity, s.holds[named].quantity))
		s.endHold(named, alreadyEnded, e.Time)
	case release:
		s.endHold(named, alreadyEnded, e.Time)
	case reverse:
		target := s.holderOf(e.name(e.Reverses))
		s.move(target.Event, -target.moved.Value)
		s.reversals[e.name(e.Reverses)] = ending{reason: alreadyEnded, time: target.Time}
	}
	return moved
}

// move adds a quantity at an event's time and location, and takes it from a transfer's other end.
func (s *stock) move(e Event, quantity int64) Number {
	s.at(e.Location).move(e.Time, quantity)
	if e.To != "" {
		s.at(e.To).move(e.Time, -quantity)
	}
	return Some(quantity)
}

func (s *stock) endHold(n name, reason string, t time.Time) {
	delete(s.holds, n)
	s.endedHolds[n] = ending{reason: reason, time: t}
}
