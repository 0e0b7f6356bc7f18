package e2e

import (
	"crypto/rand"
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/stockledger/stockledger/ledger"
)

// onEveryPartition produces a copy of a record to each input partition, so that one at least is forwarded.
func (r *rig) onEveryPartition(record *kgo.Record) {
	cl := r.manual(kgo.ProducerBatchMaxBytes(1_048_588))
	for _, span := range r.spans(r.input) {
		r.produce(cl, &kgo.Record{Partition: span.Partition, Value: record.Value, Headers: record.Headers})
	}
}

// elsewhere produces events to a partition that does not own them, of two.
func (r *rig) elsewhere(events ...event) {
	batch := records(events...)
	for _, record := range batch {
		record.Partition = 1 - ledger.Owner(record.Key, 2)
	}
	r.produce(r.manual(), batch...)
}

// noise is text that does not compress much.
func noise(bytes int) string {
	var text strings.Builder
	for text.Len() < bytes {
		text.WriteString(rand.Text())
	}
	return text.String()[:bytes]
}

func TestFieldsThatAreNotReadAreNotCopied(t *testing.T) {
	r := newFlow(t, 2)
	r.process()
	const private = `"customerEmail":"ann@example.com"`
	outOfStock := mug("sale", -1).guarded()
	r.onEveryPartition(withField(outOfStock, private))
	r.produce(r.kgo, withField(mug("", 1), private), withField(mug("e2", 1), `"reference":{`+private+`}`))
	require.Equal(t, map[string]int{"below_minimum": 1, "invalid": 2}, r.reasons())

	for _, rejection := range allPages[ledger.Rejection](r.view(), "/v1/rejections?limit=10") {
		require.NotContains(t, string(rejection.Original)+rejection.Detail, "customerEmail")
		require.Contains(t, string(rejection.Original), `"sku":"MUG"`)
		if rejection.Reason == ledger.BelowMinimum {
			require.JSONEq(t, outOfStock.json(), string(rejection.Original))
		}
	}
	var forwarded []string
	r.read(r.name.Loop(), func(record *kgo.Record) { forwarded = append(forwarded, string(record.Value)) })
	require.Equal(t, []string{outOfStock.json()}, forwarded)
}

func TestHugeHeadersBlockNothing(t *testing.T) {
	r := newFlow(t, 2)
	r.process()
	record := r.expect(mug("e1", 1))[0]
	for range 3800 { // each is short enough to be an id
		record.Headers = append(record.Headers, kgo.RecordHeader{Key: "ce_id", Value: []byte(noise(256))})
	}
	r.onEveryPartition(record)
	r.exact()
}

func TestARepairOfAHugeKeyBlocksNothing(t *testing.T) {
	r := newFlow(t, 1)
	r.process()
	r.produce(r.kgo, &kgo.Record{
		Topic: r.name.Loop(), Key: []byte(noise(500_000)), Value: []byte(`{"v":1,"replayId":"of an earlier release"}`),
		Headers: []kgo.RecordHeader{{Key: "stockledger-repair"}},
	})
	r.send(mug("e1", 1))
	r.exact()
}

func TestWritesFitATopicsSizeLimitThatIsLowered(t *testing.T) {
	r := newFlow(t, 2)
	own := []string{r.name.Table(), r.name.Stock(), r.name.Loop(), r.name.Rejected()}
	var d *daemon
	for round, limit := range []string{"524288", "16384"} {
		for _, topic := range own {
			r.configure(topic, "max.message.bytes", limit)
		}
		var events []event
		for i := range 1000 {
			events = append(events, mug(fmt.Sprint(round, "-", i), 1).of(noise(100)))
		}
		r.expect(events...)
		r.elsewhere(events...)
		r.onEveryPartition(&kgo.Record{Value: []byte(noise(600_000))})
		if d == nil {
			d = r.process()
		}
		r.exact()
	}
	require.Equal(t, map[string]int{"too_large": 4}, r.reasons())
}

func TestASenderFitsTheInputsSizeLimit(t *testing.T) {
	r := newFlow(t, 1)
	sender := r.sender()
	var events []ledger.Event
	var lines []string
	for range 1000 {
		e := mug(noise(100), 1)
		lines = append(lines, e.json())
		events = append(events, ledger.Event{EventID: e.ID, SellerID: e.Seller, SKU: e.SKU, EventTime: e.Time})
	}
	require.NoError(t, sender.Send(t.Context(), events[0]))
	r.configure(r.input, "max.message.bytes", "16384")
	r.ok("send", writeFile(t, "events.jsonl", strings.Join(lines, "\n")))
	if sender.Send(t.Context(), events...) != nil { // it learns of the new limit by being refused
		require.NoError(t, sender.Send(t.Context(), events...))
	}
}

func TestTransactionsKeepWithinTheBrokersTimeOut(t *testing.T) {
	for _, limit := range []time.Duration{5 * time.Minute, 25 * time.Second} {
		t.Run(limit.String(), func(t *testing.T) {
			settings := map[string]string{"transaction.max.timeout.ms": fmt.Sprint(limit.Milliseconds())}
			r, _ := rigOnKfake(t, kfake.BrokerConfigs(settings))
			r.init(1, "--opening", writeFile(t, "stock.csv", "sellerId,sku,quantity\nacme,MUG,10\n"))
			r.expect(mug("opening", 10))
			r.process()
			r.send(mug("e1", 1))
			r.exact()
		})
	}
}

func TestARewindWritesEveryRejectionAgain(t *testing.T) {
	r := newFlow(t, 2)
	d := r.process()
	r.send(mug("stock", 3))
	r.drained()
	r.produce(r.kgo, records(mug("a", -5).guarded(), mug("b", math.MaxInt64), mug("stock", 4), mug("", 1))...)
	r.elsewhere(mug("c", -5).guarded(), mug("d", math.MaxInt64), mug("stock", 5))
	r.drained()
	r.send(mug("restock", 100))
	r.produce(r.kgo, records(mug("a", -5).guarded())...) // a duplicate, which has no rejection
	want := map[string]int{"below_minimum": 2, "overflow": 2, "conflict": 2, "invalid": 1}
	require.Equal(t, want, r.reasons())

	d.stop()
	r.server.stop()
	r.server = nil
	settings := r.settingsOf(r.name.Rejected())
	r.deleteTopic(r.name.Rejected())
	r.createTopic(r.name.Rejected(), 2, "cleanup.policy", settings["cleanup.policy"])
	for _, dir := range []string{d.dir, t.TempDir()} {
		r.ok("rewind", "--to-earliest", "--execute")
		d = r.processIn(dir)
		r.exact()
		require.Equal(t, want, r.reasons())
		d.stop()
	}
}
