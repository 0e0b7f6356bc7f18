package main

import (
	"context"
	"encoding/binary"
	"encoding/hex"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/ledger"
)

// A workload is a way of making up input. One record in twenty is a copy of an
// earlier one, picked evenly from all of them.
type workload struct {
	name         string
	asks         asking
	events, keys int
	partitions   int32
	skew         float64 // Zipf exponent, or zero for even keys
	hotShare     float64 // of events, on the first key
	roundRobin   bool
	oneSeller    bool
	locations    int   // of each key, or zero for the one with no name
	holdSeconds  int64 // of holds that nobody ends
	form         *form // nil for JSON
}

// An asking is what a workload's records ask for.
type asking int

const (
	adjustments asking = iota
	confirmedHolds
	abandonedHolds
	orders
)

var workloads = map[string]workload{
	"even":          {events: 2e6, keys: 1e5, partitions: 8},
	"skewed":        {events: 2e6, keys: 1e5, partitions: 8, skew: 1.1},
	"hot":           {events: 2e6, keys: 1, partitions: 8},
	"forward":       {events: 2e6, keys: 1e5, partitions: 8, roundRobin: true},
	"wide":          {events: 2e6, keys: 1e5, partitions: 64},
	"catalog":       {events: 4e6, keys: 1e6, partitions: 8},
	"large":         {events: 2e7, keys: 1e5, partitions: 8},
	"orders":        {events: 2e5, keys: 1e5, partitions: 8, asks: orders},
	"orders-skewed": {events: 2e5, keys: 1e5, partitions: 8, asks: orders, skew: 1.1},
}

var epoch = time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)

func keyOf(n int) (sellerID, sku string) {
	return "seller-" + strconv.Itoa(n%100), "SKU-" + strconv.Itoa(n)
}

// uuid writes 128 bits in the form of a UUID.
func uuid(high, low uint64) string {
	var bits [16]byte
	binary.BigEndian.PutUint64(bits[:8], high)
	binary.BigEndian.PutUint64(bits[8:], low)
	digits := hex.EncodeToString(bits[:])
	return digits[:8] + "-" + digits[8:12] + "-" + digits[12:16] + "-" + digits[16:20] + "-" + digits[20:]
}

// eventGap is the time between two events, so 20 million take 37 hours.
const eventGap = 7 * time.Millisecond

func timeOf(i int) time.Time { return epoch.Add(time.Duration(i) * eventGap) }

func randomFor(i int) *rand.Rand { return rand.New(rand.NewPCG(uint64(i)*0x9e3779b97f4a7c15, 7)) }

func (w workload) pickKey(random *rand.Rand) int {
	key := random.IntN(w.keys)
	if w.skew > 0 {
		return int(rand.NewZipf(random, w.skew, 1, uint64(w.keys-1)).Uint64())
	}
	if random.Float64() < w.hotShare {
		return 0
	}
	return key
}

func (w workload) keyOf(n int) (sellerID, sku string) {
	sellerID, sku = keyOf(n)
	if w.oneSeller {
		sellerID, _ = keyOf(0)
	}
	return sellerID, sku
}

// holdsAtOnce is how many holds come before their confirmations do.
const holdsAtOnce = 1000

// event is the workload's i-th distinct event.
func (w workload) event(i int) ledger.Event {
	random := randomFor(i)
	e := ledger.Event{EventTime: timeOf(i)}
	e.SellerID, e.SKU = w.keyOf(w.pickKey(random))
	e.EventID = uuid(random.Uint64(), random.Uint64())
	switch {
	case w.asks == adjustments:
		e.DeltaQuantity = random.Int64N(41) - 20
	case w.asks == abandonedHolds:
		e.HoldQuantity, e.HoldSeconds = new(1+random.Int64N(3)), &w.holdSeconds
	case i/holdsAtOnce%2 == 0:
		e.HoldQuantity = new(1 + random.Int64N(3))
	default:
		hold := w.event(i - holdsAtOnce)
		e.SellerID, e.SKU, e.Confirms = hold.SellerID, hold.SKU, hold.EventID
	}
	if w.locations > 0 {
		e.LocationID = "location-" + strconv.Itoa(random.IntN(w.locations))
	}
	return e
}

// order is the workload's i-th distinct order. It takes three different SKUs.
func (w workload) order(i int) ledger.OrderRequest {
	random := randomFor(i)
	order := ledger.OrderRequest{OrderID: uuid(random.Uint64(), random.Uint64()), EventTime: timeOf(i)}
	for len(order.Lines) < linesInOrder {
		line := ledger.OrderLine{Quantity: 1 + random.Int64N(3)}
		line.SellerID, line.SKU = w.keyOf(w.pickKey(random))
		if !slices.ContainsFunc(order.Lines, func(other ledger.OrderLine) bool { return other.SKU == line.SKU }) {
			order.Lines = append(order.Lines, line)
		}
	}
	return order
}

// opening is the stock that holds and orders start with. One SKU in 200 is sold out and the
// others never run out, so each order has one right outcome, whichever contender decides it.
func (w workload) opening() map[string]int64 {
	if w.asks == adjustments {
		return nil
	}
	stock := map[string]int64{}
	for n := range w.keys {
		key := ledger.Key(w.keyOf(n))
		stock[key] = 1e9
		if w.asks == orders && n%200 == 199 {
			stock[key] = 0
		}
	}
	return stock
}

// eachNumber visits the number of each record's event or order.
func (w workload) eachNumber(visit func(i int, isCopy bool)) {
	random := rand.New(rand.NewPCG(1, 2))
	distinct := 0
	for range w.events {
		if distinct > 0 && random.IntN(20) == 0 {
			visit(random.IntN(distinct), true)
		} else {
			visit(distinct, false)
			distinct++
		}
	}
}

// each visits the workload's events, and returns what they add up to.
func (w workload) each(visit func(*ledger.Event)) *model {
	m := newModel(w.opening())
	w.eachNumber(func(i int, isCopy bool) {
		e := w.event(i)
		if !isCopy {
			m.addEvent(&e)
		}
		visit(&e)
	})
	return m
}

// eachRecord visits the workload's events or orders as records, and returns what they add up to.
func (w workload) eachRecord(visit func(key string, value []byte)) *model {
	if w.form != nil {
		return w.each(func(e *ledger.Event) { visit(e.Key(), w.form.encode(e)) })
	}
	if w.asks != orders {
		return w.each(func(e *ledger.Event) { visit(e.Key(), codec.AppendEvent(make([]byte, 0, 160), e)) })
	}
	m := newModel(w.opening())
	w.eachNumber(func(i int, isCopy bool) {
		order := w.order(i)
		if !isCopy {
			m.addOrder(&order)
		}
		visit(order.OrderID, codec.AppendOrder(nil, &order))
	})
	return m
}

// An input is a workload in a topic.
type input struct {
	workload
	topic string
	model *model
}

func (b *bench) newTopic(ctx context.Context, name string, partitions int32, configs map[string]*string) error {
	if _, err := b.admin.CreateTopic(ctx, partitions, 1, configs, name); err != nil {
		return err
	}
	_, err := b.client.Offsets(ctx, name, partitions, kafka.End)
	return err
}

func (b *bench) scaled(n int) int { return max(1, int(math.Round(float64(n)*b.scale))) }

// input returns the workload with at most limit events, making it the first time.
func (b *bench) input(ctx context.Context, w workload, limit int) (*input, error) {
	w.events = b.scaled(min(w.events, limit))
	if in := b.inputs[w]; in != nil {
		return in, nil
	}
	in := &input{workload: w, topic: b.newName()}
	b.inputs[w] = in
	if err := b.newTopic(ctx, in.topic, w.partitions, nil); err != nil {
		return nil, err
	}
	options := []kgo.Opt{
		kgo.DefaultProduceTopic(in.topic),
		kgo.MaxBufferedRecords(100_000),
		kgo.ProducerLinger(50 * time.Millisecond),
	}
	if w.roundRobin {
		options = append(options, kgo.RecordPartitioner(kgo.RoundRobinPartitioner()))
	}
	producer, err := kafka.NewFranzClient(b.client.Config, options...)
	if err != nil {
		return nil, err
	}
	defer producer.Close()
	acks := kgo.AbortingFirstErrPromise(producer)
	in.model = w.eachRecord(func(key string, value []byte) {
		producer.Produce(ctx, &kgo.Record{Key: []byte(key), Value: value}, acks.Promise())
	})
	return in, acks.Err()
}
