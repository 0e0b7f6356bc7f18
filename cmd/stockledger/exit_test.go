package main

import (
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/stockledger/stockledger/replay"
)

func statusOf(err error) int {
	if err == nil {
		return 0
	}
	return reportFailure(io.Discard, newRoot(), err)
}

func TestAFailureIsPrintedInTheWordsOfTheCommandLine(t *testing.T) {
	for want, err := range map[string]error{
		"stockledger: check --brokers\n": &failure{status: exitError, err: errors.New("check Kafka.Brokers")},
		"":                               &failure{status: exitDrift},

		"stockledger: unknown flag\nRun 'stockledger --help' for usage.\n": errors.New("unknown flag"),
	} {
		var out strings.Builder
		reportFailure(&out, newRoot(), err)
		assert.Equal(t, want, out.String())
	}
}

func TestEachVerdictHasItsExitStatus(t *testing.T) {
	for verdict, want := range map[replay.Verdict]int{
		replay.Clean:      0,
		replay.Repaired:   0,
		replay.Empty:      0,
		replay.Incomplete: exitError,
		replay.Drift:      exitDrift,
		replay.Failed:     exitFailed,
	} {
		assert.Equal(t, want, verdictStatus(&replay.Evidence{Verdict: verdict}), verdict)
	}
	mistyped := replay.Evidence{Verdict: replay.Empty, Request: replay.Request{Scope: replay.Scope{SKU: "mug"}}}
	assert.Equal(t, exitError, verdictStatus(&mistyped))
}
