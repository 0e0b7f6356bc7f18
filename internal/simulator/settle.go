package simulator

import (
	"github.com/stockledger/stockledger/internal/barrier"
	"github.com/stockledger/stockledger/internal/engine"
)

// settle samples the logs if the engine needs the settled time, and gives it a tick.
func (o *owner) settle() {
	w := o.world
	if o.wakeMillis <= w.now.UnixMilli() {
		if settled := o.barrier.Add(o.sample()); !settled.IsZero() {
			o.settledMillis = settled.UnixMilli()
		}
	}
	o.endBatch(new(batch), 0)
}

// sample has the owner's own position, and the group's for the other partitions.
func (o *owner) sample() barrier.Sample {
	w := o.world
	sample := barrier.Sample{At: w.now}
	for _, p := range w.partitions {
		read := p.stored.read
		if p == o.partition {
			read = o.finished.read
		}
		sample.Input = append(sample.Input, barrier.Log{Read: int64(read.input)})
		sample.Loop = append(sample.Loop, barrier.Log{Read: int64(read.loop)})
	}
	w.meanwhile()
	for number, p := range w.partitions {
		sample.Input[number].End, sample.Loop[number].End = int64(len(p.input)), int64(len(p.loop))
	}
	return sample
}

// endBatch gives the engine the tick that ends a batch, and queues that for its commit.
func (o *owner) endBatch(b *batch, horizonMillis int64) {
	tick := engine.Item{Kind: engine.Tick, Time: engine.TickTime{
		HorizonMillis: horizonMillis, SettledMillis: o.settledMillis, MaxDue: o.world.random.IntN(12),
	}}
	result := o.step(&tick)
	agenda := result.Agenda
	o.due, o.wakeMillis = append(o.due, agenda.Due...), agenda.WakeMillis
	for i := range agenda.Due {
		o.world.extendAtTheLastMoment(&agenda.Due[i])
	}
	b.horizonMillis = result.HorizonMillis
	b.end = position{read: o.read, restart: offsets{
		input: heldBack(o.read.input, agenda.ParkedInput), loop: heldBack(o.read.loop, agenda.ParkedLoop),
	}}
	o.decided = append(o.decided, b)
}

func heldBack(offset int, parked *engine.Place) int {
	if parked == nil {
		return offset
	}
	return min(offset, int(parked.Offset))
}

// doDue takes the work that the last tick found.
func (o *owner) doDue() {
	b := new(batch)
	for _, item := range o.due {
		isResume := item.Kind == engine.Resume
		s := step{result: o.step(&item)}
		// A Resume is replaced by what was parked: a record, or an expiry.
		if isResume && item.Kind != engine.Resume && item.Kind != engine.Overdue {
			s.delivery = o.partition.deliveryAt(item.Place)
		}
		b.steps = append(b.steps, s)
	}
	o.due = nil
	o.endBatch(b, 0)
}
