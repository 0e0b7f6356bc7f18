package processor

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/internal/traffic"
	"github.com/stockledger/stockledger/ledger"
)

func TestWhereAPartitionResumes(t *testing.T) {
	const floor, none = 10, -1
	ours := flow.Position{}.InputNote("", 0)
	for name, c := range map[string]struct {
		format         ledger.Format
		stored, commit int64
		note           string
		want, passed   int64
		sure           bool
	}{
		"a first start":                       {stored: none, commit: none, want: floor, passed: floor},
		"our own offset":                      {stored: 20, commit: 50, note: ours, want: 50, sure: true},
		"an offset that was moved forward":    {stored: 20, commit: 50, want: 20, passed: 20},
		"moved forward before any processing": {stored: none, commit: 50, want: floor, passed: floor},
		"a rewind":                            {stored: 20, commit: 15, want: 15, passed: 20, sure: true},
		"a rewind below the floor":            {stored: 20, commit: 2, want: floor, passed: 20, sure: true},
		"below the floor with our note":       {stored: 20, commit: 2, note: ours, want: 20},
		"below the floor after a cut":         {stored: 2, commit: 5, note: ours, want: 5, sure: true},
		"offsets that have expired":           {stored: 20, commit: none, want: floor, passed: 20},
		"an older processor's offset": {
			format: ledger.Format1, stored: 20, commit: 50, note: `{"accepted":1}`, want: 50, passed: 20, sure: true,
		},
	} {
		all := facts{
			flow:         &flow.Flow{Record: flow.Record{FirstFormat: ledger.LatestFormat, Start: []int64{floor}}},
			inputCommits: []kafka.Commit{{Offset: c.commit, Note: c.note}},
		}
		if c.format != 0 {
			all.flow.FirstFormat = c.format
		}
		if c.stored != none {
			all.progress.Positions = map[int32]flow.Position{0: {Input: kafka.CursorAt(c.stored)}}
		}
		got := all.resumption(0)
		require.Equal(t, c.want, got.Input.Offset, name)
		require.Equal(t, c.passed, got.Passed.Offset, name)
		require.Equal(t, c.sure, got.inputSure, name)
	}
}

func TestEachOrderToRereadIsFollowedOnce(t *testing.T) {
	reached := kafka.Cursor{Offset: 50, Epoch: 3}
	r := resumption{Position: flow.Position{Input: reached, Rereads: 1}}
	r.reread(1, 10)
	require.Equal(t, reached, r.Input)
	r.reread(2, 10)
	require.Equal(t, flow.Position{Input: kafka.CursorAt(10), Passed: reached, Rereads: 2}, r.Position)
}

func TestANoteHoldsBothTheStampAndTheTraffic(t *testing.T) {
	position := flow.Position{Rereads: 2, Passed: kafka.Cursor{Offset: 9, Epoch: 1}}
	note := position.InputNote(`{"accepted":4}`, 0)
	s, stamped := flow.StampOf(kafka.Commit{Note: note})
	require.True(t, stamped)
	require.Equal(t, flow.Stamp{Rereads: new(2), Passed: position.Passed}, s)
	var seen traffic.Note
	require.NoError(t, json.Unmarshal([]byte(note), &seen))
	require.Equal(t, traffic.Note{Accepted: 4}, seen)
}
