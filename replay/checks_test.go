package replay

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/stockledger/stockledger/internal/progress"
	"github.com/stockledger/stockledger/ledger"
)

func TestCheckLogWhole(t *testing.T) {
	require.Empty(t, checkLogWhole(&logState{}))
	require.Contains(t, checkLogWhole(&logState{start: 3}), "first 3 offsets")
	require.Contains(t, checkLogWhole(&logState{compacted: true}), "compaction")
}

func TestEachRecordCheckLooksOnlyAtItsOwnFlaw(t *testing.T) {
	r := &foldedRecord{fold: ledger.Fold{Partitions: 1}}
	r.Before.Seq, r.entry.Seq = 4, 2
	details := func() []string { return []string{checkDecodes(r), checkOwner(r), checkSeq(r)} }

	r.Flaws = ledger.Misstated | ledger.OutsideTransaction | ledger.Overflows
	require.Equal(t, []string{"", "", ""}, details())
	r.Flaws = ledger.WrongPartition
	require.Equal(t, []string{"", "the key belongs on partition 0", ""}, details())
	r.Flaws = ledger.OutOfSequence
	require.Equal(t, []string{"", "", "seq 2 comes where 5 should"}, details())
	r.Flaws, r.decodeErr = 0, errors.New("not JSON")
	require.Equal(t, []string{"not JSON", "", ""}, details())
}

func TestCheckSource(t *testing.T) {
	// The flow starts at offset 5, and the input has been deleted up to 10.
	input := &audit{input: []progress.Position{{Floor: 5, Start: 10}}, past: &past{}}
	const sourced, notThatEvent = counted | needsSource, "is not that event"
	for name, c := range map[string]struct {
		flags     markFlags
		source    location
		noAudit   bool
		detail    string
		unchecked int64
	}{
		"its event was found":    {flags: sourced | sourceFound, source: 10},
		"it needs no source":     {flags: counted},
		"already named":          {flags: faulted | outsideTransaction},
		"no audit":               {flags: sourced, source: 10, noAudit: true},
		"its event was deleted":  {flags: sourced, source: 9, unchecked: 1},
		"outside a transaction":  {flags: outsideTransaction, noAudit: true, detail: "not written in a transaction"},
		"overflowing":            {noAudit: true, detail: "outside 64 bits"},
		"no source":              {flags: counted | noSource, noAudit: true, detail: "names no input record"},
		"another event is there": {flags: sourced, source: 10, detail: notThatEvent},
		"before the flow began":  {flags: sourced, source: 4, detail: notThatEvent},
		"no such partition":      {flags: sourced, source: locate(1, 9), detail: notThatEvent},
	} {
		j := &joiner{inspection: &inspection{audit: input}}
		if c.noAudit {
			j.audit = nil
		}
		detail, err := checkSource(j, &joinedEntry{mark: mark{flags: c.flags, source: c.source}})
		require.NoError(t, err)
		require.Equal(t, c.detail == "", detail == "", "%s: %s", name, detail)
		require.Contains(t, detail, c.detail, name)
		require.Equal(t, c.unchecked, j.counts.uncheckedSources, name)
	}
}

func TestCopyDrift(t *testing.T) {
	// The history sums to 10 after seq 1, to 7 after seq 2, which is the fixed end, and to 9 after seq 3.
	end, ahead := Row{Quantity: 7, Seq: 2}, Row{Quantity: 9, Seq: 3}
	for name, c := range map[string]struct {
		copy         copyState
		noHistory    bool
		correctedSeq int64
		problem      string
	}{
		"equal":               {copy: copyState{row: end, want: end}},
		"ahead":               {copy: copyState{row: ahead, want: ahead}},
		"in neither":          {noHistory: true},
		"corrected meanwhile": {copy: copyState{row: Row{Quantity: 8, Seq: 2}, want: end}, correctedSeq: 3},
		"wrong":               {copy: copyState{row: Row{Quantity: 8, Seq: 2}, want: end}, problem: "wrong"},
		"ahead and wrong":     {copy: copyState{row: Row{Quantity: 7, Seq: 3}, want: ahead}, problem: "wrong"},
		"wrongly held":        {copy: copyState{row: Row{Quantity: 7, Held: 1, Seq: 2}, want: end}, problem: "wrong"},
		"behind": {
			copy: copyState{row: Row{Quantity: 10, Seq: 1}, want: Row{Quantity: 10, Seq: 1}}, problem: "behind",
		},
		"missing":          {problem: "missing"},
		"at an unused seq": {copy: copyState{row: Row{Quantity: 7, Seq: 99}}, problem: "phantom"},
		"with no history":  {copy: copyState{row: end}, noHistory: true, problem: "phantom"},
		"unreadable":       {copy: copyState{row: Row{Seq: unreadableSeq}}, problem: "unreadable"},
	} {
		k := &keyState{checked: end, correctedSeq: c.correctedSeq, copies: []copyState{c.copy}}
		if c.noHistory {
			k.checked = Row{}
		}
		change := copyDrift(0)(k)
		if c.problem == "" {
			require.Nil(t, change, name)
			continue
		}
		require.NotNil(t, change, name)
		require.Equal(t, c.problem, change.Problem, name)
		require.Equal(t, c.noHistory, change.After == nil, name)
	}
}

func TestVerdicts(t *testing.T) {
	failed, interrupted := []string{CheckSeq}, errors.New("interrupted")
	for _, c := range []struct {
		evidence Evidence
		err      error
		want     Verdict
	}{
		{evidence: Evidence{KeysChecked: 1}, want: Clean},
		{evidence: Evidence{Rejected: 1}, want: Empty},
		{want: Empty},
		{evidence: Evidence{KeysChecked: 1}, err: interrupted, want: Incomplete},
		{evidence: Evidence{ProjectionChanged: true, ReconciliationPassed: true}, want: Drift},
		{evidence: Evidence{ProjectionChanged: true, ReconciliationPassed: true}, err: interrupted, want: Drift},
		{evidence: Evidence{ProjectionChanged: true}, err: interrupted, want: Incomplete},
		{evidence: Evidence{ProjectionChanged: true, Published: true}, want: Repaired},
		{evidence: Evidence{ProjectionChanged: true, FailedChecks: failed}, err: interrupted, want: Failed},
	} {
		c.evidence.conclude(c.err)
		require.Equal(t, c.want, c.evidence.Verdict, "%+v", c.evidence)
		require.Equal(t, c.err != nil, c.evidence.Error != "")
	}
}

func TestFindingsCountEveryFaultAndKeepASample(t *testing.T) {
	checks := newChecks(nil)
	found := newFindings(checks)
	found.fail(checks[0], Fault{}, "")
	require.False(t, found.failed())

	for range 1000 {
		found.fail(checks[0], Fault{Key: string(make([]byte, 5000))}, "wrong")
		found.drift(checks[1], Change{})
	}
	require.True(t, found.failed())
	result := found.results[checks[0]]
	require.EqualValues(t, 1000, result.Count)
	require.Len(t, result.Faults, maxFaults)
	require.Len(t, result.Faults[0].Key, maxTextBytes)
	require.EqualValues(t, 1000, found.changedRows)
	require.Len(t, found.changes, maxChanges)
}
