package simulator

import (
	"fmt"
	"time"

	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/internal/engine"
	"github.com/stockledger/stockledger/internal/ledgermodel"
	"github.com/stockledger/stockledger/ledger"
)

// An arrival is one record of the input topic.
type arrival struct {
	ledgermodel.Input
	source ledger.Source
	at     time.Time
	// earlier says that it is from before the flow's starting point.
	earlier bool
	// decidedAt is when it first had an outcome. refusal is the reason of its entry, if that was refused.
	decidedAt time.Time
	refusal   ledger.Reason
}

func (a *arrival) isDecided() bool { return !a.decidedAt.IsZero() }

func (a *arrival) String() string {
	return fmt.Sprintf("%s from %+v at %s", a.Input, a.source, a.at.Format(time.StampMilli))
}

// A delivery is a record of the input or the loop topic, as its reader decodes it.
type delivery struct {
	item engine.Item
	*arrival
}

func (w *world) ownerOf(recordKey string) int32 {
	return ledger.Owner([]byte(recordKey), int32(len(w.partitions)))
}

// produce sends some input, often to a partition that does not own it.
func (w *world) produce(input ledgermodel.Input) {
	number := w.ownerOf(input.RecordKey())
	if w.chance(3) {
		number = w.random.Int32N(int32(len(w.partitions)))
	}
	p := w.partitions[number]
	a := &arrival{Input: input, source: ledger.Source{Partition: number, Offset: int64(len(p.input))}, at: w.now}
	w.model.Send(input)
	w.arrivals = append(w.arrivals, a)
	p.input = append(p.input, w.decode(a))
}

// copyEarlier makes the flow a take-over. Producers go on to repeat those events like any others.
func (w *world) copyEarlier() {
	const count = 10
	for i := range int64(count) {
		a := &arrival{Input: w.traffic.Next(w.now), source: ledger.Source{Offset: i - count}, at: w.now, earlier: true}
		if a.Order != nil {
			continue
		}
		w.model.SendBeforeStart(a.Event)
		d := w.decode(a)
		d.item.Kind = engine.Earlier
		p := w.partitions[d.item.Owner]
		p.loop = append(p.loop, d)
		p.earlierEnd = len(p.loop)
	}
}

func (w *world) decode(a *arrival) delivery {
	item := engine.Item{Kind: engine.Event, Owner: w.ownerOf(a.RecordKey())}
	item.Source, item.Format = a.source, ledger.LatestFormat
	item.Arrival = engine.Arrival{Lane: engine.Lane{Partition: a.source.Partition}, Micros: a.at.UnixMicro()}
	var fault *ledger.Fault
	value := []byte(a.Input.String())
	if a.Order != nil {
		item.Kind, item.Order = engine.Order, new(ledger.OrderRequest)
		_, fault = w.decoder.DecodeOrder(item.Order, value, codec.Headers{})
	} else {
		fault = w.decoder.DecodeInto(&item.Event, value, codec.Headers{})
		item.ID = item.Event.ID(item.Key())
	}
	if fault != nil {
		w.violate(fmt.Errorf("%s could not be read: %w", a, fault))
	}
	return delivery{item: item, arrival: a}
}
