package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/stockledger/stockledger/ledger"
)

// transactionState is what the coordinator says of a partition's transaction. It is empty if there is no answer.
func (r *rig) transactionState(partition int32) string {
	id := r.name.TransactionalID(partition)
	described, _ := r.admin.DescribeTransactions(r.t.Context(), id)
	return described[id].State
}

func (r *rig) awaitTransactionEnded(partition int32) {
	eventually(r.t, "the coordinator is done with the transaction", func() bool {
		state := r.transactionState(partition)
		return strings.HasPrefix(state, "Complete") || state == "Empty"
	})
}

func (r *rig) awaitFenced(partition int32) {
	eventually(r.t, "the next owner has begun", func() bool { return r.transactionState(partition) == "Empty" })
}

// Kafka 4.4 drops a commit's marker if its partition has no leader. The embedded broker does not.
func TestACommitWhoseMarkerKafkaDropsLosesNothingAndHoldsUpNoReader(t *testing.T) {
	needsRealKafka(t)
	r, cluster := onThreeNodes(t)
	r.init(2)
	link := r.proxy()
	flags := []string{link.flag(), "--session-timeout", "10s"}
	d := r.process(flags...).ready()
	producer := r.manual()
	// Of two partitions, the second owns both.
	sku, otherSKU := skuOf(1, 4), skuOf(3, 4)

	for i, c := range []struct {
		offline string
		// via is the input partition of an event that partition 1 owns.
		via       int32
		ownerDies bool
	}{
		{offline: r.name.Loop(), via: 0},
		{offline: r.name.Table(), via: 1, ownerDies: true},
		{offline: r.name.Stock(), via: 1, ownerDies: true},
	} {
		t.Log("the marker of", c.offline)
		held, release := link.hold(before(kmsg.EndTxn))
		r.sendVia(producer, c.via, mug(fmt.Sprint("e", i), 1).of(sku))
		eventually(t, "the event is written", held)
		bringBack := cluster.takeOffline(c.offline, 1)
		release(true)
		r.awaitTransactionEnded(c.via)
		if c.ownerDies {
			d.kill()
			d = r.processIn(d.dir, flags...)
			r.awaitFenced(c.via)
		}
		if c.offline != r.name.Stock() {
			bringBack()
			r.exact()
			continue
		}
		// The next owner's own transaction is aborted, and must not take what was left open with it.
		const versionOfOwnCommits = 5 // those that only bring a marker have an older one
		held, release = link.hold(func(req kmsg.Request, answered bool) bool {
			return before(kmsg.EndTxn)(req, answered) && req.GetVersion() >= versionOfOwnCommits
		})
		r.sendVia(producer, 1, mug("later", 1).of(otherSKU))
		bringBack()
		eventually(t, "the later event is written", held)
		d.kill()
		release(false)
		d = r.processIn(d.dir, flags...)
		r.exact()
	}
	require.EqualValues(t, 4, r.clean().Accepted)
}

func TestAnOrderWhoseMarkerKafkaDropsEndsWholeAndOnce(t *testing.T) {
	needsRealKafka(t)
	r, cluster := onThreeNodes(t)
	r.init(1)
	link := r.proxy()
	flags := []string{link.flag(), "--session-timeout", "10s"}
	d := r.process(flags...).ready()
	r.produce(r.kgo, restockOf("MUG", 2), restockOf("TEA", 2))
	r.drained()

	for i, ownerDies := range []bool{false, true} {
		id, left := fmt.Sprint("o", i), int64(1-i)
		held, release := link.hold(before(kmsg.EndTxn))
		r.produce(r.kgo, orderOf(id, "MUG", "TEA"))
		eventually(t, "the order is written", held)
		bringBack := cluster.takeOffline(r.name.Orders(), 0)
		release(true)
		r.awaitTransactionEnded(0)
		if ownerDies {
			d.kill()
			d = r.processIn(d.dir, flags...)
			r.awaitFenced(0)
		}
		bringBack()
		r.awaitLevel("MUG", left, 0)
		r.awaitLevel("TEA", left, 0)
		r.awaitOrder(id, ledger.OrderTaken)
	}
	r.drained()
	require.Equal(t, 4, r.countRecords(r.name.Orders()), "each order is placed once, and decided once")
	r.clean()
}

func TestEntriesThatHaveLostOnlyTheirMarkerStillCount(t *testing.T) {
	needsRealKafka(t)
	r, cluster := newFaultyRig(t, 1)
	r.init(1)
	d := r.process()
	r.send(mug("e1", 1))
	r.drained()
	d.stop()

	// Kafka drops a batch that is cut short, as by a power cut.
	dir := cluster.(*faultyApache).dir
	tool(t, "", kafkaScript, "kill", dir, "1")
	segment := filepath.Join(dir, "1.data", r.name.Table()+"-0", "00000000000000000000.log")
	require.NoError(t, os.Truncate(segment, int64(len(readFile(t, segment))-10)))
	tool(t, "", kafkaScript, "start", dir, "1")

	r.process().ready()
	r.send(mug("e2", 1))
	r.exact()
}
