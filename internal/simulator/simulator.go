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
	"maps"
	"math/rand/v2"
	"time"

	"github.com/stockledger/stockledger/ledger"
)

const (
	// turns is how many actions a run has before things calm down.
	turns = 1500
	// retention is the dedupe retention. A run lasts a few times as long.
	retention = time.Hour
)

// A world is one run.
type world struct {
	random *rand.Rand
	now    time.Time
	keys   int

	partitions []*partition
	replicas   []*replica
	produced   []event
	serial     int

	model  *model
	faults map[Fault]int
	// calm says that faults and traffic have stopped.
	calm bool
	// nested says that a turn is being taken inside another.
	nested    bool
	violation error
}

// Run simulates one seed, and adds its faults to the counts. Its error is the
// first thing that the model or the final checks did not allow.
func Run(seed uint64, faults map[Fault]int) error {
	w := newWorld(seed, faults)
	for range turns {
		if w.violation == nil {
			w.turn()
		}
	}
	w.calm = true
	for _, step := range []func(){w.drain, w.checkComplete, w.checkStores, func() { w.cutTail(w.partitions[0]) }} {
		if w.violation == nil {
			step()
		}
	}
	return w.violation
}

func newWorld(seed uint64, faults map[Fault]int) *world {
	w := &world{random: rand.New(rand.NewPCG(seed, 0)), model: newModel(), faults: faults}
	w.now = time.Date(2026, 3, 4, 9, 0, 0, 0, time.UTC)
	w.keys = 1 + w.random.IntN(6)
	partitions, processors := 1+w.random.Int32N(3), 1+w.random.IntN(3)
	for number := range partitions {
		p := &partition{fold: ledger.Fold{Partition: number, Partitions: partitions}}
		w.partitions = append(w.partitions, p)
		for range processors {
			empty := &replica{number: number, partition: p, committed: NewStore(), disk: NewStore()}
			w.replicas = append(w.replicas, empty)
		}
	}
	if w.chance(2) {
		w.copyEarlier()
	}
	return w
}

func (w *world) chance(oneIn int) bool { return w.random.IntN(oneIn) == 0 }

func (w *world) violate(err error) { w.violation = cmp.Or(w.violation, err) }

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
	w.now = w.now.Add(time.Duration(w.random.IntN(10_000)) * time.Millisecond)
	r := w.replicas[w.random.IntN(len(w.replicas))]
	switch dice := w.random.IntN(10); {
	case dice < 2:
		w.produce()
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
		r.committed.Forget(p.horizonMillis, w.now.Add(-retention).UnixMilli())
	case o == nil && dice < 5:
		p.restore(r.committed, int64(len(p.changelog)))
	case o == nil:
	case dice == 1:
		o.startForgetting()
	case dice < 5:
		o.storeOffsets()
	case dice < 10:
		o.commit()
	default:
		o.decide()
	}
}

func (w *world) tryTakeOver(r *replica) {
	if err := w.takeOver(r); errors.Is(err, errRefused) {
		w.violate(fmt.Errorf("partition %d has lost nothing, but: %w", r.number, err))
	}
}

// drain starts a new owner of each partition from the group's offsets, and lets
// them work until there is nothing left.
func (w *world) drain() {
	for _, r := range w.replicas {
		r.stopOwning()
	}
	for _, r := range w.replicas {
		if r.partition.owner == nil {
			w.violate(w.takeOver(r))
		}
	}
	for busy := true; busy && w.violation == nil; {
		busy = false
		for number, p := range w.partitions {
			if p.owner == nil {
				w.violate(fmt.Errorf("the owner of partition %d failed with no fault", number))
			} else if p.owner.finished != p.ends() {
				p.owner.decide()
				p.owner.commit()
				busy = true
			}
		}
	}
}

func (w *world) checkComplete() {
	for _, p := range w.partitions {
		for _, d := range p.input {
			if !w.model.decided[d.source] {
				w.violate(fmt.Errorf("%+v from %+v has no outcome", d.event, d.source))
			}
		}
	}
}

// checkStores requires that a new view agrees with the model, and every store with that view.
func (w *world) checkStores() {
	all := map[string]ledger.Level{}
	views := map[*partition]*Store{}
	for _, p := range w.partitions {
		views[p] = NewStore()
		p.restore(views[p], int64(len(p.changelog)))
		maps.Copy(all, views[p].Levels)
	}
	w.violate(w.model.checkLevels(all))
	for _, r := range w.replicas {
		r.crash()
		r.partition.restore(r.committed, int64(len(r.partition.changelog)))
		if !maps.Equal(r.committed.Levels, views[r.partition].Levels) {
			w.violate(fmt.Errorf("a store of partition %d is not the fold of its changelog", r.number))
		}
		r.committed = r.disk.clone()
	}
}
