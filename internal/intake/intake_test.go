package intake

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/internal/broker/brokertest"
	"github.com/stockledger/stockledger/internal/engine"
	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/ledger"
)

const (
	partitions = 4
	input      = "events"
	mug        = "acme:MUG"
)

var (
	noon     = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	sale     = ledger.Event{EventID: "o1", SellerID: "acme", SKU: "MUG", DeltaQuantity: -2, EventTime: noon}
	mugOwner = ledger.Owner([]byte(mug), partitions)
)

func newFlow(t *testing.T, format ledger.Format, mapping codec.Mapping) *flow.Flow {
	t.Helper()
	client, _ := brokertest.Start(t,
		kfake.SeedTopics(1, flow.Default.FlowTopic()), kfake.SeedTopics(partitions, input, flow.Default.Loop()))
	record := flow.Record{
		V: flow.RecordVersion, ID: "id", Name: flow.Default, FirstFormat: format,
		Partitions: partitions, Input: input, InputID: "input-id", Mapping: mapping,
	}
	proposal, err := record.Proposal()
	require.NoError(t, err)
	require.NoError(t, client.Publish(t.Context(), proposal...))
	f, err := flow.Load(t.Context(), client, flow.Default)
	require.NoError(t, err)
	return f
}

func inputRecord(value []byte, headers ...kafka.Header) *kafka.Record {
	return &kafka.Record{Topic: input, Partition: 6, Offset: 41, Value: value, Headers: headers}
}

// read reads a record into an item that has been used before.
func read(f *flow.Flow, r *kafka.Record) (key string, item engine.Item) {
	item = engine.Item{Kind: engine.Tick, HorizonMillis: 1, Fault: ledger.Faultf(ledger.Invalid, "of the last record")}
	item.Reference = "of the last record"
	key = string(Read(f, r, &item))
	return key, item
}

// readTopic returns the keys and items of all of a topic's records, and their partitions.
func readTopic(t *testing.T, f *flow.Flow, topic string) (keys []string, items []engine.Item, from []int32) {
	t.Helper()
	err := f.Client.ReadAll(t.Context(), topic, kafka.End, func(r *kafka.Record) error {
		key, item := read(f, r)
		keys, items, from = append(keys, key), append(items, item), append(from, r.Partition)
		return nil
	})
	require.NoError(t, err)
	return keys, items, from
}

func TestAnInputRecordIsKeyedByItsEvent(t *testing.T) {
	f := newFlow(t, ledger.Format2, codec.Mapping{})
	want := engine.Item{Kind: engine.Event, Owner: mugOwner, Delivery: ledger.Delivery{
		Event: sale, ID: ledger.NewID(mug, "o1"), Source: ledger.Source{Partition: 6, Offset: 41},
		Format: ledger.Format2,
	}}
	for _, recordKey := range []string{"", "o1", "acme:CUP", mug} {
		// Only in the loop topic do these headers mean anything.
		r := inputRecord(codec.AppendEvent(nil, &sale),
			kafka.Header{Key: repairHeader}, kafka.Header{Key: sourceHeader, Value: []byte("0:0")})
		r.Key = []byte(recordKey)
		key, item := read(f, r)
		require.Equal(t, mug, key)
		require.Equal(t, want, item)
	}
}

func TestAForwardedRecordIsReadAsItsSourceWas(t *testing.T) {
	f := newFlow(t, ledger.Format2, codec.Mapping{Fields: map[string]string{"sku": "article"}})
	const body = `"sellerId":"acme","article":"MUG","deltaQuantity":-2`
	for name, r := range map[string]*kafka.Record{
		"mapped": inputRecord([]byte(`{"eventId":"o1","eventTime":"2026-03-01T12:00:00Z",` + body + `}`)),
		"plain":  inputRecord(codec.AppendEvent(nil, &sale), kafka.Header{Key: plainHeader}),
		"CloudEvent": inputRecord([]byte(`{`+body+`}`),
			kafka.Header{Key: "trace", Value: []byte("t")},
			kafka.Header{Key: idHeader, Value: []byte("o1")},
			kafka.Header{Key: timeHeader, Value: []byte("2026-03-01T12:00:00Z")}),
	} {
		key, want := read(f, r)
		require.Nil(t, want.Fault, name)
		require.Equal(t, sale, want.Event, name)

		forwarded := Forward(f, r, []byte(key), want.Owner)
		require.Equal(t, f.Name.Loop(), forwarded.Topic)
		require.Equal(t, mugOwner, forwarded.Partition)
		require.Equal(t, r.Value, forwarded.Value)
		require.NotContains(t, forwarded.Headers, kafka.Header{Key: "trace", Value: []byte("t")})

		want.Kind = engine.Forwarded
		key, item := read(f, &forwarded)
		require.Equal(t, mug, key, name)
		require.Equal(t, want, item, name)
	}
}

func TestForwardDropsALargeHeaderThatPlayedNoPart(t *testing.T) {
	f := newFlow(t, ledger.Format2, codec.Mapping{})
	r := inputRecord(codec.AppendEvent(nil, &sale), kafka.Header{Key: idHeader, Value: make([]byte, 1<<20)})
	forwarded := Forward(f, r, []byte(mug), mugOwner)
	require.Equal(t, []kafka.Header{{Key: sourceHeader, Value: []byte("6:41")}}, forwarded.Headers)
}

func TestAnEventThatWasPendingAtTheUpgradeHasNotBeenDecided(t *testing.T) {
	f := newFlow(t, ledger.Format1, codec.Mapping{})
	f.Upgrade = &flow.Upgrade{Format: ledger.Format2, InputOffsets: []int64{6: 42}}
	f.Upgrade.PendingLoop = []kafka.Span{{From: 3, To: 4}}
	r := inputRecord(codec.AppendEvent(nil, &sale))
	_, item := read(f, r)
	require.True(t, item.BeforeUpgrade)

	forwarded := Forward(f, r, []byte(mug), 0)
	for offset, beforeUpgrade := range map[int64]bool{3: false, 4: true} {
		forwarded.Offset = offset
		_, item := read(f, &forwarded)
		require.Equal(t, beforeUpgrade, item.BeforeUpgrade, "offset %d", offset)
		require.Equal(t, ledger.Format1, item.Format)
	}
}

func TestAForeignLoopRecordIsMalformed(t *testing.T) {
	f := newFlow(t, ledger.Format2, codec.Mapping{})
	foreign := [][]kafka.Header{nil, {{Key: "trace"}, {Key: sourceHeader, Value: []byte("1:2")}}}
	for _, source := range []string{"", "1", "1:", ":2", "a:2", "1:2:3", "4294967296:2"} {
		foreign = append(foreign, []kafka.Header{{Key: sourceHeader, Value: []byte(source)}})
	}
	for _, headers := range foreign {
		_, item := read(f, &kafka.Record{Topic: f.Name.Loop(), Value: codec.AppendEvent(nil, &sale), Headers: headers})
		require.NotNil(t, item.Fault, "%q", headers)
		require.Equal(t, ledger.Malformed, item.Fault.Reason)
		require.Equal(t, ledger.NoSource, item.Source)
	}
}

func TestARepairReachesThePartitionThatItNames(t *testing.T) {
	f := newFlow(t, ledger.Format2, codec.Mapping{})
	repair := ledger.Repair{V: ledger.RepairVersion, ReplayID: "r1", Seq: 3, Sum: 7, Recorded: 9}
	other := (mugOwner + 1) % partitions
	require.NoError(t, SendRepairs(t.Context(), f, []Command{{Partition: other, Key: mug, Repair: repair}}))

	keys, items, from := readTopic(t, f, f.Name.Loop())
	want := engine.Item{Kind: engine.Repair, Owner: mugOwner, Repair: repair}
	want.Source = ledger.NoSource
	require.Equal(t, []string{mug}, keys)
	require.Equal(t, []engine.Item{want}, items)
	require.Equal(t, []int32{other}, from)
}

func TestARepairThatCannotBeReadHasAFault(t *testing.T) {
	f := newFlow(t, ledger.Format2, codec.Mapping{})
	longID := `{"v":1,"replayId":"` + strings.Repeat("x", ledger.MaxTextBytes+1) + `"}`
	for _, value := range []string{"", "junk", `{"v":2}`, longID} {
		r := &kafka.Record{Topic: f.Name.Loop(), Value: []byte(value), Headers: []kafka.Header{{Key: repairHeader}}}
		_, item := read(f, r)
		require.NotNil(t, item.Fault, value)
		require.Equal(t, ledger.UnsupportedVersion, item.Fault.Reason)
	}
}

func TestSentEventsGoToTheirOwnersAndPassTheMappingBy(t *testing.T) {
	f := newFlow(t, ledger.Format2, codec.Mapping{Fields: map[string]string{"sku": "article"}})
	sender, err := NewSender(f)
	require.NoError(t, err)
	defer sender.Close()
	events := []ledger.Event{sale, sale.NotBelow(0), sale}
	events[1].SKU, events[1].Reference = "CUP", strings.Repeat("r", ledger.MaxTextBytes)
	events[2].SellerID = "a:b"
	require.NoError(t, sender.Start(t.Context(), events)())

	_, items, from := readTopic(t, f, input)
	var received []ledger.Event
	for i, item := range items {
		require.Equal(t, item.Owner, from[i])
		received = append(received, item.Event)
	}
	require.ElementsMatch(t, events, received)
}

func reject(t *testing.T, f *flow.Flow, r *kafka.Record) (record kafka.Record, rejection ledger.Rejection) {
	t.Helper()
	_, item := read(f, r)
	require.NotNil(t, item.Fault)
	record = Reject(f, r, &item, item.Fault, noon)
	require.NoError(t, json.Unmarshal(record.Value, &rejection))
	return record, rejection
}

func TestARejectionIsKeyedByItsInputRecord(t *testing.T) {
	f := newFlow(t, ledger.Format2, codec.Mapping{})
	r := inputRecord([]byte(`{"eventId":"o1","sellerId":"acme","sku":"MUG","deltaQuantity":"two"}`))
	record, rejection := reject(t, f, r)
	require.Equal(t, f.Name.Rejected(), record.Topic)
	require.EqualValues(t, 2, record.Partition, "the rejected topic has no partition 6")
	require.Equal(t, "input-id:6:41", string(record.Key))
	require.NotEmpty(t, rejection.Detail)
	require.Equal(t, ledger.Rejection{
		V: ledger.RejectionVersion, Reason: ledger.Invalid, Detail: rejection.Detail,
		Source: ledger.Source{Partition: 6, Offset: 41}, SellerID: "acme", SKU: "MUG", EventID: "o1",
		RejectedAt: noon, Original: r.Value,
	}, rejection)

	byOwner, _ := reject(t, f, new(Forward(f, r, []byte(mug), mugOwner)))
	require.Equal(t, record.Key, byOwner.Key)

	foreign, _ := reject(t, f, &kafka.Record{Topic: f.Name.Loop(), Partition: 1, Offset: 5})
	require.Equal(t, "inventory-loop:1:5", string(foreign.Key))
}

func TestTheRejectionOfAHugeRecordFitsInADefaultRecord(t *testing.T) {
	f := newFlow(t, ledger.Format2, codec.Mapping{})
	for size, truncated := range map[int]bool{maxOriginalBytes: false, 4 << 20: true} {
		record, rejection := reject(t, f, inputRecord(bytes.Repeat([]byte{0xff}, size)))
		require.Equal(t, truncated, rejection.Truncated)
		require.Equal(t, maxOriginalBytes, len(rejection.Original))
		require.Less(t, len(record.Value), 1_000_000)
	}
}

func TestAForwardedRecordStaysPlainWhateverItsHeadersValue(t *testing.T) {
	f := newFlow(t, ledger.Format2, codec.Mapping{Fields: map[string]string{"sku": "article"}})
	plain := kafka.Header{Key: plainHeader, Value: make([]byte, ledger.MaxTextBytes+1)}
	r := inputRecord(codec.AppendEvent(nil, &sale), plain)
	key, item := read(f, r)
	require.Nil(t, item.Fault)

	_, forwarded := read(f, new(Forward(f, r, []byte(key), item.Owner)))
	require.Nil(t, forwarded.Fault)
}
