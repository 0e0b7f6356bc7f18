package e2e

import (
	"fmt"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/ledger"
)

// sendEach gives each event a batch of its own, so that a log can be cut between any two.
func (r *rig) sendEach(prefix string, n int, delta int64) {
	for i := range n {
		r.send(mug(fmt.Sprint(prefix, i), delta))
	}
}

// skuOf returns a SKU of acme's that a partition owns.
func skuOf(partition, partitions int32) string {
	for i := 0; ; i++ {
		if sku := fmt.Sprint("K", i); ledger.Owner([]byte("acme:"+sku), partitions) == partition {
			return sku
		}
	}
}

// sendVia produces an event to one input partition, for a key of another or of the same.
func (r *rig) sendVia(producer *kgo.Client, partition int32, e event) {
	record := r.expect(e)[0]
	record.Partition = partition
	r.produce(producer, record)
}

func TestInputThatWasCutShortIsReadAgainFromTheCut(t *testing.T) {
	r, cluster := newFaultyRig(t, 1)
	r.init(1)
	d := r.process("--session-timeout", "1m")
	for i, pause := range []func() (resume func()){
		func() func() {
			d.signal(syscall.SIGSTOP)
			return func() { d.signal(syscall.SIGCONT) }
		},
		func() func() {
			d.stop()
			return func() { d = r.processIn(d.dir) }
		},
		func() func() {
			d.stop()
			return func() {
				r.ok("rewind", "--to-earliest", "--execute")
				d = r.processIn(d.dir)
			}
		},
	} {
		r.sendEach(fmt.Sprint("before", i), 15, 1)
		r.drained()
		read := r.spans(r.input)[0].To
		resume := pause()
		require.Equal(t, read-10, cluster.cutTail(r.input, 0, read-10))
		r.sendEach(fmt.Sprint("after", i), 20, 100)
		resume()
		r.exact()
		require.Contains(t, r.clean().Lost, kafka.Span{Topic: r.input, From: read - 10, To: read})
	}
	require.EqualValues(t, 3*2015, r.stock["acme:MUG"])
	require.False(t, r.status().Healthy)
}

func TestInputThatWasCutBelowTheStartingPointLosesNoNewEvent(t *testing.T) {
	r, cluster := onEmbedded(t)
	r.createTopic(r.input, 1)
	for i := range 10 {
		r.produce(r.kgo, records(mug(fmt.Sprint("old", i), 1000))...)
	}
	r.ok("init", "--start-offsets", "latest")
	d := r.process()
	r.sendEach("before", 2, 1)
	r.drained()
	d.stop()
	cluster.cutTail(r.input, 0, 4)
	r.sendEach("after", 3, 10)
	d = r.processIn(d.dir)
	eventually(t, "the new events count", func() bool { return d.outcomes("accepted") == 3 })
	d.stop()
	r.sendEach("later", 9, 100)
	r.processIn(d.dir)
	r.exact()
	r.clean()
}

func TestOffsetsThatAnotherToolMovedForwardSkipNothing(t *testing.T) {
	r := smallLedger(t)
	r.load(100)
	r.commitEnds(r.name.Group())
	r.process().ready()
	eventually(t, "the skipped events count", func() bool {
		return fmt.Sprint(r.changelogStock()) == fmt.Sprint(r.stock)
	})
	r.exact()
	r.clean()
}

func TestExpiredOffsetsAreNoLossOfInput(t *testing.T) {
	r := newFlow(t, 1)
	d := r.process()
	r.sendEach("e", 5, 1)
	r.drained()
	d.stop()
	r.deleteHead(r.input, 0, 5)
	_, err := r.admin.DeleteGroup(t.Context(), r.name.Group())
	require.NoError(t, err)
	r.send(mug("later", 10))
	r.processIn(d.dir)
	r.exact()
	require.Empty(t, r.clean().Lost)
}

func TestForwardedEventsSurviveALoopTopicThatLosesThem(t *testing.T) {
	for name, lose := range map[string]func(*rig, faultyKafka){
		"recreated": func(r *rig, _ faultyKafka) {
			r.deleteTopic(r.name.Loop())
			r.createTopic(r.name.Loop(), 2, "retention.ms", "-1", "unclean.leader.election.enable", "false")
		},
		"cut short": func(r *rig, cluster faultyKafka) { cluster.cutTail(r.name.Loop(), 1, 2) },
	} {
		t.Run(name, func(t *testing.T) {
			r, cluster := onEmbedded(t)
			r.init(2)
			first := r.process("--session-timeout", "1m")
			r.awaitOwners(1)
			second := r.process("--session-timeout", "1m")
			r.awaitOwners(2)
			forwarded := 0
			forward := func(n int) {
				producer := r.manual()
				for range n {
					forwarded++
					r.sendVia(producer, 0, mug(fmt.Sprint("e", forwarded), 1).of(skuOf(1, 2)))
					eventually(t, "it is forwarded", func() bool { return r.committed() == int64(forwarded) })
				}
			}
			forward(3)
			r.drained()
			owner := first
			if first.outcomes("accepted") == 0 {
				owner = second
			}
			// These wait in the loop topic for their owner, and are lost with it.
			owner.signal(syscall.SIGSTOP)
			forward(3)
			lose(r, cluster)
			r.sendVia(r.manual(), 0, mug("last", 100).of(skuOf(1, 2)))
			owner.signal(syscall.SIGCONT)
			eventually(t, "every event counts", func() bool { return r.changelogStock()["acme:"+skuOf(1, 2)] == 106 })
			r.exact()
			r.clean()
		})
	}
}
