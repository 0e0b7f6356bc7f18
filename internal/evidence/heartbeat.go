package evidence

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stockledger/stockledger/internal/clock"
	"github.com/stockledger/stockledger/internal/flow"
)

// The gap between heartbeats doubles from the first to the longest. So a quick
// run stores none, and a long one adds few to a topic that is kept for ever.
const (
	firstHeartbeatGap   = 2 * time.Second
	longestHeartbeatGap = 10 * time.Second
)

// Progress says how far a run is. A run is a replay or a revert.
type Progress struct {
	Step  string `json:"step,omitempty"`
	Done  int64  `json:"done"`
	Total int64  `json:"total"`
}

// A heartbeatRecord says that a run was alive when it was written.
type heartbeatRecord struct {
	V    int    `json:"v"`
	Type string `json:"type"`
	// ID is the run's.
	ID       string    `json:"id"`
	At       time.Time `json:"at"`
	Progress Progress  `json:"progress"`
}

// A Heartbeat tells every server, through the evidence topic, that a run is alive
// and how far it is. A Liveness reads what it writes.
type Heartbeat struct {
	progress atomic.Pointer[Progress]
}

// SetProgress gives the next heartbeat its content. It is safe for concurrent use.
func (h *Heartbeat) SetProgress(progress Progress) { h.progress.Store(&progress) }

// Start stores heartbeats until stop is called or ctx ends. Call it once
// the run has stored its beginning, which stands for the first of them.
func (h *Heartbeat) Start(ctx context.Context, f *flow.Flow, runID string) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var beating sync.WaitGroup
	beating.Go(func() { h.beat(ctx, f, runID) })
	return func() {
		cancel()
		beating.Wait()
	}
}

func (h *Heartbeat) beat(ctx context.Context, f *flow.Flow, runID string) {
	gap := firstHeartbeatGap
	for number := 1; clock.Sleep(ctx, gap); number++ {
		record := heartbeatRecord{V: Version, Type: TypeHeartbeat, ID: runID, At: time.Now().UTC()}
		if progress := h.progress.Load(); progress != nil {
			record.Progress = *progress
		}
		// Readers keep only the first record of a key, so each heartbeat has its own.
		key := fmt.Sprintf("heartbeat/%s/%d", runID, number)
		_ = Store(ctx, f, key, record) // the run's work does not depend on it, and the next may get through
		gap = min(2*gap, longestHeartbeatGap)
	}
}
