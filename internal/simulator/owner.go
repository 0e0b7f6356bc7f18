package simulator

import (
	"errors"
	"fmt"
	"slices"

	"github.com/stockledger/stockledger/internal/barrier"
	"github.com/stockledger/stockledger/internal/engine"
)

// A replica is what one processor has of one partition.
type replica struct {
	number    int32
	partition *partition
	// committed is the fold of committed records, and disk what a crash leaves of it.
	committed, disk *Store
	// owner is set while the processor believes that it owns the partition.
	owner *owner
	// busy keeps the replica's actions from nesting in each other.
	busy bool
}

// An owner does what the processor does around the engine.
type owner struct {
	*replica
	world    *world
	epoch    int
	protocol *engine.Owner
	engine   *engine.Engine
	// staged is the committed store with the decided batches on top.
	staged *Store
	orders *engine.MemoryOrders
	// read is how far it has decided, and finished how far the group's position may go.
	read     offsets
	finished position
	decided  []*batch

	barrier                   barrier.Barrier
	settledMillis, wakeMillis int64
	due                       []engine.Item
}

// A batch is some decisions that are committed together.
type batch struct {
	steps []step
	end   position
	// horizonMillis is a new horizon. With cutoffMillis, ids are forgotten after the commit.
	horizonMillis, cutoffMillis int64
}

type step struct {
	// delivery is zero for work that no record asked for.
	delivery
	result engine.Result
}

var (
	errCrashed = errors.New("the process has died")
	errFenced  = errors.New("another owner has fenced this one")
	errLost    = errors.New("a request or its answer was lost")
	errRefused = errors.New("the changelog no longer holds the store's last record")
)

// takeOver gives the replica's processor the partition. The last owner is not told.
func (w *world) takeOver(r *replica) error {
	r.stopOwning()
	o := &owner{replica: r, world: w, epoch: r.partition.epoch}
	protocol, err := engine.TakeOver(o)
	if err != nil {
		return err
	}
	w.meanwhile()
	restoreTo := protocol.RestoreTo()
	if w.fault(interruptedRestore, 30) {
		restoreTo -= w.random.Int64N(restoreTo + 1)
	}
	r.partition.restore(r.committed, restoreTo)
	if err := protocol.Resume(r.committed.checkpoint.position); err != nil {
		return err
	}
	o.protocol, o.staged = protocol, r.committed.clone()
	o.engine = engine.New(r.number, o.staged, r.partition.horizonMillis, engine.NewMemoryQueue)
	o.read = r.partition.stored.restart
	o.finished = position{read: o.read, restart: o.read}
	o.restoreOrders()
	r.owner = o
	if o.epoch == r.partition.epoch {
		r.partition.owner = o
	}
	return nil
}

func (r *replica) stopOwning() {
	if r.partition.owner == r.owner {
		r.partition.owner = nil
	}
	r.owner = nil
}

func (r *replica) crash() {
	r.stopOwning()
	r.committed = r.disk.clone()
}

// Fence implements engine.Changelog.
func (o *owner) Fence() error {
	o.world.meanwhile()
	o.partition.epoch++
	o.epoch = o.partition.epoch
	o.world.endTransaction(o.partition, hidden)
	return nil
}

// End implements engine.Changelog.
func (o *owner) End() (int64, error) {
	o.world.meanwhile()
	return int64(len(o.partition.changelog)), nil
}

// ProveStore implements engine.Changelog.
func (o *owner) ProveStore() error {
	if !o.partition.holds(o.committed.checkpoint) {
		return errRefused
	}
	return nil
}

// CountTransactional implements engine.Changelog.
func (o *owner) CountTransactional(from, to int64) (count int, err error) {
	for _, r := range o.partition.changelog[from:to] {
		if r.Transactional {
			count++
		}
	}
	return count, nil
}

// decide takes the due work, or the next few records of the input or of the loop topic.
// As in the processor, all are screened before any is stepped.
func (o *owner) decide() {
	if len(o.due) > 0 && o.world.chance(2) { // other batches may be on their way already
		o.doDue()
		return
	}
	w := o.world
	log, next := o.partition.input, &o.read.input
	inLoop := w.chance(2) || o.read.loop < o.partition.earlierEnd
	if inLoop {
		log, next = o.partition.loop, &o.read.loop
	}
	deliveries := log[*next:min(len(log), *next+1+w.random.IntN(12))]
	if len(deliveries) == 0 {
		return
	}
	b := &batch{steps: make([]step, len(deliveries))}
	screened := make([]bool, len(deliveries))
	for i, d := range deliveries {
		s := &b.steps[i]
		s.delivery = d
		s.item.Place = engine.Place{InLoop: inLoop, Offset: int64(*next + i)}
		s.item.Arrival.NoteRead(w.now)
		s.result, screened[i], _ = o.engine.Screen(&s.item) // a Store never fails
	}
	*next += len(deliveries)
	for i := range b.steps {
		if !screened[i] {
			b.steps[i].result = o.step(&b.steps[i].item)
		}
	}
	o.endBatch(b, 0)
}

// step returns a result that stays valid.
func (o *owner) step(item *engine.Item) engine.Result {
	key := keyOf(item)
	result, _ := o.engine.Step(key, item, o.staged.Levels[key], o.world.now) // a Store never fails
	if result.Entry != nil {
		result.Entry = new(*result.Entry)
		o.staged.Put(result.Entry, result.Level)
	}
	if result.Order != nil {
		result.Order = new(*result.Order)
		o.orders.Put(result.Order)
	}
	result.Steps = slices.Clone(result.Steps)
	return result
}

// startForgetting queues a tick that raises the horizon over the expired ids.
func (o *owner) startForgetting() {
	cutoff := o.world.now.Add(-o.world.retention).UnixMilli()
	o.endBatch(&batch{cutoffMillis: cutoff}, o.committed.LatestExpired(cutoff))
}

// commit takes the oldest few batches. An owner may go on for a while after a
// failure, as the processor's goroutines do, and the protocol must stop it.
func (o *owner) commit() {
	w := o.world
	if len(o.decided) == 0 {
		return
	}
	count := len(o.decided)
	if !w.calm && w.chance(2) {
		count -= w.random.IntN(count)
	}
	t := &transaction{owner: o, batches: o.decided[:count]}
	o.decided = o.decided[count:]
	err := o.protocol.Commit(t)
	switch {
	case errors.Is(err, errCrashed) || t.hasCrashed:
		o.crash()
	case errors.Is(err, engine.ErrOffsetsLost):
		w.violate(fmt.Errorf("partition %d: %w", o.number, err))
	case err != nil && (w.calm || w.chance(4)):
		o.stopOwning()
	}
}

// workRound does each part of the owner's work once.
func (o *owner) workRound() {
	o.settle()
	o.decide()
	o.commit()
	o.storeOffsets()
}

// storeOffsets succeeds only for the group's present owner.
func (o *owner) storeOffsets() {
	if o.partition.owner == o {
		o.partition.stored = o.finished
	}
}
