package replay

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/stockledger/stockledger/internal/evidence"
)

// conclude gives the verdict, after the error that ended the run if there was one.
func (e *Evidence) conclude(err error) {
	e.DurationSeconds = time.Since(e.StartedAt).Round(time.Millisecond).Seconds()
	if err != nil {
		e.Error = shorten(err.Error())
	}
	switch {
	case len(e.FailedChecks) > 0:
		e.Verdict = Failed
	case e.ReconciliationPassed && e.ProjectionChanged && !e.Published:
		e.Verdict = Drift
	case err != nil:
		e.Verdict = Incomplete
	case e.ProjectionChanged:
		e.Verdict = Repaired
	case e.KeysChecked == 0:
		e.Verdict = Empty
	default:
		e.Verdict = Clean
	}
	e.putInWords()
}

// putInWords sets the texts that follow from the rest, so that an earlier release's evidence has them too.
func (e *Evidence) putInWords() {
	e.Meaning, e.Advice = e.explain(), e.advise()
	for i, c := range e.Checks {
		if c.Result == Drifted {
			e.Checks[i].Detail = explainDrift(c)
		}
	}
}

func explainDrift(c Check) string {
	copyName := "the view"
	switch c.Name {
	case CopyTable:
		copyName = "the entries' running quantity or held"
	case CopyStockTopic:
		copyName = "the stock topic"
	}
	return copyName + " differs from the history in " + english.Plural(int(c.Count), "row", "rows")
}

// Complete reports whether the replay ran to its end and skipped no check.
func (e *Evidence) Complete() bool {
	skipped := slices.ContainsFunc(e.Checks, func(c Check) bool { return c.Result == Skipped })
	return len(e.Checks) > 0 && !skipped && e.Verdict != Incomplete
}

// explain says what the verdict shows, and what it leaves out.
func (e *Evidence) explain() string {
	const copiesAgree = ", and every copy that was compared agrees with it"
	rowsDiffer := english.Plural(int(e.ChangedRows), "row differs", "rows differ")
	switch e.Verdict {
	case Clean:
		return e.explainHistory() + copiesAgree + e.explainIdlePublish() + e.explainLimits()
	case Repaired:
		repaired := english.Plural(int(e.ChangedRows), "row was", "rows were")
		return repaired + " repaired and read back" + e.explainLimits()
	case Drift:
		if e.DryRun {
			return e.explainHistory() + ", but " + rowsDiffer + " from it" + e.explainLimits()
		}
		if e.NoProcessor {
			return "nothing was published, because no processor was running; " + rowsDiffer + " from the history"
		}
		return "the publish is not confirmed, so rows may still differ from the history"
	case Failed:
		return "do not trust the stock until you have followed the runbook; nothing was changed"
	case Empty:
		if e.Request.Everything() {
			return "the ledger has no entries, so nothing was proved" + e.explainIdlePublish()
		}
		return "the scope matched nothing in the history, so nothing was proved" + e.explainIdlePublish()
	case Unfinished:
		return "the replay began and has stored no result: it is running elsewhere, was killed, or lost Kafka"
	}
	if e.NotStored {
		return "the evidence was not stored, so no alarm has ended and nothing is on record"
	}
	meaning := "the replay did not finish, so nothing was proved"
	if e.ProjectionChanged {
		meaning = "the replay did not finish, so the history is not proved; so far " + rowsDiffer + " from it"
	}
	if !e.DryRun && !e.ReconciliationPassed {
		meaning += "; nothing was published"
	}
	return meaning
}

// explainIdlePublish says what a publish did that found no drift.
func (e *Evidence) explainIdlePublish() string {
	switch {
	case e.DryRun:
		return ""
	case e.Published:
		return "; the publish found nothing to repair, and rebuilt the views as asked"
	}
	return "; the publish found nothing to repair, and changed nothing"
}

func (e *Evidence) explainHistory() string {
	history := "the history"
	if !e.Request.Everything() {
		history = "the history in the scope"
	}
	if e.Request.NoAudit {
		return history + " adds up"
	}
	return history + " is sound"
}

func (e *Evidence) explainLimits() string {
	var limits strings.Builder
	if len(e.UncomparedViews) > 0 {
		views := english.Plural(len(e.UncomparedViews), "view", "views")
		fmt.Fprintf(&limits, "; drift still stands in %s that this replay did not compare", views)
	}
	if e.Request.NoAudit {
		limits.WriteString("; it was not compared with the input")
	}
	if e.ImportedEntries > 0 {
		entries := english.Plural(int(e.ImportedEntries), "imported entry was", "imported entries were")
		fmt.Fprintf(&limits, "; %s not compared with the earlier flow's input", entries)
	}
	if e.UncheckedEntries > 0 {
		entries := english.Plural(int(e.UncheckedEntries), "entry", "entries")
		fmt.Fprintf(&limits, "; Kafka no longer holds the event of %s to compare", entries)
	}
	if e.OrdersInFlight > 0 {
		fmt.Fprintf(&limits, "; %s still in flight", english.Plural(int(e.OrdersInFlight), "order was", "orders were"))
	}
	if len(e.Lost) > 0 {
		limits.WriteString("; some input was lost, so the stock may lack it")
	}
	return limits.String()
}

// DecodeEvidence reads a replay's record in the evidence topic. Anyone may have
// written there, so it refuses what no replay can have stored.
func DecodeEvidence(record []byte) (*Evidence, error) {
	e := new(Evidence)
	if err := json.Unmarshal(record, e); err != nil {
		return nil, err
	}
	begun := e.Type == evidence.TypeBegun && e.Verdict == Unfinished && len(e.Checks) == 0
	ended := e.Type == evidence.TypeReplay && slices.Contains(Verdicts, e.Verdict) && len(e.Checks) > 0
	named := e.V == evidence.Version && e.ID != "" && e.FlowID != "" && !e.StartedAt.IsZero()
	if !named || !begun && !ended {
		return nil, errors.New("the record is not a replay's evidence")
	}
	if e.Verdict == Drift && !e.ReconciliationPassed { // it saw drift, and was cut short
		e.Verdict = Incomplete
	}
	e.Type = evidence.TypeReplay
	e.putInWords()
	return e, nil
}
