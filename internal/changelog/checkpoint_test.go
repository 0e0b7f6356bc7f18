package changelog

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/stockledger/stockledger/internal/broker/brokertest"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/internal/refusal"
)

func TestProve(t *testing.T) {
	// Offsets 0, 1 and 3 hold entries, and 2 and 4 hold markers.
	client := startLog(t)
	commit(t, client, recordOf(delivery(1)), recordOf(delivery(2)))
	commit(t, client, recordOf(delivery(3)))
	read := func(record kafka.Record, offset, position int64) Checkpoint {
		record.Offset = offset
		checkpoint := After(&record)
		checkpoint.Position = position
		return checkpoint
	}
	second := recordOf(delivery(2))
	rekeyed := kafka.Record{Key: []byte("acme:CUP"), Value: second.Value}

	const lost, short = "no longer holds the record", "but now ends at 5"
	for name, c := range map[string]struct {
		checkpoint Checkpoint
		refusal    string
	}{
		"an empty store":                    {},
		"the same record":                   {checkpoint: read(second, 1, 2)},
		"the same record and its marker":    {checkpoint: read(second, 1, 3)},
		"the end of the log":                {checkpoint: read(recordOf(delivery(3)), 3, 5)},
		"no record named":                   {checkpoint: Checkpoint{Position: 5}},
		"another value at that offset":      {checkpoint: read(recordOf(delivery(9)), 1, 2), refusal: lost},
		"another key at that offset":        {checkpoint: read(rekeyed, 1, 2), refusal: lost},
		"a marker at that offset":           {checkpoint: read(second, 2, 3), refusal: lost},
		"the same record at a later offset": {checkpoint: read(second, 0, 2), refusal: lost},
		"a record where the store saw none": {checkpoint: read(second, 1, 5), refusal: lost},
		"a log that is too short":           {checkpoint: read(second, 5, 6), refusal: short},
		"too short, and no record named":    {checkpoint: Checkpoint{Position: 6}, refusal: short},
	} {
		t.Run(name, func(t *testing.T) {
			err := c.checkpoint.Prove(t.Context(), client, topic, 0)
			if c.refusal == "" {
				require.NoError(t, err)
				return
			}
			require.ErrorContains(t, err, c.refusal)
			require.True(t, refusal.Is(err))
		})
	}
}

func TestAnEmptyRecordStillHasAChecksum(t *testing.T) {
	require.NotZero(t, After(&kafka.Record{}).LastChecksum, "zero means that no record is known")
}

func TestCheckEndsComparesEachPartitionWithItsOwnEnd(t *testing.T) {
	client := startLog(t)
	brokertest.Fill(t, client, topic, 0, 5)
	brokertest.Fill(t, client, topic, 1, 2)

	require.NoError(t, CheckEnds(t.Context(), client, topic, nil))
	require.NoError(t, CheckEnds(t.Context(), client, topic, map[int32]Checkpoint{0: {Position: 5}, 1: {Position: 2}}))
	err := CheckEnds(t.Context(), client, topic, map[int32]Checkpoint{1: {Position: 3}})
	require.ErrorContains(t, err, "partition 1 was read up to offset 3")
	require.True(t, refusal.Is(err))
}
