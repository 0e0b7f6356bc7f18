package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/stockledger/stockledger/client"
)

// awaitAlarms waits until a fresh status has just these alarms, by name.
func (r *rig) awaitAlarms(names ...string) (status client.Status) {
	r.t.Helper()
	eventually(r.t, fmt.Sprint("the alarms are ", names), func() bool {
		status = get[client.Status](r.view(), "/v1/status?fresh=true")
		var got []string
		for _, alarm := range status.Alarms {
			got = append(got, alarm.Name)
		}
		return assert.ObjectsAreEqual(names, got) && status.Healthy == (len(names) == 0)
	})
	return status
}

// series returns the value of one series with the flow's prefix, or "" if it is not exported.
func (d *daemon) series(name string) string {
	for line := range strings.Lines(d.call(http.MethodGet, "/metrics", "").body) {
		if value, found := strings.CutPrefix(line, d.r.name.Metrics()+"_"+name+" "); found {
			return strings.TrimSpace(value)
		}
	}
	return ""
}

func problemSeries(problem, topic, partition string) string {
	return fmt.Sprintf(`problem{partition=%q,problem=%q,topic=%q}`, partition, problem, topic)
}

func TestInvariant10AnAnswerSaysHowFarTheLedgerIsBehindItsInput(t *testing.T) {
	r := newFlow(t, 2)
	d := r.process()
	r.send(mug("e1", 4))
	r.drained()
	p := r.proxy()
	r.server = r.start("serve", t.TempDir(), p.flag()).ready()
	const stock = "/v1/stock/acme/MUG"
	count := writeFile(t, "count.csv", "sellerId,sku,quantity\nacme,MUG,4\n")
	r.ok("stock", "--compare", count)
	d.stop()

	r.send(mug("e2", -1), mug("e1", 1).of("CUP"))
	sent := time.Now()
	const behind = "The ledger is 2 records behind its input"
	require.Contains(t, r.run(0, "stock", "acme", "MUG").err, behind)
	require.Contains(t, r.run(0, "rejections").err, behind)
	require.Contains(t, r.run(1, "stock", "acme", "CUP").err, behind)
	require.Contains(t, r.run(1, "history", "acme", "MUG", "--event", "e2").err, behind)

	waited := time.Since(sent).Truncate(time.Millisecond)
	answer := get[client.StockAnswer](r.server, stock+"?fresh=true")
	require.EqualValues(t, 4, answer.Quantity)
	require.Equal(t, new(int64(2)), answer.Freshness.Lag)
	require.GreaterOrEqual(t, *answer.Freshness.LagSeconds, waited.Seconds())

	const reads = 200
	before := p.requests[kmsg.OffsetFetch].Load()
	for range reads {
		get[client.StockAnswer](r.server, stock)
	}
	require.Less(t, p.requests[kmsg.OffsetFetch].Load()-before, int64(reads), "a plain read does not ask Kafka")

	eventually(t, "the events have waited for longer than traffic explains", func() bool {
		return *get[client.StockAnswer](r.server, stock).Freshness.LagSeconds > 5
	})
	require.Contains(t, r.run(1, "stock", "--compare", count).err, "that is no proof")

	r.processIn(d.dir)
	r.drained()
	require.Empty(t, r.run(0, "stock", "acme", "CUP").err)
}

func TestInvariant10NothingComparedOrMovedIsNoSuccess(t *testing.T) {
	r := newFlow(t, 1)
	r.view()
	count := writeFile(t, "count.csv", "sellerId,sku,quantity\nacme,MUG,4\n")
	require.Contains(t, r.run(1, "stock", "Acme", "--compare", count).err, "nothing was compared")
	require.Contains(t, r.run(0, "rewind", "--to-earliest", "--execute").err, "Nothing was moved")
}

func TestInvariant10AnOfflinePartitionIsAProblemAndHidesNoOtherLag(t *testing.T) {
	r, brokers := onEmbedded(t)
	r.init(2)
	d := r.process().ready()
	r.load(50)
	r.drained()
	r.view()
	lagOf := func(partition int) string { return fmt.Sprintf(`lag{partition="%d",topic=%q}`, partition, r.input) }

	bringBack := brokers.takeOffline(r.input, 1)
	eventually(t, "only the offline partition lacks a lag", func() bool {
		server := r.server.series("flow_"+lagOf(0)) == "0" && r.server.series("flow_"+lagOf(1)) == ""
		return server && d.series("consumer_"+lagOf(0)) == "0" && d.series("consumer_"+lagOf(1)) == ""
	})
	eventually(t, "the gauge shows it", func() bool {
		return r.server.series(problemSeries("partition_offline", r.input, "")) == "1"
	})
	report := r.ok("status")
	require.Contains(t, report, r.input+" is offline in partition 1")
	require.Contains(t, report, "docs/runbook.md#offline-partition")
	require.Regexp(t, `(?s)ATTENTION.*Lag +unknown, with 1 processor.*\n0 [^\n]* 0 +0\n1 [^\n]* unknown +0\n`, report)
	require.Nil(t, get[client.Page[client.Key]](r.server, "/v1/stock?fresh=true").Freshness.Lag)
	bringBack()
	r.awaitAlarms()

	brokers.takeOffline(r.name.Stock(), 0)
	eventually(t, "another topic's partition is a problem too", func() bool {
		return strings.Contains(r.ok("status"), r.name.Stock()+" is offline in partition 0")
	})
}

// The minute after which such a partition counts as stalled is tested in internal/health.
func TestInvariant10APartitionThatIsNotSeenToMoveIsNotHealthy(t *testing.T) {
	r := newFlow(t, 1)
	r.process().ready()
	r.send(mug("e1", 4))
	r.drained()
	stuck := r.producer(kgo.TransactionalID("stuck-"+string(r.name)), kgo.TransactionTimeout(10*time.Minute))
	require.NoError(t, stuck.BeginTransaction())
	r.produce(stuck, records(mug("never", 100))...)
	r.send(mug("e2", 1))

	require.False(t, r.status().Healthy)
	r.awaitAlarms("unchecked")
	stalled := problemSeries("partition_stalled", r.input, "0")
	require.Empty(t, r.server.series(stalled), "a 0 from a server that has just started would end the alert")

	require.NoError(t, stuck.EndTransaction(t.Context(), kgo.TryAbort))
	r.awaitAlarms()
	require.Equal(t, "0", r.server.series(stalled))
}

func TestInvariant10LosingKafkaEndsNoAlarmAndMakesNoFigureZero(t *testing.T) {
	r := smallLedger(t)
	p := r.proxy()
	r.server = r.start("serve", t.TempDir(), p.flag()).ready()
	require.Contains(t, r.ok("status"), "no processor is running")

	p.setDown(true)
	eventually(t, "the server notices", func() bool { return len(r.status().Partitions) == 0 })
	status := r.status()
	require.EqualValues(t, client.Unknown, status.Lag)
	require.Nil(t, status.Processors)
	require.Nil(t, status.Freshness.Lag)
	require.Contains(t, status.Problems, "when it could last be checked, no processor is running")
	require.Equal(t, "1", r.server.series(problemSeries("no_processor", "", "")))
	require.Equal(t, "1", r.server.series(problemSeries("unchecked", "", "")))
	require.Empty(t, r.server.series("flow_processors"))

	p.setDown(false)
	r.send(mug("e3", 1))
	eventually(t, "the server has Kafka again", func() bool { return r.status().Lag == 1 })
}

func TestInvariant10StatusNamesAMissingTopicAndAnUnsafeSetting(t *testing.T) {
	r := smallLedger(t)
	r.view()
	r.configure(r.name.Table(), "retention.ms", "86400000")
	r.deleteTopic(r.name.Stock())
	eventually(t, "the status names both", func() bool {
		report := r.ok("status")
		missing := strings.Contains(report, "the topic "+r.name.Stock()+" of flow")
		return missing && strings.Contains(report, r.name.Table()+" has retention.ms=86400000")
	})
	require.Equal(t, "1", r.server.series(problemSeries("topic_missing", r.name.Stock(), "")))
	require.Equal(t, "1", r.server.series(problemSeries("unsafe_setting", r.name.Table(), "")))
}

func TestStatusSaysHowManyCopiesThereAre(t *testing.T) {
	r, brokers := rigOnKfake(t, kfake.NumBrokers(1))
	r.init(1)
	r.process().ready()
	r.view()
	require.Contains(t, r.ok("status"), "1 replica, 1 in sync, min.insync.replicas 1, on 1 broker")
	r.awaitAlarms()

	_, _, err := brokers.AddNode(-1, 0)
	require.NoError(t, err)
	eventually(t, "a second broker could hold more", func() bool {
		return strings.Contains(r.ok("status"), r.name.Table()+" has 1 replica, and the cluster can hold 2")
	})
}

func TestALoweredMinInSyncReplicasIsAProblem(t *testing.T) {
	r, _ := rigOnKfake(t, kfake.NumBrokers(3))
	r.init(1)
	r.process().ready()
	r.awaitAlarms()

	r.configure(r.name.Table(), "min.insync.replicas", "1")
	report := r.ok("status")
	require.Contains(t, report, r.name.Table()+" has min.insync.replicas=1")
	require.Contains(t, report, "3 replicas, 3 in sync, min.insync.replicas 1, on 3 brokers")
	r.awaitAlarms("too_few_copies")

	r.configure(r.name.Table(), "min.insync.replicas", "2")
	r.awaitAlarms()
}

func TestACommandRefusesTheServerOfAnotherFlow(t *testing.T) {
	r := smallLedger(t)
	r.view()
	r.env = []string{"STOCKLEDGER_FLOW=another"}
	for _, args := range [][]string{{"stock"}, {"status"}, {"history", "acme", "MUG"}, {"rejections"}, {"evidence"}} {
		got := r.run(1, args...)
		require.Contains(t, got.err, fmt.Sprintf(`%q, but --flow or STOCKLEDGER_FLOW names "another"`, r.name))
		require.Empty(t, got.out)
	}
	r.ok("stock", "--flow", string(r.name))
	r.env = []string{"STOCKLEDGER_FLOW="}
	r.ok("stock")
}
