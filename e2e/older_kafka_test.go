package e2e

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/stockledger/stockledger/internal/broker"
)

// A broker that lives for seconds spends less CPU without the optimising compiler.
const shortLivedJava = "JAVA_TOOL_OPTIONS=-XX:TieredStopAtLevel=1"

func TestTheMainPathOnOlderKafka(t *testing.T) {
	t.Parallel()
	for _, version := range []string{"3.7.2", "3.9.1"} {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			_, brokers := ownKafkaWith(t, 1, freePorts(t, 2), "", "KAFKA_VERSION="+version, shortLivedJava)
			rigOn(t, brokers).mainPath()
		})
	}
}

// mainPath uses each part of the product once, and requires exact stock.
func (r *rig) mainPath() {
	r.init(2, "--opening", writeFile(r.t, "stock.csv", "sellerId,sku,quantity\nacme,MUG,10\n"))
	r.expect(mug("opening", 10), mug("sent", 4), mug("posted", 1))
	dir := r.t.TempDir()
	d := r.processIn(dir)
	r.ok("send", "--wait", writeFile(r.t, "events.jsonl", mug("sent", 4).json()))
	r.view().answers(http.StatusAccepted, http.MethodPost, "/v1/events", mug("posted", 1).json())
	careless := r.producer(kgo.RecordPartitioner(kgo.RoundRobinPartitioner()))
	r.produce(careless, r.traffic(500)...)
	r.exact()
	require.Positive(r.t, d.metric("consumer_forwarded_total"))

	// The kill leaves a transaction open, which the next processor must abort.
	d.stop()
	p := r.proxy()
	held, release := p.hold(before(kmsg.EndTxn))
	d = r.processIn(dir, p.flag())
	r.produce(careless, r.traffic(500)...)
	eventually(r.t, "a transaction is open", held)
	d.kill()
	release(false)
	d = r.processIn(dir)
	r.exact()

	d.stop()
	r.ok("rewind", "--to-earliest", "--execute")
	r.process()
	r.exact()
	r.clean()
}

func TestAFlowCarriesOnWhenItsTopicsGainIDs(t *testing.T) {
	t.Parallel()
	dir, port := t.TempDir(), freePorts(t, 1)
	startBroker := func(options ...kfake.Opt) *kfake.Cluster {
		brokers, err := broker.NewCluster(append(options, kfake.DataDir(dir), kfake.Ports(port))...)
		require.NoError(t, err)
		t.Cleanup(brokers.Close)
		return brokers
	}
	old := startBroker(kfake.MaxVersions(kversion.V2_7_0()))
	rigOn(t, loopback(port)).acrossTheGainOfTopicIDs(func() {
		old.Close()
		startBroker()
	})
}

// acrossTheGainOfTopicIDs runs a flow before and after an upgrade of its brokers.
func (r *rig) acrossTheGainOfTopicIDs(upgradeBrokers func()) {
	hasIDs := func() bool {
		topic, err := r.client.Topic(r.t.Context(), r.name.Table())
		require.NoError(r.t, err)
		return topic.HasID()
	}
	r.init(2)
	require.False(r.t, hasIDs())
	dir := r.t.TempDir()
	d := r.processIn(dir)
	r.produce(r.kgo, append(r.traffic(100), &kgo.Record{Value: []byte("junk")})...)
	r.exact()

	upgradeBrokers()
	r.connect(r.brokers)
	require.True(r.t, hasIDs())
	r.init(2)
	r.load(100)
	r.exact()

	d.stop()
	r.ok("rewind", "--to-earliest", "--execute")
	d = r.processIn(dir)
	r.exact()
	require.NotContains(r.t, d.log(), "rebuilding")
	require.Equal(r.t, map[string]int{"malformed": 1}, r.reasons(), "a rejection keeps its key")
	r.clean()
}

// Kafka 3 at inter.broker.protocol.version 2.7 offers fetches by topic id, and has no ids.
func TestNewBrokersWithoutTopicIDs(t *testing.T) {
	r, _ := rigOnKfake(t)
	p := r.proxy()
	p.editMetadata(func(_ string, resp *kmsg.MetadataResponse) {
		for i := range resp.Topics {
			resp.Topics[i].TopicID = [16]byte{}
		}
	})
	r.init(1, p.flag())
	r.send(mug("e1", 4))
	r.ok("rewind", "--to-earliest", p.flag())
	r.server = r.start("serve", t.TempDir(), p.flag()).ready()
	r.process()
	r.exact()
}

// With ZooKeeper, brokers that have just started call every topic unknown until there is a controller.
func TestABrokerThatKnowsNothingYetIsWaitedFor(t *testing.T) {
	r, brokers := rigOnKfake(t)
	r.init(1)
	dir := t.TempDir()
	r.processIn(dir).ready().stop()

	versions := kmsg.NewPtrApiVersionsRequest()
	versions.ClientSoftwareName, versions.ClientSoftwareVersion = "test", "1"
	offered, err := versions.RequestWith(t.Context(), r.kgo)
	require.NoError(t, err)
	offered.ApiKeys = append(offered.ApiKeys, kmsg.ApiVersionsResponseApiKey{ApiKey: kmsg.LeaderAndISR.Int16()})
	brokers.ControlKey(kmsg.ApiVersions.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
		brokers.KeepControl()
		return new(*offered), nil, true
	})
	p := r.proxy()
	p.editMetadata(func(_ string, resp *kmsg.MetadataResponse) {
		if len(resp.Topics) != 1 {
			resp.Topics = nil
			return
		}
		resp.Topics[0].Partitions = nil
		resp.Topics[0].ErrorCode = kerr.UnknownTopicOrPartition.Code
	})
	d := r.processIn(dir, p.flag())
	eventually(t, "the processor has asked again and again", func() bool {
		require.True(t, d.running())
		return p.requests[kmsg.Metadata].Load() > 10
	})
	p.editMetadata(nil)
	r.send(mug("e1", 4))
	r.exact()
}

// remoteReadTime is how long the stand-in for tiered storage needs for a read.
const remoteReadTime = 100 * time.Millisecond

// Kafka 3.7 gives a read from tiered storage only the fetch's own wait, and then answers with no records.
func TestATieredChangelogIsRead(t *testing.T) {
	r, brokers := rigOnKfake(t)
	r.init(1)
	d := r.process()
	r.load(100)
	r.drained()
	d.stop()

	changelog, err := r.client.Topic(t.Context(), r.name.Table())
	require.NoError(t, err)
	localFrom := r.spans(changelog.Name)[0].To
	brokers.ControlKey(kmsg.Fetch.Int16(), func(req kmsg.Request) (kmsg.Response, error, bool) {
		fetch := req.(*kmsg.FetchRequest)
		for _, topic := range fetch.Topics {
			isChangelog := topic.Topic == changelog.Name || topic.TopicID == changelog.ID
			isRemote := isChangelog && topic.Partitions[0].FetchOffset < localFrom
			if isRemote && int64(fetch.MaxWaitMillis) < remoteReadTime.Milliseconds() {
				// A read from the end gives the same answer: the log's bounds, and no records.
				topic.Partitions[0].FetchOffset = brokers.PartitionInfo(changelog.Name, 0).HighWatermark
			}
		}
		return nil, nil, false
	})
	r.process()
	r.load(100)
	r.exact()
	r.clean()
}
