package health

import (
	"encoding/json"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/stockledger/stockledger/internal/evidence"
	"github.com/stockledger/stockledger/replay"
)

const keptLosses = 20

// A Record is one record of the evidence topic. At most one field is set.
type Record struct {
	Replay *replay.Evidence
	Loss   *evidence.Loss
}

// Decode reads a record of the evidence topic. One of any other kind gives the zero Record.
func Decode(value []byte) Record {
	var loss evidence.Loss
	if err := json.Unmarshal(value, &loss); err == nil && loss.Type == evidence.TypeLost {
		return Record{Loss: &loss}
	}
	var report replay.Evidence
	err := json.Unmarshal(value, &report)
	if err == nil && report.Type == evidence.TypeReplay && slices.Contains(replay.Verdicts, report.Verdict) {
		return Record{Replay: &report}
	}
	return Record{}
}

// A Summary is what the evidence topic adds up to, whoever ran the replays.
type Summary struct {
	// LastReplay is nil until there is one.
	LastReplay *Replay
	// LastFull is when the last replay of everything began that was not cut short.
	LastFull time.Time
	// LastClean is when the last of those began that left no drift and no failed check.
	LastClean time.Time
	// DriftRows counts the drifted rows that no later replay has found repaired.
	DriftRows int64
	// Failing says that a reconciliation check has failed, and has not passed since.
	Failing bool
	// Losses are the latest few, newest first.
	Losses []evidence.Loss
}

// A Replay is the head of one replay's evidence.
type Replay struct {
	ID          string
	Verdict     replay.Verdict
	Scope       string
	StartedAt   time.Time
	KeysChecked int64
}

// A Tracker adds up the records of the evidence topic, in their order.
// The zero Tracker has seen none. It is safe for concurrent use.
type Tracker struct {
	mu         sync.Mutex
	lastReplay *Replay
	lastFull   time.Time
	lastClean  time.Time
	losses     []evidence.Loss
	// findings holds what replays have found and none has cleared, by the name of the check.
	findings map[string]finding
}

// A finding is a failed check, or drift that was not repaired.
type finding struct {
	// scope is what a later replay must cover to clear it, unless that replay covers everything.
	scope  string
	result replay.Result
	count  int64
}

// Add takes in the next record.
func (t *Tracker) Add(record Record) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if record.Loss != nil {
		t.losses = slices.Insert(t.losses, 0, *record.Loss)
		t.losses = t.losses[:min(len(t.losses), keptLosses)]
	}
	if record.Replay != nil {
		t.noteReplay(record.Replay)
		// Clearing comes first, so that a sound view cannot clear another view's drift in the same replay.
		t.clearFindings(record.Replay)
		t.openFindings(record.Replay)
	}
}

// Summary returns what the records so far add up to.
func (t *Tracker) Summary() Summary {
	t.mu.Lock()
	defer t.mu.Unlock()
	summary := Summary{
		LastReplay: t.lastReplay,
		LastFull:   t.lastFull,
		LastClean:  t.lastClean,
		Losses:     slices.Clone(t.losses),
	}
	for _, open := range t.findings {
		if open.result == replay.Drifted {
			summary.DriftRows += open.count
		} else {
			summary.Failing = true
		}
	}
	return summary
}

func (t *Tracker) noteReplay(report *replay.Evidence) {
	t.lastReplay = &Replay{
		ID:          report.ID,
		Verdict:     report.Verdict,
		Scope:       report.Request.String(),
		StartedAt:   report.StartedAt,
		KeysChecked: report.KeysChecked,
	}
	if !report.Request.Everything() || report.Verdict == replay.Incomplete {
		return
	}
	t.lastFull = report.StartedAt
	if report.Verdict != replay.Drift && report.Verdict != replay.Failed {
		t.lastClean = report.StartedAt
	}
}

// clearFindings drops each finding that the replay covered, checked and did not find again.
func (t *Tracker) clearFindings(report *replay.Evidence) {
	for _, check := range report.Checks {
		if check.Result == replay.Skipped || isFinding(report, check) {
			continue
		}
		name := findingName(check)
		if report.Request.Everything() || t.findings[name].scope == report.Request.String() {
			delete(t.findings, name)
		}
	}
}

func (t *Tracker) openFindings(report *replay.Evidence) {
	if t.findings == nil {
		t.findings = map[string]finding{}
	}
	scope := report.Request.String()
	for _, check := range report.Checks {
		if !isFinding(report, check) {
			continue
		}
		name := findingName(check)
		if earlier, open := t.findings[name]; open && earlier.scope != scope {
			// The trouble reaches beyond one scope. Only a replay of everything
			// clears this finding, and the rest of this replay's.
			scope = new(replay.Scope).String()
		}
		t.findings[name] = finding{scope: scope, result: check.Result, count: check.Count}
	}
}

func isFinding(report *replay.Evidence, check replay.Check) bool {
	unrepairedDrift := check.Result == replay.Drifted && !report.Published
	return unrepairedDrift || check.Result == replay.CheckFailed
}

// findingName drops the URL from a check named "view URL", since one view goes by many URLs.
func findingName(check replay.Check) string {
	name, _, _ := strings.Cut(check.Name, " ")
	return name
}
