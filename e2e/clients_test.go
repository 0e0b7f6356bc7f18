package e2e

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
)

const kafkaScript = "../scripts/kafka.sh"

func TestKcatProducesAndReadsTheHistory(t *testing.T) {
	needs(t, "kcat")
	r := newFlow(t, 4)
	d := r.process()
	var lines strings.Builder
	for _, record := range r.traffic(1000) {
		fmt.Fprintf(&lines, "%s|%s\n", record.Key, record.Value)
	}
	tool(t, lines.String(), "kcat", "-b", r.brokers, "-P", "-t", r.input, "-K", "|")
	const cloudEvent = `{"sellerId":"acme","sku":"MUG","deltaQuantity":4}`
	tool(t, cloudEvent, "kcat", "-b", r.brokers, "-P", "-t", r.input,
		"-H", "ce_id=e1", "-H", "ce_time=2026-03-04T09:15:00Z")
	r.send(mug("e1", 4))
	r.exact()
	require.Positive(t, d.metric("consumer_forwarded_total"))
	require.Empty(t, r.reasons())

	sums := map[string]int64{}
	changelog := tool(t, "", "kcat", "-b", r.brokers, "-C", "-t", r.name.Table(),
		"-e", "-q", "-X", "isolation.level=read_committed")
	for line := range strings.Lines(changelog) {
		var e entry
		require.NoError(t, json.Unmarshal([]byte(line), &e))
		sums[e.key()] += e.Delta
	}
	require.Equal(t, r.stock, sums)
}

func TestJacksonAndKafkaConnectFormsAreOneEvent(t *testing.T) {
	needsRealKafka(t)
	r := newFlow(t, 7)
	d := r.process()
	tool(t, "", kafkaScript, "run", "testdata/Producer.java", r.brokers, r.input)
	r.expect(mug("e1", 4))
	r.exact()
	require.Equal(t, [3]int{1, 4, 0}, [3]int{d.outcomes("accepted"), d.outcomes("duplicate"), d.outcomes("rejected")})
	r.read(r.input, func(record *kgo.Record) {
		if string(record.Key) == "acme:MUG" {
			require.Equal(t, r.owner(mug("", 0)), record.Partition, "Java's partitioner picks the owner")
		}
	})
}
