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

// latencyFigures hold one value for each of an entrant's runs.
type latencyFigures struct{ p50, p99, idleMB []float64 }

func (b *bench) latency(ctx context.Context, entrants []entrant) error {
	fmt.Print("\n| latency | events/s | p50 ms | p99 ms | MB before traffic |\n|---|--:|--:|--:|--:|\n")
	entrants = slices.DeleteFunc(slices.Clone(entrants), func(e entrant) bool { return !e.keepsStockTopic() })
	for _, rate := range []int{1000, 10_000} {
		figures := map[string]latencyFigures{}
		for run := range b.runs {
			for _, e := range inRunOrder(entrants, run) {
				waits, idleMB, err := b.pace(ctx, e, rate)
				if err != nil {
					return fmt.Errorf("%s: %w", e.name, err)
				}
				p99 := waits[len(waits)*99/100]
				f := figures[e.name]
				f.p50 = append(f.p50, median(waits))
				f.p99 = append(f.p99, p99)
				f.idleMB = append(f.idleMB, idleMB)
				figures[e.name] = f
				log.Printf("latency at %d/s, %s: p99 %.0f ms", rate, e.name, p99)
			}
		}
		for _, e := range entrants {
			if f, ran := figures[e.name]; ran {
				const format = "| %s | %d | %.0f | %.0f | %.0f |\n"
				fmt.Printf(format, e.name, rate, median(f.p50), median(f.p99), median(f.idleMB))
			}
		}
	}
	return nil
}

// pace sends events at a steady rate, and returns the sorted milliseconds from
// when each was due until a committed stock record counted it. Every event adds
// one, so a record's quantity says which events it covers.
func (b *bench) pace(ctx context.Context, e entrant, rate int) (waits []float64, idleMB float64, err error) {
	in := &input{workload: workload{partitions: 8}, topic: b.newName()}
	j := job{input: in, name: b.newName(), forLatency: true}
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
	idleMB = usageOf(pid).residentMB
	client, err := kafka.NewFranzClient(b.client.Config, kgo.DefaultProduceTopic(j.topic), kgo.ProducerLinger(0),
		kgo.ConsumeTopics(j.name+e.stockTopic), kgo.FetchIsolationLevel(kgo.ReadCommitted()))
	if err != nil {
		return nil, 0, err
	}
	defer client.Close()
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()

	plan := schedule{began: time.Now(), rate: rate, total: rate * (settleSeconds + latencySeconds)}
	go plan.send(ctx, client)
	counted := make([]int, latencyKeys)
	for seen := 0; seen < plan.total; {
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
			for counted[key] < stock.Quantity {
				i := counted[key]*latencyKeys + key
				if i >= rate*settleSeconds {
					waits = append(waits, now.Sub(plan.due(i)).Seconds()*1000)
				}
				counted[key]++
				seen++
			}
		}
	}
	slices.Sort(waits)
	return waits, idleMB, nil
}

// A schedule is total events, at rate a second, that take the keys in turn.
type schedule struct {
	began       time.Time
	rate, total int
}

func (s schedule) due(i int) time.Time {
	return s.began.Add(time.Duration(i) * time.Second / time.Duration(s.rate))
}

func (s schedule) send(ctx context.Context, client *kgo.Client) {
	next := 0
	for next < s.total && clock.Sleep(ctx, 2*time.Millisecond) {
		for next < s.total && s.due(next).Before(time.Now()) {
			event := ledger.Event{
				EventID:       strconv.Itoa(next),
				SellerID:      "s",
				SKU:           strconv.Itoa(next % latencyKeys),
				DeltaQuantity: 1,
				EventTime:     epoch,
			}
			client.Produce(ctx, &kgo.Record{Key: []byte(event.Key()), Value: codec.AppendEvent(nil, &event)}, nil)
			next++
		}
	}
}
