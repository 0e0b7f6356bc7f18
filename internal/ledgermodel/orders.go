package ledgermodel

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"
)

// An Order is what a producer sends: an order, or an action on one.
type Order struct {
	ID          string    `json:"orderId"`
	Time        time.Time `json:"eventTime,omitzero"`
	Action      string    `json:"action,omitzero"`
	HoldSeconds int64     `json:"holdSeconds,omitzero"`
	Lines       []Line    `json:"lines,omitzero"`
}

func (o Order) String() string { return asJSON(o) }

// A Line is one of an order's.
type Line struct {
	Place
	Quantity int64 `json:"quantity"`
}

// A Place is a key in a location.
type Place struct {
	Key
	Location string `json:"locationId,omitzero"`
}

// quantities adds up the lines of each place.
func (o Order) quantities() map[Place]int64 {
	sums := map[Place]int64{}
	for _, line := range o.Lines {
		sums[line.Place] += line.Quantity
	}
	return sums
}

func (o Order) repeats(other Order) bool {
	return o.Action == other.Action && o.HoldSeconds == other.HoldSeconds &&
		(o.Action == "" || o.Time.Equal(other.Time)) && maps.Equal(o.quantities(), other.quantities())
}

// An OrderRecord is a record of the orders topic.
type OrderRecord struct {
	Order
	Seq        int64     `json:"seq"`
	State      string    `json:"state"`
	Reason     string    `json:"reason"`
	Faults     []Line    `json:"faults"`
	ExpiresAt  time.Time `json:"expiresAt"`
	AcceptedAt time.Time `json:"acceptedAt"`
}

// The states of an order, besides expired.
const (
	unknown  = ""
	pending  = "pending"
	held     = "held"
	taken    = "taken"
	refused  = "refused"
	released = "released"
)

// An order is all that is known of one orderId.
type order struct {
	// sent are the requests, and answered those that have a record.
	sent, answered []Order
	seq            int64
	state          string
	placed         Order
	faults         []Line
	expiresAt      time.Time
	// ending is the state that the first accepted confirmation or release asks for.
	ending string
	// lines has the state of each line that has an entry.
	lines map[Place]string
}

func (l *Ledger) order(id string) *order {
	if l.orders[id] == nil {
		l.orders[id] = &order{lines: map[Place]string{}}
	}
	return l.orders[id]
}

// OrderStates returns the state of each order that has one.
func (l *Ledger) OrderStates() map[string]string {
	states := map[string]string{}
	for id, o := range l.orders {
		if o.state != unknown {
			states[id] = o.state
		}
	}
	return states
}

// TakeOrderRecord checks the value of an order's next record, and takes it in. That must
// come before the entries that follow from it.
func (l *Ledger) TakeOrderRecord(value []byte) error {
	var r OrderRecord
	if err := json.Unmarshal(value, &r); err != nil {
		return err
	}
	o := l.order(r.ID)
	before := o.state
	var err error
	if r.Action != "" || len(r.Lines) > 0 {
		err = o.takeAnswer(r)
	} else {
		err = l.takeDecision(o, r)
	}
	o.seq++
	if err != nil || r.Seq != o.seq || r.State != o.state {
		return errors.Join(fmt.Errorf("order %s should be %q at seq %d: %s", r.ID, o.state, o.seq, value), err)
	}
	if o.state != before {
		l.Outcomes["order "+o.state]++
	}
	if o.state == held && r.Reason == accepted {
		o.expiresAt = r.ExpiresAt
	}
	return nil
}

var endings = map[string]string{confirm: taken, release: released}

func (o *order) takeAnswer(r OrderRecord) error {
	if !slices.ContainsFunc(o.sent, r.repeats) || slices.ContainsFunc(o.answered, r.repeats) {
		return errors.New("the request was never sent, or has a record already")
	}
	o.answered = append(o.answered, r.Order)
	if reason := o.reasonOf(r.Order); r.Reason != reason {
		return fmt.Errorf("the reason should be %q", reason)
	}
	switch {
	case r.Reason != accepted:
	case r.Action == "":
		o.state, o.placed = pending, r.Order
		if r.HoldSeconds == 0 {
			o.ending = taken
		}
	case r.Action == extend:
	case o.state == pending:
		o.ending = endings[r.Action]
	default:
		o.state = endings[r.Action]
	}
	return nil
}

// reasonOf judges an action on a pending order as if that had all its lines.
func (o *order) reasonOf(request Order) string {
	state := o.state
	if state == pending {
		state = o.stateWithAllLines()
	}
	switch {
	case request.Action == "" && o.placed.ID != "":
		return string(conflict)
	case state == unknown && (request.Action == confirm || request.Action == extend):
		return notFound
	case state == unknown || state == held || state == endings[request.Action]:
		return accepted
	case state == expired:
		return expired
	}
	return alreadyEnded
}

func (o *order) stateWithAllLines() string {
	if o.ending == "" {
		return held
	}
	return o.ending
}

func (l *Ledger) takeDecision(o *order, r OrderRecord) error {
	switch {
	case o.state == pending && len(r.Faults) > 0:
		o.state, o.faults = refused, r.Faults
	case o.state == pending:
		o.state = o.stateWithAllLines()
	case o.state == held && !l.isEarly(r.AcceptedAt, o.expiresAt):
		o.state = expired
	default:
		return errors.New("there is nothing to decide")
	}
	return nil
}

// lineEndings are the states of an order in which each operation may end a line.
var lineEndings = map[string][]string{confirm: {taken}, release: {refused, released}, expire: {expired}}

// takeLine follows a line, which is a hold that only its order can end.
func (l *Ledger) takeLine(s *stock, e Entry) error {
	o, place := l.order(e.OrderID), Place{Key: e.Key, Location: e.Location}
	named := name{id: e.OrderID, location: e.Location, isLine: true}
	quantity := o.placed.quantities()[place]
	switch {
	case quantity == 0:
		return errors.New("the order has no such line")
	case e.Operation == hold:
		return o.openLine(s, e, named)
	case o.lines[place] != held || !e.isApplied():
		return fmt.Errorf("the line is %q", o.lines[place])
	case e.Operation == extend:
		s.holds[named].expiresAt = e.ExpiresAt
		return nil
	case !slices.Contains(lineEndings[e.Operation], o.state):
		return fmt.Errorf("the order is %s", o.state)
	case e.Operation == confirm:
		s.move(e.Event, -quantity)
	}
	o.lines[place] = o.state
	delete(s.holds, named)
	return nil
}

func (o *order) openLine(s *stock, e Entry, named name) error {
	place := Place{Key: e.Key, Location: e.Location}
	quantity := o.placed.quantities()[place]
	reason := accepted
	if s.available(e.Location) < quantity {
		reason = belowMinimum
	}
	switch {
	case o.lines[place] != unknown:
		return fmt.Errorf("the line is %s already", o.lines[place])
	case e.Reason == alreadyEnded && o.state == refused: // another line has decided the order
		o.lines[place] = refused
	case e.Reason != reason || e.Hold != quantity:
		return fmt.Errorf("%d are available for a line of %d", s.available(e.Location), quantity)
	case reason == accepted:
		o.lines[place] = held
		s.holds[named] = &openHold{quantity: quantity}
	default:
		o.lines[place] = belowMinimum
	}
	return nil
}

// checkWhole is for when no work is left. A line that is too old for its key's horizon gets no entry.
func (o *order) checkWhole(isTooOld func(Place) bool) error {
	for _, request := range o.sent {
		if !slices.ContainsFunc(o.answered, request.repeats) {
			return fmt.Errorf("has no record for %s", request)
		}
	}
	for _, fault := range o.faults {
		if o.lines[fault.Place] != belowMinimum && !isTooOld(fault.Place) {
			return fmt.Errorf("was refused for %+v, which is %q", fault, o.lines[fault.Place])
		}
	}
	for place := range o.placed.quantities() {
		line := o.lines[place]
		hasNothing := line == belowMinimum || line == unknown && isTooOld(place)
		if line != o.state && (o.state != refused || !hasNothing) {
			return fmt.Errorf("is %s, and its lines are %v", o.state, o.lines)
		}
	}
	return nil
}
