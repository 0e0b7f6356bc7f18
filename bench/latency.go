package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"slices"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/internal/clock"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/ledger"
)

const (
	latencyKeys    = 10_000
	settleSeconds  = 3
	latencySeconds = 8
)

func (b *bench) latency(ctx context.Context, entrants []entrant) error {
	fmt.Print("\n| latency | events/s | p50 ms | p99 ms | MB before traffic |\n|---|--:|--:|--:|--:|\n")
	for _, rate := range []int{1000, 10_000} {
		figures := map[string]*[3][]float64{}
		for range b.runs {
			for _, e := range entrants {
				if e.stockTopic == "" {
					continue
				}
				waits, idleMB, err := b.pace(ctx, e, rate)
				if err != nil {
					return fmt.Errorf("%s: %w", e.name, err)
				}
				if figures[e.name] == nil {
					figures[e.name] = new([3][]float64)
				}
				for i, figure := range []float64{waits[len(waits)/2], waits[len(waits)*99/100], idleMB} {
					figures[e.name][i] = append(figures[e.name][i], figure)
				}
				log.Printf("latency at %d/s, %s: p99 %.0f ms", rate, e.name, waits[len(waits)*99/100])
			}
		}
		for _, e := range entrants {
			if f := figures[e.name]; f != nil {
				fmt.Printf("| %s | %d | %.0f | %.0f | %.0f |\n", e.name, rate, median(f[0]), median(f[1]), median(f[2]))
			}
		}
	}
	return nil
}

// pace sends events at a steady rate, and returns the sorted milliseconds from
// when each was due until a committed stock record counted it. Every event adds
// one, so a record's quantity says which events it covers.
func (b *bench) pace(ctx context.Context, e entrant, rate int) (waits []float64, idleMB float64, err error) {
	j := job{input: &input{workload: workload{partitions: 8}, topic: b.newName()}, name: b.newName(), forLatency: true}
	defer b.drop(j.topic)
	defer b.drop(j.name)
	if err := b.newTopic(ctx, j.topic, j.partitions, nil); err != nil {
		return nil, 0, err
	}
	pid, err := e.start(ctx, j)
	if err != nil {
		return nil, 0, err
	}
	defer func() { err = errors.Join(err, e.stop()) }()
	_, _, idleMB, _ = usage(pid)
	client, err := kafka.NewFranzClient(b.client.Config, kgo.DefaultProduceTopic(j.topic), kgo.ProducerLinger(0),
		kgo.ConsumeTopics(j.name+e.stockTopic), kgo.FetchIsolationLevel(kgo.ReadCommitted()))
	if err != nil {
		return nil, 0, err
	}
	defer client.Close()
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()

	total, began := rate*(settleSeconds+latencySeconds), time.Now()
	due := func(i int) time.Time { return began.Add(time.Duration(i) * time.Second / time.Duration(rate)) }
	go func() {
		for i := 0; i < total && clock.Sleep(ctx, 2*time.Millisecond); {
			for ; i < total && due(i).Before(time.Now()); i++ {
				event := ledger.Event{EventID: strconv.Itoa(i), SellerID: "s", SKU: strconv.Itoa(i % latencyKeys), DeltaQuantity: 1, EventTime: epoch}
				client.Produce(ctx, &kgo.Record{Key: []byte(event.Key()), Value: codec.AppendEvent(nil, &event)}, nil)
			}
		}
	}()
	counted := make([]int, latencyKeys)
	for seen := 0; seen < total; {
		fetches := client.PollFetches(ctx)
		if err := fetches.Err(); err != nil {
			return nil, 0, err
		}
		now := time.Now()
		for r := range fetches.RecordsAll() {
			var stock struct{ Quantity int }
			key, err := strconv.Atoi(string(r.Key[len("s:"):]))
			if err := errors.Join(err, json.Unmarshal(r.Value, &stock)); err != nil {
				return nil, 0, err
			}
			for ; counted[key] < stock.Quantity; counted[key], seen = counted[key]+1, seen+1 {
				if i := counted[key]*latencyKeys + key; i >= rate*settleSeconds {
					waits = append(waits, now.Sub(due(i)).Seconds()*1000)
				}
			}
		}
	}
	slices.Sort(waits)
	return waits, idleMB, nil
}
