package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/stockledger/stockledger/client"
	"github.com/stockledger/stockledger/internal/clock"
	"github.com/stockledger/stockledger/internal/health"
	"github.com/stockledger/stockledger/replay"
)

// checkStatus requires that the alarms agree with what the soak has done, and returns their names.
func (s *soak) checkStatus() (alarms []health.Problem) {
	s.t.Helper()
	status := get[client.Status](s.view(), "/v1/status?fresh=true")
	for _, alarm := range status.Alarms {
		alarms = append(alarms, health.Problem(alarm.Name))
	}
	require.Equal(s.t, len(alarms) == 0, status.Healthy, status.Problems)
	neverCaused := []health.Problem{health.TopicMissing, health.TopicDamaged, health.UnsafeSetting}
	lasting := []health.Problem{health.Drift, health.ReconciliationFailed, health.InputLost}
	if slices.Contains(alarms, health.Unchecked) { // it may not have read the latest evidence, and says so
		lasting = nil
	}
	for _, problem := range slices.Concat(neverCaused, lasting) {
		require.Equal(s.t, s.known[problem], slices.Contains(alarms, problem), "%s: %q", problem, status.Problems)
	}
	s.verdicts[fmt.Sprint("healthy=", status.Healthy)]++
	return alarms
}

// checkStatusDuring requires that the flow is never called healthy while it has a problem, and that this is named.
func (s *soak) checkStatusDuring(problem health.Problem) {
	s.t.Helper()
	eventually(s.t, "the status has "+string(problem), func() bool {
		alarms := s.checkStatus()
		require.NotEmpty(s.t, alarms, "it is called healthy")
		return slices.Contains(alarms, problem)
	})
}

var exitStatuses = map[replay.Verdict]int{
	replay.Clean: 0, replay.Repaired: 0, replay.Incomplete: 1, replay.Drift: 3, replay.Failed: 4,
}

// checkReplay requires a verdict, its exit status, and the alarm that follows from it.
func (s *soak) checkReplay(want replay.Verdict, args ...string) {
	s.t.Helper()
	require.Equal(s.t, want, s.replay(exitStatuses[want], append(args, "--view", s.view().url)...).Verdict)
	s.verdicts[string(want)]++
	s.known[health.Drift] = want == replay.Drift
	s.known[health.ReconciliationFailed] = want == replay.Failed
	s.checkStatus()
}

// checkReplayAcrossOutage allows a replay of a sound flow to give up, or to wait for what it has to read.
func (s *soak) checkReplayAcrossOutage(got result, offlineUntil time.Time) {
	s.t.Helper()
	var e replay.Evidence
	require.NoError(s.t, json.Unmarshal([]byte(got.out), &e), got.err)
	if e.Verdict == replay.Failed { // a second opinion tells a false alarm from an event that is really missing
		s.stopTraffic()
		s.drained()
		_, again := s.launch("", "replay")
		s.t.Logf("once the flow is idle, a replay says:\n%s", again().out)
	}
	require.Contains(s.t, []replay.Verdict{replay.Clean, replay.Incomplete}, e.Verdict, got.out)
	require.Equal(s.t, exitStatuses[e.Verdict], got.status)
	if e.Verdict == replay.Clean {
		const rounding = 10 * time.Millisecond
		ended := e.StartedAt.Add(time.Duration(e.DurationSeconds*float64(time.Second)) + rounding)
		require.True(s.t, ended.After(offlineUntil), "it was clean without reading the partition")
	}
	s.verdicts[string(e.Verdict)]++
}

// A probe is a SKU that only ever gains one, so its stock says which of its events an answer holds.
type probe struct {
	mu sync.Mutex
	// stored has the time at which Kafka acknowledged each event. One more may be on its way.
	stored  []time.Time
	checked int
}

func (p *probe) storedBefore(t time.Time) int64 {
	p.mu.Lock()
	defer p.mu.Unlock()
	n, _ := slices.BinarySearchFunc(p.stored, t, time.Time.Compare)
	return int64(n)
}

// keepProbing sends the probe's events, most of them to be forwarded, and checks fresh reads of it, until stopped.
func (s *soak) keepProbing() (stop func()) {
	const pace = 5 * tick
	ctx, cancel := context.WithCancel(s.t.Context())
	careless := s.producer(kgo.RecordPartitioner(kgo.RoundRobinPartitioner()))
	var running sync.WaitGroup
	running.Go(func() {
		for clock.Sleep(ctx, pace) {
			next := mug(fmt.Sprint(s.probe.storedBefore(time.Now())), 1).of("PROBE")
			if err := s.tryProduce(s.t.Context(), careless, s.expect(next)); err != nil {
				assert.Error(s.t, s.t.Context().Err(), "the probe was not sent: %v", err)
				return
			}
			s.probe.mu.Lock()
			s.probe.stored = append(s.probe.stored, time.Now())
			s.probe.mu.Unlock()
		}
	})
	running.Go(func() {
		for clock.Sleep(ctx, pace) {
			s.checkFreshRead()
		}
	})
	s.t.Cleanup(running.Wait)
	return func() {
		cancel()
		running.Wait()
		careless.Close()
	}
}

// checkFreshRead requires that an answer holds every event that its freshness vouches for, and none twice.
func (s *soak) checkFreshRead() {
	asked := time.Now()
	got := s.server.call(http.MethodGet, "/v1/stock/acme/PROBE?fresh=true", "")
	var answer struct {
		Quantity  int64
		Freshness client.Freshness
	}
	if got.status != http.StatusOK || !assert.NoError(s.t, json.Unmarshal([]byte(got.body), &answer)) {
		return // it has claimed nothing
	}
	assert.LessOrEqual(s.t, answer.Quantity, s.probe.storedBefore(time.Now())+1, got.body)
	freshness := answer.Freshness
	if freshness.CurrentAsOf.Before(asked) || freshness.LagSeconds == nil {
		return
	}
	decidedUntil := asked.Add(-time.Duration(*freshness.LagSeconds*float64(time.Second)) - time.Millisecond)
	assert.GreaterOrEqual(s.t, answer.Quantity, s.probe.storedBefore(decidedUntil), "asked at %s: %s", asked, got.body)
	s.probe.checked++
}
