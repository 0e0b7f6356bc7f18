package evidence

import (
	"math"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/stockledger/stockledger/internal/broker/brokertest"
	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/kafka"
)

func newFlow(t *testing.T) *flow.Flow {
	client, _ := brokertest.Start(t, kfake.SeedTopics(1, flow.Default.Evidence()))
	return &flow.Flow{Client: client, Record: flow.Record{Name: flow.Default}}
}

func TestReadKeepsTheFirstReadableRecordOfEachID(t *testing.T) {
	f := newFlow(t)
	require.NoError(t, Store(t.Context(), f, "replay-a", 1))
	require.NoError(t, Store(t.Context(), f, "other-a", 2))
	require.NoError(t, Store(t.Context(), f, "replay-a", 3))
	require.NoError(t, Store(t.Context(), f, "replay-b", "not a number"))
	require.NoError(t, Store(t.Context(), f, "replay-b", 4))

	records, err := Read[int](t.Context(), f, "replay-")
	require.NoError(t, err)
	require.Equal(t, []int{1, 4}, records)
}

func TestALossThatIsFoundTwiceCountsOnce(t *testing.T) {
	f := newFlow(t)
	first := kafka.Span{Topic: "events", Partition: 2, From: 10, To: 15}
	second := kafka.Span{Topic: "events", Partition: 3, From: 10, To: 15}
	require.NoError(t, StoreLoss(t.Context(), f, Loss{Span: first, Certain: true}))
	require.NoError(t, StoreLoss(t.Context(), f, Loss{Span: first, Certain: false}))
	require.NoError(t, StoreLoss(t.Context(), f, Loss{Span: second, Certain: false}))
	require.NoError(t, Store(t.Context(), f, "replay-a", map[string]string{"type": TypeReplay}))

	losses, err := Losses(t.Context(), f)
	require.NoError(t, err)
	require.Len(t, losses, 2)
	require.NotZero(t, losses[0].FoundAt)
	require.Equal(t, []Loss{
		{V: 1, Type: "lost_input", ID: "lost-events-2-10-15", Span: first, Certain: true, FoundAt: losses[0].FoundAt},
		{V: 1, Type: "lost_input", ID: "lost-events-3-10-15", Span: second, FoundAt: losses[1].FoundAt},
	}, losses)
}

func TestFailuresAreNotTakenForNoEvidence(t *testing.T) {
	f := newFlow(t)
	require.ErrorContains(t, Store(t.Context(), f, "replay-a", math.NaN()), "NaN")
	f.Name = "absent"
	_, err := Losses(t.Context(), f)
	require.True(t, kafka.Missing(err), err)
}

func TestARecordHasTheSameHashOnOneLine(t *testing.T) {
	require.Equal(t, "ba7816bf8f01cfea414140de5dae2223", RecordHash([]byte("abc")))
	require.Equal(t, RecordHash([]byte("{ } ")), RecordHash([]byte("{\n}\n")))
}

func TestEachOfALedgersFlowsHasItsOwnSetAsideIDs(t *testing.T) {
	f, span := &flow.Flow{}, kafka.Span{Partition: 3, From: 5, To: 6}
	require.Equal(t, "set-aside-3-5-5", SetAsideID(f, span))
	f.Lineage = &flow.Lineage{Earlier: make([]flow.Generation, 1)}
	require.Equal(t, "set-aside-flow2-3-5-5", SetAsideID(f, span))
}
