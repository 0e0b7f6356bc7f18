package server

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/stockledger/stockledger/internal/evidence"
	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/store"
	"github.com/stockledger/stockledger/replay"
	"github.com/stockledger/stockledger/view"
)

const (
	maxRunningReplays = 2
	// replayMemoryDivisor gives all the running replays together a quarter of the server's memory.
	replayMemoryDivisor = 4 * maxRunningReplays
	// keptReplays is how many runs stay in memory, which is the only place for
	// one whose evidence could not be stored.
	keptReplays = 16
	// maxBeginWait is how long a request waits for Kafka to record that its replay has begun.
	maxBeginWait = 10 * time.Second
	// firstStep is the step of a replay that has not reported any progress.
	firstStep = "starting"
)

// A replayRunner runs replays in the background. Each compares this server's own
// view. A request cannot name another, so the server never calls a URL that it was sent.
type replayRunner struct {
	server *Server
	// ctx is the server's, since a replay outlives the request that starts it.
	ctx     context.Context
	workers sync.WaitGroup
	viewID  viewIdentity

	// mu guards the list and the contents of each run.
	mu   sync.Mutex
	runs []*replay.Evidence // newest first
	// placesTaken counts the reverts and previews that are running, each in place of a replay.
	placesTaken int
}

// A startedReplay is what the starter of a replay knows of it.
type startedReplay struct {
	asBegun replay.Evidence
	// begun is closed once Kafka has the record of its beginning.
	begun chan struct{}
	// ended gets its evidence.
	ended     chan replay.Evidence
	interrupt context.CancelFunc
}

// awaitOnRecord returns once Kafka has a record of the replay, so that every server can find it.
// After an error the replay does not go on.
func (s *startedReplay) awaitOnRecord() error {
	select {
	case <-s.begun:
		return nil
	case ended := <-s.ended:
		if ended.NotStored {
			return fmt.Errorf("the replay could not be recorded: %s", ended.Error)
		}
		return nil
	case <-time.After(maxBeginWait):
		s.interrupt()
		return fmt.Errorf("the replay was called off: Kafka did not record its beginning within %s", maxBeginWait)
	}
}

// start runs a replay in the background.
func (r *replayRunner) start(runBy string, request replay.Request) (*startedReplay, error) {
	request.Views = []string{hostname()}
	if err := request.Check(); err != nil {
		return nil, huma.Error422UnprocessableEntity(err.Error())
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	f, err := r.readyFlow(request.SellerID)
	if err != nil {
		return nil, err
	}
	run := &replay.Evidence{
		V:         evidence.Version,
		Type:      evidence.TypeReplay,
		ID:        replay.NewID(),
		Flow:      string(f.Name),
		FlowID:    f.ID,
		Request:   request,
		DryRun:    !request.Publish,
		Verdict:   replay.Running,
		RunBy:     runBy,
		StartedAt: time.Now().UTC(),
		Progress:  &replay.Progress{Step: firstStep},
	}
	if err := r.admitLocked(run); err != nil {
		return nil, err
	}
	return r.launchLocked(f, run), nil
}

// readyFlow returns the flow if a run, perhaps about one seller, can begin on it.
func (r *replayRunner) readyFlow(sellerID string) (*flow.Flow, error) {
	f := r.server.kafka.flow()
	switch {
	case f != nil && f.IsImporting():
		return nil, fmt.Errorf("%w: %w", view.ErrNotReady, flow.ErrImporting)
	case f == nil || !r.server.Ready() || r.ctx.Err() != nil:
		return nil, view.ErrNotReady
	case f.Erased().Has(sellerID):
		return nil, huma.Error422UnprocessableEntity(evidence.ErrErasedSeller.Error())
	}
	return f, nil
}

// takePlace admits other work in place of a replay. The server does not end before release is called.
func (r *replayRunner) takePlace(sellerID string) (f *flow.Flow, release func(), err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	f, err = r.readyFlow(sellerID)
	if err := cmp.Or(err, r.checkRoomLocked()); err != nil {
		return nil, nil, err
	}
	r.placesTaken++
	r.workers.Add(1)
	return f, r.freePlace, nil
}

func (r *replayRunner) freePlace() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.placesTaken--
	r.workers.Done()
}

// launchLocked starts the worker of a run that has been admitted.
func (r *replayRunner) launchLocked(f *flow.Flow, run *replay.Evidence) *startedReplay {
	ctx, interrupt := context.WithCancel(r.ctx)
	started := &startedReplay{
		asBegun: *run, begun: make(chan struct{}), ended: make(chan replay.Evidence, 1), interrupt: interrupt,
	}
	config := replay.Config{
		Kafka:      f.Client.Config,
		Flow:       run.Flow,
		Memory:     r.server.replayMemory(),
		ID:         run.ID,
		RunBy:      run.RunBy,
		OpenView:   func(string) (replay.View, error) { return ownView{server: r.server}, nil },
		OnBegun:    func() { close(started.begun) },
		OnProgress: func(progress replay.Progress) { r.setProgress(run, progress) },
	}
	r.workers.Go(func() {
		defer interrupt()
		result, err := replay.Run(ctx, config, started.asBegun.Request)
		// Lists and metrics should have the evidence by the time that the replay shows as ended.
		r.server.catchUp(r.ctx, view.AllEvidence)
		ended := r.finish(run, result, err)
		r.server.log.Info("replay ended",
			"id", ended.ID, "verdict", ended.Verdict, "changedRows", ended.ChangedRows, "error", ended.Error)
		started.ended <- ended
	})
	return started
}

// replayMemory is the bytes that one replay, or the checkpoint after it, stays within.
func (s *Server) replayMemory() int {
	return cmp.Or(s.config.View.Memory, store.DefaultMemory) / replayMemoryDivisor
}

func (r *replayRunner) checkRoomLocked() error {
	if r.countRunningLocked()+r.placesTaken < maxRunningReplays {
		return nil
	}
	detail := fmt.Sprintf("%d replays, reverts or previews are running on this server already", maxRunningReplays)
	return withRetryAfter(huma.Error429TooManyRequests(detail), 10*time.Second)
}

// admitLocked adds a run to the list, unless too many are running.
func (r *replayRunner) admitLocked(run *replay.Evidence) error {
	if err := r.checkRoomLocked(); err != nil {
		return err
	}
	r.runs = slices.Insert(r.runs, 0, run)
	oldest := len(r.runs) - 1
	if len(r.runs) > keptReplays && r.runs[oldest].Verdict != replay.Running {
		r.runs = r.runs[:oldest]
	}
	return nil
}

func (r *replayRunner) setProgress(run *replay.Evidence, progress replay.Progress) {
	r.mu.Lock()
	defer r.mu.Unlock()
	run.Progress = &progress
}

// finish records what replay.Run returned, and returns a copy of the ended run.
func (r *replayRunner) finish(run, result *replay.Evidence, err error) replay.Evidence {
	r.mu.Lock()
	defer r.mu.Unlock()
	if result != nil {
		*run = *result
	} else {
		run.Verdict = replay.Incomplete
		run.Meaning = "the replay could not begin, so nothing was proved"
		run.Advice = "See that this server can reach Kafka, and then replay again."
		run.NotStored = true
		run.Progress = nil
	}
	if err != nil {
		run.Error = err.Error()
	}
	return *run
}

// find returns a run that is still in memory.
func (r *replayRunner) find(id string) (replay.Evidence, bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, run := range r.runs {
		if run.ID == id {
			return *run, true
		}
	}
	return replay.Evidence{}, false
}

// unstored returns the runs whose result is not in Kafka, newest first.
func (r *replayRunner) unstored() (runs []replay.Evidence) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, run := range r.runs {
		if run.Verdict == replay.Running || run.NotStored {
			runs = append(runs, *run)
		}
	}
	return runs
}

func (r *replayRunner) countRunningLocked() (running int) {
	for _, run := range r.runs {
		if run.Verdict == replay.Running {
			running++
		}
	}
	return running
}

// wait returns once every run has stored its evidence. Call it after ctx has ended.
func (r *replayRunner) wait() {
	// A start that is under way holds the lock until it has added its worker.
	// Any later one sees that ctx has ended.
	r.mu.Lock()
	anyStarted := len(r.runs) > 0 || r.placesTaken > 0
	r.mu.Unlock()
	if anyStarted {
		r.workers.Wait()
	}
}
