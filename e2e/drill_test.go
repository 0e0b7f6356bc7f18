package e2e

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/stockledger/stockledger/client"
	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/health"
)

var guardedOrderMapping = append(slices.Clone(orderMapping), "--field", "minQuantity=item.floor")

// A drill is an operator with the runbook, and a flow on which a wrong step shows. The flow took over a topic
// whose events have to be forwarded, was also sent an event directly, and has decided guarded sales.
type drill struct {
	*rig
	cluster    faultyKafka
	processors [2]*daemon
	firstName  flow.Name

	// sales are all that the producers have made, from before the take-over on.
	sales []*kgo.Record
	// guardedSales would each have another outcome if they were decided again.
	guardedSales []*kgo.Record
	// guardedOutcomes is the kind of each one's entry, by its id.
	guardedOutcomes map[string]string

	runbook map[string][]string
	// dir is the operator's working folder, and words what they put in the commands.
	dir   string
	words map[string]string
	// remaining are the commands that the present entry still has, and last the one before them.
	remaining []string
	last      string
	followed  []string
}

func newDrill(r *rig, cluster faultyKafka, runbook map[string][]string) *drill {
	d := &drill{
		rig: r, cluster: cluster, firstName: r.name, guardedOutcomes: map[string]string{},
		runbook: runbook, dir: r.t.TempDir(), words: map[string]string{},
	}
	d.takeOver()
	d.startProcessors()
	d.view()
	d.sell(30)
	d.sellGuarded("first", 3, "applied")
	d.sellGuarded("too many", 4, "refused")
	d.sendDirectly(restock)
	d.sellGuarded("after the restock", 8, "applied")
	d.sendDirectly(secondRestock)
	d.exact()
	require.Positive(r.t, d.processors[0].metric("consumer_forwarded")+d.processors[1].metric("consumer_forwarded"))
	return d
}

// The guarded SKU opens with 5, and has 4 once the flow is set up.
var (
	restock       = mug("restock", 6)
	secondRestock = mug("second restock", 4)
)

const salesBeforeTakeOver = 30

func (d *drill) takeOver() {
	d.input = "orders-" + string(d.name)
	d.createInput()
	d.expect(mug("opening", 5))
	for sku := range 20 {
		d.expect(mug("opening", 100).of(fmt.Sprint("K", sku)))
	}
	d.sell(salesBeforeTakeOver)
	oldService := "old-" + string(d.name)
	d.commitEnds(oldService)
	init := []string{"init", "--input-topic", d.input, "--start-offsets", "group:" + oldService}
	opening := append(stockFileFlags("--opening-"), "--opening", d.export())
	d.ok(slices.Concat(init, guardedOrderMapping, opening)...)
}

// createInput makes a topic of three partitions, with as many replicas as the flow's own will have.
func (d *drill) createInput() {
	nodes, isApache := d.cluster.(*faultyApache)
	if !isApache {
		d.createTopic(d.input, 3)
		return
	}
	eventually(d.t, "the input is created", func() bool {
		_, err := d.admin.CreateTopic(d.t.Context(), 3, int16(nodes.nodes), nil, d.input)
		return err == nil
	})
	d.configure(d.input, "min.insync.replicas", "2")
}

// startProcessors starts both, each on the folder that it had.
func (d *drill) startProcessors() {
	for i, before := range d.processors {
		if before == nil {
			d.processors[i] = d.process()
		} else {
			d.processors[i] = d.processIn(before.dir)
		}
	}
}

func (d *drill) stopProcessors() {
	for _, processor := range d.processors {
		if processor.running() {
			processor.stop()
		}
	}
}

// sell produces new sales, and returns their records.
func (d *drill) sell(n int) []*kgo.Record {
	batch := d.orders(len(d.sales), n)
	d.sales = append(d.sales, batch...)
	for _, record := range batch { // a batch each, so that a log can be cut anywhere
		d.produce(d.kgo, record)
	}
	return batch
}

// sellGuarded has a sale decided before any later one, since their order matters.
func (d *drill) sellGuarded(id string, quantity int64, outcome string) {
	const format = `{"line":%q,"placed":"2026-03-04 10:15:00","item":{"code":"MUG","qty":%d,"floor":0}}`
	notTheOwner := (d.owner(mug(id, 0)) + 1) % 3
	record := &kgo.Record{Partition: notTheOwner, Value: fmt.Appendf(nil, format, id, quantity)}
	d.produce(d.manual(), record)
	d.drained()
	d.guardedSales = append(d.guardedSales, record)
	d.guardedOutcomes[id] = outcome
	if outcome == "applied" {
		d.expect(mug(id, -quantity))
	}
}

func (d *drill) sendDirectly(e event) {
	d.expect(e)
	d.ok("send", "--wait", writeFile(d.t, "event.jsonl", e.json()))
}

// sendAgain is the producers repeating records, unchanged.
func (d *drill) sendAgain(sent []*kgo.Record) {
	var copies []*kgo.Record
	for _, record := range sent {
		copies = append(copies, &kgo.Record{Key: record.Key, Value: record.Value})
	}
	d.produce(d.producer(), copies...)
}

// writeEvents puts a file of events that count in the operator's folder.
func (d *drill) writeEvents(name string, events ...event) {
	var lines strings.Builder
	for _, e := range events {
		lines.WriteString(e.json() + "\n")
	}
	require.NoError(d.t, os.WriteFile(filepath.Join(d.dir, name), []byte(lines.String()), 0o600))
}

// countShelves writes the true stock to count.csv.
func (d *drill) countShelves() {
	text := "sellerId,sku,quantity\n"
	for _, key := range slices.Sorted(maps.Keys(d.stock)) {
		text += fmt.Sprintf("%s,%d\n", strings.Replace(key, ":", ",", 1), d.stock[key])
	}
	require.NoError(d.t, os.WriteFile(filepath.Join(d.dir, "count.csv"), []byte(text), 0o600))
}

// alarmed waits until the server has a problem.
func (d *drill) alarmed(problem health.Problem) {
	d.t.Helper()
	isIt := func(alarm client.Alarm) bool { return alarm.Name == string(problem) }
	eventually(d.t, "the status has "+string(problem), func() bool {
		return slices.ContainsFunc(d.status().Alarms, isIt)
	})
}

// endsExact requires the model's stock and the guarded sales' outcomes, also once those are delivered again.
func (d *drill) endsExact() {
	d.exact()
	d.sendAgain(d.guardedSales)
	d.sell(10)
	d.exact()
	outcomes := map[string]string{}
	d.entries(d.name.Table(), func(_ *kgo.Record, e entry) {
		if e.Min != nil {
			outcomes[e.ID] = e.Kind
		}
	})
	require.Equal(d.t, d.guardedOutcomes, outcomes)

	// Every alarm has to end by the entry's own steps.
	var alarms []client.Alarm
	defer func() { d.t.Log("alarms at the end:", alarms) }()
	eventually(d.t, "the alarms have ended", func() bool {
		alarms = d.status().Alarms
		return len(alarms) == 0
	})
	d.clean()
}
