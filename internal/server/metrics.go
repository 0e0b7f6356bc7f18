package server

import (
	"context"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/health"
	"github.com/stockledger/stockledger/internal/progress"
	"github.com/stockledger/stockledger/replay"
	"github.com/stockledger/stockledger/view"
)

// maxScrapeWait keeps a scrape short when the brokers are away.
const maxScrapeWait = 2 * time.Second

// metrics is the server's prometheus.Collector. What it says of replays comes
// from the evidence topic, so it is the same whoever ran them.
type metrics struct {
	view  *view.View
	watch *watch

	always collectorSet
	// fromEvidence is exported only once the whole topic has been read.
	fromEvidence collectorSet
	// These have no series while their value is not known.
	positions    progress.Gauges
	processors   *prometheus.Desc
	viewBehind   *prometheus.Desc
	problem      *prometheus.Desc
	openHolds    *prometheus.Desc
	overdueHolds *prometheus.Desc
	orders       *prometheus.Desc
	stuckOrders  *prometheus.Desc

	throttled          prometheus.Counter
	checkpoints        prometheus.Counter
	checkpointFailures prometheus.Counter
	entriesRead        prometheus.Counter
	replaysWithDrift   prometheus.Counter
	failedReplays      prometheus.Counter
	lostOffsets        prometheus.Counter
	verdicts           *prometheus.CounterVec
	replayDuration     prometheus.Histogram
}

func newMetrics(name flow.Name, w *watch) *metrics {
	namespace := name.Metrics()
	m := &metrics{
		view:         w.view,
		watch:        w,
		always:       collectorSet{namespace: namespace},
		fromEvidence: collectorSet{namespace: namespace},
		positions:    progress.NewGauges(name, "flow"),
		processors:   prometheus.NewDesc(namespace+"_flow_processors", "Processors in the flow's group.", nil, nil),
		viewBehind:   prometheus.NewDesc(namespace+"_view_behind", "Changelog offsets that the view lacks.", nil, nil),
		problem: prometheus.NewDesc(namespace+"_problem", "1 while a problem is present, and 0 if it was seen absent.",
			[]string{"problem", "topic", "partition"}, nil),
		openHolds:    prometheus.NewDesc(namespace+"_holds_open", "Open holds, with the lines of orders.", nil, nil),
		overdueHolds: prometheus.NewDesc(namespace+"_holds_overdue", "Holds long past their expiry.", nil, nil),
		orders:       prometheus.NewDesc(namespace+"_orders", "Orders by state.", []string{"state"}, nil),
		stuckOrders:  prometheus.NewDesc(namespace+"_orders_stuck", "Orders that should have moved on.", nil, nil),
	}
	m.throttled = m.always.counter("http_throttled_total", "Requests refused because they only resent known events.")
	m.checkpoints = m.always.counter("checkpoints_signed_total", "Checkpoints that this server has signed.")
	m.checkpointFailures = m.always.counter("checkpoint_failures_total",
		"Clean scheduled replays after which no checkpoint could be signed.")
	m.addViewGauges()
	m.addEvidenceCounters()
	m.addEvidenceGauges(w.evidence)
	return m
}

func (m *metrics) addViewGauges() {
	started := time.Now()
	m.always.gauge("view_ready", "1 once the view has caught up.",
		func() float64 { return oneIf(m.view.Ready()) })
	m.always.gauge("view_staleness_seconds", "How long ago the view was last known to be complete.",
		func() float64 {
			return min(time.Since(m.view.CurrentAsOf(view.AllStock)), time.Since(started)).Seconds()
		})
}

func (m *metrics) addEvidenceCounters() {
	set := &m.fromEvidence
	m.entriesRead = set.counter("replay_events_read_total", "Entries that replays have read in their scopes.")
	m.replaysWithDrift = set.counter("replay_projection_changed_total", "Replays that found drift.")
	m.failedReplays = set.counter("reconciliation_failures_total", "Replays in which a reconciliation check failed.")
	m.lostOffsets = set.counter("lost_input_total", "Offsets recorded as deleted before they were processed.")

	m.verdicts = prometheus.NewCounterVec(prometheus.CounterOpts{
		Namespace: set.namespace,
		Name:      "replay_evidence_total",
		Help:      "Stored replay reports by verdict.",
	}, []string{"verdict"})
	for _, verdict := range replay.Verdicts {
		m.verdicts.WithLabelValues(string(verdict)) // so that each is exported from zero
	}
	m.replayDuration = prometheus.NewHistogram(prometheus.HistogramOpts{
		Namespace: set.namespace,
		Name:      "replay_duration_seconds",
		Help:      "How long replays took.",
		Buckets:   prometheus.ExponentialBuckets(0.1, 3, 11),
	})
	set.collectors = append(set.collectors, m.verdicts, m.replayDuration)
}

func (m *metrics) addEvidenceGauges(evidence *health.Tracker) {
	set := &m.fromEvidence
	set.gauge("replay_scope_keys", "Keys that the last replay checked.",
		func() float64 {
			if last := evidence.Summary().LastReplay; last != nil {
				return float64(last.KeysChecked)
			}
			return 0
		})
	set.gauge("replay_drift_rows", "Drifted rows that no later replay has found repaired.",
		func() float64 { return float64(evidence.Summary().DriftRows) })
	set.gauge("reconciliation_failing", "1 if a check has failed and not passed since.",
		func() float64 { return oneIf(evidence.Summary().Failing) })
	set.gauge("replay_last_clean_timestamp_seconds",
		"When the last full replay that ended clean or repaired began, or 0.",
		func() float64 { return float64(max(0, evidence.Summary().LastClean.Unix())) })
	set.gauge("lost_input_last_timestamp_seconds", "When lost input was last recorded, or 0.",
		func() float64 {
			if losses := evidence.Summary().Losses; len(losses) > 0 {
				return float64(losses[0].FoundAt.Unix())
			}
			return 0
		})
}

// countEvidence adds one record to the counters. Anyone may have written it, and
// a counter panics if it is decreased, so a negative figure counts as zero.
func (m *metrics) countEvidence(record health.Record) {
	if loss := record.Loss; loss != nil {
		m.lostOffsets.Add(float64(max(0, loss.To-loss.From)))
	}
	if report := record.Replay; report != nil {
		m.verdicts.WithLabelValues(string(report.Verdict)).Inc()
		m.entriesRead.Add(float64(max(0, report.EventsRead)))
		m.replaysWithDrift.Add(oneIf(report.ProjectionChanged))
		m.failedReplays.Add(oneIf(len(report.FailedChecks) > 0))
		m.replayDuration.Observe(report.DurationSeconds)
	}
}

func (m *metrics) Describe(ch chan<- *prometheus.Desc) {
	for _, collector := range slices.Concat(m.always.collectors, m.fromEvidence.collectors) {
		collector.Describe(ch)
	}
	m.positions.Describe(ch)
	ch <- m.processors
	ch <- m.viewBehind
	ch <- m.problem
	ch <- m.openHolds
	ch <- m.overdueHolds
	ch <- m.orders
	ch <- m.stuckOrders
}

func (m *metrics) Collect(ch chan<- prometheus.Metric) {
	m.watch.refreshGroup(context.Background(), maxScrapeWait)
	facts, checks := m.watch.assess()
	m.always.collect(ch)
	if !facts.EvidenceCurrentAsOf.IsZero() {
		m.fromEvidence.collect(ch)
	}
	for _, check := range checks {
		ch <- prometheus.MustNewConstMetric(m.problem, prometheus.GaugeValue, oneIf(check.Failed()),
			string(check.Problem), check.Topic, check.Partition)
	}
	if behind, known := m.watch.viewBehind(); known {
		ch <- prometheus.MustNewConstMetric(m.viewBehind, prometheus.GaugeValue, float64(behind))
	}
	m.collectHoldsAndOrders(ch, facts.Overdue)
	if facts.Group.Err != nil {
		return
	}
	group := facts.Group.Value
	ch <- prometheus.MustNewConstMetric(m.processors, prometheus.GaugeValue, float64(len(group.Members)))
	for _, position := range group.Positions() {
		m.positions.Send(ch, position)
	}
}

func (m *metrics) collectHoldsAndOrders(ch chan<- prometheus.Metric, overdue health.Sample[health.Overdue]) {
	if open, err := m.view.OpenHolds(); err == nil {
		ch <- prometheus.MustNewConstMetric(m.openHolds, prometheus.GaugeValue, float64(open))
	}
	counts, _ := m.view.OrderCounts()
	for state, count := range counts {
		ch <- prometheus.MustNewConstMetric(m.orders, prometheus.GaugeValue, float64(count), string(state))
	}
	if overdue.Err == nil {
		ch <- prometheus.MustNewConstMetric(m.overdueHolds, prometheus.GaugeValue, float64(overdue.Value.Holds))
		ch <- prometheus.MustNewConstMetric(m.stuckOrders, prometheus.GaugeValue, float64(overdue.Value.Orders))
	}
}

// A collectorSet is metrics that are exported together or not at all.
type collectorSet struct {
	namespace  string
	collectors []prometheus.Collector
}

func (s *collectorSet) counter(name, help string) prometheus.Counter {
	counter := prometheus.NewCounter(prometheus.CounterOpts{Namespace: s.namespace, Name: name, Help: help})
	s.collectors = append(s.collectors, counter)
	return counter
}

func (s *collectorSet) gauge(name, help string, value func() float64) {
	options := prometheus.GaugeOpts{Namespace: s.namespace, Name: name, Help: help}
	s.collectors = append(s.collectors, prometheus.NewGaugeFunc(options, value))
}

func (s *collectorSet) collect(ch chan<- prometheus.Metric) {
	for _, collector := range s.collectors {
		collector.Collect(ch)
	}
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}
