package ledger

import (
	"cmp"
	"time"
)

// Hold sets stock aside, until Confirm, Release or an expiry ends that.
var Hold = &Operation{
	Name:   "hold",
	Field:  FieldHoldQuantity,
	With:   []*Field{FieldHoldSeconds, FieldMinQuantity},
	Check:  checkHold,
	Decide: decideHold,
}

// The fields of Hold.
var (
	FieldHoldQuantity = &Field{
		Name: "holdQuantity", Tag: 14, Since: Format2, Compared: true,
		OptionalNumber: func(e *Event) **int64 { return &e.HoldQuantity },
	}
	FieldHoldSeconds = &Field{
		Name: "holdSeconds", Tag: 15, Since: Format2, Compared: true,
		OptionalNumber: func(e *Event) **int64 { return &e.HoldSeconds },
	}
)

// Limits on holdSeconds.
const (
	DefaultHoldSeconds = 900
	MaxHoldSeconds     = 30 * 24 * 60 * 60
)

// A HoldName tells a hold from the others of its key.
type HoldName struct {
	// ID is the eventId of the event that made it.
	ID string
	Scope
	// OrderID is set if the hold is a line of an order.
	OrderID string
}

// An OpenHold is a hold that has not ended.
type OpenHold struct {
	HoldName
	Quantity       int64
	AcceptedMillis int64
	// ExpiresMillis is zero in the line of an order that is not decided yet.
	ExpiresMillis int64
}

// UndecidedLineMillis is how long after its acceptance the line of an undecided order is due.
const UndecidedLineMillis = 10_000

// DueMillis is when the hold needs its owner: to expire or, as the line of an order, to
// learn what has become of that.
func (h OpenHold) DueMillis() int64 {
	return cmp.Or(h.ExpiresMillis, h.AcceptedMillis+UndecidedLineMillis)
}

func (e *Event) holdName(id string) HoldName {
	return HoldName{ID: id, Scope: e.Scope(), OrderID: e.OrderID}
}

// Hold returns the name and the times of the hold that an applied entry opens or extends.
func (e *Entry) Hold() OpenHold {
	hold := OpenHold{HoldName: e.holdName(e.HoldID), AcceptedMillis: e.AcceptedAt.UnixMilli()}
	if !e.ExpiresAt.IsZero() {
		hold.ExpiresMillis = e.ExpiresAt.UnixMilli()
	}
	return hold
}

// NamedHold returns the hold that the event confirms, releases or extends.
func (e *Event) NamedHold() (name HoldName, namesOne bool) {
	id := cmp.Or(e.Confirms, e.Releases, e.Extends)
	return e.holdName(id), id != ""
}

func holdEndID(key string, name HoldName) ID {
	return deriveID(ofHoldEnd, key, name.ID, name.LocationID, name.Origin, name.OrderID)
}

// CheckHoldSeconds returns the fault of a holdSeconds that is out of range. It passes nil.
func CheckHoldSeconds(seconds *int64) *Fault {
	if seconds != nil && (*seconds < 1 || *seconds > MaxHoldSeconds) {
		return Faultf(Invalid, "holdSeconds is %d, and must be from 1 to %d (30 days)", *seconds, MaxHoldSeconds)
	}
	return nil
}

func checkHold(e *Event) *Fault {
	return cmp.Or(checkAtLeast(e, FieldHoldQuantity, 1), CheckHoldSeconds(e.HoldSeconds))
}

func (s *State) expiry(e *Event) time.Time {
	seconds := int64(DefaultHoldSeconds)
	if e.HoldSeconds != nil {
		seconds = *e.HoldSeconds
	}
	return s.Now.Add(time.Duration(seconds) * time.Second)
}

var keepNothingBack = new(int64)

func decideHold(state *State, e *Event) (Effect, error) {
	name := e.holdName(e.EventID)
	if state.HorizonMillis != 0 { // a hold can outlive its id
		_, isOpen, err := state.Details.Hold(state.Key, name)
		if err != nil || isOpen {
			return refuse(Conflict, "a hold with this id is still open"), err
		}
	}
	_, hasEnded, err := state.IDs.Seen(holdEndID(state.Key, name), Content{})
	if err != nil || hasEnded {
		return refuse(AlreadyEnded, "this hold was released before it came"), err
	}
	effect, err := state.move(move{
		locationID: e.LocationID, heldDelta: *e.HoldQuantity, minimum: cmp.Or(e.MinQuantity, keepNothingBack),
	})
	if err != nil || effect.Refusal != nil {
		return effect, err
	}
	effect.HoldID = e.EventID
	if e.OrderID == "" {
		effect.ExpiresAt = state.expiry(e)
	}
	return effect, nil
}

// namedHold returns the open hold that an event names, or why there is none.
func (s *State) namedHold(e *Event) (OpenHold, *Fault, error) {
	name, _ := e.NamedHold()
	hold, isOpen, err := s.Details.Hold(s.Key, name)
	if err != nil || isOpen {
		return hold, nil, err
	}
	end, hasEnded, err := s.IDs.Seen(holdEndID(s.Key, name), Content{})
	switch {
	case !hasEnded:
		return hold, Faultf(NotFound, "no hold %q was accepted with this SKU, locationId and origin", name.ID), err
	case end.Refusal == Expired:
		return hold, Faultf(Expired, "hold %q expired at %s", name.ID, formatMillis(end.Content.TimeMillis)), err
	}
	const detail = "hold %q was confirmed or released at %s"
	return hold, Faultf(AlreadyEnded, detail, name.ID, formatMillis(end.AcceptedMillis)), err
}
