package health

import (
	"encoding/json"
	"slices"
	"sync"
	"time"

	"github.com/stockledger/stockledger/internal/evidence"
	"github.com/stockledger/stockledger/replay"
)

const keptLosses = 20

// A Record is one record of the evidence topic. At most one field is set.
type Record struct {
	// Replay is a replay that has ended, and Begun one that has started.
	Replay, Begun *replay.Evidence
	Loss          *evidence.Loss
	Settlement    *evidence.Settlement
	Remade        *evidence.Remade
	// Import says that the records so far are an earlier flow's.
	Import bool
}

// Decode reads a record of the evidence topic. One of any other kind gives the zero Record.
func Decode(value []byte) Record {
	if report, err := replay.DecodeEvidence(value); err == nil {
		if report.Verdict == replay.Unfinished {
			return Record{Begun: report}
		}
		return Record{Replay: report}
	}
	if loss := evidence.DecodeLoss(value); loss != nil {
		return Record{Loss: loss}
	}
	if settlement := evidence.DecodeSettlement(value); settlement != nil {
		return Record{Settlement: settlement}
	}
	var remade evidence.Remade
	if json.Unmarshal(value, &remade) == nil && remade.Type == evidence.TypeRemade {
		return Record{Remade: &remade}
	}
	return Record{Import: evidence.IsImport(value)}
}

// A Summary is what the evidence topic adds up to, whoever ran the replays.
type Summary struct {
	// LastReplay is the last to begin or end. It is nil until there is one.
	LastReplay *Replay
	// LastFull is when the last replay of everything began that skipped no check.
	LastFull time.Time
	// LastClean is when the last of those began that left no drift and no failed check.
	LastClean time.Time
	// Findings are what replays have found, and no later one has seen to be gone.
	Findings []replay.Finding
	// DriftRows counts the drifted rows among them.
	DriftRows int64
	// Failing says that a failed reconciliation check is among them.
	Failing bool
	// EvidenceLost says that the evidence topic was made anew, and that no full
	// replay has run since to find again what it held.
	EvidenceLost bool
	// StockLost says the same of the stock topic, which that replay would find to lack keys.
	StockLost bool
	// Losses are the latest few, newest first. OpenLosses are the latest few that are not settled.
	Losses, OpenLosses []evidence.Loss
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
	mu           sync.Mutex
	lastReplay   *Replay
	lastFull     time.Time
	lastClean    time.Time
	evidenceLost bool
	stockLost    bool
	losses       []evidence.Loss
	openLosses   []evidence.Loss
	findings     replay.OpenFindings
}

// Add takes in the next record.
func (t *Tracker) Add(record Record) {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch {
	case record.Loss != nil:
		t.losses = withLoss(t.losses, *record.Loss)
		t.openLosses = withLoss(t.openLosses, *record.Loss)
	case record.Settlement != nil:
		t.openLosses = record.Settlement.Apply(t.openLosses)
	case record.Remade != nil:
		t.evidenceLost = t.evidenceLost || record.Remade.WasEvidence()
		t.stockLost = t.stockLost || record.Remade.Topic == record.Remade.Flow.Stock()
	case record.Import:
		t.lastReplay, t.lastFull, t.lastClean = nil, time.Time{}, time.Time{}
		t.stockLost = false
		t.findings.MoveToNewFlow()
	case record.Begun != nil:
		t.noteLast(record.Begun)
		t.findings.Begin(record.Begun)
	case record.Replay != nil:
		t.noteLast(record.Replay)
		t.noteFull(record.Replay)
		t.findings.End(record.Replay)
	}
}

// Summary returns what the records so far add up to.
func (t *Tracker) Summary() Summary {
	t.mu.Lock()
	defer t.mu.Unlock()
	summary := Summary{
		LastReplay:   t.lastReplay,
		LastFull:     t.lastFull,
		LastClean:    t.lastClean,
		Findings:     t.findings.List(),
		EvidenceLost: t.evidenceLost,
		StockLost:    t.stockLost,
		Losses:       slices.Clone(t.losses),
		OpenLosses:   slices.Clone(t.openLosses),
	}
	for _, finding := range summary.Findings {
		if finding.Drift {
			summary.DriftRows += finding.Count
		} else {
			summary.Failing = true
		}
	}
	return summary
}

// withLoss goes by the time of finding, so that a copy of an old record cannot push a recent one out.
func withLoss(losses []evidence.Loss, loss evidence.Loss) []evidence.Loss {
	losses = slices.Insert(losses, 0, loss)
	slices.SortStableFunc(losses, func(a, b evidence.Loss) int { return b.FoundAt.Compare(a.FoundAt) })
	return losses[:min(len(losses), keptLosses)]
}

func (t *Tracker) noteLast(report *replay.Evidence) {
	t.lastReplay = &Replay{
		ID:          report.ID,
		Verdict:     report.Verdict,
		Scope:       report.Request.Describe(),
		StartedAt:   report.StartedAt,
		KeysChecked: report.KeysChecked,
	}
}

func (t *Tracker) noteFull(report *replay.Evidence) {
	if !report.Request.Everything() || !report.Complete() {
		return
	}
	t.evidenceLost, t.stockLost = false, false
	if report.StartedAt.After(t.lastFull) {
		t.lastFull = report.StartedAt
	}
	clean := report.Verdict != replay.Drift && report.Verdict != replay.Failed
	if clean && report.StartedAt.After(t.lastClean) {
		t.lastClean = report.StartedAt
	}
}
