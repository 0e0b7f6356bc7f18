package e2e

import (
	"bytes"
	"fmt"
	"hash/crc32"
	"hash/fnv"
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/stockledger/stockledger/ledger"
)

func TestInvariant1AnEntryIsTheEventAndTheNewStock(t *testing.T) {
	r := newFlow(t, 1)
	r.process()
	r.send(mug("e1", 4), mug("e2", -1), mug("e1", 4), mug("e1", 7).of("CUP"))
	r.exact()
	var got []entry
	r.entries(r.name.Table(), func(_ *kgo.Record, e entry) { got = append(got, e) })
	require.Equal(t, []entry{
		{event: mug("e1", 4), Kind: "applied", Seq: 1, Quantity: 4},
		{event: mug("e2", -1), Kind: "applied", Seq: 2, Quantity: 3},
		{event: mug("e1", 7).of("CUP"), Kind: "applied", Seq: 1, Quantity: 7},
	}, got)
}

func TestAnyPartitionerGivesExactStock(t *testing.T) {
	r := newFlow(t, 5)
	d := r.process()
	fnv1a := func(key []byte) uint32 {
		h := fnv.New32a()
		h.Write(key)
		return h.Sum32()
	}
	for _, partitioner := range []kgo.Partitioner{
		kgo.StickyKeyPartitioner(kgo.SaramaHasher(crc32.ChecksumIEEE)),
		kgo.StickyKeyPartitioner(kgo.SaramaCompatHasher(fnv1a)),
		kgo.RoundRobinPartitioner(),
	} {
		r.produce(r.producer(kgo.RecordPartitioner(partitioner)), r.traffic(1000)...)
	}
	for _, key := range [][]byte{nil, []byte("another:key")} {
		batch := r.traffic(1000)
		for _, record := range batch {
			record.Key = key
		}
		r.produce(r.kgo, batch...)
	}
	r.exact()
	require.Positive(t, d.metric("consumer_forwarded_total"))
	require.Equal(t, len(r.seen), d.outcomes("accepted"))
	require.Equal(t, 5000-len(r.seen), d.outcomes("duplicate"), "only the owner counts an outcome")

	d.stop()
	r.ok("rewind", "--to-earliest", "--execute")
	r.process()
	r.exact()
	require.EqualValues(t, 5000-len(r.seen), r.clean().Duplicates)
}

func TestAnAbortedTransactionIsNotCounted(t *testing.T) {
	r := newFlow(t, 1)
	d := r.process()
	cl := r.producer(kgo.TransactionalID("producer-" + string(r.name)))
	for i, commit := range []kgo.TransactionEndTry{kgo.TryAbort, kgo.TryCommit, kgo.TryAbort} {
		e := mug(fmt.Sprint(i), 1<<i)
		require.NoError(t, cl.BeginTransaction())
		r.produce(cl, records(e)...)
		require.NoError(t, cl.EndTransaction(t.Context(), commit))
		if commit {
			r.expect(e)
		}
	}
	r.exact()
	r.clean()
	eventually(t, "markers are not lag", func() bool { return d.metric("consumer_lag") == 0 })
}

// The benchmark's "hot" suite shows that the speed is flat too.
func TestEntriesDoNotGrowWithAKeysHistory(t *testing.T) {
	r := newFlow(t, 1)
	r.process()
	r.keys = r.keys[:1]
	events := 50_000
	if realBrokers != "" {
		events = 200_000
	}
	r.load(events)
	r.exact()
	shortest, longest := math.MaxInt, 0
	r.read(r.name.Table(), func(record *kgo.Record) {
		shortest = min(shortest, len(record.Value))
		longest = max(longest, len(record.Value))
	})
	require.Less(t, longest-shortest, 32, "more than the digits of its numbers")
}

func TestBadRecordsAreRejectedAndTheRestCounted(t *testing.T) {
	r := newFlow(t, 1)
	d := r.process()
	huge := make([]byte, 1_048_000)
	for i := range huge {
		huge[i] = byte(r.random.Uint32()) // so that it does not compress
	}
	with := func(old, replacement string) []byte {
		return []byte(strings.Replace(mug("bad", 4).json(), old, replacement, 1))
	}
	cl := r.producer(kgo.ProducerBatchMaxBytes(1_048_588), kgo.ProducerBatchCompression(kgo.NoCompression()))
	badValues := [][]byte{[]byte("\xff\x00garbage"), nil, huge, with(":4,", ":4.5,"), with("{", `{"schemaVersion":2,`)}
	for i, value := range badValues {
		r.produce(cl, &kgo.Record{Key: fmt.Append(nil, "till-", i), Value: value})
		r.send(mug(fmt.Sprint(i), 1))
	}
	r.produce(r.kgo, records(mug("overflow", math.MaxInt64))...)
	r.exact()
	reasons := map[string]int{"malformed": 2, "too_large": 1, "invalid": 1, "unsupported_version": 1, "overflow": 1}
	require.Equal(t, reasons, r.reasons())
	require.Equal(t, 6, d.outcomes("rejected"))
	require.EqualValues(t, 6, r.clean().Rejected)

	large := allPages[ledger.Rejection](r.view(), "/v1/rejections?reason=too_large")[0]
	require.True(t, large.Truncated && len(large.Original) > 0 && bytes.HasPrefix(huge, large.Original))
	invalid := allPages[ledger.Rejection](r.view(), "/v1/rejections?reason=invalid&sellerId=acme&sku=MUG")[0]
	require.Equal(t, with(":4,", ":4.5,"), invalid.Original)
	require.Equal(t, ledger.Source{Offset: 6}, invalid.Source)
	require.Contains(t, invalid.Detail, "deltaQuantity")

	require.Regexp(t, `(?s)till-2\n.*till-1\n.*till-0\n`, r.ok("rejections", "--unattributed"))
	require.Len(t, asJSON[[]ledger.Rejection](r, 0, "rejections", "--event", "overflow"), 1)
	require.Contains(t, r.run(0, "rejections", "--seller", "acme").err, "--unattributed")
	require.NotContains(t, r.run(0, "rejections", "--seller", "acme", "--reason", "overflow").err, "--unattributed")
}

func TestARefusedEventStaysRefusedAfterARestock(t *testing.T) {
	r := newFlow(t, 2)
	d := r.process()
	take := mug("take", -5).guarded()
	r.send(mug("stock", 3))
	r.produce(r.kgo, records(take)...)
	r.send(mug("restock", 10))
	for range 2 { // the second time, on an empty disk
		r.produce(r.kgo, records(take)...)
		r.exact()
		require.Equal(t, 1, d.outcomes("duplicate"))
		d.stop()
		d = r.process()
	}
	require.Equal(t, map[string]int{"below_minimum": 1}, r.reasons())
}

func TestFiftyBuyersOfTheLastItem(t *testing.T) {
	r := newFlow(t, 4)
	r.process()
	r.process()
	r.awaitOwners(2)
	r.send(mug("stock", 1))
	r.drained()
	var buyers []event
	for i := range 50 {
		buyers = append(buyers, mug(fmt.Sprint("buyer", i), -1).guarded())
	}
	r.produce(r.producer(kgo.RecordPartitioner(kgo.RoundRobinPartitioner())), records(buyers...)...)
	r.expect(buyers[0])
	r.exact()
	require.Equal(t, map[string]int{"below_minimum": 49}, r.reasons())
}

func TestContentDecidesBetweenDuplicateAndConflict(t *testing.T) {
	r := newFlow(t, 1)
	d := r.process()
	const respelled = `{"eventTime":1772615700, "deltaQuantity":5.0, "sku":"MUG", "sellerId":"acme", "eventId":"e1"}`
	for round := 1; round <= 2; round++ { // the second time, from the disk
		r.send(mug("e1", 5), mug("e1", 50))
		r.produce(r.kgo, &kgo.Record{Value: []byte(respelled)})
		r.exact()
		require.Equal(t, map[string]int{"conflict": round}, r.reasons())
		require.Equal(t, round, d.outcomes("duplicate"))
		d.stop()
		d = r.processIn(d.dir)
	}
}
