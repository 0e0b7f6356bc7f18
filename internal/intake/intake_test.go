package intake

import (
	"bytes"
	"encoding/json"
	"math"
	"slices"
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
	input      = "inventory.events.v1"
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
	topic, err := client.Topic(t.Context(), input)
	require.NoError(t, err)
	record := flow.Record{
		V: flow.RecordVersion, ID: "id", Name: flow.Default, FirstFormat: format,
		Partitions: partitions, Input: input, InputID: flow.TopicID(topic), Mapping: mapping,
	}
	proposal, err := record.Proposal()
	require.NoError(t, err)
	require.NoError(t, client.Publish(t.Context(), proposal...))
	f, err := flow.Load(t.Context(), client, flow.Default)
	require.NoError(t, err)
	return f
}

func inputRecord(value []byte, headers ...kafka.Header) *kafka.Record {
	return &kafka.Record{
		Topic: input, Partition: 6, Offset: 41, Timestamp: time.UnixMilli(1700), Value: value, Headers: headers,
	}
}

// read reads a record into an item that has been used before. It leaves out the item's place and arrival.
func read(f *flow.Flow, r *kafka.Record) (key string, item engine.Item) {
	item = engine.Item{Kind: engine.Tick, Fault: ledger.Faultf(ledger.Invalid, "of the last record")}
	item.Reference = "of the last record"
	key = string(ReadFirst(f, r, &item))
	item.Place, item.Arrival = engine.Place{}, engine.Arrival{}
	return key, item
}

func TestAForwardedRecordKeepsItsArrival(t *testing.T) {
	f := newFlow(t, ledger.Format2, codec.Mapping{})
	var item engine.Item
	key := ReadFirst(f, inputRecord(codec.AppendEvent(nil, &sale)), &item)
	require.Equal(t, engine.Place{Offset: 41, StampMillis: 1700}, item.Place)

	forwarded := Forward(f, &item, key)
	forwarded.Offset, forwarded.Timestamp = 7, time.UnixMilli(9900)
	ReadFirst(f, &forwarded, &item)
	require.Equal(t, engine.Place{InLoop: true, Offset: 7, StampMillis: 9900}, item.Place)
	require.Equal(t, engine.Arrival{Lane: engine.Lane{Partition: 6}, Micros: 1700_000}, item.Arrival)
}

func forward(f *flow.Flow, r *kafka.Record) *kafka.Record {
	key, item := read(f, r)
	return new(Forward(f, &item, []byte(key)))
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

		forwarded := Forward(f, &want, []byte(key))
		require.Equal(t, f.Name.Loop(), forwarded.Topic)
		require.Equal(t, mugOwner, forwarded.Partition)
		require.Equal(t, codec.AppendEvent(nil, &sale), forwarded.Value)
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
	want := []kafka.Header{{Key: sourceHeader, Value: []byte("6:41:0")}, {Key: plainHeader}}
	require.Equal(t, want, forward(f, r).Headers)
}

func TestAnEventThatWasPendingAtTheUpgradeHasNotBeenDecided(t *testing.T) {
	f := newFlow(t, ledger.Format1, codec.Mapping{})
	f.Upgrade = &flow.Upgrade{Format: ledger.Format2, InputOffsets: []int64{6: 42}}
	f.Upgrade.PendingLoop = []kafka.Span{{From: 3, To: 4}}
	r := inputRecord(codec.AppendEvent(nil, &sale))
	_, item := read(f, r)
	require.True(t, item.BeforeUpgrade)

	forwarded := *forward(f, r)
	forwarded.Partition = 0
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
	for _, source := range []string{"", "1", "1:", ":2", "a:2", "4294967296:2"} {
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
	r.Key = []byte("till-\xff7")
	record, rejection := reject(t, f, r)
	require.Equal(t, f.Name.Rejected(), record.Topic)
	require.EqualValues(t, 2, record.Partition, "the rejected topic has no partition 6")
	require.Equal(t, f.InputID+":6:41", string(record.Key))
	require.NotEmpty(t, rejection.Detail)
	require.Equal(t, ledger.Rejection{
		V: ledger.RejectionVersion, Reason: ledger.Invalid, Detail: rejection.Detail,
		Source: ledger.Source{Partition: 6, Offset: 41}, SellerID: "acme", SKU: "MUG", EventID: "o1",
		RejectedAt: noon, Original: r.Value, Key: r.Key,
	}, rejection)

	byOwner, _ := reject(t, f, forward(f, r))
	require.Equal(t, record.Key, byOwner.Key)

	foreign, _ := reject(t, f, &kafka.Record{Topic: f.Name.Loop(), Partition: 1, Offset: 5})
	require.Equal(t, "inventory-loop:1:5", string(foreign.Key))
}

func TestARejectionKeepsTheStartOfALongKey(t *testing.T) {
	r := inputRecord([]byte("junk"))
	r.Key = bytes.Repeat([]byte("k"), maxKeyBytes+1)
	_, rejection := reject(t, newFlow(t, ledger.Format1, codec.Mapping{}), r)
	require.Equal(t, r.Key[:maxKeyBytes], rejection.Key)
	require.True(t, rejection.KeyTruncated)
}

func TestNoRecordThatAProcessorWritesReaches16KiB(t *testing.T) {
	f := newFlow(t, ledger.Format2, codec.Mapping{})
	escaped := strings.Repeat("\x01", ledger.MaxTextBytes)
	worst := ledger.Event{
		EventID: escaped, SellerID: escaped, SKU: escaped, Reference: escaped,
		DeltaQuantity: math.MinInt64, EventTime: noon.Add(1),
	}.NotBelow(math.MinInt64)
	plain := codec.AppendEvent(nil, &worst)
	longestFault := &ledger.Fault{Reason: ledger.Invalid, Detail: strings.Repeat(escaped, 100)}
	for _, value := range [][]byte{
		plain,
		bytes.Replace(plain, []byte("{"), []byte(`{"schemaVersion":2,`), 1),
		bytes.Replace(plain, []byte("{"), []byte("{"+strings.Repeat(`"SKU":"other",`, 10_000)), 1),
		bytes.Repeat([]byte{0xff}, ledger.MaxEventBytes),
		bytes.Repeat([]byte{0xff}, 4<<20),
	} {
		r := inputRecord(value, kafka.Header{Key: idHeader, Value: make([]byte, 1<<20)})
		r.Key = make([]byte, 1<<20)
		_, item := read(f, r)
		for _, written := range []kafka.Record{Reject(f, r, &item, longestFault, noon), *forward(f, r)} {
			require.Less(t, len(written.Key)+len(written.Value), 15<<10)
		}
	}
}

func TestAValueThatWasCutJustOverTheLimitIsTooLarge(t *testing.T) {
	f := newFlow(t, ledger.Format2, codec.Mapping{})
	padded := append(codec.AppendEvent(nil, &sale), bytes.Repeat([]byte(" "), ledger.MaxEventBytes)...)
	_, rejection := reject(t, f, inputRecord(padded[:ledger.MaxEventBytes+1]))
	require.Equal(t, ledger.TooLarge, rejection.Reason)
}

func TestARepairOfAKeyThatNoLedgerHasIsRejected(t *testing.T) {
	f := newFlow(t, ledger.Format2, codec.Mapping{})
	r := &kafka.Record{Topic: f.Name.Loop(), Value: []byte(`{"v":1}`), Headers: []kafka.Header{{Key: repairHeader}}}
	r.Key = []byte(ledger.Key(strings.Repeat(":", ledger.MaxTextBytes), strings.Repeat("x", ledger.MaxTextBytes)))
	_, item := read(f, r)
	require.Nil(t, item.Fault)

	r.Key = append(r.Key, 'x')
	_, rejection := reject(t, f, r)
	require.Equal(t, ledger.Invalid, rejection.Reason)
}

func TestAnEventSurvivesForwardingWhateverReadIt(t *testing.T) {
	f := newFlow(t, ledger.Format2, codec.Mapping{
		Fields:    map[string]string{"deltaQuantity": "-item.qty"},
		Set:       map[string]string{"sellerId": "a:%b"},
		DeriveIDs: true, Timezone: "Asia/Kathmandu",
	})
	for _, fields := range []string{
		`"sku":"MUG","eventTime":"2026-03-01 12:00"`,
		`"sku":1234.0,"eventTime":1772615700.123456789,"min_quantity":"0"`,
		`"sku":"\ufffd\u0000\"\\ufffd \ud83d\ude00","event_time":"2200-12-31T23:59:59.999999999Z","reference":" "`,
	} {
		r := inputRecord([]byte(`{"item":{"qty":3},"customerEmail":"ann@example.com",` + fields + `}`))
		wantKey, want := read(f, r)
		require.Nil(t, want.Fault, fields)
		want.Kind = engine.Forwarded
		forwarded := forward(f, r)
		key, item := read(f, forwarded)
		require.Equal(t, wantKey, key)
		require.Equal(t, want, item)
		require.NotContains(t, string(forwarded.Value), "example.com")
	}
}

// upgraded returns a flow that left format 1 with one record waiting in each loop partition.
func upgraded(t *testing.T, f *flow.Flow) *flow.Flow {
	upgrade := &flow.Upgrade{V: flow.UpgradeVersion, Format: ledger.Format2}
	upgrade.PendingLoop = slices.Repeat([]kafka.Span{{From: 0, To: 1}}, partitions)
	records, err := f.UpgradeRecords(upgrade)
	require.NoError(t, err)
	w, err := kafka.Fence(t.Context(), f.Client.Config, kafka.WriterOptions{TransactionalID: "w", Timeout: time.Minute})
	require.NoError(t, err)
	defer w.Close()
	require.NoError(t, w.Transact(t.Context(), records))
	latest, err := f.Latest(t.Context())
	require.NoError(t, err)
	return latest
}

func saleWith(field string) *kafka.Record {
	return inputRecord(bytes.Replace(codec.AppendEvent(nil, &sale), []byte("{"), []byte("{"+field+","), 1))
}

func TestAFaultThatOnlyFormat2FindsReachesTheOwner(t *testing.T) {
	f := upgraded(t, newFlow(t, ledger.Format1, codec.Mapping{}))
	r := saleWith(`"min_quantity":"none: see notes"`)
	_, want := read(f, r)
	require.True(t, want.Fault.ValidInFormat1)

	forwarded := forward(f, r)
	forwarded.Offset = 1
	_, item := read(f, forwarded)
	require.Equal(t, want.Fault, item.Fault)
	require.Equal(t, want.Delivery, item.Delivery)
}

// The input record is read again after the upgrade, with its guard, and must then be a duplicate.
func TestAnEventThatFormat1ForwardedStaysFormat1s(t *testing.T) {
	f := newFlow(t, ledger.Format1, codec.Mapping{})
	forwarded := forward(f, saleWith(`"min_quantity":0`))
	_, item := read(upgraded(t, f), forwarded)
	require.Equal(t, sale, item.Event)
	require.Equal(t, ledger.Format1, item.Format)
}

func TestAnEarlierEventIsCopiedWithItsSource(t *testing.T) {
	f := newFlow(t, ledger.Format2, codec.Mapping{})
	r := saleWith(`"customerEmail":"ann@example.com"`)
	_, want := read(f, r)
	want.Kind = engine.Earlier
	copies := CopyEarlier(f, r)
	require.Len(t, copies, 1)
	copied := copies[0]
	require.Equal(t, codec.AppendEvent(nil, &sale), copied.Value)
	_, item := read(f, &copied)
	require.Equal(t, want, item)

	require.Empty(t, CopyEarlier(f, inputRecord([]byte("{}"))))
}

func TestASenderToATakenOverFlowUsesTheLoopTopic(t *testing.T) {
	f := newFlow(t, ledger.Format2, codec.Mapping{})
	f.Start = []int64{7}
	sender, err := NewSender(f)
	require.NoError(t, err)
	defer sender.Close()
	require.NoError(t, sender.Start(t.Context(), []ledger.Event{sale, sale})())

	_, items, from := readTopic(t, f, f.Name.Loop())
	require.Equal(t, []int32{mugOwner, mugOwner}, from)
	require.Equal(t, sale, items[1].Event)
	require.Equal(t, ledger.SentAt(1), items[1].Source)
	_, items, _ = readTopic(t, f, input)
	require.Empty(t, items)
}

func TestAForwardedRecordStaysPlainWhateverItsHeadersValue(t *testing.T) {
	f := newFlow(t, ledger.Format2, codec.Mapping{Fields: map[string]string{"sku": "article"}})
	plain := kafka.Header{Key: plainHeader, Value: make([]byte, ledger.MaxTextBytes+1)}
	r := inputRecord(codec.AppendEvent(nil, &sale), plain)
	_, item := read(f, r)
	require.Nil(t, item.Fault)

	_, forwarded := read(f, forward(f, r))
	require.Nil(t, forwarded.Fault)
}
