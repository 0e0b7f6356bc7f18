// Package engine is one partition's state machine. An Engine decides its items,
// and an Owner says when those decisions may be committed and acted on.
//
// It has no I/O, goroutine or clock of its own: all that comes in through small
// interfaces. The processor puts Kafka, Goka and LevelDB behind them, and the
// simulator puts maps. The scripts in testdata are its specification.
package engine

import (
	"time"

	"github.com/stockledger/stockledger/ledger"
)

// Memory is what the partition remembers besides levels. It includes the entries
// of earlier steps, committed or not.
type Memory interface {
	ledger.IDs
	ledger.Movements
	Details() ledger.Details
	// DueHolds visits open holds in the order in which they are due, from one place in
	// that order up to and including a time.
	DueHolds(from ledger.DuePlace, toMillis int64, visit func(key string, hold ledger.OpenHold) (more bool)) error
	Restatements(key string) (ledger.Restatements, error)
	// ForgottenUpTo is the highest horizon by which ids were deleted from this
	// memory, or zero. It holds even if Kafka has lost its record of that horizon.
	ForgottenUpTo() int64
}

// An Engine decides one partition's items, one at a time.
type Engine struct {
	partition int32
	memory    Memory
	// stepping is apart, so that Step writes no memory that Screen reads on another core.
	*stepping
}

type stepping struct {
	horizonMillis int64
	keyState      ledger.State
	entry         ledger.Entry
	room          room
	expiry        expiry
	undecided     undecidedLines
	// orders is nil in a flow that has none. steps is used again for each result.
	orders *orders
	steps  []OrderStep
	// settledMillis is a tick's SettledMillis, once the holds that were due by then have expired.
	settledMillis int64
	// hasStall is the last tick's.
	hasStall bool
	// refusedMillis is when a refusal last had to ask about earlier input.
	refusedMillis int64
	// dueItems counts the due work that Step has not been given yet.
	dueItems int
}

// New returns the engine of a partition whose memory is restored. One that owns no key has
// no memory. It parks items in queues from newQueue.
func New(partition int32, memory Memory, horizonMillis int64, newQueue func() Queue) *Engine {
	s := &stepping{horizonMillis: horizonMillis, room: newRoom(newQueue), undecided: newUndecidedLines()}
	if memory != nil {
		s.keyState = ledger.State{IDs: memory, Details: memory.Details(), Movements: memory}
	}
	return &Engine{partition: partition, memory: memory, stepping: s}
}

// Step decides an item, given its key and that key's level. Items come in the order in which they were
// read. A Resume is replaced by the item that it stands for. Before the next step, the caller must
// put the result's entry, level and order in the partition's memory. After an error, which can only
// be the memory's or a queue's, nothing of the step may be written.
func (e *Engine) Step(key string, item *Item, level ledger.Level, now time.Time) (Result, error) {
	switch {
	case item.Kind == Tick:
		return e.tick(item.Time, now)
	case item.Kind == Resume:
		e.dueItems--
		return e.resume(key, item, level, now)
	case item.Kind == Overdue && IsOrderKey(key):
		e.dueItems--
		return e.tendOrder(key, item, now)
	case item.Kind == Overdue:
		e.dueItems--
		return e.expireOrPark(key, item, level, now)
	case item.Fault != nil || item.Owner != e.partition:
		result, _, err := e.Screen(item)
		return result, err
	case item.Kind == Repair:
		return e.repair(key, item, level, now)
	case item.Kind == Order:
		return e.answerOrPark(key, item, now)
	case item.Kind == Prepare:
		return e.prepare(key, item, level, now)
	case item.Kind == Vote:
		return e.countVote(key, item, now)
	case item.Kind == Settle:
		return e.settle(key, item, level, now)
	case item.Kind == Ask:
		return e.remind(item.Step)
	}
	return e.decideOrPark(key, item, level, now)
}

// Screen gives the result of an item that changes no state, and reports whether
// this is one. Earlier items cannot change that result, so Screen may run ahead
// of Step, on another goroutine. Step has to take the items that it leaves.
func (e *Engine) Screen(item *Item) (result Result, final bool, err error) {
	switch {
	case item.Kind == Tick || item.Kind == Resume || item.Kind == Overdue:
		return Result{}, false, nil
	case item.Kind == Ignored:
		return Result{Outcome: ledger.Ignored}, true, nil
	case item.Fault != nil && !item.Fault.ValidInFormat1:
		return reject(item.Fault), true, nil
	case item.Owner != e.partition:
		return notOwned(item), true, nil
	case item.Kind == Repair || item.Kind.isOfOrders() || item.LooksNew && item.Fault == nil:
		return Result{}, false, nil
	}
	decision, found, err := ledger.FindDuplicate(e.memory, &item.Delivery)
	switch {
	case err != nil:
		return Result{}, false, err
	case found:
		return resultOf(item, &decision), true, nil
	case item.Fault != nil:
		return reject(item.Fault), true, nil
	}
	// The id may still come earlier in this batch, so Step looks again.
	return Result{}, false, nil
}

// resultOf leaves the entry out.
func resultOf(item *Item, decision *ledger.Decision) Result {
	if item.Kind == Earlier { // it is not the flow's input, so it has no outcome to count or explain
		return Result{}
	}
	return Result{Outcome: decision.Outcome, Redelivered: decision.Redelivered, Rejection: decision.Fault}
}

func reject(fault *ledger.Fault) Result { return Result{Outcome: ledger.Rejected, Rejection: fault} }

func notOwned(item *Item) Result {
	switch {
	case item.Kind == Event || item.Kind == Order && !item.Place.InLoop:
		return Result{Forward: true}
	case item.Kind == Repair: // of a stock record that is on the wrong partition
		return Result{WriteStock: true}
	}
	item.Source = ledger.NoSource // no processor forwarded it, so the source that it names means nothing
	return reject(ledger.Faultf(ledger.Malformed, "this record is on the wrong partition of the loop topic"))
}

// decide changes nothing, so that its decision can still be put off.
func (e *Engine) decide(key string, item *Item, level ledger.Level, now time.Time) (ledger.Decision, error) {
	item.BeforeStart = item.Kind == Earlier
	return ledger.Decide(e.state(key, level, now), &item.Delivery)
}

// state is valid until the next.
func (e *Engine) state(key string, level ledger.Level, now time.Time) *ledger.State {
	s := &e.keyState
	s.Key, s.Level, s.Now = key, level, now
	s.HorizonMillis = max(e.horizonMillis, e.memory.ForgottenUpTo())
	return s
}

// carryOut makes a decision final.
func (e *Engine) carryOut(
	key string, item *Item, decision *ledger.Decision, level ledger.Level, now time.Time,
) (result Result, err error) {
	if item.Kind == Prepare {
		result, err = e.vote(key, item, decision, level)
	} else {
		result = resultOf(item, decision)
	}
	if decision.Kind != "" {
		decision.Record(&e.entry, &item.Delivery, level, now)
		e.write(key, item, level, &result)
	}
	return result, err
}

// write puts the engine's entry in a result.
func (e *Engine) write(key string, item *Item, level ledger.Level, result *Result) {
	result.Entry = &e.entry
	result.Level = level.After(&e.entry)
	result.WriteStock = true
	if e.entry.Kind == ledger.Applied && e.entry.HoldID != "" {
		e.expiry.noteEntry(&e.entry)
		e.noteLine(key, item.Arrival)
	}
}

// repair carries out a replay's command. Whether or not a correction is due,
// the key's stock record is written again, or deleted if it has no history.
func (e *Engine) repair(key string, item *Item, level ledger.Level, now time.Time) (Result, error) {
	known, err := e.memory.Restatements(key)
	if err != nil {
		return Result{}, err
	}
	correction, level, due := item.Repair.Correct(key, level, known, now)
	result := Result{WriteStock: true, Level: level}
	if due {
		e.entry = correction
		result.Entry = &e.entry
	}
	return result, nil
}
