package progress

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/stockledger/stockledger/internal/kafka"
)

func second(n int) time.Time { return time.Unix(int64(1000+n), 0) }

func at(offset, end int64) []Position {
	return []Position{{Commit: kafka.Commit{Offset: offset}, End: end}}
}

func TestTheWatermarkWaitsForTheInputAndThenForWhatWasForwarded(t *testing.T) {
	var watermark Watermark
	for n, step := range []struct {
		what     string
		snapshot Snapshot
		want     time.Time
	}{
		{what: "input of unknown age", snapshot: Snapshot{Input: at(0, 5), Loop: at(0, 0)}},
		{what: "idle", snapshot: Snapshot{Input: at(5, 5), Loop: at(0, 0)}, want: second(1)},
		{what: "new input", snapshot: Snapshot{Input: at(5, 6), Loop: at(0, 0)}, want: second(1)},
		{what: "it is forwarded", snapshot: Snapshot{Input: at(6, 9), Loop: at(0, 1)}, want: second(1)},
		{what: "and decided", snapshot: Snapshot{Input: at(7, 9), Loop: at(1, 2)}, want: second(2)},
		{what: "offline", snapshot: Snapshot{Input: at(9, kafka.Unknown), Loop: at(2, 2)}, want: second(2)},
		{what: "the log is cut", snapshot: Snapshot{Input: at(9, 4), Loop: at(2, 2)}, want: second(2)},
		{what: "and read again", snapshot: Snapshot{Input: at(4, 4), Loop: at(2, 2)}, want: second(7)},
	} {
		watermark.Observe(second(n), step.snapshot)
		require.Equal(t, step.want, watermark.ProcessedAsOf(), step.what)
	}
}

func TestAfterALongOutageTheWatermarkIsCoarseButNeverEarly(t *testing.T) {
	var watermark Watermark
	const outage = 3 * maxMarks
	for n := range outage {
		watermark.Observe(second(n), Snapshot{Input: at(0, int64(n+1)), Loop: at(0, 0)})
	}
	require.LessOrEqual(t, len(watermark.marks), maxMarks)
	watermark.Observe(second(outage), Snapshot{Input: at(1000, outage), Loop: at(0, 0)})
	require.WithinRange(t, watermark.ProcessedAsOf(), second(900), second(999))
}
