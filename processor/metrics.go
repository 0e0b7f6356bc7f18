package processor

import (
	"strconv"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/stockledger/stockledger/internal/progress"
	"github.com/stockledger/stockledger/ledger"
)

// metrics is the processor's prometheus.Collector.
type metrics struct {
	processor *Processor
	all       []prometheus.Collector

	accepted, duplicates, rejected, redelivered, resent prometheus.Counter
	suppressed, forwarded, corrections, forgotten, lost prometheus.Counter
	commitFailures, retries                             prometheus.Counter
	ignored, expiries                                   prometheus.Counter
	orders, rejections                                  *prometheus.CounterVec
	pollDuration                                        prometheus.Histogram
	positions                                           progress.Gauges
	recovery, ready                                     *prometheus.Desc
}

func newMetrics(p *Processor) *metrics {
	m := &metrics{processor: p, positions: progress.NewGauges(p.name, "consumer")}
	name := func(metric string) string { return p.name.Metrics() + "_consumer_" + metric }
	counters := func(metric, help string, labels ...string) *prometheus.CounterVec {
		vec := prometheus.NewCounterVec(prometheus.CounterOpts{Name: name(metric), Help: help}, labels)
		m.all = append(m.all, vec)
		return vec
	}
	counter := func(metric, help string) prometheus.Counter { return counters(metric, help).WithLabelValues() }

	events := counters("events_total", "Input records by outcome, counted once committed.", "status")
	m.accepted = events.WithLabelValues(string(ledger.Accepted))
	m.duplicates = events.WithLabelValues(string(ledger.Duplicate))
	m.rejected = events.WithLabelValues(string(ledger.Rejected))
	m.ignored = events.WithLabelValues(string(ledger.Ignored))
	causes := counters("duplicates_total",
		"Duplicates: the accepted record read again, or a copy that a producer sent again.", "cause")
	m.redelivered, m.resent = causes.WithLabelValues("redelivered"), causes.WithLabelValues("resent")
	m.rejections = counters("rejections_total", "Rejected records by reason.", "reason")
	for _, reason := range ledger.Reasons {
		m.rejections.WithLabelValues(string(reason))
	}
	m.suppressed = counter("duplicate_suppressed_total", "Duplicates that were not applied.")
	m.forwarded = counter("forwarded_total", "Events passed on to the partition that owns their key.")
	m.corrections = counter("corrections_total", "Corrections written for replays.")
	m.expiries = counter("expired_holds_total", "Holds that expired, those of orders' lines included.")
	m.orders = counters("orders_total", "Times that an order entered each state.", "state")
	for _, state := range ledger.OrderStates {
		m.orders.WithLabelValues(string(state))
	}
	m.forgotten = counter("forgotten_ids_total", "Ids deleted from the local stores by the dedupe retention.")
	m.lost = counter("lost_input_total", "Offsets that were deleted before they were processed.")
	m.commitFailures = counter("commit_failures_total", "Transactions and offset commits that failed.")
	m.retries = counter("retries_total", "Times that the processor started again after a failure.")
	m.pollDuration = prometheus.NewHistogram(prometheus.HistogramOpts{
		Name: name("poll_duration_seconds"), Help: "Time from the fetch of a batch to its commit.",
		Buckets: prometheus.ExponentialBuckets(0.002, 2, 14),
	})
	m.all = append(m.all, m.pollDuration)
	m.recovery = prometheus.NewDesc(name("recovery_remaining"),
		"Changelog offsets that an owned partition has still to restore.", []string{"partition"}, nil)
	m.ready = prometheus.NewDesc(name("ready"), "1 while the processor is processing its partitions.", nil, nil)
	return m
}

func (m *metrics) count(b *batch) {
	m.expiries.Add(float64(b.expiries))
	for state, n := range b.orderStates {
		m.orders.WithLabelValues(string(state)).Add(float64(n))
	}
	t := &b.tally
	m.accepted.Add(float64(t.Accepted))
	m.ignored.Add(float64(t.Ignored))
	m.duplicates.Add(float64(t.Redelivered + t.Resent))
	m.suppressed.Add(float64(t.Redelivered + t.Resent))
	m.redelivered.Add(float64(t.Redelivered))
	m.resent.Add(float64(t.Resent))
	m.forwarded.Add(float64(t.Forwarded))
	m.corrections.Add(float64(t.Corrections))
	for reason, n := range t.Rejected {
		m.rejected.Add(float64(n))
		m.rejections.WithLabelValues(string(reason)).Add(float64(n))
	}
}

func (m *metrics) Describe(ch chan<- *prometheus.Desc) {
	for _, c := range m.all {
		c.Describe(ch)
	}
	m.positions.Describe(ch)
	ch <- m.recovery
	ch <- m.ready
}

func (m *metrics) Collect(ch chan<- prometheus.Metric) {
	for _, c := range m.all {
		c.Collect(ch)
	}
	ready := 0.0
	if m.processor.Ready() {
		ready = 1
	}
	ch <- prometheus.MustNewConstMetric(m.ready, prometheus.GaugeValue, ready)
	s := m.processor.session.Load()
	if s == nil || s.ctx.Err() != nil {
		return
	}
	for n, left := range s.unrestored() {
		ch <- prometheus.MustNewConstMetric(m.recovery, prometheus.GaugeValue, float64(left), strconv.Itoa(int(n)))
	}
	m.positions.Export(ch, m.processor.flow.Load(), func(n int32) bool { return s.partitions[n] != nil })
}
