// Package ledgermodel is the ledger as its documentation describes it, for the simulator
// and the end-to-end tests. It imports nothing of the product, and reads and writes JSON
// by itself.
//
// A Ledger is told what was sent. It then goes through the committed records in their
// order, and notices any that the order forbids.
package ledgermodel

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"
)

// A Ledger is the model of one flow.
type Ledger struct {
	// ClockJumps allows an expiry whose time is before its hold's end.
	ClockJumps bool
	// PartitionOf is needed only where ids are forgotten.
	PartitionOf func(recordKey string) int32

	// sent has every event, and says whether it came before the flow's starting point.
	sent   map[Event]bool
	stocks map[Key]*stock
	orders map[string]*order
	// horizons are the latest event times that may be forgotten, by partition.
	horizons map[int32]time.Time
	// Outcomes counts the records that were taken in, by operation and reason.
	Outcomes map[string]int
}

// New returns the model of a flow that has been sent nothing.
func New() *Ledger {
	return &Ledger{
		sent: map[Event]bool{}, stocks: map[Key]*stock{}, orders: map[string]*order{},
		horizons: map[int32]time.Time{}, Outcomes: map[string]int{},
	}
}

func (l *Ledger) stock(key Key) *stock {
	if l.stocks[key] == nil {
		l.stocks[key] = newStock()
	}
	return l.stocks[key]
}

// Send notes input that has reached Kafka.
func (l *Ledger) Send(input Input) {
	if input.Order != nil {
		sentTo := l.order(input.Order.ID)
		sentTo.sent = append(sentTo.sent, *input.Order)
	} else if !l.sent[input.Event] {
		l.sent[input.Event] = false
	}
}

// SendBeforeStart notes an event from before the flow's starting point.
func (l *Ledger) SendBeforeStart(e Event) { l.sent[e] = true }

// Forget notes that a partition's ids may be forgotten, if they are dated up to a horizon.
func (l *Ledger) Forget(partition int32, horizon time.Time) {
	if horizon.After(l.horizons[partition]) {
		l.horizons[partition] = horizon
	}
}

func (l *Ledger) horizon(key Key) time.Time {
	if len(l.horizons) == 0 {
		return time.Time{}
	}
	return l.horizons[l.PartitionOf(key.String())]
}

// TakeEntry checks a key's next entry, and takes it in.
func (l *Ledger) TakeEntry(e Entry) error {
	s := l.stock(e.Key)
	before, destinationBefore := s.level(), s.destinationQuantity(e)
	var err error
	switch {
	case e.OrderID != "":
		err = l.takeLine(s, e)
	case e.Operation == expire:
		err = l.takeExpiry(s, e)
	default:
		err = l.takeEvent(s, e)
	}
	if err != nil {
		return fmt.Errorf("%w: %s", err, e)
	}
	s.seq++
	l.Outcomes[outcomeOf(e)]++

	after, want := s.level(), e
	want.Seq, want.Quantity, want.Held = s.seq, after.Quantity, after.Held
	want.ToDelta, want.HeldDelta = s.destinationQuantity(e)-destinationBefore, after.Held-before.Held
	if e.isApplied() {
		want.Delta = Some(after.Quantity - before.Quantity)
	}
	if e != want {
		return fmt.Errorf("the figures are wrong in\n%s, which should be\n%s", e, want)
	}
	return nil
}

func outcomeOf(e Entry) string {
	outcome := e.Operation + " " + cmp.Or(e.Reason, "accepted")
	if e.OrderID != "" {
		return "line " + outcome
	}
	return outcome
}

func (s *stock) destinationQuantity(e Entry) int64 {
	if e.To == "" {
		return 0
	}
	return s.at(e.To).quantity()
}

func (l *Ledger) takeEvent(s *stock, entry Entry) error {
	e := entry.asked()
	isBeforeStart, wasSent := l.sent[e]
	if !wasSent || entry.Operation != e.operation() || entry.isApplied() != (entry.Reason == accepted) {
		return fmt.Errorf("nobody sent %s, or its entry misnames it", e)
	}
	var allowed []string
	standings := s.standings(e, l.horizon(e.Key))
	switch {
	case !slices.Contains(standings, isNew):
	case isBeforeStart:
		allowed = []string{beforeStart}
	default:
		allowed = s.reasons(e, entry.AcceptedAt, l.horizon(e.Key))
	}
	if slices.Contains(standings, newConflict) {
		allowed = append(allowed, string(conflict))
	}
	if !slices.Contains(allowed, entry.Reason) {
		return fmt.Errorf("the id is %q, which allows entries with the reasons %q", standings, allowed)
	}
	if entry.Reason == string(conflict) {
		s.conflicts[e] = true
		return nil
	}
	entered := &holder{Event: e, isAccepted: entry.isApplied()}
	if entry.isApplied() {
		entered.moved = s.accept(e, entry.AcceptedAt)
	} else if entry.Reason == notFound && e.Releases != "" {
		s.endHold(e.name(e.Releases), alreadyEnded, e.Time)
	}
	s.holders[e.ID] = append(s.holders[e.ID], entered)
	return s.checkTimes(entry)
}

// checkTimes follows the entry's own effect.
func (s *stock) checkTimes(e Entry) error {
	open := s.holds[e.name(e.HoldID)]
	switch {
	case !e.isApplied():
	case e.Reverses != "" && !e.Time.Equal(s.reversals[e.name(e.Reverses)].time):
		return fmt.Errorf("a reversal should have its target's time, %s", s.reversals[e.name(e.Reverses)].time)
	case (e.Hold != 0 || e.Extends != "") && (open == nil || !open.expiresAt.Equal(e.ExpiresAt)):
		return fmt.Errorf("the hold should be %+v", open)
	}
	return nil
}

func (l *Ledger) takeExpiry(s *stock, e Entry) error {
	open := s.holds[e.name(e.HoldID)]
	if open == nil || !e.isApplied() || !e.Time.Equal(open.expiresAt) || l.isEarly(e.AcceptedAt, open.expiresAt) {
		return fmt.Errorf("the hold %+v cannot expire", open)
	}
	s.endHold(e.name(e.HoldID), expired, e.Time)
	return nil
}

func (l *Ledger) isEarly(now, expiresAt time.Time) bool {
	return now.Before(expiresAt) && !l.ClockJumps
}

// CheckWithoutEntry checks a delivery that got no entry. Its outcome is duplicate, conflict or too_old.
func (l *Ledger) CheckWithoutEntry(e Event, outcome string) error {
	if allowed := l.stock(e.Key).standings(e, l.horizon(e.Key)); !slices.Contains(allowed, standing(outcome)) {
		return fmt.Errorf("%s ended as %q with no entry, not as one of %q", e, outcome, allowed)
	}
	return nil
}

// CheckComplete requires that every event has its entry or needs none, that every order is
// decided and whole, and that nothing is held which was due by a time.
func (l *Ledger) CheckComplete(dueBy time.Time) error {
	var problems []string
	for e := range l.sent {
		standings := l.stock(e.Key).standings(e, l.horizon(e.Key))
		if slices.Contains(standings, isNew) || slices.Contains(standings, newConflict) {
			problems = append(problems, fmt.Sprintf("%s has no entry", e))
		}
	}
	for key, s := range l.stocks {
		for name, open := range s.holds {
			isOutOfStep := name.isLine && !open.expiresAt.Equal(l.orders[name.id].expiresAt)
			if open.expiresAt.Before(dueBy) || isOutOfStep {
				problems = append(problems, fmt.Sprintf("%s still holds %+v, due at %s", key, name, open.expiresAt))
			}
		}
	}
	for id, o := range l.orders {
		isTooOld := func(line Place) bool { return mayBeForgotten(o.placed.Time, l.horizon(line.Key)) }
		if err := o.checkWhole(isTooOld); err != nil {
			problems = append(problems, fmt.Sprintf("order %s %v", id, err))
		}
	}
	if len(problems) > 0 { // the least, so that a seed always gives the same one
		return fmt.Errorf("%s (the first of %d problems)", slices.Min(problems), len(problems))
	}
	return nil
}

// Keys returns those that have entries.
func (l *Ledger) Keys() []Key {
	keys := slices.SortedFunc(maps.Keys(l.stocks), func(a, b Key) int { return cmp.Compare(a.String(), b.String()) })
	return slices.DeleteFunc(keys, func(key Key) bool { return l.stocks[key].seq == 0 })
}
