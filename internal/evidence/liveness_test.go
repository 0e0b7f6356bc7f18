package evidence

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

var noon = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)

func begunAt(at time.Time) []byte {
	return fmt.Appendf(nil, `{"v":1,"type":"replay_begun","id":"a","startedAt":%q}`, at.Format(time.RFC3339))
}

func heartbeatAt(at time.Time) []byte {
	const record = `{"v":1,"type":"heartbeat","id":"a","at":%q,"progress":{"done":3,"total":8}}`
	return fmt.Appendf(nil, record, at.Format(time.RFC3339))
}

func isAlive(l *Liveness, currentAsOf time.Time) bool {
	_, alive := l.Progress("a", currentAsOf)
	return alive
}

func TestSilenceIsTimedOnTheReadersClock(t *testing.T) {
	for _, writerIsAhead := range []time.Duration{0, time.Hour, -time.Hour} {
		var l Liveness
		l.Hear(begunAt(noon.Add(writerIsAhead)), noon, false)
		assert.True(t, isAlive(&l, noon.Add(maxSilence)), writerIsAhead)
		assert.False(t, isAlive(&l, noon.Add(maxSilence+time.Second)), writerIsAhead)

		later := noon.Add(time.Minute)
		l.Hear(heartbeatAt(later.Add(writerIsAhead)), later, false)
		progress, alive := l.Progress("a", later)
		assert.True(t, alive, writerIsAhead)
		assert.Equal(t, Progress{Done: 3, Total: 8}, progress)
	}
}

func TestAReaderThatStartsPassesOverRunsOfLongAgo(t *testing.T) {
	var l Liveness
	l.Hear(begunAt(noon.Add(-time.Hour)), noon, true)
	assert.False(t, isAlive(&l, noon))
	l.Hear(heartbeatAt(noon.Add(-time.Second)), noon, true)
	assert.True(t, isAlive(&l, noon))
}

func TestOnlyABeginningNamesABegunRun(t *testing.T) {
	runID, isBeginning := BegunRun(begunAt(noon))
	assert.True(t, isBeginning)
	assert.Equal(t, "a", runID)
	_, isBeginning = BegunRun([]byte(`{"v":1,"type":"replay","id":"a"}`))
	assert.False(t, isBeginning)
}

func TestAnEarlierFlowsRunIsNotAlive(t *testing.T) {
	var l Liveness
	l.Hear(begunAt(noon), noon, false)
	l.Hear([]byte(`{"v":1,"type":"import"}`), noon, false)
	assert.False(t, isAlive(&l, noon))
}
