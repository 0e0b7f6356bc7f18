package server

import (
	"errors"
	"net/http"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stockledger/stockledger/replay"
)

func newRun(id string) *replay.Evidence {
	return &replay.Evidence{ID: id, Verdict: replay.Running, Progress: &replay.Progress{}}
}

func TestAThirdReplayIsRefusedUntilOneEnds(t *testing.T) {
	var runner replayRunner
	first := newRun("first")
	require.NoError(t, runner.admitLocked(first))
	require.NoError(t, runner.admitLocked(newRun("second")))
	assert.Equal(t, http.StatusTooManyRequests, problemOf(t, runner.admitLocked(newRun("third"))).Status)

	runner.finish(first, &replay.Evidence{ID: "first", Verdict: replay.Clean}, nil)
	require.NoError(t, runner.admitLocked(newRun("third")))
	assert.Equal(t, []replay.Evidence{*newRun("third"), *newRun("second")}, runner.unstored())
}

func TestAReplayWithoutEvidenceIsKeptAsIncomplete(t *testing.T) {
	var runner replayRunner
	run := newRun("lost")
	require.NoError(t, runner.admitLocked(run))
	runner.finish(run, nil, errors.New("no broker"))

	found, _ := runner.find("lost")
	assert.Equal(t, replay.Incomplete, found.Verdict)
	assert.Equal(t, "no broker", found.Error)
	assert.Equal(t, []replay.Evidence{found}, runner.unstored())
}

func TestOnlyTheLatestEndedReplaysStayInMemory(t *testing.T) {
	var runner replayRunner
	for i := range keptReplays + 1 {
		run := newRun(strconv.Itoa(i))
		require.NoError(t, runner.admitLocked(run))
		runner.finish(run, nil, nil)
	}
	_, hasFirst := runner.find("0")
	_, hasSecond := runner.find("1")
	assert.False(t, hasFirst)
	assert.True(t, hasSecond)
}
