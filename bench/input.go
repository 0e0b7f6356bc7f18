package main

import (
	"context"
	"encoding/binary"
	"encoding/hex"
	"math"
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/ledger"
)

// A workload is a way of making up input. One record in twenty is a copy of an
// earlier event, picked evenly from all of them.
type workload struct {
	name         string
	events, keys int
	partitions   int32
	skew         float64 // Zipf exponent, or zero for even keys
	hotShare     float64 // of events, on the first key
	roundRobin   bool
}

var workloads = map[string]workload{
	"even":    {events: 2e6, keys: 1e5, partitions: 8},
	"skewed":  {events: 2e6, keys: 1e5, partitions: 8, skew: 1.1},
	"hot":     {events: 2e6, keys: 1, partitions: 8},
	"forward": {events: 2e6, keys: 1e5, partitions: 8, roundRobin: true},
	"wide":    {events: 2e6, keys: 1e5, partitions: 64},
	"catalog": {events: 4e6, keys: 1e6, partitions: 8},
	"large":   {events: 2e7, keys: 1e5, partitions: 8},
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

// event is the workload's i-th distinct event.
func (w workload) event(i int) ledger.Event {
	source := rand.NewPCG(uint64(i)*0x9e3779b97f4a7c15, 7)
	random := rand.New(source)
	key := random.IntN(w.keys)
	if w.skew > 0 {
		key = int(rand.NewZipf(random, w.skew, 1, uint64(w.keys-1)).Uint64())
	} else if random.Float64() < w.hotShare {
		key = 0
	}
	e := ledger.Event{
		EventID:       uuid(source.Uint64(), source.Uint64()),
		DeltaQuantity: random.Int64N(41) - 20,
		EventTime:     epoch.Add(time.Duration(i) * 7 * time.Millisecond),
	}
	e.SellerID, e.SKU = keyOf(key)
	return e
}

// each visits the workload's records, and returns the stock that they add up to.
func (w workload) each(visit func(*ledger.Event)) map[string]int64 {
	model := map[string]int64{}
	random := rand.New(rand.NewPCG(1, 2))
	distinct := 0
	for range w.events {
		var e ledger.Event
		if distinct > 0 && random.IntN(20) == 0 {
			e = w.event(random.IntN(distinct))
		} else {
			e = w.event(distinct)
			model[e.Key()] += e.DeltaQuantity
			distinct++
		}
		visit(&e)
	}
	return model
}

// An input is a workload in a topic.
type input struct {
	workload
	topic string
	model map[string]int64
}

func (b *bench) newTopic(ctx context.Context, name string, partitions int32, configs map[string]*string) error {
	if _, err := b.admin.CreateTopic(ctx, partitions, 1, configs, name); err != nil {
		return err
	}
	_, err := b.client.Offsets(ctx, name, partitions, kafka.End)
	return err
}

// input returns the workload with at most limit events, making it the first time.
func (b *bench) input(ctx context.Context, w workload, limit int) (*input, error) {
	w.events = int(math.Round(float64(min(w.events, limit)) * b.scale))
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
	in.model = w.each(func(e *ledger.Event) {
		record := &kgo.Record{Key: []byte(e.Key()), Value: codec.AppendEvent(make([]byte, 0, 160), e)}
		producer.Produce(ctx, record, acks.Promise())
	})
	return in, acks.Err()
}
