package engine

import "github.com/stockledger/stockledger/ledger"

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
	// Tick is time passing. It may raise the dedupe horizon.
	Tick
)

// An Item is one step's input, already decoded.
type Item struct {
	Kind Kind
	// Owner is the partition that owns the item's key.
	Owner int32
	// Delivery is the event. A repair has only its seller and SKU.
	ledger.Delivery
	// Fault, if set, says why the record could not be read.
	Fault *ledger.Fault

	Repair ledger.Repair
	// HorizonMillis is the least that a tick raises the horizon to.
	HorizonMillis int64
	// LooksNew spares Screen its look-up of the id. Step always makes one.
	LooksNew bool
}

// A Result is all that comes of one step. Whatever it asks to be written must
// be written in one transaction.
type Result struct {
	// Outcome is empty for an event that is forwarded or earlier, a repair and a tick.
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
	// Forward says that the event goes to its owner.
	Forward bool
	// HorizonMillis, if not zero, is the partition's new horizon.
	HorizonMillis int64
}
