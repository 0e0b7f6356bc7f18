package health

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/stockledger/stockledger/internal/evidence"
)

const (
	// cleanReplayLasts is how long a clean replay vouches for a flow. Nothing else
	// finds drift or skipped input, so without one the flow is not known to be sound.
	cleanReplayLasts = 24 * time.Hour
)

func checkEvidence(a *assessment, facts Facts) {
	if facts.EvidenceCurrentAsOf.IsZero() {
		// What has been read so far may have been cleared since.
		a.cannotCheck("this server has not been able to read all the evidence yet")
		return
	}
	age := facts.Now.Sub(facts.EvidenceCurrentAsOf)
	current := age <= MaxStaleness
	if !current {
		a.cannotCheck(fmt.Sprintf("this server's copy of the evidence may be %.0f s out of date", age.Seconds()))
	}
	addIfKnown := func(problem Problem, alarm string, absenceIsKnown bool) {
		if alarm != "" || absenceIsKnown {
			a.add(Subject{Problem: problem}, alarm)
		}
	}
	summary := facts.Evidence
	// An evidence topic that was made anew is silent about what replays had found.
	complete := current && !summary.EvidenceLost
	replayed := summary.LastReplay != nil
	addIfKnown(ReconciliationFailed, failureAlarm(summary), complete && replayed)
	addIfKnown(Drift, driftAlarm(summary), complete && replayed)
	addIfKnown(InputLost, lossAlarm(summary.OpenLosses), complete)
	addIfKnown(NoRecentCleanReplay, cleanReplayAlarm(facts), current)
}

func failureAlarm(summary Summary) string {
	if !summary.Failing {
		return ""
	}
	return "a replay found that the history or the input cannot be trusted; see `stockledger evidence`"
}

func driftAlarm(summary Summary) string {
	if summary.StockLost {
		return "the stock topic was made anew, and lacks keys until `stockledger replay --publish` has run"
	}
	if summary.DriftRows <= 0 {
		return ""
	}
	rows := english.Plural(int(summary.DriftRows), "drifted row that is", "drifted rows that are")
	alarm := "a replay found " + rows + " not repaired"
	var views []string
	for _, finding := range summary.Findings {
		if finding.Drift && finding.View != "" {
			views = append(views, finding.View)
		}
	}
	slices.Sort(views)
	views = slices.Compact(views)
	if len(views) > 0 {
		alarm += "; views with drift: " + strings.Join(views, ", ")
	}
	return alarm
}

func lossAlarm(losses []evidence.Loss) string {
	var causes []string
	for _, loss := range losses {
		cause := describeCause(loss)
		if !slices.Contains(causes, cause) {
			causes = append(causes, cause)
		}
	}
	return strings.Join(causes, "; ")
}

func describeCause(loss evidence.Loss) string {
	switch {
	case loss.Cause == evidence.Truncated:
		return "the end of " + loss.Topic + " was cut off, and records may have gone with it unprocessed"
	case loss.Cause == evidence.Recreated:
		return loss.Topic + " was recreated, and records may have gone with it unprocessed"
	case loss.Certain:
		return "input was deleted before it was processed"
	}
	return "input may have been deleted before it was processed"
}

func cleanReplayAlarm(facts Facts) string {
	if facts.Evidence.EvidenceLost {
		return "the evidence topic was made anew, and no full replay has run since"
	}
	isRecent := func(at time.Time) bool { return facts.Now.Sub(at) < cleanReplayLasts }
	if isRecent(facts.Evidence.LastClean) || isRecent(facts.FlowOpenedAt) || facts.Importing {
		return ""
	}
	return "no full replay has been clean for a day"
}
