package e2e

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/internal/transfer"
)

// mirrorMakerProperties begin with all that a mirror of a flow needs.
const mirrorMakerProperties = `
clusters = east, west
east.bootstrap.servers = %[1]s
west.bootstrap.servers = %[2]s
east->west.enabled = true
east->west.topics = %[3]s[.-].*
east.consumer.isolation.level = read_committed

# Each cluster has one broker.
replication.factor = 1
heartbeats.topic.replication.factor = 1
checkpoints.topic.replication.factor = 1
offset-syncs.topic.replication.factor = 1
config.storage.replication.factor = 1
offset.storage.replication.factor = 1
status.storage.replication.factor = 1

# It never stores how far it has come, so after a kill it repeats everything.
west.offset.flush.interval.ms = 3600000

# It starts, and takes over from one that was killed, in a few seconds.
west->east.emit.heartbeats.enabled = false
sync.topic.acls.enabled = false
offset.storage.partitions = 1
status.storage.partitions = 1
west.session.timeout.ms = 3000
west.heartbeat.interval.ms = 500
west.scheduled.rebalance.max.delay.ms = 0
`

func (m mirror) startMirrorMaker() *daemon {
	t := m.source.t
	properties := fmt.Sprintf(mirrorMakerProperties, m.source.brokers, m.target.brokers, m.source.name)
	classpath := strings.TrimSpace(tool(t, "", kafkaScript, "classpath"))
	java := exec.Command("java", "-Xmx512m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-cp", classpath,
		"-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
		"org.apache.kafka.connect.mirror.MirrorMaker", writeFile(t, "mm2.properties", properties))
	return m.source.watch(java, "")
}

// awaitCopies waits until the mirror has every record of the source.
func (m mirror) awaitCopies(mirrorMaker *daemon) {
	t := m.source.t
	for _, topic := range m.topics() {
		lacking := map[string]bool{}
		m.source.read(topic, func(record *kgo.Record) { lacking[string(record.Value)] = true })
		eventually(t, topic+" is mirrored", func() bool {
			require.True(t, mirrorMaker.running())
			err := m.target.client.ReadAll(t.Context(), m.prefix+topic, kafka.End, func(record *kafka.Record) error {
				delete(lacking, string(record.Value))
				return nil
			})
			return err == nil && len(lacking) == 0
		})
	}
}

func TestALedgerMovesToASecondClusterDirectlyAndThroughMirrorMaker(t *testing.T) {
	needsRealKafka(t)
	old := newFlow(t, 4)
	old.startTrading()
	_, second := ownKafka(t, 1, freePorts(t, 2), "")
	m := old.mirrorOn(second, "east.")
	mirrorMaker := m.startMirrorMaker()
	old.abortEntry(old.forged(mug("aborted", 1000), 1, 1000))
	old.send(mug("committed", 5))
	old.tradeUntilStopped(20)
	auditor := newAuditor(t)
	signed := auditor.checkpoint(old)
	m.awaitCopies(mirrorMaker)
	mirrorMaker.kill()

	mirrorMaker = m.startMirrorMaker()
	old.tradeUntilStopped(20)
	old.load(100) // which the old flow never reads
	m.awaitCopies(mirrorMaker)
	mirrorMaker.kill()

	mirrored, direct := t.TempDir(), t.TempDir()
	fromMirror, fromFlow := m.target.exportTo(mirrored), old.exportTo(direct)
	require.Equal(t, transfer.FromMirror, fromMirror.Source)
	require.Positive(t, fromMirror.Strays, "the repeats")
	require.Equal(t, fromFlow.Total.Entries, fromMirror.Total.Entries)
	require.Equal(t, fromFlow.Total.Orders, fromMirror.Total.Orders)
	old.finishTrading()
	for _, dir := range []string{mirrored, direct} {
		require.Positive(t, auditor.verify(m.target, 0, signed, "--export", dir).Checkpoint.Orders)
		next := m.successor()
		require.EqualValues(t, 12, next.importFrom(dir, "--partitions", "12").Partitions)
		next.carriesOnFrom(old)
		next.requireBeginsWith(old)
		auditor.verify(next, 0, signed)
	}
}
