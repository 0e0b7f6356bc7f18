package e2e

import (
	"regexp"
	"slices"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/stockledger/stockledger/internal/health"
)

// These drills are of troubles that delay stock, and lose nothing.

func (d *drill) lostReplicas() {
	nodes := d.cluster.(*faultyApache)
	table := d.name.Table()
	d.fill("TOPIC", table)
	d.fill("PARTITION", 1)
	nodes.takeOffline(table, 1) // the runbook brings it back
	d.sell(20)
	d.alarmed(health.PartitionOffline)
	d.follow("Offline partition", func() {
		require.Regexp(d.t, table+`\s+Partition: 1\s+Leader: none\s+Replicas: 3`, d.next("--unavailable-partitions"))
		nodes.launch(3)
		d.next("--election-type unclean")
		nodes.awaitInSync()
		d.next("stockledger replay")
	})

	d.configure(table, "min.insync.replicas", "1")
	d.alarmed(health.TooFewCopies)
	d.follow("Too few copies", func() {
		require.Contains(d.t, d.next("stockledger status"), "#too-few-copies")
		d.fill("BROKER_IDS", "1, 2, 3")
		d.next(">replicas.json")
		d.next("kafka-reassign-partitions.sh")
		eventually(d.t, "there are three copies", func() bool { return len(nodes.describe(table, 1).ISR) == 3 })
		d.next("min.insync.replicas=2")
	})
}

// leaveOpen writes a record in a transaction that its producer never ends.
func (d *drill) leaveOpen(id string, record *kgo.Record) {
	producer := d.manual(kgo.TransactionalID(id), kgo.TransactionTimeout(4*patience))
	require.NoError(d.t, producer.BeginTransaction())
	d.produce(producer, record)
}

func (d *drill) stalls() {
	stuckID := "stuck-" + string(d.name)
	aborted := d.orders(len(d.sales), 1)
	d.sales = append(d.sales, aborted...)
	d.leaveOpen(stuckID, aborted[0])
	d.sell(20)
	d.follow("Stalled partition", func() {
		require.Regexp(d.t, `(?m)^ *0 +\S+ +\d+ +[1-9]`, d.next("stockledger status"), "partition 0 lags")
		d.stopProcessors()
		d.startProcessors()
	})

	d.follow("Open transaction", func() {
		d.fill("TOPIC", d.input)
		d.fill("PARTITION", 0)
		producerID := d.openProducer(d.next("describe-producers"))
		require.Regexp(d.t, stuckID+`\s+\d+\s+`+producerID+`\s+Ongoing`, d.next("list"))
		d.fill("ID", stuckID)
		d.next("forceTerminateTransaction")
		d.sendAgain(aborted)
		d.exact()

		// No test can make a coordinator forget a transaction, so this one's is only never asked.
		stray := d.forged(mug("never committed", 1000), 99, 1000)
		d.leaveOpen("hanging-"+string(d.name), stray)
		d.sendDirectlyUnseen(mug("behind it", 1))
		d.fill("TOPIC", stray.Topic)
		d.fill("PARTITION", stray.Partition)
		d.fill("OFFSET", stray.Offset)
		d.next("abort")
		d.next("stockledger replay --publish")
	})
}

// sendDirectlyUnseen sends an event that no view can see yet, and requires that a fresh read owns up to that.
func (d *drill) sendDirectlyUnseen(e event) {
	d.expect(e)
	d.ok("send", writeFile(d.t, "event.jsonl", e.json()))
	answer := get[struct {
		Freshness struct{ StaleSeconds float64 }
	}](d.view(), "/v1/stock/acme/MUG?fresh=true")
	require.Greater(d.t, answer.Freshness.StaleSeconds, 1.0)
}

// openProducer finds the row of describe-producers that ends with a start offset.
func (d *drill) openProducer(producers string) (id string) {
	row := regexp.MustCompile(`(?m)^(\d+)\s.*\s\d+\s*$`).FindStringSubmatch(producers)
	require.NotNil(d.t, row, producers)
	return row[1]
}

func (d *drill) serverCutOff() {
	network := d.proxy()
	d.server.stop()
	d.server = d.start("serve", d.server.dir, network.flag()).ready()
	network.setDown(true)
	d.sell(20)
	d.alarmed(health.Unchecked)
	d.follow("Health unknown", func() {
		require.Contains(d.t, d.next("stockledger status"), "#health-unknown")
		require.Contains(d.t, d.next("kcat -L"), "with 3 partitions")
	})
	d.follow("Stale view", func() {
		require.Contains(d.t, d.next("stockledger status --server"), "NEEDS ATTENTION")
		network.setDown(false)
	})
}

func (d *drill) backlog() {
	d.stopProcessors()
	d.sell(50)
	d.alarmed(health.NoProcessor)
	network := d.proxy()
	held, release := network.hold(before(kmsg.Produce))
	d.follow("No processor", func() {
		d.processors[0] = d.processIn(d.processors[0].dir, network.flag())
		eventually(d.t, "the processor is at work, slowly", held)
		eventually(d.t, "the server has seen it", func() bool { return len(d.status().Processors) == 1 })
		require.Contains(d.t, d.next("stockledger status"), "with 1 processor")
	})
	d.follow("Lag", func() {
		require.Regexp(d.t, `Lag +[1-9]\d* records`, d.next("stockledger status"))
		require.Regexp(d.t, `(?s)forwarded_total.*recovery_remaining`, d.next("/metrics"))
		d.processors[1] = d.processIn(d.processors[1].dir)
		release(true)
	})
	d.awaitOwners(2)
	d.exact()

	d.sendAgain(slices.Repeat(d.sales, 20))
	eventually(d.t, "the server has seen the spike", func() bool { return d.status().Traffic.Storm.Resent > 1000 })
	d.follow("Duplicate spike", func() {
		require.Regexp(d.t, `(?s)a producer that sends events again.*seller "acme"`, d.next("stockledger status"))
		d.next("stockledger replay")
	})
}

func (d *drill) commitFailures() {
	d.configure(d.name.Stock(), "max.message.bytes", "100") // any less, and Kafka cannot write its own markers
	d.sell(20)
	failing := func(processor *daemon) bool { return processor.metric("consumer_commit_failures_total") > 0 }
	eventually(d.t, "commits fail", func() bool { return slices.ContainsFunc(d.processors[:], failing) })
	d.follow("Commit failures", func() {
		require.NotContains(d.t, d.next("--under-min-isr-partitions"), d.name)
		require.Contains(d.t, d.processors[0].log()+d.processors[1].log(), "MESSAGE_TOO_LARGE")
		d.configure(d.name.Stock(), "max.message.bytes", "1048588")
	})
}

func (d *drill) unsafeSetting() {
	d.configure(d.name.Table(), "retention.ms", "86400000")
	for _, processor := range d.processors {
		processor.refuses("retention.ms=86400000")
	}
	d.alarmed(health.UnsafeSetting)
	require.Equal(d.t, d.stock, d.viewStock(), "the server goes on answering")
	d.sell(20)
	d.follow("Unsafe setting", func() {
		advice := regexp.MustCompile(`--topic (\S+) --add-config (\S+)=([\w-]+)`)
		status := d.next("stockledger status")
		named := advice.FindStringSubmatch(status)
		require.NotNil(d.t, named, status)
		d.fill("TOPIC", named[1])
		d.fill("SETTING", named[2])
		d.fill("VALUE", named[3])
		d.next("kafka-configs.sh")
		d.startProcessors()
		d.next("stockledger replay")
	})
}
