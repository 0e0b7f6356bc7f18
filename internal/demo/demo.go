// Package demo makes up a few shops' traffic, with the duplicates and bad
// records that real producers send. One of the shops uses every operation.
package demo

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/stockledger/stockledger/cluster"
	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/internal/clock"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/ledger"
)

// What the demo suggests looking at.
const (
	Seller = "demo-kitchen"
	SKU    = "MUG-350"
	// Delivery is the reference of the events that bring stock.
	Delivery = "delivery"

	// OutdoorSeller keeps OutdoorSKU in two locations, with counts, holds, orders and reversals.
	OutdoorSeller = "demo-outdoor"
	OutdoorSKU    = "TENT-2P"
	// RefusedOrder asks for more than there is.
	RefusedOrder = "demo-too-many-tents"
)

var catalogue = []struct {
	seller string
	skus   []string
}{
	{Seller, []string{SKU, "MUG-500", "TEAPOT-1L", "WHISK-S", "APRON-BLUE"}},
	{"demo-garden", []string{"TROWEL", "HOSE-20M", "SEEDS-BASIL", "GLOVES-M"}},
	{"demo-paper", []string{"NOTEBOOK-A5", "PENCIL-HB", "INK-BLACK"}},
}

type shop struct {
	run   int64
	count int
	stock map[string]int64
	last  ledger.Event
	// rounds counts the outdoor shop's rounds, and steps holds what is left of the latest.
	rounds int
	steps  []step
}

// Run produces a day of past trade and then live traffic, until ctx ends.
func Run(ctx context.Context, config cluster.Config, topic string, partitions int32) error {
	client, err := kafka.NewProducer(config)
	if err != nil {
		return err
	}
	defer client.Close()
	s := &shop{run: time.Now().Unix(), stock: map[string]int64{}}
	var records []kafka.Record
	for at := time.Now().Add(-24 * time.Hour); at.Before(time.Now()); at = at.Add(40 * time.Second) {
		records = append(records, s.next(at))
	}
	for {
		for i := range records {
			records[i].Topic = topic
			records[i].Partition = ledger.Owner(records[i].Key, partitions)
		}
		if err := client.Start(ctx, records)(); err != nil && ctx.Err() == nil {
			return fmt.Errorf("produce demo events: %w", err)
		}
		if !clock.Sleep(ctx, rand.N(200*time.Millisecond)) {
			return nil
		}
		records = []kafka.Record{s.next(time.Now())}
	}
}

func (s *shop) next(at time.Time) kafka.Record {
	at = at.Truncate(time.Millisecond)
	if rand.N(5) == 0 {
		return s.nextOutdoorStep(at)
	}
	return s.nextAdjustment(at)
}

func (s *shop) nextAdjustment(at time.Time) kafka.Record {
	s.count++
	seller := catalogue[rand.N(len(catalogue))]
	e := ledger.Event{
		EventID:       fmt.Sprintf("%x-%d", s.run, s.count),
		SellerID:      seller.seller,
		SKU:           seller.skus[rand.N(len(seller.skus))],
		DeltaQuantity: -1 - rand.Int64N(4),
		EventTime:     at,
		Reference:     fmt.Sprintf("order %d", 5000+s.count),
	}
	stock := s.stock[e.Key()]
	switch dice := rand.N(100); {
	case s.count > 1 && dice < 10: // a producer's retry
		return record(s.last)
	case s.count > 1 && dice < 11: // an id used twice
		e = s.last
		e.DeltaQuantity *= 10
		return record(e)
	case dice < 12:
		const bad = `{"eventId":%q,"sellerId":%q,"sku":%q,"deltaQuantity":"two"}`
		return kafka.Record{Value: fmt.Appendf(nil, bad, e.EventID, e.SellerID, e.SKU)}
	case stock < 12 && dice < 45:
		e.DeltaQuantity, e.Reference = 24*(2+rand.Int64N(4)), Delivery
	default: // a sale
		e = e.NotBelow(0)
	}
	s.last = e
	if stock+e.DeltaQuantity >= 0 {
		s.stock[e.Key()] += e.DeltaQuantity
	}
	return record(e)
}

func record(e ledger.Event) kafka.Record {
	return kafka.Record{Key: []byte(e.Key()), Value: codec.AppendEvent(nil, &e)}
}
