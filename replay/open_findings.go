package replay

import (
	"cmp"
	"slices"
	"time"
)

// keptBeginnings bounds what is remembered of replays that never end.
const keptBeginnings = 256

// maxCount keeps the counts in junk records from overflowing a sum, and so hiding real ones.
const maxCount = 1 << 40

// A Finding is a failed check, or drift that was not repaired.
type Finding struct {
	// Check is the check's name in the replay that last found it, which is ReplayID.
	Check, ReplayID string
	// View is the id of the view that has drifted, if it is one.
	View string
	// Scope is what a later replay must cover to end it, unless that replay covers everything.
	Scope string
	Drift bool
	Count int64
}

// OpenFindings holds each Finding until a replay has seen its own cause to be gone.
// The zero OpenFindings has seen no replay.
type OpenFindings struct {
	open map[subject]openFinding
	// records counts the replays' records, which gives them an order that needs no clock.
	records    int64
	beginnings []moment
}

// A subject is a check, or a view whatever its URL.
type subject struct{ check, view string }

func subjectOf(check Check) subject {
	if view := check.View(); view != "" {
		return subject{view: view}
	}
	return subject{check: check.Name}
}

type openFinding struct {
	Finding
	found moment
}

// A moment is when a replay began or ended.
type moment struct {
	replayID string
	// record is its place in the evidence topic, or zero if it has no record there.
	record int64
	at     time.Time
}

func (m moment) isAfter(other moment) bool {
	if m.record > 0 {
		return m.record > other.record
	}
	return !m.at.Before(other.at)
}

// Begin takes in the record of a replay's beginning. Give all records in the order of the evidence topic.
func (f *OpenFindings) Begin(report *Evidence) {
	f.records++
	f.beginnings = append(f.beginnings, moment{replayID: report.ID, record: f.records})
	f.beginnings = f.beginnings[max(0, len(f.beginnings)-keptBeginnings):]
}

func (f *OpenFindings) beginningOf(report *Evidence) moment {
	i := slices.IndexFunc(f.beginnings, func(m moment) bool { return m.replayID == report.ID })
	if i < 0 {
		return moment{at: report.StartedAt}
	}
	return f.beginnings[i]
}

// End takes in a replay's result.
func (f *OpenFindings) End(report *Evidence) {
	f.records++
	for _, view := range report.RetiredViews() {
		delete(f.open, subject{view: view})
	}
	// Closing comes first, so that what the replay found again stays open.
	for _, check := range report.Checks {
		f.closeIfCovered(report, check, subjectOf(check))
		// Drift may have been found under the URL before the server had an id.
		check.ViewID = ""
		f.closeIfCovered(report, check, subjectOf(check))
	}
	for _, check := range report.Checks {
		if check.Result == CheckFailed || check.Result == Drifted && !report.Published {
			f.keep(report, check)
		}
	}
}

// closeIfCovered drops a finding if the check has looked at all of it again, after it was found.
func (f *OpenFindings) closeIfCovered(report *Evidence, check Check, of subject) {
	open, isOpen := f.open[of]
	if !isOpen {
		return
	}
	// A check that found something may have been cut short, and then its count is too low.
	ranToTheEnd := check.Result == Passed || check.Count > 0 && report.Error == ""
	coversScope := report.Request.Everything() || report.Request.String() == open.Scope
	if ranToTheEnd && coversScope && f.beginningOf(report).isAfter(open.found) {
		delete(f.open, of)
	}
}

func (f *OpenFindings) keep(report *Evidence, check Check) {
	finding := Finding{
		Check:    check.Name,
		ReplayID: report.ID,
		View:     check.View(),
		Scope:    report.Request.String(),
		Drift:    check.Result == Drifted,
		Count:    min(max(check.Count, 1), maxCount),
	}
	if earlier, isOpen := f.open[subjectOf(check)]; isOpen {
		finding.Count = max(finding.Count, earlier.Count)
		if earlier.Scope != finding.Scope { // the trouble reaches beyond one scope
			finding.Scope = new(Scope).String()
		}
	}
	if f.open == nil {
		f.open = map[subject]openFinding{}
	}
	took := time.Duration(report.DurationSeconds * float64(time.Second))
	ended := moment{replayID: report.ID, record: f.records, at: report.StartedAt.Add(took)}
	f.open[subjectOf(check)] = openFinding{Finding: finding, found: ended}
}

// MoveToNewFlow ends the drift of the earlier flow's stock topic and views, since the new flow has
// its own. What was found in the history has come with it.
func (f *OpenFindings) MoveToNewFlow() {
	for of, open := range f.open {
		if of.view != "" || of.check == CopyStockTopic {
			delete(f.open, of)
			continue
		}
		open.Scope = new(Scope).String() // its partitions and offsets now hold other keys
		f.open[of] = open
	}
}

// List returns the open findings, by check and view.
func (f *OpenFindings) List() (list []Finding) {
	for _, open := range f.open {
		list = append(list, open.Finding)
	}
	slices.SortFunc(list, func(a, b Finding) int {
		return cmp.Or(cmp.Compare(a.Check, b.Check), cmp.Compare(a.View, b.View))
	})
	return list
}
