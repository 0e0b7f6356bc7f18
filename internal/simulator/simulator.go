// Package simulator runs several engines against a Kafka made of slices, while
// everything that can go wrong does. One seed fixes the traffic and the schedule,
// so a failure can be repeated exactly.
//
// It has one goroutine. Wherever the processor would wait for Kafka, others get a
// turn: that is how a fence lands between a write and its commit.
package simulator

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/internal/engine"
	"github.com/stockledger/stockledger/internal/ledgermodel"
	"github.com/stockledger/stockledger/ledger"
)

const (
	// turns is how many actions a run has before things calm down.
	turns = 1500
	// shortRetention is the dedupe retention of the runs that forget ids. They last a few times as long.
	shortRetention   = 30 * time.Second
	shortHoldSeconds = 10
)

var startTime = time.Date(2026, 3, 4, 9, 0, 0, 0, time.UTC)

// A world is one run.
type world struct {
	random *rand.Rand
	now    time.Time
	// longestTurn is the most time that an action takes.
	longestTurn time.Duration
	retention   time.Duration
	// outageEnd is when the processors last came back from an outage.
	outageEnd time.Time
	// latestTime is the latest from which the clock has jumped back.
	latestTime time.Time

	partitions []*partition
	replicas   []*replica
	traffic    *ledgermodel.Traffic
	decoder    *codec.Decoder
	arrivals   []*arrival
	serial     int

	model            *ledgermodel.Ledger
	releasedConsumer ledgermodel.ReleasedConsumer
	// records counts the committed entries and records of orders.
	records int
	// nextSource is the offset after the source of each stream's last entry.
	nextSource map[stream]int64

	faults map[Fault]int
	// mildness makes them rarer. Only in a mild run do the owners keep up with the traffic.
	mildness int
	// calm says that faults and traffic have stopped.
	calm bool
	// nested says that a turn is being taken inside another.
	nested    bool
	violation error
}

// A Tally counts what has happened in some runs.
type Tally struct {
	Faults map[Fault]int
	// Outcomes are those that the model has checked.
	Outcomes map[string]int
}

// NewTally returns that of no run.
func NewTally() Tally { return Tally{Faults: map[Fault]int{}, Outcomes: map[string]int{}} }

// Run simulates one seed, and adds to the tally. Its error is the first thing that the
// model or the final checks did not allow.
func Run(seed uint64, tally Tally) error {
	w := newWorld(seed, tally)
	for range turns {
		if w.violation == nil {
			w.turn()
		}
	}
	w.calm = true
	for _, input := range w.traffic.Rest() {
		w.produce(input)
	}
	for _, step := range []func(){w.drain, w.checkComplete, w.checkFullRewind, w.checkStores, w.cutTail} {
		if w.violation == nil {
			step()
		}
	}
	return w.violation
}

func newWorld(seed uint64, tally Tally) *world {
	w := &world{
		random: rand.New(rand.NewPCG(seed, 0)), now: startTime, retention: ledgermodel.LongHold,
		model: ledgermodel.New(), nextSource: map[stream]int64{}, faults: tally.Faults,
	}
	w.decoder, w.violation = codec.NewDecoder(codec.Mapping{})
	w.traffic = &ledgermodel.Traffic{
		Random: w.random, Keys: 1 + w.random.IntN(4), Spread: shortRetention / 3, ShortHoldSeconds: shortHoldSeconds,
	}
	w.model.Outcomes, w.model.PartitionOf, w.model.ClockJumps = tally.Outcomes, w.ownerOf, w.chance(3)
	w.longestTurn = []time.Duration{20, 100, 150}[w.random.IntN(3)] * time.Millisecond
	w.mildness = []int{1, 1, 3, 10}[w.random.IntN(4)]
	if w.chance(2) {
		w.retention = shortRetention
	}
	partitions, processors := 1+w.random.Int32N(3), 1+w.random.IntN(3)
	for number := range partitions {
		p := &partition{fold: ledger.Fold{Partition: number, Partitions: partitions}}
		w.partitions = append(w.partitions, p)
		for range processors {
			empty := &replica{number: number, partition: p, committed: NewStore(), disk: NewStore()}
			w.replicas = append(w.replicas, empty)
		}
	}
	if w.chance(3) {
		w.copyEarlier()
	}
	return w
}

func (w *world) chance(oneIn int) bool { return w.random.IntN(oneIn) == 0 }

func (w *world) violate(err error) { w.violation = cmp.Or(w.violation, err) }

// pass lets up to so much time go by.
func (w *world) pass(longest time.Duration) {
	w.now = w.now.Add(time.Duration(w.random.Int64N(longest.Milliseconds())) * time.Millisecond)
}

// meanwhile lets others act while a replica waits for Kafka.
func (w *world) meanwhile() {
	if w.calm || w.nested {
		return
	}
	w.nested = true
	for w.chance(2) {
		w.turn()
	}
	w.nested = false
}

// turn does one thing, chosen by chance.
func (w *world) turn() {
	w.pass(w.longestTurn)
	r := w.replicas[w.random.IntN(len(w.replicas))]
	if r.partition.owner != nil && w.chance(2) {
		r = r.partition.owner.replica
	}
	switch dice := w.random.IntN(20); {
	case dice < 2:
		w.produce(w.traffic.Next(w.now))
	case r.busy:
	default:
		r.busy = true
		if dice < 4 {
			w.disturb(r)
		} else {
			w.work(r)
		}
		r.busy = false
	}
}

// work does one step of a processor's own work.
func (w *world) work(r *replica) {
	o, p := r.owner, r.partition
	switch dice := w.random.IntN(20); {
	case dice == 0:
		r.disk = r.committed.clone()
	case o == nil && p.owner == nil:
		w.tryTakeOver(r)
	case o == nil && dice == 1: // a standby forgets by the horizon that it finds
		r.committed.Forget(p.horizonMillis, w.now.Add(-w.retention).UnixMilli())
	case o == nil && dice < 5:
		p.restore(r.committed, int64(len(p.changelog)))
	case o == nil:
	case dice == 1:
		o.startForgetting()
	case w.mildness > 1 && w.chance(2):
		o.workRound()
	case dice < 5:
		o.storeOffsets()
	case dice < 10:
		o.commit()
	case dice < 13:
		o.settle()
	default:
		o.decide()
	}
}

func (w *world) tryTakeOver(r *replica) {
	if err := w.takeOver(r); errors.Is(err, errRefused) {
		w.violate(fmt.Errorf("partition %d has lost nothing, but: %w", r.number, err))
	}
}

// drain starts a new owner of each partition from the group's offsets, and lets them
// work until they have been idle for longer than a short hold lasts.
func (w *world) drain() {
	// With no fault, orders that wait for each other are the only way to be busy for MaxStall.
	const idleRounds, busyRound = 2*shortHoldSeconds + 5, 10 * time.Millisecond
	const mostRounds = int(engine.MaxStall / busyRound * 9 / 10)
	for _, r := range w.replicas {
		r.stopOwning()
	}
	for _, r := range w.replicas {
		if r.partition.owner == nil {
			w.violate(w.takeOver(r))
		}
	}
	if w.now.Before(w.latestTime) {
		w.now = w.latestTime
	}
	for round, idle := 0, 0; idle < idleRounds && w.violation == nil; round++ {
		if round == mostRounds {
			w.violate(errors.New("the work does not end"))
		}
		if w.workRound() {
			idle = 0
			w.now = w.now.Add(busyRound)
		} else {
			idle++
			w.now = w.now.Add(time.Second)
		}
	}
}

// workRound gives each owner one, and reports whether there was any.
func (w *world) workRound() (busy bool) {
	records := w.records
	for number, p := range w.partitions {
		o := p.owner
		if o == nil {
			w.violate(fmt.Errorf("the owner of partition %d failed with no fault", number))
			return false
		}
		busy = busy || o.finished.restart != p.ends()
		o.workRound()
	}
	return busy || w.records != records
}
