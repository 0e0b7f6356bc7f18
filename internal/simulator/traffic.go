package simulator

import (
	"fmt"
	"math"
	"time"

	"github.com/stockledger/stockledger/ledger"
)

// An event is what a producer sends. The model knows it only in this form.
type event struct {
	sku, id    string
	delta      int64
	guarded    bool
	timeMillis int64
}

const seller = "acme"

func (e event) key() string { return ledger.Key(seller, e.sku) }

func (e event) ledgerEvent() ledger.Event {
	out := ledger.Event{
		EventID: e.id, SellerID: seller, SKU: e.sku, DeltaQuantity: e.delta, EventTime: time.UnixMilli(e.timeMillis),
	}
	if e.guarded {
		return out.NotBelow(0)
	}
	return out
}

func (w *world) ownerOf(e event) int32 {
	return ledger.Owner([]byte(e.key()), int32(len(w.partitions)))
}

// produce sends one event, often to a partition that does not own it.
func (w *world) produce() {
	e := w.nextEvent()
	w.produced = append(w.produced, e)
	number := w.ownerOf(e)
	if w.chance(3) {
		number = w.random.Int32N(int32(len(w.partitions)))
	}
	p := w.partitions[number]
	p.input = append(p.input, delivery{event: e, source: ledger.Source{Partition: number, Offset: int64(len(p.input))}})
}

// copyEarlier makes the flow a take-over. Producers go on to repeat those events like any others.
func (w *world) copyEarlier() {
	const count = 20
	for i := range int64(count) {
		e := w.nextEvent()
		w.produced = append(w.produced, e)
		p := w.partitions[w.ownerOf(e)]
		p.loop = append(p.loop, delivery{event: e, source: ledger.Source{Offset: i - count}, earlier: true})
		p.earlierEnd = len(p.loop)
	}
}

func (w *world) nextEvent() event {
	if len(w.produced) == 0 || !w.chance(3) {
		return w.newEvent()
	}
	e := w.produced[w.random.IntN(len(w.produced))]
	switch w.random.IntN(4) {
	case 0: // a retry with a new time
		e.timeMillis = w.now.UnixMilli()
	case 1: // an id that is used twice
		e.delta = w.random.Int64N(9) - 4
	}
	return e
}

// newEvent keeps stock near zero, so that the order of events decides which are refused.
func (w *world) newEvent() event {
	e := event{
		sku:        fmt.Sprint("K", w.random.IntN(w.keys)),
		id:         fmt.Sprint("e", len(w.produced)),
		delta:      w.random.Int64N(13) - 7,
		guarded:    !w.chance(8),
		timeMillis: w.now.UnixMilli() - w.random.Int64N(retention.Milliseconds()/4),
	}
	switch w.random.IntN(200) {
	case 0:
		e.delta = math.MaxInt64 - w.random.Int64N(9)
	case 1, 2:
		e.timeMillis += (100 * retention).Milliseconds()
	}
	return e
}
