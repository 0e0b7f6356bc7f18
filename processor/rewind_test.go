package processor

import (
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/stockledger/stockledger/internal/broker/brokertest"
	"github.com/stockledger/stockledger/internal/flow"
)

func TestARewindNeverGoesForwardOrBeforeTheFlowsStart(t *testing.T) {
	input := flow.Default.DefaultInput()
	client, _ := brokertest.Start(t, kfake.SeedTopics(1, input))
	brokertest.Fill(t, client, input, 0, 3)
	_, err := Init(t.Context(), Setup{Kafka: client.Config, Start: "latest"})
	require.NoError(t, err)
	brokertest.Fill(t, client, input, 0, 7)
	brokertest.Commit(t, client, flow.Default.Group(), input, 0, 8)

	// Each step starts where the one before it has left the group.
	for _, step := range []struct {
		rewind Rewind
		want   Move
	}{
		{rewind: Rewind{}, want: Move{Current: 8, Target: 3}},
		{rewind: Rewind{Offsets: "9", Execute: true}, want: Move{Current: 8, Target: 8}},
		{rewind: Rewind{Offsets: "0:5", Execute: true}, want: Move{Current: 8, Target: 5}},
		{rewind: Rewind{Offsets: "1", Execute: true}, want: Move{Current: 5, Target: 3}},
		{rewind: Rewind{}, want: Move{Current: 3, Target: 3}},
	} {
		step.rewind.Kafka = client.Config
		moves, err := step.rewind.Run(t.Context())
		require.NoError(t, err)
		require.Equal(t, []Move{step.want}, moves)
	}
}
