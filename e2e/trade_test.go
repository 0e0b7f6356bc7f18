package e2e

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/stockledger/stockledger/internal/ledgermodel"
	"github.com/stockledger/stockledger/ledger"
)

// A trade is traffic with every operation and with orders, on keys of its own. Its outcomes
// depend on the order of arrival, so the simulator's model goes through the history to check them.
type trade struct {
	traffic *ledgermodel.Traffic
	began   time.Time
	sent    []ledgermodel.Input
}

// startTrading adds a trade to the rig's traffic, and its checks to exact.
func (r *rig) startTrading() {
	traffic := &ledgermodel.Traffic{Random: seeded(r.t), Keys: 12, Spread: 10 * time.Second, ShortHoldSeconds: 2}
	r.trade = &trade{traffic: traffic, began: time.Now()}
}

func (m *model) isTraded(key string) bool { return m.trade != nil && ledgermodel.IsTrafficKey(key) }

// tradeRecords returns the trade's part of so much traffic.
func (r *rig) tradeRecords(n int) []*kgo.Record {
	const most = 100
	if r.trade == nil {
		return nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	inputs := make([]ledgermodel.Input, min(1+n/4, most))
	for i := range inputs {
		inputs[i] = r.trade.traffic.Next(time.Now())
	}
	return r.trade.expect(inputs)
}

func (t *trade) expect(inputs []ledgermodel.Input) (records []*kgo.Record) {
	t.sent = append(t.sent, inputs...)
	for _, input := range inputs {
		records = append(records, &kgo.Record{Key: []byte(input.RecordKey()), Value: []byte(input.String())})
	}
	return records
}

// exactTrade waits until every order is whole and the short holds have ended. It then
// requires that the stock topic and a view agree with the model.
func (r *rig) exactTrade() *ledgermodel.Ledger {
	r.t.Helper()
	r.produce(r.kgo, r.trade.expect(r.trade.traffic.Rest())...)
	var history *ledgermodel.Ledger
	require.EventuallyWithT(r.t, func(t *assert.CollectT) {
		history = r.checkHistory(t, r.trade.sent)
		assert.NoError(t, history.CheckComplete(time.Now().Add(ledgermodel.LongHold/2)))
	}, patience, 25*tick)

	published := map[string]ledgermodel.Level{}
	r.read(r.name.Stock(), func(record *kgo.Record) {
		if r.isTraded(string(record.Key)) {
			stock, err := ledgermodel.ReadEntry(record.Value)
			require.NoError(r.t, err)
			published[string(record.Key)] = ledgermodel.Level{Quantity: stock.Quantity, Held: stock.Held}
		}
	})
	for _, key := range history.Keys() {
		require.Equal(r.t, history.Answer(key, nil).Level, published[key.String()], "the stock record of %s", key)
	}
	times := r.trade.traffic.Times(r.trade.began, 4)
	require.NoError(r.t, history.CheckAnswers(times, func(key ledgermodel.Key) ledgermodel.Answer {
		return r.view().answerOf(key, times)
	}))
	require.Positive(r.t, history.Outcomes["twins compared"])
	return history
}

// checkHistory returns the model, once it has gone through the history of the traders' keys and orders.
func (r *rig) checkHistory(t require.TestingT, sent []ledgermodel.Input) *ledgermodel.Ledger {
	// The changelog is read first, so that no line is ahead of its order.
	var values [][]byte
	r.readWritten(r.name.Table(), func(record *kgo.Record) {
		if ledgermodel.IsTrafficKey(string(record.Key)) {
			values = append(values, slices.Clone(record.Value))
		}
	})
	history := ledgermodel.New()
	for _, input := range sent {
		history.Send(input)
	}
	var problems []error
	r.read(r.name.Orders(), func(record *kgo.Record) {
		problems = append(problems, history.TakeOrderRecord(record.Value))
	})
	require.NoError(t, cmp.Or(problems...))
	var consumer ledgermodel.ReleasedConsumer
	for _, value := range values {
		e, err := ledgermodel.ReadEntry(value)
		require.NoError(t, err)
		require.NoError(t, history.TakeEntry(e))
		require.NoError(t, consumer.Read(value))
	}
	return history
}

func (d *daemon) answerOf(key ledgermodel.Key, times []time.Time) ledgermodel.Answer {
	path := fmt.Sprintf("/v1/stock/%s/%s", key.Seller, key.SKU)
	stock := get[ledger.Stock](d, path+"?fresh=true")
	require.Equal(d.r.t, stock.Quantity-stock.Held, stock.Available)
	answer := ledgermodel.Answer{Level: ledgermodel.Level{Quantity: stock.Quantity, Held: stock.Held}}
	type location struct {
		ledgermodel.Level
		LocationID string
	}
	for _, l := range allPages[location](d, path+"/locations?limit=1000") {
		answer.SetLocation(l.LocationID, l.Level)
	}
	answer.OpenHolds = len(allPages[struct{}](d, path+"/holds?limit=1000"))
	for _, t := range times {
		past := get[ledger.Stock](d, path+"?asOf="+url.QueryEscape(t.Format(time.RFC3339Nano)))
		answer.AsOf = append(answer.AsOf, past.Quantity)
	}
	return answer
}
