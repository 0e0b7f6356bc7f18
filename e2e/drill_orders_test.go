package e2e

import (
	"fmt"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/health"
	"github.com/stockledger/stockledger/internal/intake"
	"github.com/stockledger/stockledger/ledger"
)

// These drills are of orders, and of entries that have to be taken back.

func (d *drill) troubledOrder() {
	const orderID = "o-81"
	d.fill("ID", orderID)
	d.stopProcessors()
	d.leavePending(orderID)
	d.alarmed(health.OrderStuck)
	require.EqualValues(d.t, 1, d.server.metric("orders_stuck"))
	d.follow("Stuck order", func() {
		require.Contains(d.t, d.next("stockledger status"), `"o-81" has been pending since`)
		require.Contains(d.t, d.next("order show"), "pending")
		d.startProcessors()
		eventually(d.t, "the order is held", func() bool { return d.status().Orders[ledger.OrderHeld] == 1 })
		require.Contains(d.t, d.next("order release"), "released")
		d.next("stockledger replay")
	})

	junk := &kgo.Record{Topic: d.name.Orders(), Partition: ledger.OrderOwner(orderID, 3), Value: []byte("junk")}
	d.produce(d.manual(), junk)
	d.followFailedReplay("#order-half-done")
	d.fill("ID", orderID)
	d.follow("Order half done", func() {
		require.Contains(d.t, d.next("order show"), "released")
		d.stopProcessors()
		d.next("stockledger rewind")
		d.startProcessors()
		d.drained()
		d.nextExits(4, "stockledger replay")
		d.fill("PARTITION", junk.Partition)
		d.fill("OFFSET", junk.Offset)
		d.next("set-aside --orders")
		d.next("stockledger replay")
	})
}

// leavePending does what an order's owner has done if it died an hour ago, just after it recorded the order.
func (d *drill) leavePending(orderID string) {
	f, err := flow.Load(d.t.Context(), d.client, d.name)
	require.NoError(d.t, err)
	sender, err := intake.NewSender(f)
	require.NoError(d.t, err)
	defer sender.Close()
	lines := []ledger.OrderLine{{SellerID: "acme", SKU: "K1", Quantity: 1}}
	request := ledger.OrderRequest{OrderID: orderID, EventTime: someDay, HoldSeconds: 600, Lines: lines}
	source, err := sender.SendOrder(d.t.Context(), &request)
	require.NoError(d.t, err)

	anHourAgo := time.Now().Add(-time.Hour).UTC().Truncate(time.Millisecond)
	record := ledger.DecideOrder(&ledger.Order{OrderID: orderID}, &request, source, anHourAgo)
	record.ArrivedAt = anHourAgo
	d.commit(&kgo.Record{
		Topic: d.name.Orders(), Partition: ledger.OrderOwner(orderID, f.Partitions),
		Key: []byte(orderID), Value: codec.AppendOrderRecord(nil, &record),
	})
}

func (d *drill) wrongEntries() {
	d.fill("SELLER", "acme")
	d.fill("START", time.Now().UTC().Format(time.RFC3339Nano))
	doubled := mug("doubled", -2).of("K1")
	d.ok("send", "--wait", writeFile(d.t, "doubled.jsonl", doubled.json()))
	d.fill("END", time.Now().UTC().Format(time.RFC3339Nano))
	d.follow("A bad deploy", func() {
		d.next("stockledger revert")
		d.next("--execute")
		corrected := mug("single", -1).of("K1")
		d.expect(corrected)
		d.writeEvents("corrected.jsonl", corrected)
		d.next("stockledger send")
		d.next("stockledger replay")
	})
	d.exact()

	last := d.lastEntryOfMugs()
	oversale := mug("oversale", -1000)
	oversale.Min = new(int64(0))
	d.guardedOutcomes[oversale.ID] = "applied"
	falseEntry := naming(d.sales[len(d.sales)-1], d.forged(oversale, last.Seq+1, last.Quantity-1000))
	d.commit(falseEntry)
	require.Contains(d.t, d.followFailedReplay("#entry-breaks-a-rule"), fmt.Sprint(falseEntry.Offset))
	d.follow("Entry breaks a rule", func() {
		d.fill("PARTITION", falseEntry.Partition)
		d.fill("OFFSET", falseEntry.Offset)
		d.next("stockledger set-aside")
		d.next("--execute")
		d.next("stockledger replay --publish")
	})
}

func (d *drill) lastEntryOfMugs() (last entry) {
	d.entries(d.name.Table(), func(_ *kgo.Record, e entry) {
		if e.SKU == "MUG" {
			last = e
		}
	})
	return last
}
