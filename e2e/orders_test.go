package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/ledger"
)

// orderOf returns an order for one of each SKU. More fields may follow its id, after a comma.
func orderOf(idAndFields string, skus ...string) *kgo.Record {
	var lines []string
	for _, sku := range skus {
		lines = append(lines, fmt.Sprintf(`{"sellerId":"acme","sku":%q,"quantity":1}`, sku))
	}
	return orderRequest(idAndFields + `,"lines":[` + strings.Join(lines, ",") + "]")
}

func orderRequest(idAndFields string) *kgo.Record {
	id, fields, _ := strings.Cut(idAndFields, ",")
	value := fmt.Appendf(nil, `{"orderId":%q,"eventTime":"2026-03-04T09:15:00Z",%s}`, id, fields)
	return &kgo.Record{Key: []byte(id), Value: value}
}

func restockOf(sku string, quantity int) *kgo.Record {
	const event = `{"eventId":"in","sellerId":"acme","sku":%q,"deltaQuantity":%d,"eventTime":"2026-03-04T09:00:00Z"}`
	return &kgo.Record{Key: []byte("acme:" + sku), Value: fmt.Appendf(nil, event, sku, quantity)}
}

// fileOf returns a file for send, with a line for each record.
func fileOf(t *testing.T, records ...*kgo.Record) string {
	var lines []string
	for _, record := range records {
		lines = append(lines, string(record.Value))
	}
	return writeFile(t, "records.jsonl", strings.Join(lines, "\n"))
}

// orderStates returns the last state that the orders topic has for each order.
func (r *rig) orderStates() map[string]ledger.OrderState {
	states := map[string]ledger.OrderState{}
	r.read(r.name.Orders(), func(record *kgo.Record) {
		var decoded ledger.OrderRecord
		if codec.DecodeOrderRecord(record.Value, &decoded) == nil {
			states[decoded.OrderID] = decoded.State
		}
	})
	return states
}

func (r *rig) awaitOrder(id string, state ledger.OrderState) {
	r.t.Helper()
	eventually(r.t, fmt.Sprint(id, " is ", state), func() bool { return r.orderStates()[id] == state })
}

// awaitLevel waits until a SKU's last entry has this much on hand and held.
func (r *rig) awaitLevel(sku string, quantity, held int64) {
	r.t.Helper()
	eventually(r.t, fmt.Sprintf("%s has %d, with %d held", sku, quantity, held), func() bool {
		var last ledger.Entry
		r.read(r.name.Table(), func(record *kgo.Record) {
			if string(record.Key) == "acme:"+sku {
				require.NoError(r.t, codec.DecodeEntry(record.Value, &last))
			}
		})
		return last.Quantity == quantity && last.Held == held
	})
}

// rejectedOrders returns the reason of each rejection, by its id.
func (r *rig) rejectedOrders() map[string]ledger.Reason {
	reasons := map[string]ledger.Reason{}
	r.read(r.name.Rejected(), func(record *kgo.Record) {
		var rejection ledger.Rejection
		require.NoError(r.t, json.Unmarshal(record.Value, &rejection))
		reasons[rejection.EventID] = rejection.Reason
	})
	return reasons
}

func (r *rig) countRecords(topics ...string) (n int) {
	for _, topic := range topics {
		r.read(topic, func(*kgo.Record) { n++ })
	}
	return n
}

func TestInvariant11OrdersFromAnyPartitionEndWholeAndOnce(t *testing.T) {
	r := newFlow(t, 3)
	var backlog []*kgo.Record
	for i := range 300 {
		backlog = append(backlog, orderOf(fmt.Sprint("race-", i), "MUG", "TEA", "JAM"))
	}
	backlog = append(backlog,
		restockOf("MUG", 1000), restockOf("TEA", 100), restockOf("JAM", 1000), restockOf("OIL", 9),
		orderRequest(`paid,"action":"confirm"`), orderOf(`paid,"holdSeconds":600`, "OIL"),
		orderOf(`left,"holdSeconds":1`, "OIL"), orderOf(`open,"holdSeconds":600`, "OIL"), orderOf("empty"))
	r.produce(r.producer(kgo.RecordPartitioner(kgo.RoundRobinPartitioner())), backlog...)

	first := r.process()
	r.awaitOrder("left", ledger.OrderExpired)
	r.awaitOrder("paid", ledger.OrderTaken)
	r.awaitLevel("MUG", 900, 0)
	r.awaitLevel("TEA", 0, 0)
	r.awaitLevel("JAM", 900, 0)
	r.awaitLevel("OIL", 8, 1)
	r.drained()
	require.EqualValues(t, 101, first.metric(`consumer_orders_total{state="taken"}`))
	require.EqualValues(t, 200, first.metric(`consumer_orders_total{state="refused"}`))
	require.EqualValues(t, 1, first.metric("consumer_expired_holds_total"))
	require.Len(t, r.rejectedOrders(), 201)
	require.Equal(t, ledger.Invalid, r.rejectedOrders()["empty"])
	first.stop()

	written := r.countRecords(r.name.Table(), r.name.Orders())
	r.ok("rewind", "--to-earliest", "--execute")
	r.process()
	r.drained()
	require.Equal(t, written, r.countRecords(r.name.Table(), r.name.Orders()))

	r.produce(r.kgo, orderRequest(`open,"action":"release"`), orderOf("paid", "MUG"))
	r.awaitLevel("OIL", 8, 0)
	r.drained()
	require.Equal(t, ledger.Conflict, r.rejectedOrders()["paid"])
	r.clean()
}

func TestInvariant11AStandbyTakesHeldOrdersOver(t *testing.T) {
	r := newFlow(t, 2)
	first := r.process()
	r.process("--standby")
	r.awaitOwners(2)
	const orders = 20
	requests := []*kgo.Record{restockOf("MUG", orders), restockOf("TEA", orders)}
	var confirmations []*kgo.Record
	for i := range orders {
		requests = append(requests, orderOf(fmt.Sprintf(`o%d,"holdSeconds":600`, i), "MUG", "TEA"))
		confirmations = append(confirmations, orderRequest(fmt.Sprintf(`o%d,"action":"confirm"`, i)))
	}
	r.produce(r.kgo, requests...)
	r.awaitLevel("TEA", orders, orders)

	first.kill()
	r.produce(r.kgo, confirmations...)
	r.awaitLevel("MUG", 0, 0)
	r.awaitLevel("TEA", 0, 0)
	require.Empty(t, r.rejectedOrders())
}

func TestOrdersOnAFlowThatTookOverItsTopic(t *testing.T) {
	r, _, init := takenOver(t, 30)
	r.ok(init...)
	first := r.process()
	untouched := r.spans(r.input)

	sent := fileOf(t, restockOf("MUG", 5), restockOf("TEA", 2), orderOf("sent", "MUG", "TEA"), orderOf("short", "JAM"))
	require.Equal(t, sendSummary{Accepted: 3, Rejected: 1, Rejections: []rejectedLine{{4, ledger.BelowMinimum}}},
		asJSON[sendSummary](r, 5, "send", "--wait", sent))
	require.Equal(t, sendSummary{Duplicates: 4}, asJSON[sendSummary](r, 0, "send", "--wait", sent))
	r.view().answers(http.StatusOK, http.MethodPut, "/v1/orders/put?wait=1m", twoMugsHeld)
	require.Equal(t, untouched, r.spans(r.input))

	// On the input topic, only the header keeps an order from being read by the mapping.
	plain := orderOf("plain", "MUG", "TEA")
	plain.Headers = []kgo.RecordHeader{{Key: "stockledger-plain", Value: []byte("1")}}
	r.produce(r.kgo, plain, orderOf("mapped", "MUG"))
	r.awaitLevel("TEA", 0, 0)
	r.drained()
	first.stop()
	r.ok("rewind", "--to-earliest", "--execute")
	r.process()
	r.server.answers(http.StatusOK, http.MethodPost, "/v1/orders/put/confirm?wait=1m", "")
	r.awaitLevel("MUG", 1, 0)
	r.drained()
	require.Equal(t, map[string]ledger.OrderState{
		"sent": ledger.OrderTaken, "short": ledger.OrderRefused, "put": ledger.OrderTaken, "plain": ledger.OrderTaken,
	}, r.orderStates())
	require.Equal(t, map[string]int{"below_minimum": 1, "invalid": 1}, r.reasons())
	require.Contains(t, r.ok("rejections", "--seller", "acme", "--sku", "JAM"), "short")
	r.clean()
}

func TestOrdersAfterAnUpgradeAndNoneFromBeforeIt(t *testing.T) {
	r := releasedFlow(t, 2)
	first := r.process()
	r.produce(r.kgo, restockOf("MUG", 3), restockOf("TEA", 2), orderOf("early", "MUG"))
	r.drained()
	require.Equal(t, map[string]int{"invalid": 1}, r.reasons())

	r.ok("upgrade", "--execute")
	r.produce(r.producer(kgo.RecordPartitioner(kgo.RoundRobinPartitioner())),
		orderOf("taken", "MUG", "TEA"), orderOf(`held,"holdSeconds":600`, "MUG", "TEA"), orderOf("short", "MUG", "JAM"))
	r.awaitOrder("short", ledger.OrderRefused)
	r.awaitLevel("MUG", 2, 1)
	r.awaitLevel("TEA", 1, 1)
	r.drained()
	first.stop()

	r.ok("rewind", "--to-earliest", "--execute")
	r.process()
	r.produce(r.kgo, orderRequest(`held,"action":"confirm"`))
	r.awaitLevel("MUG", 1, 0)
	r.awaitLevel("TEA", 0, 0)
	r.drained()
	require.Equal(t, map[string]ledger.OrderState{
		"taken": ledger.OrderTaken, "held": ledger.OrderTaken, "short": ledger.OrderRefused,
	}, r.orderStates())
	r.clean()
}

// An owner that knew nothing of the second order would decide it again.
func TestInvariant11AnOrdersTopicThatHasLostRecordsIsRefused(t *testing.T) {
	for name, damage := range map[string]func(*rig, faultyKafka){
		"cut":     func(r *rig, cluster faultyKafka) { cluster.cutTail(r.name.Orders(), 0, 4) },
		"missing": func(r *rig, _ faultyKafka) { r.deleteTopic(r.name.Orders()) },
		"recreated": func(r *rig, _ faultyKafka) {
			r.deleteTopic(r.name.Orders())
			r.createTopic(r.name.Orders(), 1, "retention.ms", "-1")
		},
	} {
		t.Run(name, func(t *testing.T) {
			r, cluster := onEmbedded(t)
			r.init(1)
			dir := t.TempDir()
			d := r.processIn(dir)
			r.produce(r.kgo, restockOf("MUG", 2))
			for _, id := range []string{"kept", "lost"} {
				r.produce(r.kgo, orderOf(id, "MUG"))
				r.awaitOrder(id, ledger.OrderTaken)
			}
			d.stop()
			damage(r, cluster)
			for _, dir := range []string{dir, t.TempDir()} {
				r.processIn(dir).refuses(r.name.Orders(), "#history-damaged")
			}
			require.Contains(t, r.run(1, "init").err, "#history-damaged")
		})
	}
}

func TestAnOrderThatATopicCannotTakeIsRejectedAndStopsNothing(t *testing.T) {
	r := newFlow(t, 2)
	r.configure(r.name.Orders(), "max.message.bytes", "65536")
	var short, long []string
	var restocks []*kgo.Record
	for i := range ledger.MaxOrderLines {
		short = append(short, fmt.Sprint("S", i))
		long = append(long, fmt.Sprintf("%0256d", i))
		restocks = append(restocks, restockOf(short[i], 1))
	}
	r.produce(r.kgo, restocks...)
	r.produce(r.kgo, orderOf("long", long...), orderOf("short", short...))
	r.process()
	r.awaitOrder("short", ledger.OrderTaken)
	r.drained()
	require.Equal(t, map[string]ledger.Reason{"long": ledger.TooLarge}, r.rejectedOrders())
}
