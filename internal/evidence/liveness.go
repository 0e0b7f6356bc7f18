package evidence

import (
	"cmp"
	"encoding/json"
	"slices"
	"sync"
	"time"
)

const (
	// maxSilence is how long a run counts as alive after it was last heard. It outlasts one lost heartbeat.
	maxSilence = 25 * time.Second
	// maxBacklogAge is how old a record of the backlog may say that it is, and still be a sign of life.
	maxBacklogAge = 2 * time.Minute
	// keptRuns bounds a Liveness. Far fewer run at once.
	keptRuns = 256
)

// A Liveness knows which runs are alive, from the records of the evidence topic. It times
// their silence on the reader's own clock, so the writers' clocks may be wrong.
// The zero Liveness has heard none. It is safe for concurrent use.
type Liveness struct {
	mu   sync.Mutex
	runs []heardRun // the last to be heard comes last
}

type heardRun struct {
	id       string
	heardAt  time.Time
	progress Progress
}

// A signOfLife is what a heartbeat, or the record of a run's beginning, says.
type signOfLife struct {
	heartbeatRecord
	StartedAt time.Time `json:"startedAt"`
}

// BegunRun returns the id of the run whose beginning a record is, if it is one.
func BegunRun(value []byte) (runID string, isBeginning bool) {
	var sign signOfLife
	if json.Unmarshal(value, &sign) != nil {
		return "", false
	}
	return sign.ID, sign.Type == TypeBegun || sign.Type == TypeRevertBegun
}

// Hear takes in the next record, which has been read now.
//
// A backlog is what the topic held when the reader began. Only there does a record's own
// time count, to pass over runs that died long ago. If a wrong clock has a living run passed
// over, its next heartbeat puts that right.
func (l *Liveness) Hear(value []byte, now time.Time, isBacklog bool) {
	var sign signOfLife
	if json.Unmarshal(value, &sign) != nil || sign.V != Version {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	switch sign.Type {
	case TypeImport: // the runs so far were an earlier flow's
		l.runs = nil
	case TypeBegun, TypeRevertBegun, TypeHeartbeat:
		if isBacklog && now.Sub(cmp.Or(sign.At, sign.StartedAt)) > maxBacklogAge {
			return
		}
		l.runs = slices.DeleteFunc(l.runs, func(run heardRun) bool { return run.id == sign.ID })
		l.runs = append(l.runs, heardRun{id: sign.ID, heardAt: now, progress: sign.Progress})
		l.runs = l.runs[max(0, len(l.runs)-keptRuns):]
	}
}

// Progress reports whether a run that has stored no result is alive, and how far it last said that it was.
// The reader had read all of the topic at currentAsOf. Silence since then is the reader's, and does not count.
func (l *Liveness) Progress(runID string, currentAsOf time.Time) (progress Progress, alive bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, run := range l.runs {
		if run.id == runID && currentAsOf.Sub(run.heardAt) <= maxSilence {
			return run.progress, true
		}
	}
	return Progress{}, false
}
