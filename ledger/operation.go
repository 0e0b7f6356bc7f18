package ledger

// An Operation is one thing that an event can ask for.
type Operation struct {
	// Name is what its entries say in "operation".
	Name string
	// Field is the one that an event has if, and only if, it asks for this operation.
	Field *Field
	// With are the operation's optional fields.
	With []*Field
	// Decide works out the effect of an event whose id is new.
	Decide func(State, *Event) Effect
}

// Operations lists every operation. The first is that of an event which has no
// other's field.
var Operations = []*Operation{Adjust}

// OperationOf returns the operation that an event asks for.
func OperationOf(e *Event) *Operation {
	for _, operation := range Operations[1:] {
		if operation.Field.IsSet(e) {
			return operation
		}
	}
	return Operations[0]
}

// Fields returns all the fields that the operation's events can have, in the
// order in which they are written.
func (o *Operation) Fields() []*Field { return operationFields[o] }

var operationFields = func() map[*Operation][]*Field {
	fields := map[*Operation][]*Field{}
	for _, operation := range Operations {
		fields[operation] = fieldsOf(operation)
	}
	return fields
}()

// An Effect is what an operation does to its key. The entry records it, so
// nothing that reads entries has to know any operation.
type Effect struct {
	// Change is added to the stock on hand.
	Change int64
	// Refusal, if set, says why nothing changes.
	Refusal *Fault
}

// State is all that a decision may know about an event's key.
type State struct {
	Level Level
	IDs   IDs
	// HorizonMillis is the latest event time of any id that may be forgotten, or zero.
	HorizonMillis int64
}
