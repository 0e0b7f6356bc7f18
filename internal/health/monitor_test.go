package health_test

import (
	"errors"
	"os"
	"regexp"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stockledger/stockledger/internal/evidence"
	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/health"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/internal/progress"
	"github.com/stockledger/stockledger/replay"
)

var noon = time.Date(2026, 3, 4, 12, 0, 0, 0, time.UTC)

// soundFacts are those of an idle flow of one partition, on three brokers, some time after noon.
func soundFacts(after time.Duration) health.Facts {
	now := noon.Add(after)
	group := health.Group{
		Members:       []progress.Member{{Name: "a", Partitions: []int32{0}}},
		ProcessedAsOf: now,
		Snapshot: progress.Snapshot{
			Input: []progress.Position{{Commit: kafka.Commit{Topic: "in", Offset: 5}, End: 5}},
			Loop:  []progress.Position{{Commit: kafka.Commit{Topic: "loop"}}},
		},
	}
	input := kafka.Topic{Name: "in", Partitions: 1, Replicas: []kafka.Replicas{{Assigned: 3, InSync: 3}}}
	copies := flow.Copies{Brokers: 3, Topics: []flow.TopicCopies{{Topic: input, MinInSync: 2}}}
	return health.Facts{
		Now:                 now,
		Group:               health.Sample[health.Group]{At: now, Value: group},
		Topics:              health.Sample[health.Topics]{At: now, Value: health.Topics{Copies: copies}},
		Overdue:             health.Sample[health.Overdue]{At: now, Value: health.Overdue{AsOf: now}},
		ViewReady:           true,
		ViewCurrentAsOf:     now,
		Evidence:            health.Summary{LastReplay: &health.Replay{}, LastClean: noon},
		EvidenceCurrentAsOf: now,
	}
}

func inputOf(f *health.Facts) *progress.Position { return &f.Group.Value.Input[0] }
func copiesOf(f *health.Facts) *flow.TopicCopies { return &f.Topics.Value.Copies.Topics[0] }
func replicasOf(f *health.Facts) *kafka.Replicas { return &copiesOf(f).Replicas[0] }
func unchanged(*health.Facts)                    {}
func withWaitingInput(f *health.Facts)           { inputOf(f).End = 9 }

func withDefect(kind flow.DefectKind) func(*health.Facts) {
	return func(f *health.Facts) {
		f.Topics.Value.Defects = []flow.Defect{{Topic: "in", Kind: kind, Err: errors.New("the refusal")}}
	}
}

func withLoss(age time.Duration, cause string) func(*health.Facts) {
	loss := evidence.Loss{Span: kafka.Span{Topic: "in"}, Cause: cause, Certain: true, FoundAt: noon.Add(-age)}
	return func(f *health.Facts) { f.Evidence.OpenLosses = []evidence.Loss{loss} }
}

func withKafkaAway(f *health.Facts) {
	f.Group.Err = errors.New("timed out")
	f.Topics.Err = f.Group.Err
	f.EvidenceCurrentAsOf = time.Time{}
	f.Overdue.Value.AsOf = time.Time{}
}

func assess(m *health.Monitor, after time.Duration, change func(*health.Facts)) []health.Check {
	facts := soundFacts(after)
	change(&facts)
	return m.Assess(facts)
}

func failing(checks []health.Check) (problems []health.Problem) {
	for _, alarm := range health.Alarms(checks) {
		problems = append(problems, alarm.Problem)
	}
	return problems
}

var troubles = []struct {
	problem health.Problem
	alarm   string
	change  func(*health.Facts)
}{
	{
		problem: health.NoProcessor, alarm: "no processor is running",
		change: func(f *health.Facts) { f.Group.Value.Members = nil },
	},
	{
		problem: health.NoProcessor, alarm: "some partitions have no owner",
		change: func(f *health.Facts) { f.Group.Value.Members[0].Partitions = nil },
	},
	{
		problem: health.Lagging, alarm: "10,001 records are waiting, so stock is behind",
		change: func(f *health.Facts) {
			inputOf(f).End += 10_001
			f.Group.Value.ProcessedAsOf = time.Time{}
		},
	},
	{
		problem: health.OrderStuck, alarm: "1 order is stuck: the first",
		change: func(f *health.Facts) { f.Overdue.Value.Orders, f.Overdue.Value.FirstOrder = 1, "the first" },
	},
	{
		problem: health.HoldOverdue, alarm: "1,200 holds are overdue: the first",
		change: func(f *health.Facts) { f.Overdue.Value.Holds, f.Overdue.Value.FirstHold = 1200, "the first" },
	},
	{problem: health.TopicMissing, alarm: "the refusal", change: withDefect(flow.Missing)},
	{problem: health.TopicDamaged, alarm: "the refusal", change: withDefect(flow.Recreated)},
	{problem: health.UnsafeSetting, alarm: "the refusal", change: withDefect(flow.UnsafeSetting)},
	{
		problem: health.PartitionOffline, alarm: "in is offline in partition 0",
		change: func(f *health.Facts) { replicasOf(f).Leader = -1 },
	},
	{
		problem: health.TooFewCopies, alarm: "in has 2 replicas, and the cluster can hold 3",
		change: func(f *health.Facts) { *replicasOf(f) = kafka.Replicas{Assigned: 2, InSync: 2} },
	},
	{
		problem: health.TooFewCopies, alarm: "in has min.insync.replicas=1",
		change: func(f *health.Facts) { copiesOf(f).MinInSync = 1 },
	},
	{
		problem: health.CopiesOutOfSync, alarm: "in partition 0 has 2 of its 3 replicas in sync",
		change: func(f *health.Facts) { replicasOf(f).InSync = 2 },
	},
	{
		problem: health.CopiesOutOfSync, alarm: "in partition 0 takes no writes",
		change: func(f *health.Facts) { replicasOf(f).InSync = 1 },
	},
	{
		problem: health.Drift, alarm: "a replay found 3 drifted rows that are not repaired",
		change: func(f *health.Facts) { f.Evidence.DriftRows = 3 },
	},
	{
		problem: health.Drift, alarm: "1 drifted row that is not repaired; views with drift: k3x9",
		change: func(f *health.Facts) {
			f.Evidence.DriftRows = 1
			f.Evidence.Findings = []replay.Finding{{Drift: true, View: "k3x9"}}
		},
	},
	{
		problem: health.NoRecentCleanReplay, alarm: "the evidence topic was made anew",
		change: func(f *health.Facts) { f.Evidence.EvidenceLost = true },
	},
	{
		problem: health.ReconciliationFailed, alarm: "cannot be trusted",
		change: func(f *health.Facts) { f.Evidence.Failing = true },
	},
	{
		problem: health.InputLost, alarm: "input was deleted before it was processed",
		change: withLoss(90*24*time.Hour, evidence.Deleted),
	},
	{problem: health.InputLost, alarm: "the end of in was cut off", change: withLoss(0, evidence.Truncated)},
	{
		problem: health.NoRecentCleanReplay, alarm: "no full replay has been clean for a day",
		change: func(f *health.Facts) { f.Evidence.LastClean = noon.Add(-24 * time.Hour) },
	},
}

func TestInvariant10AnAlarmEndsOnlyWhenItsCauseIsSeenToBeGone(t *testing.T) {
	for _, trouble := range troubles {
		t.Run(trouble.alarm, func(t *testing.T) {
			var m health.Monitor
			require.Empty(t, failing(assess(&m, 0, unchanged)))

			checks := assess(&m, 0, trouble.change)
			require.Equal(t, []health.Problem{trouble.problem}, failing(checks))
			require.Contains(t, health.Alarms(checks)[0].Alarm, trouble.alarm)

			for range 2 {
				checks = assess(&m, time.Second, withKafkaAway)
				require.Equal(t, []health.Problem{health.Unchecked, trouble.problem}, failing(checks))
			}
			require.Empty(t, failing(assess(&m, 2*time.Second, unchanged)))
		})
	}
}

func TestInvariant10WhatCannotBeCheckedHasNotPassed(t *testing.T) {
	var made []health.Problem
	for _, check := range assess(new(health.Monitor), 0, withKafkaAway) {
		made = append(made, check.Problem)
	}
	require.Equal(t, []health.Problem{health.ViewStale, health.Unchecked}, made)

	for name, change := range map[string]func(*health.Facts){
		"a silent partition":   func(f *health.Facts) { inputOf(f).End = kafka.Unknown },
		"a log that was cut":   func(f *health.Facts) { inputOf(f).End = 2 },
		"orders not yet read":  func(f *health.Facts) { f.Overdue.Err = errors.New("catching up") },
		"evidence that is old": func(f *health.Facts) { f.EvidenceCurrentAsOf = noon.Add(-time.Minute) },
	} {
		assert.Equal(t, []health.Problem{health.Unchecked}, failing(assess(new(health.Monitor), 0, change)), name)
	}
}

func TestLostEvidenceClearsNoFinding(t *testing.T) {
	var m health.Monitor
	assess(&m, 0, func(f *health.Facts) { f.Evidence.DriftRows = 3 })
	checks := assess(&m, 0, func(f *health.Facts) { f.Evidence.EvidenceLost = true })
	require.Equal(t, []health.Problem{health.NoRecentCleanReplay, health.Drift}, failing(checks))
}

func TestWhatIsNoProblem(t *testing.T) {
	for name, change := range map[string]func(*health.Facts){
		"a view that is just fresh enough": func(f *health.Facts) { f.ViewCurrentAsOf = noon.Add(-30 * time.Second) },
		"a settled loss":                   func(f *health.Facts) { f.Evidence.Losses = []evidence.Loss{{}} },
		"a busy flow that keeps up": func(f *health.Facts) {
			inputOf(f).Offset, inputOf(f).End = 100_000, 200_000
		},
		"a new flow with no replay": func(f *health.Facts) {
			f.Evidence = health.Summary{}
			f.FlowOpenedAt = noon.Add(-time.Hour)
		},
		"brokers that do not report min.insync.replicas": func(f *health.Facts) {
			copiesOf(f).MinInSync = flow.NotReported
		},
	} {
		var m health.Monitor
		assess(&m, 0, unchanged)
		assert.Empty(t, failing(assess(&m, 0, change)), name)
	}
}

func TestAFlowIsNotHealthyUntilItsImportHasFinished(t *testing.T) {
	f := &flow.Flow{Record: flow.Record{CreatedAt: noon.AddDate(-1, 0, 0), Lineage: &flow.Lineage{}}}
	withNoReplay := func(facts *health.Facts) {
		facts.Evidence, facts.FlowOpenedAt, facts.Importing = health.Summary{}, health.OpenedAt(f), f.IsImporting()
	}
	var m health.Monitor
	alarms := health.Alarms(assess(&m, 0, withNoReplay))
	require.Len(t, alarms, 1)
	assert.Equal(t, flow.ErrImporting.Error(), alarms[0].Alarm)

	f.Import.FinishedAt = noon
	assert.Empty(t, failing(assess(&m, 23*time.Hour, withNoReplay)))
	assert.NotEmpty(t, failing(assess(&m, 25*time.Hour, withNoReplay)))
}

func TestAViewIsStaleUntilItIsReadyAndRecent(t *testing.T) {
	for want, change := range map[string]func(*health.Facts){
		"this server's view is still catching up":    func(f *health.Facts) { f.ViewReady = false },
		"this server's view may be 31 s out of date": func(f *health.Facts) { f.Now = noon.Add(31 * time.Second) },
	} {
		stale := health.Check{Subject: health.Subject{Problem: health.ViewStale}, Alarm: want}
		assert.Contains(t, assess(new(health.Monitor), 0, change), stale)
	}
}

func TestAParkedEventGivesItsPartitionAnotherMinute(t *testing.T) {
	withParkedEvent := func(f *health.Facts) {
		withWaitingInput(f)
		inputOf(f).Note = flow.Position{}.InputNote("", inputOf(f).End)
	}
	var m health.Monitor
	assess(&m, 0, unchanged)
	assess(&m, 0, withParkedEvent)
	require.Empty(t, failing(assess(&m, 119*time.Second, withParkedEvent)))
	require.Equal(t, []health.Problem{health.PartitionStalled}, failing(assess(&m, 2*time.Minute, withParkedEvent)))
}

func TestAPartitionIsStalledFromAMinuteOfWaitingUntilItMoves(t *testing.T) {
	stalled := []health.Problem{health.PartitionStalled}
	var m health.Monitor
	require.Empty(t, failing(assess(&m, 0, unchanged)))
	require.Empty(t, failing(assess(&m, time.Hour, withWaitingInput)), "an idle hour does not count")
	require.Empty(t, failing(assess(&m, time.Hour+59*time.Second, withWaitingInput)))
	require.Equal(t, stalled, failing(assess(&m, time.Hour+time.Minute, withWaitingInput)))

	for name, change := range map[string]func(*health.Facts){
		"Kafka is away":             withKafkaAway,
		"the partition is silent":   func(f *health.Facts) { inputOf(f).End = kafka.Unknown },
		"the log is cut":            func(f *health.Facts) { inputOf(f).End = 2 },
		"retention takes the input": func(f *health.Facts) { inputOf(f).Start, inputOf(f).End = 9, 9 },
	} {
		require.Subset(t, failing(assess(&m, 2*time.Hour, change)), stalled, name)
	}
	rewound := func(f *health.Facts) { inputOf(f).Offset = 1 }
	require.Equal(t, stalled, failing(assess(&m, 2*time.Hour, rewound)))
	require.Empty(t, failing(assess(&m, 3*time.Hour, withWaitingInput)))
}

func TestANewServerDoesNotClearAStallThatItCannotHaveSeen(t *testing.T) {
	var m health.Monitor
	checks := assess(&m, 0, withWaitingInput)
	require.Equal(t, []health.Problem{health.Unchecked}, failing(checks))
	passed := health.Check{Subject: health.Subject{Problem: health.PartitionStalled, Topic: "in", Partition: "0"}}
	require.NotContains(t, checks, passed)
	require.Equal(t, []health.Problem{health.PartitionStalled}, failing(assess(&m, time.Minute, withWaitingInput)))
}

func TestOneCopyIsEnoughOnlyWhileThereHasBeenOneBroker(t *testing.T) {
	oneCopyOn := func(brokers int) func(*health.Facts) {
		return func(f *health.Facts) {
			f.Topics.Value.Copies.Brokers = brokers
			*replicasOf(f) = kafka.Replicas{Assigned: 1, InSync: 1}
			copiesOf(f).MinInSync = 1
		}
	}
	var m health.Monitor
	require.Empty(t, failing(assess(&m, 0, oneCopyOn(1))))
	require.Equal(t, []health.Problem{health.TooFewCopies}, failing(assess(&m, 0, oneCopyOn(2))))
	require.Equal(t, []health.Problem{health.TooFewCopies}, failing(assess(&m, 0, oneCopyOn(1))))
}

func TestEachProblemHasAnAlertWithItsRunbookEntryAndIsDocumented(t *testing.T) {
	alerts, err := os.ReadFile("../../deploy/alerts.yml")
	require.NoError(t, err)
	documented, err := os.ReadFile("../../docs/metrics.md")
	require.NoError(t, err)

	rule := regexp.MustCompile(`(?s)problem="(\w+)".*?runbook_url: \S+/(docs/\S+)`)
	alerted := map[health.Problem]string{}
	for _, match := range rule.FindAllStringSubmatch(string(alerts), -1) {
		alerted[health.Problem(match[1])] = match[2]
	}
	require.Equal(t, health.Runbook, alerted)
	for _, check := range assess(new(health.Monitor), 0, unchanged) {
		assert.Contains(t, alerted, check.Problem)
		assert.Contains(t, string(documented), "| `"+string(check.Problem)+"` |")
	}
}
