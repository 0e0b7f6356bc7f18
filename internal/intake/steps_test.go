package intake

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/internal/engine"
	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/ledger"
)

func stepsOfEachKind(orderID, sku string) []engine.OrderStep {
	asked := ledger.Line{OrderID: orderID}
	asked.OrderLine = ledger.OrderLine{SellerID: "a:b", SKU: sku, LocationID: "LHR", Quantity: 2}
	line := asked
	line.EventTime, line.Source = time.Date(2026, 3, 4, 9, 0, 0, 1, time.UTC), ledger.SentAt(7)
	held := ledger.Settlement{State: ledger.OrderHeld, ExpiresMillis: line.EventTime.UnixMilli()}
	return []engine.OrderStep{
		{Kind: engine.Prepare, Line: line, Index: 249, ArrivedMicros: 5},
		{Kind: engine.Vote, Line: ledger.Line{OrderID: orderID}, Index: 3, Refusal: ledger.BelowMinimum, Available: -1},
		{Kind: engine.Settle, Line: line, Settlement: held},
		{Kind: engine.Ask, Line: asked},
	}
}

func TestStepsReachTheirOwnersInOrderInSmallRecords(t *testing.T) {
	f := newFlow(t, ledger.Format2, codec.Mapping{})
	var outbox Outbox
	sent, received := map[int32][]engine.OrderStep{}, map[int32][]engine.OrderStep{}
	for i := range 1000 {
		for _, step := range stepsOfEachKind(fmt.Sprint("o", i), strings.Repeat("x", 1+i/4)) {
			outbox.Add(f, &step)
			sent[step.Owner(partitions)] = append(sent[step.Owner(partitions)], step)
		}
	}
	require.Less(t, len(outbox.Records), 100)
	for _, record := range outbox.Records {
		require.True(t, IsSteps(f, &record))
		require.Less(t, record.Size(), 16<<10)
		for key, item := range ReadSteps(f, &record) {
			require.Nil(t, item.Fault)
			require.Equal(t, item.Step.Key(), string(key))
			received[record.Partition] = append(received[record.Partition], *item.Step)
		}
	}
	require.Equal(t, sent, received)
}

func lastFault(f *flow.Flow, r *kafka.Record) (fault *ledger.Fault) {
	for _, item := range ReadSteps(f, r) {
		fault = item.Fault
	}
	return fault
}

func TestStepsThatAreCutShortOrMisplacedAreMalformed(t *testing.T) {
	f := newFlow(t, ledger.Format2, codec.Mapping{})
	for _, step := range stepsOfEachKind("o1", "MUG") {
		var outbox Outbox
		outbox.Add(f, &step)
		whole := outbox.Records[0]
		for length := range len(whole.Value) {
			cut := whole
			cut.Value = whole.Value[:length]
			require.NotNil(t, lastFault(f, &cut), "%d bytes", length)
		}
		whole.Partition = (whole.Partition + 1) % partitions
		require.Equal(t, ledger.Malformed, lastFault(f, &whole).Reason)
	}
}

func TestAnOrderIsForwardedToTheOwnerOfItsID(t *testing.T) {
	f := newFlow(t, ledger.Format2, codec.Mapping{Timezone: "Asia/Tokyo"})
	const order = `{"order_id":" o1","eventTime":"2026-03-04 09:00","card":"4111",
		"lines":[{"sellerId":"acme","sku":"MUG","quantity":2}]}`
	record := inputRecord([]byte(order))
	_, want := read(f, record)
	require.Equal(t, engine.Order, want.Kind)

	forwarded := forward(f, record)
	require.Equal(t, ledger.OrderOwner("o1", partitions), forwarded.Partition)
	require.NotContains(t, string(forwarded.Value), "4111")
	key, item := read(f, forwarded)
	require.Equal(t, engine.OrderKey("o1"), key)
	require.Equal(t, want, item)

	require.Empty(t, CopyEarlier(f, record))
}
