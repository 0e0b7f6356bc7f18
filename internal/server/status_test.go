package server

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stockledger/stockledger/client"
	"github.com/stockledger/stockledger/internal/health"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/internal/progress"
	"github.com/stockledger/stockledger/internal/traffic"
)

var noon = time.Date(2026, 3, 4, 12, 0, 0, 0, time.UTC)

func asJSON[T any](t *testing.T, value T) string {
	encoded, err := json.Marshal(value)
	require.NoError(t, err)
	return string(encoded)
}

func TestStatusAddsUpLagAndRecentTraffic(t *testing.T) {
	noteAgo := func(age time.Duration) string { return asJSON(t, traffic.Note{At: noon.Add(-age), Accepted: 5}) }
	group := health.Group{
		Members: []progress.Member{{Name: "b", Partitions: []int32{0}}, {Name: "a", Partitions: []int32{1}}},
		Snapshot: progress.Snapshot{
			Input: []progress.Position{
				{Commit: kafka.Commit{Partition: 0, Offset: 7, Note: noteAgo(0)}, End: 10},
				{Commit: kafka.Commit{Partition: 1, Offset: 4, Note: noteAgo(time.Second)}, End: 4},
				{Commit: kafka.Commit{Partition: 2, Offset: 1, Note: noteAgo(maxNoteAge)}, End: 1},
			},
			Loop: []progress.Position{{}, {Commit: kafka.Commit{Partition: 1}, End: 2}},
		},
	}
	var status client.Status
	addGroupTo(&status, health.Sample[health.Group]{At: noon, Value: group})

	assert.Equal(t, []string{"a", "b"}, status.Processors)
	assert.Equal(t, []client.PartitionStatus{
		{Partition: 0, Owner: "b", Offset: 7, Lag: 3},
		{Partition: 1, Owner: "a", Offset: 4, LoopLag: 2},
		{Partition: 2, Offset: 1},
	}, status.Partitions)
	assert.EqualValues(t, 5, status.Lag)
	assert.Equal(t, client.Traffic{At: noon, Accepted: 10}, status.Traffic)
}

func TestPublicTrafficHasTheJSONOfANote(t *testing.T) {
	storm := traffic.Storm{Redelivered: 4, Resent: 5, Sellers: []traffic.SellerCount{{SellerID: "a", Duplicates: 6}}}
	for _, note := range []traffic.Note{{}, {At: noon, Accepted: 1, Duplicates: 2, Rejected: 3, Storm: storm}} {
		assert.Equal(t, asJSON(t, note), asJSON(t, publicTraffic(note)))
	}
}
