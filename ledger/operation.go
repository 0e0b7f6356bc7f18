package ledger

import "time"

// An Operation is one thing that an event can ask for.
type Operation struct {
	// Name is what its entries say in "operation".
	Name string
	// Field is the one that an event has if, and only if, it asks for this operation.
	Field *Field
	// With are the operation's optional fields.
	With []*Field
	// Reversible says that Reverse can undo it.
	Reversible bool
	// Guard, if set, returns the option that could refuse an event if it were given as 0, or nil.
	Guard func(*Event) *Field
	// Check, if set, finds what is wrong with an event whatever the stock is.
	Check func(*Event) *Fault
	// Decide works out the effect of an event whose id is new. Its only errors are the state's.
	Decide func(*State, *Event) (Effect, error)

	fields []*Field
}

// Operations lists every operation. The first is that of an event which has no
// other's field.
var Operations = withFields(Adjust, Count, Transfer, Hold, Confirm, Release, Extend, Reverse)

func withFields(operations ...*Operation) []*Operation {
	for _, operation := range operations {
		operation.fields = fieldsOf(operation)
	}
	return operations
}

// Check returns the fault of an event whose fields break its operation's rules, or nil.
func Check(e *Event) *Fault {
	operation := OperationOf(e)
	if operation.Check == nil {
		return nil
	}
	return operation.Check(e)
}

// checkAtLeast passes a field that is not set.
func checkAtLeast(e *Event, f *Field, least int64) *Fault {
	if f.IsSet(e) && f.GetNumber(e) < least {
		return Faultf(Invalid, "%s is %d, and must be at least %d", f.Name, f.GetNumber(e), least)
	}
	return nil
}

// OperationOf returns the operation that an event asks for. It is called several times
// for each event, so it looks at the members itself instead of going through their Fields.
func OperationOf(e *Event) *Operation {
	switch {
	case e.CountedQuantity != nil:
		return Count
	case e.TransferQuantity != nil:
		return Transfer
	case e.HoldQuantity != nil:
		return Hold
	case e.Confirms != "":
		return Confirm
	case e.Releases != "":
		return Release
	case e.Extends != "":
		return Extend
	case e.Reverses != "":
		return Reverse
	}
	return Adjust
}

// Fields returns all the fields that the operation's events can have, in the
// order in which they are written.
func (o *Operation) Fields() []*Field { return o.fields }

// An Effect is what an operation does to its key. The entry records it, in the
// members of the same names, so nothing that reads entries has to know any operation.
type Effect struct {
	// Change is added to the stock on hand. ToChange of it is made at ToLocationID, and
	// the rest at the event's location.
	Change, ToChange int64
	ToLocationID     string
	// RequestedQuantity is the movement at the event's location, if a count had already seen it.
	RequestedQuantity int64
	// EventTime, if set, takes the place of the event's.
	EventTime time.Time

	HeldDelta int64
	HoldID    string
	ExpiresAt time.Time

	// Refusal, if set, says why nothing changes.
	Refusal *Fault
}

// State is all that a decision may know about an event's key.
type State struct {
	Key       string
	Level     Level
	IDs       IDs
	Details   Details
	Movements Movements
	// HorizonMillis is the latest event time of any id that may be forgotten, or zero.
	HorizonMillis int64
	// Now is the acceptance time of the entry.
	Now time.Time
}

func (s *State) location(locationID string) (Location, error) {
	return LocationOf(s.Details, s.Key, s.Level, locationID)
}
