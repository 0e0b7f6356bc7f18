package e2e

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
)

// overwrite puts junk, and then a tombstone, under each key of the flow topic.
func (r *rig) overwrite(keys ...string) {
	for _, key := range keys {
		for _, value := range [][]byte{[]byte("junk"), nil} {
			r.produce(r.kgo, &kgo.Record{Topic: r.name.FlowTopic(), Key: []byte(key), Value: value})
		}
	}
}

// flowRecords returns the flow topic's last value under each key that has a prefix.
func (r *rig) flowRecords(prefix string) map[string]string {
	values := map[string]string{}
	r.read(r.name.FlowTopic(), func(record *kgo.Record) {
		if strings.HasPrefix(string(record.Key), prefix) {
			values[string(record.Key)] = string(record.Value)
		}
	})
	return values
}

func TestJunkInTheFlowTopicStopsNothing(t *testing.T) {
	r, brokers := rigOnKfake(t)
	r.init(1, "--opening", writeFile(t, "stock.csv", "sellerId,sku,quantity\nacme,MUG,10\n"))
	r.expect(mug("opening", 10))
	keys := []string{"horizon/0", "horizon/format", "opened", "upgrade/2", "flow/another"}
	for key := range r.flowRecords("flow/") {
		keys = append(keys, key)
	}
	r.overwrite(keys...)
	d := r.process().ready()
	r.send(mug("e1", 1))
	r.exact()

	eventually(t, "the real records are back", func() bool { return r.flowRecords("opened")["opened"] != "" })
	d.stop()
	r.send(mug("e2", 1))
	brokers.Compact()
	r.process()
	r.exact()
	r.clean()
}

func TestAForgottenIDStaysTooOldWhenItsHorizonIsCompactedAway(t *testing.T) {
	r, brokers := rigOnKfake(t)
	r.init(1)
	d := r.process("--dedupe-retention", "1s").ready()
	old := mug("old", 1).at(time.Now().Add(-time.Hour))
	r.send(old)
	eventually(t, "the id is forgotten", func() bool { return d.metric("consumer_forgotten_ids_total") == 1 })
	d.stop()
	r.overwrite("horizon/0", "the last batch is never compacted")
	brokers.Compact()
	r.read(r.name.FlowTopic(), func(record *kgo.Record) { require.NotContains(t, string(record.Value), `"horizon"`) })

	r.send(old)
	r.processIn(d.dir).ready()
	r.exact()
	require.Equal(t, map[string]int{"too_old": 1}, r.reasons())
	eventually(t, "the horizon is back", func() bool { return len(r.flowRecords("horizon/0/")) == 1 })
}

func TestInitDoesNotWriteTheOpeningStockAgainWhenItsRecordIsCompactedAway(t *testing.T) {
	r, brokers := rigOnKfake(t)
	init := []string{"--opening", writeFile(t, "stock.csv", "sellerId,sku,quantity\nacme,MUG,10\n")}
	r.init(1, init...)
	r.expect(mug("opening", 10))
	r.overwrite("opened", "the last batch is never compacted")
	brokers.Compact()
	require.Empty(t, r.flowRecords("opened")["opened"])

	r.init(1, init...)
	r.process()
	r.exact()
}
