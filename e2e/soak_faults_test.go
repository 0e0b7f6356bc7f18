package e2e

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"syscall"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/stockledger/stockledger/client"
	"github.com/stockledger/stockledger/internal/health"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/internal/progress"
	"github.com/stockledger/stockledger/replay"
)

// mortal never picks the first processor, so that a leak in it would add up.
func (s *soak) mortal() int { return 1 + s.dice.IntN(2) }

func (s *soak) anyPartition() int32 { return s.dice.Int32N(soakPartitions) }

func (s *soak) kill() {
	i := s.mortal()
	s.processors[i].kill()
	s.run(i, s.processors[i].dir)
}

func (s *soak) stop() {
	i := s.mortal()
	s.processors[i].stop()
	s.run(i, s.processors[i].dir)
}

func (s *soak) wipe() {
	i := s.mortal()
	s.processors[i].kill()
	require.NoError(s.t, os.RemoveAll(s.processors[i].dir))
	s.run(i, s.processors[i].dir)
}

func (s *soak) freeze() {
	d := s.processors[s.dice.IntN(3)]
	d.signal(syscall.SIGSTOP)
	s.awaitOwners(2)
	d.signal(syscall.SIGCONT)
}

func (s *soak) cutConnections() { s.proxies[s.dice.IntN(3)].setDown(false) }

func (s *soak) loseCommitResponse() {
	held, release := s.proxies[s.dice.IntN(3)].hold(after(kmsg.EndTxn))
	eventually(s.t, "a commit is answered", held)
	release(false)
}

func (s *soak) restartBroker() {
	nodes := s.cluster.(*faultyApache)
	node := 1 + s.dice.IntN(3)
	nodes.kill(node)
	nodes.launch(node)
	nodes.awaitInSync()
}

// rewind needs an empty group, so it cuts the first processor off.
func (s *soak) rewind() {
	s.proxies[0].setDown(true)
	s.processors[1].stop()
	s.processors[2].stop()
	s.awaitOwners(0)
	s.checkStatusDuring(health.NoProcessor)
	s.ok("rewind", "--to-datetime", "1m", "--execute")
	s.proxies[0].setDown(false)
	s.run(1, s.processors[1].dir)
	s.run(2, s.processors[2].dir)
}

// produceStray writes junk, a tombstone or a look-alike, outside any transaction.
func (s *soak) produceStray(lookAlike *kgo.Record) *kgo.Record {
	values := [][]byte{[]byte("junk"), nil, lookAlike.Value}
	lookAlike.Value = values[s.dice.IntN(len(values))]
	writer := s.manual()
	defer writer.Close()
	s.produce(writer, lookAlike)
	return lookAlike
}

func (s *soak) strayInChangelog() {
	stray := s.produceStray(s.forged(mug("stray", 1000), 1, 1000))
	s.read(stray.Topic, func(*kgo.Record) {}) // which waits until no open transaction hides it
	s.checkReplay(replay.Failed)
	s.ok("set-aside", position(stray), "--reason", "the soak wrote it", "--execute")
	s.checkReplay(replay.Clean)
}

// strayInStockTopic is of a key with no traffic, which would write over it.
func (s *soak) strayInStockTopic() {
	stray := s.stockRecord("GHOST", 1, 5)
	writer := s.manual()
	defer writer.Close()
	s.produce(writer, stray)
	s.read(stray.Topic, func(*kgo.Record) {})
	s.checkReplay(replay.Drift)
	s.checkReplay(replay.Repaired, "--publish")
}

func (s *soak) strayInLoop() {
	e := mug("stray", 1000)
	lookAlike := records(e)[0]
	lookAlike.Topic = s.name.Loop()
	lookAlike.Partition = s.owner(e)
	s.produceStray(lookAlike)
}

func (s *soak) strayInFlowTopic() {
	keys := []string{"horizon/0", "position/1", "reread/stray", "opened", "junk"}
	key := keys[s.dice.IntN(len(keys))]
	const horizon = `{"v":1,"partition":0,"horizon":"2099-01-01T00:00:00Z"}` // would make every event too old
	s.produceStray(&kgo.Record{Topic: s.name.FlowTopic(), Key: []byte(key), Value: []byte(horizon)})
}

func (s *soak) offlinePartition() {
	topics := []string{s.input, s.name.Table(), s.name.Loop(), s.name.Stock()}
	topic := topics[s.dice.IntN(len(topics))]
	s.t.Log("of", topic)
	bringBack := s.cluster.takeOffline(topic, s.anyPartition())
	_, replayed := s.launch("", "replay", "--json")
	s.checkStatusDuring(health.PartitionOffline)
	offlineUntil := time.Now()
	bringBack()
	s.checkReplayAcrossOutage(replayed(), offlineUntil)
}

// cutInput loses records that were processed and, as a rule, some that were not. New events take their offsets
// before the producers send them again.
func (s *soak) cutInput() {
	s.stopTraffic()
	owner, partition := s.cutOffAnOwner(s.input)
	s.load(200)
	var held []*kgo.Record
	s.read(s.input, func(record *kgo.Record) {
		if record.Partition == partition.Partition {
			key, value := slices.Clone(record.Key), slices.Clone(record.Value)
			held = append(held, &kgo.Record{Key: key, Value: value, Offset: record.Offset})
		}
	})
	cutAt := time.Now()
	end := s.cluster.cutTail(s.input, partition.Partition, s.shortOf(partition))
	s.load(1000)
	owner.setDown(false)
	s.produce(s.kgo, slices.DeleteFunc(held, func(record *kgo.Record) bool { return record.Offset < end })...)
	s.recoverFromCut(s.input, cutAt)
}

// cutLoop loses forwarded events, which nobody sends again.
func (s *soak) cutLoop() {
	s.stopTraffic()
	owner, partition := s.cutOffAnOwner(s.name.Loop())
	careless := s.producer(kgo.RecordPartitioner(kgo.RoundRobinPartitioner()))
	defer careless.Close()
	s.produce(careless, s.traffic(200)...)
	eventually(s.t, "events are forwarded", func() bool {
		return s.spans(s.name.Loop())[partition.Partition].To > partition.Offset
	})
	cutAt := time.Now()
	s.cluster.cutTail(s.name.Loop(), partition.Partition, s.shortOf(partition))
	owner.setDown(false)
	s.recoverFromCut(s.name.Loop(), cutAt)
}

// cutOffAnOwner keeps a processor from Kafka, and returns how far it had come in one of its partitions.
func (s *soak) cutOffAnOwner(topic string) (*proxy, kafka.Commit) {
	s.produce(s.producer(kgo.RecordPartitioner(kgo.RoundRobinPartitioner())), s.traffic(200)...) // for every partition
	s.drained()
	var members []progress.Member
	eventually(s.t, "the owners are known", func() bool {
		members, _ = progress.Members(s.t.Context(), s.client, s.name)
		return len(members) > 0 && len(members[0].Partitions) > 0
	})
	i, err := strconv.Atoi(members[0].Name)
	require.NoError(s.t, err)
	s.proxies[i].setDown(true)
	commits, err := s.client.Committed(s.t.Context(), s.name.Group(), topic, soakPartitions)
	require.NoError(s.t, err)
	return s.proxies[i], commits[members[0].Partitions[0]]
}

func (s *soak) shortOf(processed kafka.Commit) int64 {
	return max(0, processed.Offset-1-s.dice.Int64N(50))
}

func (s *soak) recoverFromCut(topic string, cutAt time.Time) {
	isThisCut := func(loss client.Loss) bool { return loss.Topic == topic && loss.FoundAt.After(cutAt) }
	eventually(s.t, "the status has the loss", func() bool {
		return slices.ContainsFunc(s.status().LostInput, isThisCut)
	})
	s.known[health.InputLost] = true
	eventually(s.t, "the stock is exact again", func() bool { return maps.Equal(s.stock, s.viewStock()) })
	s.startTraffic()
	s.checkReplay(replay.Clean)
	s.checkStatus()
	s.ok("settle-losses", "--reason", "sent again", "--execute")
	s.known[health.InputLost] = false
}

// cutChangelog is the last fault, because nothing mends it. The first processor has no standby copies, so it
// finds out when the others have left it the partition.
func (s *soak) cutChangelog() {
	table, partition := s.name.Table(), s.anyPartition()
	s.cluster.cutTail(table, partition, s.spans(table)[partition].To/2)
	for _, d := range []*daemon{s.processors[1], s.processors[2], s.processors[0], s.server} {
		d.refuses(fmt.Sprintf("%s partition %d", table, partition), "#history-damaged")
	}
	require.Equal(s.t, replay.Failed, s.replay(4).Verdict)
}
