package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Kafka 4.4 drops a commit's marker if its partition has no leader. The embedded broker does not.
func TestACommitWhoseMarkerKafkaDropsLosesNothingAndHoldsUpNoReader(t *testing.T) {
	needsRealKafka(t)
	r, cluster := onThreeNodes(t)
	r.init(2)
	link := r.proxy()
	flags := []string{link.flag(), "--session-timeout", "10s"}
	d := r.process(flags...).ready()
	producer := r.manual()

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
		r.sendVia(producer, c.via, mug(fmt.Sprint("e", i), 1).of(skuOf(1, 2)))
		eventually(t, "the event is written", held)
		bringBack := cluster.takeOffline(c.offline, 1)
		release(true)
		id := r.name.TransactionalID(c.via)
		eventually(t, "the coordinator is done with the transaction", func() bool {
			described, err := r.admin.DescribeTransactions(t.Context(), id)
			state := described[id].State
			return err == nil && (strings.HasPrefix(state, "Complete") || state == "Empty")
		})
		if c.ownerDies {
			d.kill()
			d = r.processIn(d.dir, flags...)
			eventually(t, "the next owner has begun", func() bool {
				described, err := r.admin.DescribeTransactions(t.Context(), id)
				return err == nil && described[id].State == "Empty"
			})
		}
		bringBack()
		r.exact()
	}
	require.EqualValues(t, 3, r.clean().Accepted)
}
