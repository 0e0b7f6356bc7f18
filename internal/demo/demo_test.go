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

// books decide records as a processor would.
type books struct {
	levels map[string]ledger.Level
	ids    ledger.MemoryIDs
}

// decide returns a record's outcome or, if it is rejected, the reason.
func (b books) decide(t *testing.T, r kafka.Record) string {
	event, fault := codec.Plain.Decode(r.Value, codec.Headers{})
	if fault != nil {
		return string(fault.Reason)
	}
	key := event.Key()
	require.Equal(t, key, string(r.Key))
	delivery := ledger.Delivery{Event: event, ID: ledger.NewID(key, event.EventID), Format: ledger.LatestFormat}
	decision, err := ledger.Decide(ledger.State{Level: b.levels[key], IDs: b.ids}, &delivery)
	require.NoError(t, err)
	if decision.Kind != "" {
		var entry ledger.Entry
		decision.Record(&entry, &delivery, b.levels[key], event.EventTime)
		b.levels[key] = b.levels[key].After(&entry)
		require.NoError(t, entry.Remember(b.ids, key, delivery.ID))
	}
	if decision.Fault != nil {
		return string(decision.Fault.Reason)
	}
	return string(decision.Outcome)
}

func TestTrafficHasEachOutcomeAndNeverOversells(t *testing.T) {
	s := &shop{run: 1, stock: map[string]int64{}}
	b := books{levels: map[string]ledger.Level{}, ids: map[ledger.ID]ledger.Seen{}}
	const records = 10_000 // enough that no outcome is missed by chance
	outcomes := map[string]int{}
	for range records {
		outcomes[b.decide(t, s.next(time.Now()))]++
	}

	want := []string{"accepted", "duplicate", "conflict", "below_minimum", "invalid"}
	require.Len(t, outcomes, len(want))
	for _, outcome := range want {
		require.Contains(t, outcomes, outcome)
	}
	require.Greater(t, outcomes["accepted"], records/2)
	require.Contains(t, b.levels, ledger.Key(Seller, SKU))
	for key, level := range b.levels {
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
