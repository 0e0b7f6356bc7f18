package e2e

import (
	"encoding/json"
	"fmt"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/stockledger/stockledger/ledger"
)

// operationVia returns the record of an event of acme's, for one input partition.
func operationVia(partition int32, sku, id, fields string) *kgo.Record {
	const form = `{"eventId":%q,"sellerId":"acme","sku":%q,"eventTime":"2026-03-04T09:15:00Z",%s}`
	return &kgo.Record{Partition: partition, Value: fmt.Appendf(nil, form, id, sku, fields)}
}

// entriesByID returns the changelog's entries by their eventId.
func (r *rig) entriesByID() map[string]ledger.Entry {
	entries := map[string]ledger.Entry{}
	r.read(r.name.Table(), func(record *kgo.Record) {
		var e ledger.Entry
		require.NoError(r.t, json.Unmarshal(record.Value, &e))
		entries[e.EventID] = e
	})
	return entries
}

func (r *rig) awaitEntry(id string) (entry ledger.Entry) {
	r.t.Helper()
	eventually(r.t, id+" has an entry", func() bool {
		entry = r.entriesByID()[id]
		return entry.Seq > 0
	})
	return entry
}

func awaitTime(t *testing.T, at time.Time) {
	eventually(t, "it is "+at.Format(time.TimeOnly), func() bool { return time.Now().After(at) })
}

func TestABacklogRefusesNoSaleWhoseDeliveryCameFirst(t *testing.T) {
	for name, stamps := range map[string]struct{ delivery, sale time.Duration }{
		"with true record times": {},
		"with false ones":        {delivery: time.Minute, sale: -time.Minute},
	} {
		t.Run(name, func(t *testing.T) {
			r := newFlow(t, 4)
			send := func(kind string, stamp time.Duration, of func(id string) event) {
				var all []*kgo.Record
				for i := range 100 {
					id := fmt.Sprint(kind, i)
					record := r.expect(of(id).of(fmt.Sprint("K", i)))[0]
					record.Key, record.Timestamp = []byte(id), time.Now().Add(stamp)
					all = append(all, record)
				}
				r.produce(r.kgo, all...)
			}
			send("delivery", stamps.delivery, func(id string) event { return mug(id, 10) })
			awaitTime(t, time.Now().Add(time.Second))
			send("sale", stamps.sale, func(id string) event { return mug(id, -4).guarded() })
			r.process()
			r.exact()
			require.Empty(t, r.reasons())
		})
	}
}

func TestParkedEventsOutliveTheirOwnerAndHoldUpNoOtherKey(t *testing.T) {
	r, cluster := onEmbedded(t)
	r.init(2)
	producer := r.manual()
	sku := skuOf(0, 2)
	r.sendVia(producer, 1, mug("delivery", 3000).of(sku))
	bringBack := cluster.takeOffline(r.input, 1)
	var sales []event
	for i := range 3000 { // more than a queue keeps in memory
		sales = append(sales, mug(fmt.Sprint("sale", i), -1).of(sku).guarded())
	}
	r.produce(producer, r.expect(sales...)...)
	r.sendVia(producer, 0, mug("other", 1).of(anotherSKUOf(0, 2)))

	first := r.process()
	r.awaitEntry("other")
	require.Len(t, r.entriesByID(), 1)
	first.stop()
	r.process()
	bringBack()
	r.exact()
	require.Empty(t, r.reasons())
}

// anotherSKUOf is like skuOf, but never returns the same one.
func anotherSKUOf(partition, partitions int32) string {
	for i := 0; ; i++ {
		if sku := fmt.Sprint("L", i); ledger.Owner([]byte("acme:"+sku), partitions) == partition {
			return sku
		}
	}
}

func TestARefusalWaitsForTheInputOfAProcessorThatIsFrozen(t *testing.T) {
	r := newFlow(t, 2)
	patient := []string{"--session-timeout", "1m"}
	processors := []*daemon{r.process(patient...), r.process(patient...)}
	r.awaitOwners(2)
	producer := r.manual()
	sku := skuOf(0, 2)
	r.sendVia(producer, 0, mug("first", 1).of(sku))
	eventually(t, "an event is accepted", func() bool {
		return processors[0].outcomes("accepted")+processors[1].outcomes("accepted") > 0
	})
	other := processors[processors[0].outcomes("accepted")]
	other.ready().signal(syscall.SIGSTOP)
	r.sendVia(producer, 1, mug("delivery", 10).of(sku))
	awaitTime(t, time.Now().Add(time.Second))
	r.sendVia(producer, 0, mug("sale", -4).of(sku).guarded())
	r.produce(producer, operationVia(0, sku, "greedy", `"deltaQuantity":-99,"minQuantity":0`))
	r.sendVia(producer, 0, mug("other", 1).of(anotherSKUOf(0, 2)))
	awaitTime(t, r.awaitEntry("other").AcceptedAt.Add(time.Second))

	other.signal(syscall.SIGCONT)
	r.exact()
	require.Equal(t, map[string]int{"below_minimum": 1}, r.reasons())
}

func TestAHoldExpiresOnAnIdleKeyAndAfterAFailOver(t *testing.T) {
	r := newFlow(t, 2)
	first := r.process()
	r.produce(r.manual(),
		operationVia(0, "MUG", "delivery", `"deltaQuantity":5`),
		operationVia(0, "MUG", "short", `"holdQuantity":1,"holdSeconds":1`),
		operationVia(0, "MUG", "longer", `"holdQuantity":2,"holdSeconds":4`),
		operationVia(0, "MUG", "long", `"holdQuantity":2`))
	expiry := r.awaitEntry("expire:short")
	require.False(t, expiry.AcceptedAt.Before(r.awaitEntry("short").ExpiresAt))

	first.kill()
	r.process()
	expiry = r.awaitEntry("expire:longer")
	require.Equal(t, "expire", expiry.Operation)
	require.False(t, expiry.AcceptedAt.Before(r.awaitEntry("longer").ExpiresAt))
	require.EqualValues(t, 5, expiry.Quantity)
	require.EqualValues(t, 2, expiry.Held)
	r.clean()
}

func TestAnOutageExpiresNoHoldWhoseConfirmationWasWaiting(t *testing.T) {
	r, cluster := onEmbedded(t)
	r.init(2)
	producer := r.manual()
	sku := skuOf(0, 2)
	bringBack := cluster.takeOffline(r.input, 1) // so nothing expires, however slowly the first processor stops
	first := r.process()
	r.produce(producer,
		operationVia(0, sku, "delivery", `"deltaQuantity":2`),
		operationVia(0, sku, "paid", `"holdQuantity":1,"holdSeconds":1`),
		operationVia(0, sku, "abandoned", `"holdQuantity":1,"holdSeconds":1`))
	due := r.awaitEntry("abandoned").ExpiresAt
	first.stop()
	bringBack()
	r.produce(producer, operationVia(1, sku, "payment", `"confirms":"paid"`))
	awaitTime(t, due)
	r.produce(producer, operationVia(0, anotherSKUOf(0, 2), "other", `"deltaQuantity":1`))

	bringBack = cluster.takeOffline(r.input, 1)
	r.process()
	awaitTime(t, r.awaitEntry("other").AcceptedAt.Add(time.Second))
	bringBack()
	require.Equal(t, ledger.Applied, r.awaitEntry("payment").Kind)
	r.awaitEntry("expire:abandoned")
	require.NotContains(t, r.entriesByID(), "expire:paid")
}
