package ledgermodel

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"time"
)

// An Input is an event or, if Order is set, an order or an action on one.
type Input struct {
	Event Event
	Order *Order
}

// RecordKey returns the key that puts the input on its owner's partition.
func (in Input) RecordKey() string {
	if in.Order != nil {
		return in.Order.ID
	}
	return in.Event.Key.String()
}

// String returns the value of the input's record.
func (in Input) String() string {
	if in.Order != nil {
		return in.Order.String()
	}
	return in.Event.String()
}

const sellerPrefix = "trader"

// IsTrafficKey reports whether a ledger key can be one of a Traffic's.
func IsTrafficKey(key string) bool { return strings.HasPrefix(key, sellerPrefix) }

var (
	// Twins are sent the same unguarded events, in different orders.
	Twins = [2]Key{{Seller: sellerPrefix, SKU: "IN-ORDER"}, {Seller: sellerPrefix, SKU: "SHUFFLED"}}
	// hugeKey has all the adjustments that may overflow, and nothing else.
	hugeKey = Key{Seller: sellerPrefix, SKU: "HUGE"}

	// Locations are all that the traffic uses.
	Locations = []string{"", "LHR", "JFK"}
	origins   = []string{"", "", "till", "web"}
)

// A Traffic makes input with every operation. It keeps stock near zero, and follows holds
// and orders up soon, so that the order of arrival decides many outcomes.
type Traffic struct {
	Random *rand.Rand
	// Keys is how many the traffic competes for.
	Keys int
	// Spread is how long before now an event can be dated. It is at least eventTimes milliseconds.
	Spread time.Duration
	// ShortHoldSeconds is the most that a short hold lasts. The others last for LongHold.
	ShortHoldSeconds int64

	now    time.Time
	serial int
	made   []Input
	// holds, movements and orders are what later input can name. Some are still in late.
	holds, movements []Event
	orders           []Order
	late             []Input
}

const (
	// LongHold outlasts any test.
	LongHold = 30 * 24 * time.Hour
	// eventTimes is how many there are in a Spread. With so few, counts and movements often share one.
	eventTimes = 20
)

func (t *Traffic) chance(oneIn int) bool { return t.Random.IntN(oneIn) == 0 }

func (t *Traffic) between(least, most int64) int64 { return least + t.Random.Int64N(most-least+1) }

func pick[T Input | Event | Order | string](t *Traffic, from []T) T {
	return from[t.Random.IntN(len(from))]
}

// pickRecent takes one of the last few, as a rule.
func pickRecent[T Event | Order](t *Traffic, from []T) T {
	if t.chance(5) {
		return pick(t, from)
	}
	return pick(t, from[max(0, len(from)-4):])
}

// Next returns the next input.
func (t *Traffic) Next(now time.Time) Input {
	t.now = now
	input := t.next()
	for t.chance(12) { // what names it may come first
		t.late = append(t.late, input)
		input = t.next()
	}
	t.made = append(t.made, input)
	return input
}

// Rest returns the input that is made and has not been given out.
func (t *Traffic) Rest() []Input {
	rest := t.late
	t.late = nil
	return rest
}

// Times returns some that events can be dated, from before the start up to now.
func (t *Traffic) Times(start time.Time, count int) (times []time.Time) {
	for range count {
		back := t.Random.Int64N(int64(t.now.Sub(start).Abs() + t.Spread))
		times = append(times, t.round(t.now.Add(-time.Duration(back))))
	}
	return times
}

func (t *Traffic) round(eventTime time.Time) time.Time {
	return eventTime.Truncate(t.Spread / eventTimes).UTC()
}

func (t *Traffic) next() Input {
	switch dice := t.Random.IntN(100); {
	case dice < 14 && len(t.late) > 0:
		i := t.Random.IntN(len(t.late))
		input := t.late[i]
		t.late = slices.Delete(t.late, i, i+1)
		return input
	case dice < 32 && len(t.made) > 0:
		return t.repeat(pick(t, t.made))
	case dice < 40:
		return Input{Event: t.twinEvent()}
	case dice < 42:
		return Input{Event: t.hugeEvent()}
	case dice < 60:
		return Input{Order: t.newOrder()}
	}
	return Input{Event: t.newEvent()}
}

// repeat returns the input again, or one that has its id.
func (t *Traffic) repeat(input Input) Input {
	e := &input.Event
	switch {
	case t.chance(2) || slices.Contains(Twins[:], e.Key):
	case input.Order != nil:
		input.Order = t.otherOrder(*input.Order)
	case t.chance(4):
		e.Time = t.round(t.now)
	case t.chance(3):
		e.Reference = pick(t, []string{"", "a", "b"})
	case t.chance(2):
		e.Origin = pick(t, origins)
	case e.To == "" && e.Key != hugeKey:
		e.Location = pick(t, Locations)
	}
	return input
}

func (t *Traffic) newID() string {
	t.serial++
	return fmt.Sprint("e", t.serial)
}

func (t *Traffic) eventTime() time.Time {
	return t.round(t.now.Add(-time.Duration(t.Random.Int64N(int64(t.Spread)))))
}

// Place returns one that the traffic competes for.
func (t *Traffic) Place() Place {
	number := t.Random.IntN(t.Keys)
	key := Key{Seller: fmt.Sprint(sellerPrefix, number%2), SKU: fmt.Sprint("K", number)}
	return Place{Key: key, Location: pick(t, Locations)}
}

// blankEvent has no operation yet.
func (t *Traffic) blankEvent() Event {
	place := t.Place()
	return Event{
		ID: t.newID(), Key: place.Key, Location: place.Location, Origin: pick(t, origins), Time: t.eventTime(),
		Reference: pick(t, []string{"", "a"}),
	}
}

// unguardedEvent is an adjustment, a transfer or a count.
func (t *Traffic) unguardedEvent() Event {
	e := t.blankEvent()
	switch dice := t.Random.IntN(10); {
	case dice < 2:
		e.Counted = Some(t.between(0, 9))
	case dice < 4:
		e.Transfer, e.To = t.between(1, 4), "LHR"
		if e.Location == e.To {
			e.To = "JFK"
		}
	default:
		e.Delta = Some(t.between(-6, 9))
	}
	return e
}

func (t *Traffic) twinEvent() Event {
	e := t.unguardedEvent()
	e.Key = Twins[1]
	t.late = append(t.late, Input{Event: e})
	e.Key = Twins[0]
	return e
}

func (t *Traffic) hugeEvent() Event {
	e := Event{ID: t.newID(), Key: hugeKey, Time: t.eventTime()}
	e.Delta = Some(math.MaxInt64/2 - t.between(0, 9))
	return e
}

func (t *Traffic) newEvent() Event {
	switch dice := t.Random.IntN(20); {
	case dice < 4:
		return t.newHold()
	case dice < 8 && len(t.holds) > 0:
		return t.followHold(pickRecent(t, t.holds))
	case dice < 10 && len(t.movements) > 0:
		target := pickRecent(t, t.movements)
		e := t.naming(target)
		e.Reverses = target.ID
		return e
	}
	e := t.unguardedEvent()
	switch {
	case t.chance(40):
		e.Time = e.Time.AddDate(1, 0, 0)
	case e.Counted.IsSet && t.chance(3):
		e.ExpectedSeq = Some(t.between(0, 5))
	case !e.Counted.IsSet && !t.chance(8):
		e.Min = Some(t.between(0, 1))
	}
	t.movements = append(t.movements, e)
	return e
}

func (t *Traffic) holdSeconds() int64 {
	if t.chance(8) {
		return int64(LongHold.Seconds())
	}
	return t.between(1, t.ShortHoldSeconds)
}

func (t *Traffic) newHold() Event {
	e := t.blankEvent()
	e.Hold, e.HoldSeconds = t.between(1, 3), t.holdSeconds()
	if t.chance(6) {
		e.Min = Some(t.between(-2, 1))
	}
	t.holds = append(t.holds, e)
	return e
}

// naming returns an event with no operation, in a target's scope.
func (t *Traffic) naming(target Event) Event {
	return Event{ID: t.newID(), Key: target.Key, Location: target.Location, Origin: target.Origin, Time: t.eventTime()}
}

// ExtendHold returns an extension of the hold that has this event's id and scope.
func (t *Traffic) ExtendHold(hold Event) Input {
	e := t.naming(hold)
	e.Extends, e.HoldSeconds = hold.ID, t.holdSeconds()
	return Input{Event: e}
}

func (t *Traffic) followHold(hold Event) Event {
	if t.chance(4) {
		return t.ExtendHold(hold).Event
	}
	e := t.naming(hold)
	if t.chance(3) {
		e.Releases = hold.ID
		return e
	}
	e.Confirms, e.ConfirmQuantity = hold.ID, t.between(0, 2)
	t.movements = append(t.movements, e)
	return e
}

// ExtendOrder returns an extension of an order.
func (t *Traffic) ExtendOrder(id string) Input {
	return Input{Order: &Order{ID: id, Time: t.eventTime(), Action: extend, HoldSeconds: t.holdSeconds()}}
}

func (t *Traffic) followOrder(id string) *Order {
	if t.chance(3) {
		return t.ExtendOrder(id).Order
	}
	return &Order{ID: id, Time: t.eventTime(), Action: pick(t, []string{confirm, confirm, release})}
}

// newOrder returns an order, or an action on a recent one.
func (t *Traffic) newOrder() *Order {
	if len(t.orders) > 0 && t.chance(3) {
		return t.followOrder(pickRecent(t, t.orders).ID)
	}
	o := &Order{ID: t.newID(), Time: t.eventTime()}
	for range t.between(1, 3) {
		o.Lines = append(o.Lines, Line{Place: t.Place(), Quantity: t.between(1, 2)})
	}
	if !t.chance(3) {
		o.HoldSeconds = t.holdSeconds()
	}
	t.orders = append(t.orders, *o)
	return o
}

func (t *Traffic) otherOrder(o Order) *Order {
	if o.Action == "" && t.chance(2) {
		o.Lines = []Line{{Place: t.Place(), Quantity: 1}}
	} else {
		o.Time = t.round(t.now)
	}
	return &o
}
