package view

import (
	"sync"
	"sync/atomic"
	"time"
)

// A watermark says up to what time a reader of one partition has all of its log.
type watermark struct {
	mu sync.Mutex
	// pending are the probes that the reader has not reached yet, oldest first.
	pending []probe
	reached atomic.Pointer[time.Time]
}

// A probe says that all which was in a log at a time lies below an offset.
type probe struct {
	at  time.Time
	end int64
}

// maxPendingProbes bounds the memory behind a reader that does not move.
const maxPendingProbes = 64

func (w *watermark) add(p probe) {
	w.mu.Lock()
	defer w.mu.Unlock()
	last := len(w.pending) - 1
	if last >= 0 && (w.pending[last].end == p.end || len(w.pending) == maxPendingProbes) {
		w.pending = w.pending[:last]
	}
	w.pending = append(w.pending, p)
}

// advance takes in the offset that the reader needs next.
func (w *watermark) advance(position int64) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for len(w.pending) > 0 && w.pending[0].end <= position {
		if at := w.pending[0].at; at.After(w.time()) {
			w.reached.Store(&at)
		}
		w.pending = w.pending[1:]
	}
}

// time is zero until the reader has reached a probe.
func (w *watermark) time() time.Time {
	if reached := w.reached.Load(); reached != nil {
		return *reached
	}
	return time.Time{}
}

// isNew reports whether the watermark has had no probe since it was made or reset.
func (w *watermark) isNew() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return len(w.pending) == 0 && w.time().IsZero()
}

// reset is for a reader that starts again from nothing.
func (w *watermark) reset() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.pending = nil
	w.reached.Store(nil)
}
