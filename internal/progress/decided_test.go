package progress

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/stockledger/stockledger/internal/broker/brokertest"
	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/internal/provision"
)

func TestInputIsDecidedOnlyAsFarAsItsOwnersSay(t *testing.T) {
	client, _ := brokertest.Start(t)
	ctx := t.Context()
	f, err := provision.Create(ctx, client, provision.Spec{Name: name, InputPartitions: 2})
	require.NoError(t, err)
	brokertest.Fill(t, client, f.Input, 0, 10)
	brokertest.Fill(t, client, f.Input, 1, 10)
	brokertest.Fill(t, client, name.Loop(), 0, 1)
	commit := func(topic string, offset int64, note string) {
		commits := []kafka.Commit{{Topic: topic, Offset: offset, Note: note}}
		require.NoError(t, client.Commit(ctx, kafka.Member{Group: name.Group(), Generation: -1}, commits))
	}
	owner := flow.Position{LoopID: f.LoopID}
	commit(f.Input, 6, owner.InputNote("", 9))
	brokertest.Commit(t, client, name.Group(), f.Input, 1, 10) // as a tool would

	brief, cancel := context.WithTimeout(ctx, 300*time.Millisecond)
	defer cancel()
	_, err = AwaitDecided(brief, f)
	require.ErrorIs(t, err, context.DeadlineExceeded, "a forwarded event is undecided")

	commit(name.Loop(), 1, owner.LoopNote(0))
	decided, err := AwaitDecided(ctx, f)
	require.NoError(t, err)
	require.Equal(t, []int64{6, 0}, decided.Input)

	commit(name.Loop(), 1, flow.Position{LoopID: "another"}.LoopNote(0))
	_, err = AwaitDecided(ctx, f)
	require.ErrorIs(t, err, errRecordsLost)

	commit(name.Loop(), 1, owner.LoopNote(0))
	require.NoError(t, f.OrderReread(ctx, "the loop topic was cut"))
	_, err = AwaitDecided(ctx, f)
	require.ErrorIs(t, err, errRecordsLost)
}
