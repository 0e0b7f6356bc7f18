package e2e

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/stockledger/stockledger/ledger"
)

// writesTo matches the requests that write to a topic, before the broker has them.
func (r *rig) writesTo(topic string) faults {
	described, err := r.client.Topic(r.t.Context(), topic)
	require.NoError(r.t, err)
	return func(req kmsg.Request, answered bool) bool {
		produce, isProduce := req.(*kmsg.ProduceRequest)
		return isProduce && !answered && slices.ContainsFunc(produce.Topics, func(t kmsg.ProduceRequestTopic) bool {
			return t.Topic == topic || t.TopicID == described.ID
		})
	}
}

func (r *rig) countHistory() (records int) {
	for _, topic := range []string{r.name.Table(), r.name.Orders()} {
		r.read(topic, func(*kgo.Record) { records++ })
	}
	return records
}

func TestInvariant11OrdersStayWholeThroughKillsScalingAndARewind(t *testing.T) {
	r := newFlow(t, 4)
	r.startTrading()
	p, dir := r.proxy(), t.TempDir()
	steady := r.process().ready()
	stop := r.keepLoading(12)
	// Each kill leaves orders between two steps, for the other processor to finish.
	for _, step := range []faults{r.writesTo(r.name.Loop()), after(kmsg.EndTxn)} {
		d := r.processIn(dir, p.flag(), "--session-timeout", "2s")
		r.awaitOwners(2)
		acceptMore(t, d.ready())
		held, release := p.hold(step)
		eventually(t, "the processor has reached the step", held)
		d.kill()
		release(false)
		r.awaitOwners(1)
	}
	stop()
	r.exact()
	outcomes := r.checkHistory(t, r.trade.sent).Outcomes
	for _, state := range ledger.OrderStates {
		require.Positive(t, outcomes["order "+string(state)], "orders that were %s", state)
	}

	before := r.countHistory()
	steady.stop()
	r.ok("rewind", "--to-earliest", "--execute")
	r.processIn(dir)
	r.exact()
	evidence := r.clean()
	require.Positive(t, evidence.OrdersChecked)
	require.Zero(t, evidence.OrdersInFlight)
	require.Equal(t, before, r.countHistory(), "a full rewind adds no record")
}

func TestTheReleasedServerSumsEveryOperationOfAnUpgradedFlow(t *testing.T) {
	r := releasedFlow(t, 2)
	r.ok("upgrade", "--execute")
	r.startTrading()
	r.process()
	r.load(400)
	history := r.exactTrade()
	released := r.startReleased("serve", t.TempDir()).ready()
	for _, key := range history.Keys() {
		stock := get[ledger.Stock](released, "/v1/stock/"+key.Seller+"/"+key.SKU+"?fresh=true")
		require.Equal(t, history.Answer(key, nil).Quantity, stock.Quantity, key)
	}
}
