package server

import (
	"context"
	"sync"
	"time"

	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/health"
	"github.com/stockledger/stockledger/internal/progress"
	"github.com/stockledger/stockledger/replay"
	"github.com/stockledger/stockledger/view"
)

const (
	groupEvery    = time.Second
	groupTimeout  = 3 * time.Second
	topicsTimeout = 15 * time.Second

	overdueEvery   = 5 * time.Second
	overdueTimeout = 2 * time.Minute
	// overdueRest is how many times its own duration a search is followed by none, since it reads every open hold.
	overdueRest = 20
)

// A watch gathers the facts about a flow's health. The status, the metrics and each
// answer's freshness all come from it, so they cannot disagree.
type watch struct {
	view     *view.View
	kafka    *connection
	evidence *health.Tracker
	group    *sampler[health.Group]
	topics   *sampler[health.Topics]
	overdue  *sampler[health.Overdue]
	// isAlive reports whether a replay that has stored no result is still running.
	isAlive func(replayID string) bool
	// watermark belongs to the group's sampler.
	watermark progress.Watermark

	mu      sync.Mutex
	monitor health.Monitor
}

func newWatch(v *view.View, kafka *connection, evidence *health.Tracker, isAlive func(replayID string) bool) *watch {
	w := &watch{view: v, kafka: kafka, evidence: evidence, isAlive: isAlive}
	w.group = newSampler(groupEvery, groupTimeout, w.askAboutGroup)
	w.topics = newSampler(flow.VerifyEvery, topicsTimeout, w.askAboutTopics)
	w.overdue = newSampler(overdueEvery, overdueTimeout, w.findOverdue)
	w.overdue.rest = overdueRest
	return w
}

// run samples the flow, which must have been found, until ctx ends. It assesses each
// sample, because a stall is timed whether or not anybody is asking.
func (w *watch) run(ctx context.Context) {
	var sampling sync.WaitGroup
	assess := func() { w.assess() }
	sampling.Go(func() { w.group.run(ctx, assess) })
	sampling.Go(func() { w.topics.run(ctx, assess) })
	sampling.Go(func() { w.overdue.run(ctx, assess) })
	sampling.Wait()
}

// askAboutGroup keeps the watermark in its answer even after an error, since that stays true.
func (w *watch) askAboutGroup(ctx context.Context, at time.Time) (health.Group, error) {
	f := w.kafka.flow()
	group := health.Group{ProcessedAsOf: w.watermark.ProcessedAsOf()}
	var err error
	group.Members, err = progress.Members(ctx, f.Client, f.Name)
	if err != nil {
		return group, err
	}
	group.Snapshot, err = progress.TakeSnapshot(ctx, f)
	if err != nil {
		return group, err
	}
	w.watermark.Observe(at, group.Snapshot)
	group.ProcessedAsOf = w.watermark.ProcessedAsOf()
	return group, nil
}

func (w *watch) askAboutTopics(ctx context.Context, _ time.Time) (topics health.Topics, err error) {
	f := w.kafka.flow()
	topics.Defects, err = f.Defects(ctx)
	if err != nil {
		return topics, err
	}
	topics.Copies, err = f.Copies(ctx)
	return topics, err
}

func (w *watch) findOverdue(ctx context.Context, _ time.Time) (health.Overdue, error) {
	overdue, err := w.view.Overdue(ctx, health.OverdueAfter)
	return health.Overdue(overdue), err
}

// refreshGroup asks Kafka about the processors now, and waits a while for the answer.
func (w *watch) refreshGroup(ctx context.Context, limit time.Duration) {
	if w.kafka.flow() == nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	w.group.refresh(ctx)
}

// assess returns the latest facts, and what follows from them. It does not ask Kafka.
func (w *watch) assess() (health.Facts, []health.Check) {
	w.mu.Lock()
	defer w.mu.Unlock()
	facts := health.Facts{
		Now:             time.Now(),
		Group:           w.group.latest(),
		Topics:          w.topics.latest(),
		Overdue:         w.overdue.latest(),
		ViewReady:       w.view.Ready(),
		ViewCurrentAsOf: w.view.CurrentAsOf(view.AllStock),
	}
	// The time comes first, so that the summary holds all that it vouches for.
	if w.view.Check(view.AllEvidence) == nil {
		facts.EvidenceCurrentAsOf = w.view.CurrentAsOf(view.AllEvidence)
	}
	facts.Evidence = w.evidence.Summary()
	if last := facts.Evidence.LastReplay; last != nil && last.Verdict == replay.Unfinished && w.isAlive(last.ID) {
		running := *last // the tracker keeps the original
		running.Verdict = replay.Running
		facts.Evidence.LastReplay = &running
	}
	if f := w.kafka.flow(); f != nil {
		facts.FlowOpenedAt, facts.Importing = health.OpenedAt(f), f.IsImporting()
	}
	return facts, w.monitor.Assess(facts)
}

// viewBehind returns the changelog offsets that the view lacks. A view that lacked none
// when it last heard from Kafka may lack any number once that is long ago.
func (w *watch) viewBehind() (offsets int64, known bool) {
	offsets = w.view.Behind()
	return offsets, offsets > 0 || time.Since(w.view.CurrentAsOf(view.AllStock)) <= health.MaxStaleness
}
