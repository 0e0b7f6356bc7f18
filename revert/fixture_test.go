package revert

import (
	"context"
	"log/slog"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/stockledger/stockledger/internal/broker/brokertest"
	"github.com/stockledger/stockledger/internal/changelog"
	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/intake"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/internal/progress"
	"github.com/stockledger/stockledger/internal/store"
	"github.com/stockledger/stockledger/ledger"
	"github.com/stockledger/stockledger/processor"
)

var noon = time.Date(2026, 3, 4, 12, 0, 0, 0, time.UTC)

// A fixture is a flow on an embedded broker, with a processor.
type fixture struct {
	t             *testing.T
	config        Config
	flow          *flow.Flow
	stopProcessor func()
}

func newFixture(t *testing.T, partitions int32) *fixture {
	t.Parallel()
	client, _ := brokertest.Start(t)
	_, err := processor.Init(t.Context(), processor.Setup{Kafka: client.Config, Partitions: partitions})
	require.NoError(t, err)
	f := &fixture{t: t, config: Config{Kafka: client.Config}}
	f.flow, err = flow.Load(t.Context(), client, flow.Default)
	require.NoError(t, err)
	f.startProcessor()
	return f
}

func (f *fixture) startProcessor() {
	p, err := processor.New(processor.Config{
		Kafka: f.config.Kafka, DataDir: f.t.TempDir(), Memory: store.MinMemory, Logger: slog.New(slog.DiscardHandler),
	})
	require.NoError(f.t, err)
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan error)
	go func() { ended <- p.Run(ctx) }()
	f.stopProcessor = sync.OnceFunc(func() {
		cancel()
		require.NoError(f.t, <-ended)
	})
	f.t.Cleanup(f.stopProcessor)
}

// send completes events as acme's MUG at noon.
func (f *fixture) send(events ...ledger.Event) {
	for i := range events {
		e := &events[i]
		if e.SellerID == "" {
			e.SellerID = "acme"
		}
		if e.SKU == "" {
			e.SKU = "MUG"
		}
		if e.EventTime.IsZero() {
			e.EventTime = noon
		}
	}
	sender, err := intake.NewSender(f.flow)
	require.NoError(f.t, err)
	defer sender.Close()
	require.NoError(f.t, sender.Start(f.t.Context(), events)())
}

// record sends events, and waits for their outcomes.
func (f *fixture) record(events ...ledger.Event) {
	f.send(events...)
	require.NoError(f.t, progress.Await(f.t.Context(), f.flow, func(int64) {}, f.flow.Input))
}

func (f *fixture) run(filter Filter, execute bool) *Report {
	report, err := Run(f.t.Context(), f.config, Request{Filter: filter, Execute: execute})
	require.NoError(f.t, err)
	return report
}

// entries returns the records that processors have written to the changelog.
func (f *fixture) entries() (entries []ledger.Entry) {
	err := f.flow.Client.ReadAll(f.t.Context(), f.flow.Name.Table(), kafka.End, func(r *kafka.Record) error {
		var e ledger.Logged
		if r.Transactional() && changelog.Decode(r, &e) == nil {
			entries = append(entries, e.Entry)
		}
		return nil
	})
	require.NoError(f.t, err)
	return entries
}

// stock sums the changelog by "key@location", and leaves out zeros.
func (f *fixture) stock() map[string]int64 {
	stock := map[string]int64{}
	add := func(place string, quantity int64) {
		stock[place] += quantity
		if stock[place] == 0 {
			delete(stock, place)
		}
	}
	for _, e := range f.entries() {
		add(e.Key()+"@"+e.LocationID, e.Change()-e.ToDeltaQuantity)
		add(e.Key()+"@"+e.ToLocationID, e.ToDeltaQuantity)
	}
	return stock
}

func statusesIn(report *Report) map[Status]int64 {
	entries := map[Status]int64{}
	for _, group := range report.Groups {
		entries[group.Status] = group.Entries
	}
	return entries
}
