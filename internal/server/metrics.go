package server

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/stockledger/stockledger/internal/api"
	"github.com/stockledger/stockledger/internal/evidence"
	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/progress"
	"github.com/stockledger/stockledger/replay"
)

const keptLosses = 20

// metrics is the server's prometheus.Collector. What it says of replays comes
// from the evidence topic, so it is the same whoever ran them.
type metrics struct {
	server    *Server
	positions progress.Gauges
	// fromEvidence is exported only once the whole topic has been read.
	always, fromEvidence []prometheus.Collector

	throttled, eventsRead, changed, failures, lost prometheus.Counter
	reports                                        *prometheus.CounterVec
	duration                                       prometheus.Histogram
	processors                                     *prometheus.Desc

	mu sync.Mutex
	// open holds what replays have found and none has cleared, by check.
	open                map[string]finding
	last                *api.ReplaySummary
	lastKeys            int64
	lastClean, lastFull time.Time
	losses              []evidence.Loss
}

type finding struct {
	scope string
	check replay.Check
}

func newMetrics(s *Server, name flow.Name) *metrics {
	m := &metrics{server: s, positions: progress.NewGauges(name, "flow"), open: map[string]finding{}}
	opts := func(metric, help string) prometheus.Opts {
		return prometheus.Opts{Namespace: name.Metrics(), Name: metric, Help: help}
	}
	counter := func(list *[]prometheus.Collector, metric, help string) prometheus.Counter {
		c := prometheus.NewCounter(prometheus.CounterOpts(opts(metric, help)))
		*list = append(*list, c)
		return c
	}
	gauge := func(list *[]prometheus.Collector, metric, help string, value func() float64) {
		*list = append(*list, prometheus.NewGaugeFunc(prometheus.GaugeOpts(opts(metric, help)), value))
	}
	began := time.Now()
	m.throttled = counter(&m.always, "http_throttled_total", "Requests refused because they only resent known events.")
	gauge(&m.always, "view_ready", "1 once the view has caught up.", func() float64 { return flag(s.Ready()) })
	gauge(&m.always, "view_behind", "Changelog offsets that the view lacks.", func() float64 { return float64(s.view.Behind()) })
	gauge(&m.always, "view_staleness_seconds", "How long ago the view was last known to be complete.", func() float64 {
		return min(time.Since(s.view.CurrentAsOf()), time.Since(began)).Seconds()
	})
	m.processors = prometheus.NewDesc(name.Metrics()+"_flow_processors", "Processors in the flow's group.", nil, nil)

	list := &m.fromEvidence
	m.eventsRead = counter(list, "replay_events_read_total", "Entries that replays have read in their scopes.")
	m.changed = counter(list, "replay_projection_changed_total", "Replays that found drift.")
	m.failures = counter(list, "reconciliation_failures_total", "Replays in which a reconciliation check failed.")
	m.lost = counter(list, "lost_input_total", "Offsets recorded as deleted before they were processed.")
	m.reports = prometheus.NewCounterVec(prometheus.CounterOpts(opts("replay_evidence_total", "Stored replay reports by verdict.")), []string{"verdict"})
	for _, verdict := range replay.Verdicts {
		m.reports.WithLabelValues(string(verdict))
	}
	m.duration = prometheus.NewHistogram(prometheus.HistogramOpts{
		Namespace: name.Metrics(), Name: "replay_duration_seconds", Help: "How long replays took.", Buckets: prometheus.ExponentialBuckets(0.1, 3, 11),
	})
	*list = append(*list, m.reports, m.duration)
	gauge(list, "replay_scope_keys", "Keys that the last replay checked.", func() float64 { return float64(m.record().keys) })
	gauge(list, "replay_drift_rows", "Drifted rows that no later replay has found repaired.", func() float64 { return float64(m.record().driftRows) })
	gauge(list, "reconciliation_failing", "1 if a check has failed and not passed since.", func() float64 { return flag(m.record().failing) })
	gauge(list, "replay_last_clean_timestamp_seconds", "When the last full replay that ended clean or repaired began, or 0.", func() float64 {
		return float64(max(0, m.record().clean.Unix()))
	})
	gauge(list, "lost_input_last_timestamp_seconds", "When lost input was last recorded, or 0.", func() float64 {
		if losses := m.record().losses; len(losses) > 0 {
			return float64(losses[0].FoundAt.Unix())
		}
		return 0
	})
	return m
}

func flag(set bool) float64 {
	if set {
		return 1
	}
	return 0
}

// observe takes in one record of the evidence topic.
func (m *metrics) observe(record []byte) {
	m.mu.Lock()
	defer m.mu.Unlock()
	var loss evidence.Loss
	if json.Unmarshal(record, &loss) == nil && loss.Type == evidence.TypeLost {
		m.lost.Add(float64(max(0, loss.To-loss.From)))
		m.losses = append([]evidence.Loss{loss}, m.losses[:min(len(m.losses), keptLosses-1)]...)
	}
	var e replay.Evidence
	if json.Unmarshal(record, &e) != nil || e.Type != evidence.TypeReplay || !slices.Contains(replay.Verdicts, e.Verdict) {
		return
	}
	m.reports.WithLabelValues(string(e.Verdict)).Inc()
	m.eventsRead.Add(float64(max(0, e.EventsRead)))
	m.changed.Add(flag(e.ProjectionChanged))
	m.failures.Add(flag(len(e.FailedChecks) > 0))
	m.duration.Observe(e.DurationSeconds)
	scope, full := e.Request.String(), e.Request.Everything()
	m.last, m.lastKeys = &api.ReplaySummary{ID: e.ID, Verdict: string(e.Verdict), Scope: scope, StartedAt: e.StartedAt}, e.KeysChecked
	if full && e.Verdict != replay.Incomplete {
		if m.lastFull = e.StartedAt; e.Verdict != replay.Drift && e.Verdict != replay.Failed {
			m.lastClean = e.StartedAt
		}
	}
	// A finding is cleared only by a replay that covers it.
	var found []replay.Check
	for _, check := range e.Checks {
		check.Name, _, _ = strings.Cut(check.Name, " ") // a view goes by many URLs
		if check.Result == replay.CheckFailed || check.Result == replay.Drifted && !e.Published {
			found = append(found, check)
		} else if check.Result != replay.Skipped && (full || m.open[check.Name].scope == scope) {
			delete(m.open, check.Name)
		}
	}
	for _, check := range found {
		if earlier, open := m.open[check.Name]; open && earlier.scope != scope {
			scope = new(replay.Scope).String()
		}
		m.open[check.Name] = finding{scope, check}
	}
}

// A record is what the evidence topic adds up to.
type record struct {
	last            *api.ReplaySummary
	keys, driftRows int64
	failing         bool
	clean           time.Time
	losses          []evidence.Loss
}

func (m *metrics) record() record {
	m.mu.Lock()
	defer m.mu.Unlock()
	r := record{last: m.last, keys: m.lastKeys, clean: m.lastClean, losses: append([]evidence.Loss{}, m.losses...)}
	for _, f := range m.open {
		if f.check.Result == replay.Drifted {
			r.driftRows += f.check.Count
		} else {
			r.failing = true
		}
	}
	return r
}

func (m *metrics) lastFullReplay() time.Time {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.lastFull
}

func (m *metrics) Describe(ch chan<- *prometheus.Desc) {
	for _, c := range slices.Concat(m.always, m.fromEvidence) {
		c.Describe(ch)
	}
	m.positions.Describe(ch)
	ch <- m.processors
}

func (m *metrics) Collect(ch chan<- prometheus.Metric) {
	collectors := m.always
	if m.server.Ready() {
		collectors = slices.Concat(m.always, m.fromEvidence)
	}
	for _, c := range collectors {
		c.Collect(ch)
	}
	f := m.server.view.Flow()
	if f == nil {
		return
	}
	m.positions.Export(ch, f, func(int32) bool { return true })
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	if members, err := progress.Members(ctx, f.Client, f.Name); err == nil {
		ch <- prometheus.MustNewConstMetric(m.processors, prometheus.GaugeValue, float64(len(members)))
	}
}
