package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/stockledger/stockledger/internal/clock"
)

// A purchase asks for one MUG. Unless the answer is final, the buyer asks again.
type purchase func(server *daemon, buyer string) (got response, bought bool)

func buyByOrder(server *daemon, buyer string) (got response, bought bool) {
	const order = `{"lines":[{"sellerId":"acme","sku":"MUG","quantity":1}]}`
	got = server.call(http.MethodPut, "/v1/orders/"+buyer+"?wait=1m", order)
	return got, got.status == http.StatusOK
}

func buyByEvent(server *daemon, buyer string) (got response, bought bool) {
	got = server.call(http.MethodPost, "/v1/events?wait=1m", mug(buyer, -1).guarded().json())
	var answer struct{ Outcomes []struct{ Entry entry } }
	if got.status != http.StatusOK || !assert.NoError(server.r.t, json.Unmarshal([]byte(got.body), &answer)) {
		return got, false
	}
	return got, answer.Outcomes[0].Entry.Kind == "applied"
}

func TestAThousandBuyersRaceForAHundredUnitsWhileAProcessorIsKilled(t *testing.T) {
	const buyers, units = 1000, 100
	for name, buy := range map[string]purchase{"orders": buyByOrder, "guarded events": buyByEvent} {
		t.Run(name, func(t *testing.T) {
			r := newFlow(t, 3)
			p := r.proxy()
			doomed := r.process(p.flag(), "--session-timeout", "2s").ready()
			// With its default memory, a server has room for them all to wait.
			r.server = r.start("serve", t.TempDir(), "--memory", "512MiB").ready()
			r.send(mug("delivery", units))
			r.drained()

			// The processor dies with the first sales written, and before it has told anyone.
			isSale := r.writesTo(r.name.Table())
			var isSelling atomic.Bool
			held, release := p.hold(func(req kmsg.Request, answered bool) bool {
				isSelling.CompareAndSwap(false, isSale(req, answered))
				return isSelling.Load() && after(kmsg.EndTxn)(req, answered)
			})
			var sold atomic.Int64
			var racing sync.WaitGroup
			for i := range buyers {
				racing.Go(func() {
					if keepAsking(r.server, buy, fmt.Sprint("buyer-", i)) {
						sold.Add(1)
					}
				})
			}
			eventually(t, "the first sales are committed", held)
			doomed.kill()
			release(false)
			r.process()
			racing.Wait()

			require.EqualValues(t, units, sold.Load(), "buyers who were told that they had a unit")
			r.stock["acme:MUG"] = 0
			eventually(t, "every sale has left the stock", func() bool { return r.viewStock()["acme:MUG"] == 0 })
			r.exact()
			r.entries(r.name.Table(), func(record *kgo.Record, e entry) {
				require.GreaterOrEqual(t, e.Quantity, e.Held, "oversold at %s", record.Value)
			})
			require.Zero(t, r.clean().OrdersInFlight)
		})
	}
}

func keepAsking(server *daemon, buy purchase, buyer string) (bought bool) {
	t, began := server.r.t, time.Now()
	for {
		got, bought := buy(server, buyer)
		if got.status == http.StatusOK || got.status == http.StatusConflict {
			return bought
		}
		if time.Since(began) > patience || !clock.Sleep(t.Context(), time.Second) {
			assert.Failf(t, buyer+" has no final answer", "%d %s", got.status, got.body)
			return false
		}
	}
}
