package main

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/stockledger/stockledger/ledger"
)

func names(entrants []entrant) (names []string) {
	for _, e := range entrants {
		names = append(names, e.name)
	}
	return names
}

func eventsOf(w workload) (events []ledger.Event, stock map[string]level) {
	model := w.each(func(e *ledger.Event) { events = append(events, *e) })
	return events, model.stock
}

func TestTheModelCountsEachEventOnce(t *testing.T) {
	events, model := eventsOf(workload{events: 10_000, keys: 50})
	require.Len(t, events, 10_000)

	firstByID := map[string]ledger.Event{}
	stock := map[string]level{}
	for _, e := range events {
		if first, isCopy := firstByID[e.EventID]; isCopy {
			require.Equal(t, first, e, "a copy that differs would be a conflict")
			continue
		}
		firstByID[e.EventID] = e
		stock[e.Key()] = level{Quantity: stock[e.Key()].Quantity + e.DeltaQuantity}
	}
	require.Equal(t, stock, model)
	require.Len(t, model, 50)
	require.InDelta(t, 500, len(events)-len(firstByID), 75, "one record in twenty is a copy")
}

func TestTheModelOfHoldsAndLocationsAgreesWithTheRule(t *testing.T) {
	for _, w := range []workload{{asks: confirmedHolds}, {asks: abandonedHolds, holdSeconds: 60}, {locations: 20}} {
		w.events, w.keys = 3*holdsAtOnce, 3
		book := ledger.NewBook()
		for key, quantity := range w.opening() {
			book.Levels[key] = ledger.Level{Quantity: quantity}
		}
		model := w.each(func(e *ledger.Event) {
			key := e.Key()
			delivery := ledger.Delivery{Event: *e, ID: e.ID(key), Format: ledger.LatestFormat}
			decision, err := ledger.Decide(book.State(key, epoch), &delivery)
			require.NoError(t, err)
			require.NotEqual(t, ledger.Rejected, decision.Outcome)
			if decision.Outcome == ledger.Accepted {
				var entry ledger.Entry
				decision.Record(&entry, &delivery, book.Levels[key], epoch)
				book.Put(&entry, book.Levels[key].After(&entry))
			}
		})
		require.Len(t, model.locations, w.keys*w.locations)
		for key, decided := range book.Levels {
			require.Equal(t, level{Quantity: decided.Quantity, Held: decided.Held}, model.stock[key])
		}
	}
}

func TestTheModelTakesAnOrderWholeOrNotAtAll(t *testing.T) {
	m := newModel(map[string]int64{"s:A": 5, "s:B": 1})
	order := ledger.OrderRequest{Lines: []ledger.OrderLine{
		{SellerID: "s", SKU: "A", Quantity: 2}, {SellerID: "s", SKU: "B", Quantity: 1},
	}}
	require.Equal(t, ledger.OrderTaken, m.addOrder(&order))
	require.Equal(t, ledger.OrderRefused, m.addOrder(&order))
	require.NoError(t, m.checkStock(map[string]level{"s:A": {Quantity: 3}, "s:B": {}}))
	require.ErrorContains(t, m.checkStock(map[string]level{"s:A": {Quantity: 3, Held: 2}, "s:B": {}}), "s:A")
}

func TestAShorterInputIsTheStartOfALongerOne(t *testing.T) {
	short, _ := eventsOf(workload{events: 100, keys: 50, skew: 1.1})
	long, _ := eventsOf(workload{events: 200, keys: 50, skew: 1.1})
	require.Equal(t, long[:100], short)
}

func TestTheShareOfTheFirstKey(t *testing.T) {
	for name, c := range map[string]struct {
		workload workload
		share    float64
	}{
		"even":      {workload: workload{keys: 100}, share: 0.01},
		"skewed":    {workload: workload{keys: 100, skew: 1.1}, share: 0.234},
		"hot share": {workload: workload{keys: 100, hotShare: 0.5}, share: 0.505},
		"one key":   {workload: workload{keys: 1}, share: 1},
	} {
		const events = 20_000
		onFirstKey := 0.0
		for i := range events {
			if c.workload.event(i).SKU == "SKU-0" {
				onFirstKey++
			}
		}
		require.InEpsilon(t, c.share, onFirstKey/events, 0.15, name)
	}
}

func TestEventIDsLookLikeUUIDs(t *testing.T) {
	require.Equal(t, "01234567-89ab-cdef-0000-00000000002a", uuid(0x0123456789abcdef, 42))
}

func TestMedian(t *testing.T) {
	values := []float64{9, 1, 5}
	require.Equal(t, 5.0, median(values))
	require.Equal(t, []float64{9, 1, 5}, values, "it sorts a copy")
	require.Equal(t, 7.0, median([]float64{7}))
	require.Equal(t, 3.0, median([]float64{4, 1, 3, 2}))
}

func TestATableHasMediansAndRatiosToItsFirstRow(t *testing.T) {
	table := &results{title: "even"}
	require.Empty(t, table.String())
	for _, seconds := range []float64{1, 50, 2} {
		table.add("stockledger", sample{events: 1000, seconds: seconds, cpu: seconds, machine: 3, peakMB: 40})
	}
	// Run by run, the ratios are 8, 3 and 2. That of the median rates would be 4.
	for _, seconds := range []float64{4, 75, 2} {
		table.add("streams", sample{events: 500, seconds: seconds, cpu: 5, machine: 6, peakMB: 70})
	}
	require.Contains(t, table.String(), "| stockledger | 1000 | 500 | 1.00 | 2.0 | 3.0 | 40 |\n"+
		"| streams | 500 | 125 | 3.00 | 5.0 | 6.0 | 70 |\n")
}

func TestEachContenderGoesFirstInTurn(t *testing.T) {
	entrants, err := new(bench).choose([]string{"released", "stockledger"})
	require.NoError(t, err)
	require.Equal(t, []string{"stockledger", "released"}, names(inRunOrder(entrants, 0)))
	require.Equal(t, []string{"released", "stockledger"}, names(inRunOrder(entrants, 1)))
	require.Equal(t, []string{"stockledger", "released"}, names(inRunOrder(entrants, 2)))
}

func TestChoosingContenders(t *testing.T) {
	entrants, err := new(bench).choose(strings.Split(defaultContenders, ","))
	require.NoError(t, err)
	require.NotContains(t, names(entrants), "released")

	_, err = new(bench).choose([]string{"stockledger", "relesed"})
	require.ErrorContains(t, err, `no contender "relesed"`)
}

func TestAScheduleSpreadsItsEventsEvenly(t *testing.T) {
	plan := schedule{began: epoch, rate: 1000}
	require.Equal(t, epoch, plan.due(0))
	require.Equal(t, epoch.Add(2500*time.Millisecond), plan.due(2500))
}
