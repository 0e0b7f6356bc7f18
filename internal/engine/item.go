package engine

import (
	"time"

	"github.com/stockledger/stockledger/ledger"
)

// Kind says what an item is.
type Kind uint8

// The kinds of item.
const (
	// Event is a record of the input topic.
	Event Kind = iota
	// Forwarded is an event that another partition has passed on, or that was sent to the loop topic.
	Forwarded
	// Earlier is an event from before the flow's starting point. Only its id is recorded.
	Earlier
	// Repair is a replay's command.
	Repair
	// Tick is time passing. It may raise the dedupe horizon, and it finds the work that is due.
	Tick
	// Resume is due work: the next parked item of its key may be decided.
	Resume
	// Overdue is due work: a hold's time is up, or an order needs its owner.
	Overdue
	// Ignored is a record of the input that the flow's mapping passes over.
	Ignored
	// Order is an order or an action on one, from the input or forwarded.
	Order
	// Prepare, Vote, Settle and Ask are the steps of an order; see OrderStep.
	Prepare
	Vote
	Settle
	Ask
)

// An Item is one step's input, already decoded.
type Item struct {
	Kind Kind
	// Owner is the partition that owns the item's key.
	Owner int32
	// Delivery is the event. A repair and due work have only its seller and SKU.
	ledger.Delivery
	// Fault, if set, says why the record could not be read.
	Fault   *ledger.Fault
	Place   Place
	Arrival Arrival
	// LooksNew spares Screen its look-up of the id. Step always makes one.
	LooksNew bool

	// Each of these belongs to one kind.
	Repair ledger.Repair
	Time   TickTime
	Hold   ledger.HoldName
	// Order is set in an item of that kind, and Step in a step.
	Order *ledger.OrderRequest
	Step  *OrderStep
}

// A Place is where the owner read an item: in its input partition or in its loop partition.
type Place struct {
	InLoop bool
	Offset int64
	// Epoch and StampMillis are the record's leader epoch and timestamp.
	Epoch       int32
	StampMillis int64
}

// MicrosPerMilli turns the other times into that of an Arrival.
const MicrosPerMilli = 1000

// An Arrival is what is known of when an item came.
type Arrival struct {
	Lane Lane
	// Micros is when it reached Kafka, if its producer can be believed. It only puts
	// different lanes in order.
	Micros int64
	// ReadMillis is when the owner read it. It had certainly reached Kafka by then.
	ReadMillis int64
}

// NoteRead sets when the owner read the item, which no true arrival can be after.
func (a *Arrival) NoteRead(at time.Time) {
	a.ReadMillis = at.UnixMilli()
	if !a.Lane.OfOrders { // all lines of an order must agree on which order is earlier
		a.Micros = min(a.Micros, at.UnixMicro())
	}
}

// A Lane is a stream of items whose order is known: those of one input partition,
// or the lines of those of its orders that have one owner.
type Lane struct {
	Partition int32
	OfOrders  bool
	// OrderOwner is set in a lane of orders.
	OrderOwner int32
}

// TickTime is what a tick tells the engine.
type TickTime struct {
	// HorizonMillis is the least that the dedupe horizon is raised to.
	HorizonMillis int64
	// SettledMillis says that all which had reached Kafka by then, on any partition, has
	// been through its owner's Step. It is zero while no such time is known.
	SettledMillis int64
	// HasStall says that some partition has stood still for MaxStall, so its orders are not waited for either.
	HasStall bool
	// MaxDue is how much due work the caller can take now.
	MaxDue int
}

// A Result is all that comes of one step. Whatever it asks to be written must
// be written in one transaction.
type Result struct {
	// Outcome is empty for an event that is forwarded or earlier, or parked, and for what is no event.
	Outcome ledger.Outcome
	// Redelivered says that a duplicate is the very record that has the entry.
	Redelivered bool

	// Entry, if set, goes to the changelog. It is valid until the next step.
	Entry *ledger.Entry
	// WriteStock says that Level goes to the stock topic. The zero Level deletes the key there.
	WriteStock bool
	Level      ledger.Level
	// Rejection, if set, goes to the rejected topic. A duplicate has one if it is the
	// very record that was refused, so that a rewind fills that topic again.
	Rejection *ledger.Fault
	// Order, if set, has a record for the orders topic. It is valid until the next step.
	Order *OrderChange
	// Steps go to their owners after the commit, and before the offsets pass this step's
	// item. They are valid until the next step.
	Steps []OrderStep
	// Forward says that the event or the order goes to its owner.
	Forward bool
	// HorizonMillis, if not zero, is the partition's new horizon.
	HorizonMillis int64
	// Parked says that the item waits, and comes again as a Resume.
	Parked bool
	// Agenda is set for a tick.
	Agenda *Agenda
}

// An Agenda is what a tick asks of its caller.
type Agenda struct {
	// Due must all go through Step, in order. There is no more until they have.
	Due []Item
	// WakeMillis is the time from which the engine needs ticks with an advancing SettledMillis.
	WakeMillis int64
	// ParkedInput and ParkedLoop, if set, are the first parked records. The offsets must stay at them.
	ParkedInput, ParkedLoop *Place
}
