package health_test

import (
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stockledger/stockledger/internal/evidence"
	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/health"
	"github.com/stockledger/stockledger/replay"
)

const everySeller = ""

func replayOf(sellerID string, checks ...replay.Check) health.Record {
	request := replay.Request{Scope: replay.Scope{SellerID: sellerID}}
	return health.Record{Replay: &replay.Evidence{Request: request, Checks: checks}}
}

func drifted(name string, rows int64) replay.Check {
	return replay.Check{Name: name, Result: replay.Drifted, Count: rows}
}

func passed(name string) replay.Check { return replay.Check{Name: name, Result: replay.Passed} }

func summaryOf(records ...health.Record) health.Summary {
	var tracker health.Tracker
	for _, record := range records {
		tracker.Add(record)
	}
	return tracker.Summary()
}

func TestDriftStaysUntilAReplayCoversIt(t *testing.T) {
	found := replayOf("acme", drifted("table", 3))
	repaired := replayOf("acme", drifted("table", 3))
	repaired.Replay.Published = true
	skipped := replayOf(everySeller, replay.Check{Name: "table", Result: replay.Skipped})

	assert.EqualValues(t, 3, summaryOf(found).DriftRows)
	assert.EqualValues(t, 3, summaryOf(found, replayOf("other", passed("table"))).DriftRows, "another scope")
	assert.EqualValues(t, 3, summaryOf(found, replayOf("acme", passed("stock_topic"))).DriftRows, "another copy")
	assert.EqualValues(t, 3, summaryOf(found, skipped).DriftRows, "a skipped check")
	assert.EqualValues(t, 3, summaryOf(found, found).DriftRows, "the same drift again")
	assert.EqualValues(t, 5, summaryOf(found, replayOf("acme", drifted("stock_topic", 2))).DriftRows, "two copies")
	assert.Zero(t, summaryOf(found, replayOf("acme", passed("table"))).DriftRows, "the same scope")
	assert.Zero(t, summaryOf(found, replayOf(everySeller, passed("table"))).DriftRows, "everything")
	assert.Zero(t, summaryOf(found, repaired).DriftRows, "a repair")
}

func TestAnImportEndsOnlyWhatWasAboutTheEarlierFlowsCopies(t *testing.T) {
	imported := health.Decode([]byte(`{"v":1,"type":"import"}`))
	clean := replayOf(everySeller, passed("seq"))
	clean.Replay.StartedAt = time.Now()
	require.NotZero(t, summaryOf(clean).LastClean)
	remade := health.Record{Remade: &evidence.Remade{Flow: flow.Default, Topic: flow.Default.Stock()}}
	copies := replayOf(everySeller, drifted("stock_topic", 2), drifted("view http://old", 3))
	assert.Zero(t, summaryOf(clean, copies, remade, imported))
	assert.NotZero(t, summaryOf(copies, health.Decode([]byte(`{"v":1,"type":"checkpoint"}`))).DriftRows)

	history := replayOf(everySeller, drifted("table", 1), replay.Check{Name: "seq", Result: replay.CheckFailed})
	samePartition := replayOf(everySeller, passed("table"), passed("seq"))
	history.Replay.Request.Partitions, samePartition.Replay.Request.Partitions = []int32{1}, []int32{1}
	summary := summaryOf(history, health.Record{Loss: &evidence.Loss{}}, imported, samePartition)
	assert.True(t, summary.Failing)
	assert.EqualValues(t, 1, summary.DriftRows)
	assert.Len(t, summary.OpenLosses, 1)
	assert.Empty(t, summaryOf(history, imported, replayOf(everySeller, passed("table"), passed("seq"))).Findings)
}

func TestDriftInTwoScopesNeedsAReplayOfEverything(t *testing.T) {
	records := []health.Record{
		replayOf("acme", drifted("table", 3)),
		replayOf("other", drifted("table", 1)),
		replayOf("other", passed("table")),
	}
	assert.Positive(t, summaryOf(records...).DriftRows)

	records = append(records, replayOf(everySeller, passed("table")))
	assert.Zero(t, summaryOf(records...).DriftRows)
}

func ofView(id string, check replay.Check) replay.Check {
	check.ViewID = id
	return check
}

func TestEachViewHasItsOwnFinding(t *testing.T) {
	found := replayOf(everySeller, ofView("a", drifted("view http://a", 2)), ofView("b", passed("view http://b")))
	after := func(check replay.Check) int64 { return summaryOf(found, replayOf(everySeller, check)).DriftRows }
	assert.Equal(t, "a", summaryOf(found).Findings[0].View)
	assert.EqualValues(t, 2, after(ofView("b", passed("view http://b"))), "another server")
	assert.EqualValues(t, 2, after(ofView("b", passed("view http://a"))), "another server at that address")
	assert.Zero(t, after(ofView("a", passed("view a:8080"))), "the same server at another address")

	retiring := replayOf(everySeller, passed("table"))
	retiring.Replay.Request.RetireViews = []string{"a"}
	assert.Zero(t, summaryOf(found, retiring).DriftRows)

	withoutID := replayOf(everySeller, drifted("view http://a", 2))
	assert.EqualValues(t, 2, summaryOf(withoutID, replayOf(everySeller, passed("view http://b"))).DriftRows)
	assert.Zero(t, summaryOf(withoutID, replayOf(everySeller, ofView("a", passed("view http://a")))).DriftRows)
}

func TestAReplayThatBeganBeforeAFindingDoesNotEndIt(t *testing.T) {
	found := replayOf(everySeller, drifted("table", 3))
	found.Replay.StartedAt = noon
	sound := replayOf(everySeller, passed("table"))
	sound.Replay.ID = "sound"
	begun := health.Record{Begun: sound.Replay}

	sound.Replay.StartedAt = noon.Add(time.Hour)
	assert.EqualValues(t, 3, summaryOf(begun, found, sound).DriftRows, "its clock is ahead")
	assert.EqualValues(t, 3, summaryOf(begun, sound, found, begun, sound).DriftRows, "its records are copied")
	sound.Replay.StartedAt = noon.Add(-time.Hour)
	assert.Zero(t, summaryOf(found, begun, sound).DriftRows, "its clock is behind")
	assert.EqualValues(t, 3, summaryOf(found, sound).DriftRows, "only its clock says when it began")
}

func TestLostEvidenceIsAnAlarmUntilAFullReplay(t *testing.T) {
	remade := func(topic string) health.Record {
		return health.Record{Remade: &evidence.Remade{Flow: "inventory", Topic: topic}}
	}
	lost := remade("inventory.evidence.v1")
	unaudited := replayOf(everySeller, replay.Check{Name: "input_audit", Result: replay.Skipped})
	assert.False(t, summaryOf(remade("inventory.rejected.v1")).EvidenceLost)
	assert.True(t, summaryOf(lost, replayOf("acme", passed("seq")), unaudited).EvidenceLost)
	assert.False(t, summaryOf(lost, replayOf(everySeller, passed("seq"))).EvidenceLost)
}

func TestAFailedCheckIsNotDriftAndNoRepairClearsIt(t *testing.T) {
	failed := replayOf(everySeller, replay.Check{Name: "seq", Result: replay.CheckFailed, Count: 7})
	failed.Replay.Published = true
	assert.True(t, summaryOf(failed).Failing)
	assert.Zero(t, summaryOf(failed).DriftRows)
	assert.False(t, summaryOf(failed, replayOf(everySeller, passed("seq"))).Failing)
}

func TestOnlyFinishedReplaysOfEverythingAreFullOrClean(t *testing.T) {
	at := func(hour int) time.Time { return noon.Add(time.Duration(hour) * time.Hour) }
	ended := func(hour int, sellerID string, verdict replay.Verdict) health.Record {
		record := replayOf(sellerID, passed("seq"))
		record.Replay.StartedAt = at(hour)
		record.Replay.Verdict = verdict
		return record
	}
	summary := summaryOf(
		ended(1, everySeller, replay.Repaired),
		ended(2, everySeller, replay.Failed),
		ended(3, everySeller, replay.Drift),
		ended(4, everySeller, replay.Incomplete),
		ended(5, "acme", replay.Clean),
	)
	assert.Equal(t, at(1), summary.LastClean)
	assert.Equal(t, at(3), summary.LastFull)
	assert.Equal(t, &health.Replay{Verdict: replay.Clean, Scope: `seller "acme"`, StartedAt: at(5)}, summary.LastReplay)
}

func TestTheLatestLossesAreKeptNewestFirst(t *testing.T) {
	var records []health.Record
	for i := range 25 {
		records = append(records, health.Record{Loss: &evidence.Loss{ID: strconv.Itoa(i)}})
	}
	losses := summaryOf(records...).Losses
	require.Len(t, losses, 20)
	assert.Equal(t, "24", losses[0].ID)
	assert.Equal(t, "5", losses[19].ID)
}

func TestASettlementEndsOnlyTheLossesThatTheOperatorSaw(t *testing.T) {
	lossAt := func(second int64) health.Record {
		return health.Record{Loss: &evidence.Loss{FoundAt: time.Unix(second, 0)}}
	}
	settled := health.Record{Settlement: &evidence.Settlement{FoundUpTo: time.Unix(2, 0)}}
	summary := summaryOf(lossAt(1), lossAt(2), lossAt(3), settled, lossAt(0))
	assert.Len(t, summary.Losses, 4)
	assert.Equal(t, []evidence.Loss{*lossAt(3).Loss, *lossAt(0).Loss}, summary.OpenLosses)
}

func TestDecodeKnowsReplaysAndLosses(t *testing.T) {
	const head = `{"v":1,"id":"r1","flowId":"f1","startedAt":"2026-03-04T12:00:00Z",`
	const checks = `"checks":[{"name":"seq","result":"passed"}]}`
	assert.NotNil(t, health.Decode([]byte(head+`"type":"replay","verdict":"clean",`+checks)).Replay)
	assert.NotNil(t, health.Decode([]byte(head+`"type":"replay_begun","verdict":"unfinished"}`)).Begun)
	assert.EqualValues(t, 9, health.Decode([]byte(`{"type":"lost_input","to":9}`)).Loss.To)
	for _, other := range []string{
		``, `[]`, `{"type":"set_aside"}`,
		`{"type":"replay","verdict":"clean",` + checks,
		head + `"type":"replay","verdict":"clean"}`,
		head + `"type":"replay","verdict":"running",` + checks,
	} {
		assert.Zero(t, health.Decode([]byte(other)), other)
	}
}
