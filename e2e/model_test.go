package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/stockledger/stockledger/client"
	"github.com/stockledger/stockledger/ledger"
)

// tick is the pace of background traffic.
const tick = 20 * time.Millisecond

var someDay = time.Date(2026, 3, 4, 9, 15, 0, 0, time.UTC)

// An event is written and read here without the product's codec.
type event struct {
	ID     string    `json:"eventId"`
	Seller string    `json:"sellerId"`
	SKU    string    `json:"sku"`
	Delta  int64     `json:"deltaQuantity"`
	Time   time.Time `json:"eventTime"`
	Min    *int64    `json:"minQuantity,omitempty"`
}

func mug(id string, delta int64) event {
	return event{ID: id, Seller: "acme", SKU: "MUG", Delta: delta, Time: someDay}
}

func (e event) at(t time.Time) event {
	e.Time = t
	return e
}

func (e event) of(sku string) event {
	e.SKU = sku
	return e
}

func (e event) guarded() event {
	e.Min = new(int64)
	return e
}

var escapeSeller = strings.NewReplacer("%", "%25", ":", "%3A")

func (e event) key() string { return escapeSeller.Replace(e.Seller) + ":" + e.SKU }

func (e event) json() string {
	text, _ := json.Marshal(e)
	return string(text)
}

func records(events ...event) []*kgo.Record {
	all := make([]*kgo.Record, len(events))
	for i, e := range events {
		all[i] = &kgo.Record{Key: []byte(e.key()), Value: []byte(e.json())}
	}
	return all
}

// A model is the ledger by its definition: each id counts once under its key.
type model struct {
	stock map[string]int64
	seen  map[[2]string]bool

	random *rand.Rand
	keys   []event // without id, delta and time
	made   []event
	// trade is set if the traffic has every operation.
	trade *trade
}

func newModel(random *rand.Rand) model {
	m := model{stock: map[string]int64{}, seen: map[[2]string]bool{}, random: random}
	for key := range 200 {
		m.keys = append(m.keys, event{Seller: fmt.Sprint("s", key%3), SKU: fmt.Sprint("K", key)})
	}
	return m
}

// crowd keeps the traffic to one partition's keys, so that its store soon has
// enough to write to disk.
func (r *rig) crowd() {
	partitions := int32(len(r.spans(r.name.Table())))
	r.keys = slices.DeleteFunc(r.keys, func(e event) bool { return ledger.Owner([]byte(e.key()), partitions) != 0 })
}

func (m *model) apply(e event) {
	if id := [2]string{e.key(), e.ID}; !m.seen[id] {
		m.seen[id] = true
		m.stock[e.key()] += e.Delta
	}
}

// generate makes events, of which one in ten repeats an earlier one.
func (m *model) generate(n int) []event {
	events := make([]event, n)
	for i := range events {
		if len(m.made) > 0 && m.random.IntN(10) == 0 {
			events[i] = m.made[m.random.IntN(len(m.made))]
			continue
		}
		key := m.keys[m.random.IntN(len(m.keys))]
		events[i] = event{
			ID: fmt.Sprint("e", len(m.made)), Seller: key.Seller, SKU: key.SKU,
			Delta: m.random.Int64N(41) - 20, Time: someDay.Add(time.Duration(m.random.IntN(1e6)) * time.Second),
		}
		m.made = append(m.made, events[i])
	}
	return events
}

// An entry is also good for a stock record.
type entry struct {
	event
	Kind     string `json:"kind"`
	Seq      int64  `json:"seq"`
	Quantity int64  `json:"quantity"`
	Held     int64  `json:"held"`
}

// readWritten passes over the changelog's strays.
func (r *rig) readWritten(topic string, visit func(*kgo.Record)) {
	r.read(topic, func(record *kgo.Record) {
		noProcessorWroteIt := !record.Attrs.IsTransactional() || slices.Contains(r.strays, position(record))
		if topic != r.name.Table() || !noProcessorWroteIt {
			visit(record)
		}
	})
}

// entries leaves out those of a trade.
func (r *rig) entries(topic string, visit func(*kgo.Record, entry)) {
	r.readWritten(topic, func(record *kgo.Record) {
		if r.isTraded(string(record.Key)) {
			return
		}
		var e entry
		if record.Value != nil {
			require.NoError(r.t, json.Unmarshal(record.Value, &e))
		}
		visit(record, e)
	})
}

// exact waits for the input to be processed, and then requires that the
// changelog, the stock topic and a view all agree with the model.
func (r *rig) exact() {
	r.t.Helper()
	r.drained()
	if r.trade != nil {
		r.exactTrade()
	}
	require.Equal(r.t, r.stock, r.changelogStock(), "the changelog")
	stock := map[string]int64{}
	r.entries(r.name.Stock(), func(record *kgo.Record, e entry) {
		stock[string(record.Key)] = e.Quantity
		if record.Value == nil {
			delete(stock, string(record.Key))
		}
	})
	require.Equal(r.t, r.stock, stock, "the stock topic")
	eventually(r.t, "the view agrees with the model", func() bool { return maps.Equal(r.stock, r.viewStock()) })
}

func (r *rig) changelogStock() map[string]int64 {
	r.t.Helper()
	sums := map[string]int64{}
	seqs := map[string]int64{}
	wrong := map[string]int64{}
	seen := map[[2]string]bool{}
	r.entries(r.name.Table(), func(record *kgo.Record, e entry) {
		key := string(record.Key)
		id := [2]string{key, e.ID}
		if bytes.Contains(record.Value, []byte(`"reason":"conflict"`)) { // each content has one entry
			id[1] = e.json()
		}
		seqs[key]++
		if e.Seq != seqs[key] || e.key() != key || seen[id] {
			r.t.Fatalf("partition %d offset %d should be a new id with seq %d of %s: %s",
				record.Partition, record.Offset, seqs[key], key, record.Value)
		}
		seen[id] = e.ID != ""
		switch e.Kind {
		case "applied":
			sums[key] += e.Delta
		case "correction":
			delete(wrong, key)
		}
		if e.Quantity != sums[key] {
			wrong[key] = e.Seq
		}
	})
	require.Empty(r.t, wrong, "entries whose quantity is not the sum so far")
	return sums
}

func (r *rig) viewStock() map[string]int64 {
	stock := map[string]int64{}
	for _, row := range allPages[ledger.Stock](r.view(), "/v1/stock?limit=1000") {
		if key := (event{Seller: row.SellerID, SKU: row.SKU}).key(); !r.isTraded(key) {
			stock[key] = row.Quantity
		}
	}
	return stock
}

func allPages[T any](d *daemon, path string) (items []T) {
	query := "&fresh=true"
	for {
		page := get[client.Page[T]](d, path+query)
		items = append(items, page.Items...)
		if page.NextCursor == "" {
			return items
		}
		query = "&cursor=" + url.QueryEscape(page.NextCursor)
	}
}

// reasons counts the view's rejections.
func (r *rig) reasons() map[string]int {
	r.drained()
	counts := map[string]int{}
	for _, rejection := range allPages[ledger.Rejection](r.view(), "/v1/rejections?limit=1000") {
		counts[string(rejection.Reason)]++
	}
	return counts
}
