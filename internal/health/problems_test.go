package health_test

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/stockledger/stockledger/internal/evidence"
	"github.com/stockledger/stockledger/internal/health"
)

var noon = time.Date(2026, 3, 4, 12, 0, 0, 0, time.UTC)

func TestProblems(t *testing.T) {
	lossAgo := func(age time.Duration) []evidence.Loss { return []evidence.Loss{{FoundAt: noon.Add(-age)}} }
	cases := map[string]struct {
		change func(*health.Facts)
		want   []string
	}{
		"a view that is just fresh enough": {
			change: func(f *health.Facts) { f.ViewStaleSeconds = 30 },
			want:   []string{},
		},
		"a stale view": {
			change: func(f *health.Facts) { f.ViewStaleSeconds = 31.2 },
			want:   []string{"this server's view may be 31 s out of date"},
		},
		"a view that is catching up is not also stale": {
			change: func(f *health.Facts) {
				f.ViewReady = false
				f.ViewStaleSeconds = 100
			},
			want: []string{"this server's view is still catching up"},
		},
		"a silent Kafka says nothing about the processors": {
			change: func(f *health.Facts) {
				f.KafkaError = errors.New("timed out")
				f.Processors = 0
			},
			want: []string{"cannot ask Kafka about the processors: timed out"},
		},
		"no processor explains the unowned partitions": {
			change: func(f *health.Facts) {
				f.Processors = 0
				f.UnownedPartitions = 4
			},
			want: []string{"no processor is running"},
		},
		"an unowned partition": {
			change: func(f *health.Facts) { f.UnownedPartitions = 1 },
			want:   []string{"some partitions have no owner"},
		},
		"input that was lost a day ago": {
			change: func(f *health.Facts) { f.Evidence.Losses = lossAgo(24 * time.Hour) },
			want:   []string{},
		},
		"all that the evidence can hold": {
			change: func(f *health.Facts) {
				f.Evidence = health.Summary{Failing: true, DriftRows: 3, Losses: lossAgo(23 * time.Hour)}
			},
			want: []string{
				"a replay found that the history or the input cannot be trusted; see `stockledger evidence`",
				"a replay found 3 drifted rows that are not repaired",
				"input was deleted before it was processed",
			},
		},
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			facts := health.Facts{Now: noon, Processors: 2, ViewReady: true}
			c.change(&facts)
			assert.Equal(t, c.want, health.Problems(facts))
		})
	}
}
