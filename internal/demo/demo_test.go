package demo

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/internal/broker/brokertest"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/ledger"
)

// decide returns a record's outcome or, if it is rejected, the reason, as a processor would.
func decide(t *testing.T, book *ledger.Book, r kafka.Record) string {
	event, fault := codec.Plain.Decode(r.Value, codec.Headers{})
	if fault != nil {
		return string(fault.Reason)
	}
	key := event.Key()
	require.Equal(t, key, string(r.Key))
	delivery := ledger.Delivery{Event: event, ID: event.ID(key), Format: ledger.LatestFormat}
	decision, err := ledger.Decide(book.State(key, event.EventTime), &delivery)
	require.NoError(t, err)
	if decision.Kind != "" {
		var entry ledger.Entry
		decision.Record(&entry, &delivery, book.Levels[key], event.EventTime)
		book.Put(&entry, book.Levels[key].After(&entry))
	}
	if decision.Fault != nil {
		return string(decision.Fault.Reason)
	}
	return string(decision.Outcome)
}

func TestTheOutdoorShopsEventsAreAcceptedAndItsOrdersAreValid(t *testing.T) {
	s, book := &shop{run: 1}, ledger.NewBook()
	operations, orders := map[string]bool{}, map[string]bool{}
	for minute := range 100 {
		r := s.nextOutdoorStep(time.Now().Add(time.Duration(minute) * time.Minute))
		var request ledger.OrderRequest
		if isOrder, fault := codec.Plain.DecodeOrder(&request, r.Value, codec.Headers{}); isOrder {
			require.Nil(t, fault)
			orders[request.OrderID] = true
			continue
		}
		require.EqualValues(t, ledger.Accepted, decide(t, book, r), "%s", r.Value)
		event, _ := codec.Plain.Decode(r.Value, codec.Headers{})
		operations[ledger.OperationOf(&event).Name] = true
	}
	for _, name := range []string{"adjust", "transfer", "count", "hold", "confirm", "reverse"} {
		require.Contains(t, operations, name)
	}
	require.Contains(t, orders, RefusedOrder)
}

func TestTrafficHasEachOutcomeAndNeverOversells(t *testing.T) {
	s, book := &shop{run: 1, stock: map[string]int64{}}, ledger.NewBook()
	const records = 10_000 // enough that no outcome is missed by chance
	outcomes := map[string]int{}
	for range records {
		outcomes[decide(t, book, s.nextAdjustment(time.Now()))]++
	}

	want := []string{"accepted", "duplicate", "conflict", "below_minimum", "invalid"}
	require.Len(t, outcomes, len(want))
	for _, outcome := range want {
		require.Contains(t, outcomes, outcome)
	}
	require.Greater(t, outcomes["accepted"], records/2)
	require.Contains(t, book.Levels, ledger.Key(Seller, SKU))
	for key, level := range book.Levels {
		require.Equal(t, s.stock[key], level.Quantity, key)
		require.GreaterOrEqual(t, level.Quantity, int64(0), key)
	}
}

func TestRunProducesADayAndThenLiveTrafficToTheOwners(t *testing.T) {
	const topic, partitions, recordsInADay = "events", 3, 24 * 60 * 60 / 40
	client, _ := brokertest.Start(t, kfake.SeedTopics(partitions, topic))
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	result := make(chan error, 1)
	go func() { result <- Run(ctx, client.Config, topic, partitions) }()

	require.Eventually(t, func() bool {
		ends, err := client.Offsets(ctx, topic, partitions, kafka.End)
		return err == nil && ends[0]+ends[1]+ends[2] > recordsInADay+2
	}, 30*time.Second, 10*time.Millisecond)
	stop()
	require.NoError(t, <-result)

	err := client.ReadAll(t.Context(), topic, kafka.End, func(r *kafka.Record) error {
		require.Equal(t, ledger.Owner(r.Key, partitions), r.Partition)
		return nil
	})
	require.NoError(t, err)
}
