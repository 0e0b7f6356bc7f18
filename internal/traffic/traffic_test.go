package traffic

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/stockledger/stockledger/ledger"
)

var noon = time.Date(2026, 3, 4, 12, 0, 0, 0, time.UTC)

func meterFromNoon() *Meter {
	m := new(Meter)
	m.Tick(noon)
	return m
}

func noteAfter(m *Meter, sinceNoon time.Duration) (Note, string) {
	m.Tick(noon.Add(sinceNoon))
	return m.Latest()
}

func resent(seller string, n int64) *Tally {
	return &Tally{Resent: n, Sellers: map[string]int64{seller: n}}
}

func TestANoteHasTheRatesOfItsOwnWindow(t *testing.T) {
	m := meterFromNoon()
	rejected := map[ledger.Reason]int64{ledger.Conflict: 2, "malformed": 4}
	m.Count(&Tally{Accepted: 10, Forwarded: 99, Redelivered: 1, Rejected: rejected})
	m.Count(resent("acme", 2))
	note, _ := noteAfter(m, rateWindow/2)
	require.Zero(t, note, "the window is not over")

	_, encoded := noteAfter(m, 3*time.Second)
	require.JSONEq(t, `{"at":"2026-03-04T12:00:03Z","accepted":3.3,"duplicates":1,"rejected":2,
		"storm":{"redelivered":1,"resent":2,"sellers":[{"sellerId":"acme","duplicates":2}]}}`, encoded)

	m.Count(&Tally{Accepted: 7})
	note, _ = noteAfter(m, 4*time.Second)
	require.Equal(t, 7.0, note.Accepted)
	require.Zero(t, note.Duplicates+note.Rejected)
}

func TestAStormIsForgottenAfterTwoWindows(t *testing.T) {
	m := meterFromNoon()
	m.Count(resent("acme", 5))
	want := Storm{Resent: 5, Sellers: []SellerCount{{SellerID: "acme", Duplicates: 5}}}
	for _, sinceNoon := range []time.Duration{time.Second, stormWindow, stormWindow + time.Second, 2 * stormWindow} {
		note, encoded := noteAfter(m, sinceNoon)
		require.Equal(t, want, note.Storm, sinceNoon)
		require.NotEmpty(t, encoded)
	}
	note, encoded := noteAfter(m, 2*stormWindow+time.Second)
	require.Zero(t, note.Storm)
	require.Empty(t, encoded, "an idle partition has no note")
}

func TestALoudSellerIsFoundAmongManyQuietOnes(t *testing.T) {
	const quiet, loud = 10_000, 1000
	m := meterFromNoon()
	for i := range quiet {
		m.Count(resent(fmt.Sprint("quiet", i), 1))
		if i%(quiet/loud) == 0 {
			m.Count(resent("loud", 1))
		}
		require.LessOrEqual(t, len(m.sellers), trackedSellers)
	}
	note, _ := noteAfter(m, time.Second)
	require.EqualValues(t, quiet+loud, note.Storm.Resent)
	first := note.Storm.Sellers[0]
	require.Equal(t, "loud", first.SellerID)
	require.LessOrEqual(t, first.Duplicates, int64(loud), "a count is a lower bound")
	require.GreaterOrEqual(t, first.Duplicates, int64(loud-(quiet+loud)/trackedSellers))
}

func TestALongNoteLosesItsSmallestSellers(t *testing.T) {
	m := meterFromNoon()
	for n := range int64(StormSellers) {
		m.Count(resent(fmt.Sprint(n, strings.Repeat("x", 800)), n+1))
	}
	note, encoded := noteAfter(m, time.Second)
	require.LessOrEqual(t, len(encoded), maxNoteBytes)
	var stored Note
	require.NoError(t, json.Unmarshal([]byte(encoded), &stored))
	require.Len(t, note.Storm.Sellers, StormSellers)
	require.Equal(t, note.Storm.Sellers[:2], stored.Storm.Sellers)
}

func TestNotesAddUpAcrossPartitions(t *testing.T) {
	var all Note
	for _, sellers := range []string{"g f e", "d c b", "g a"} {
		note := Note{Accepted: 1, Duplicates: 2, Rejected: 3, Storm: Storm{Redelivered: 4, Resent: 5}}
		for _, seller := range strings.Fields(sellers) {
			note.Storm.Sellers = append(note.Storm.Sellers, SellerCount{SellerID: seller, Duplicates: 1})
		}
		all.Add(note)
	}
	all.Storm.Trim()
	largestFirstThenByName := []SellerCount{
		{SellerID: "g", Duplicates: 2},
		{SellerID: "a", Duplicates: 1},
		{SellerID: "b", Duplicates: 1},
		{SellerID: "c", Duplicates: 1},
		{SellerID: "d", Duplicates: 1},
	}
	storm := Storm{Redelivered: 12, Resent: 15, Sellers: largestFirstThenByName}
	require.Equal(t, Note{Accepted: 3, Duplicates: 6, Rejected: 9, Storm: storm}, all)
}

func TestAResetTallyIsAsNew(t *testing.T) {
	tally := NewTally()
	tally.Accepted = 1
	tally.Sellers["acme"] = 2
	tally.Rejected[ledger.Conflict] = 3
	tally.Reset()
	require.Equal(t, NewTally(), tally)
}

func TestOnlyAFloodIsReportedAndNotTooOften(t *testing.T) {
	for name, c := range map[string]struct {
		note Note
		says string // empty for no report
	}{
		"few duplicates":      {note: Note{Duplicates: floodRate - 1}},
		"a small share":       {note: Note{Duplicates: 1000, Accepted: 4000}},
		"few rejections":      {note: Note{Rejected: floodRate - 1}},
		"a rewind":            {note: Note{Duplicates: floodRate, Storm: Storm{Redelivered: 1}}, says: "a rewind"},
		"a careless producer": {note: Note{Duplicates: floodRate, Storm: Storm{Resent: 1}}, says: "a producer"},
		"many rejections":     {note: Note{Rejected: floodRate}, says: "many rejections"},
	} {
		t.Run(name, func(t *testing.T) {
			var log strings.Builder
			reporter := Reporter{Log: slog.New(slog.NewTextHandler(&log, nil))}
			for _, sinceNoon := range []time.Duration{0, reportEvery - time.Second, reportEvery} {
				reporter.Observe(noon.Add(sinceNoon), c.note)
			}
			if c.says == "" {
				require.Empty(t, log.String())
				return
			}
			require.Equal(t, 2, strings.Count(log.String(), c.says))
		})
	}
}
