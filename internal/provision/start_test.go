package provision

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/stockledger/stockledger/internal/broker/brokertest"
	"github.com/stockledger/stockledger/internal/refusal"
)

func requireRefusal(t *testing.T, err error, says string) {
	t.Helper()
	require.ErrorContains(t, err, says)
	require.True(t, refusal.Is(err), "it would be retried: %v", err)
}

func TestParseOffsets(t *testing.T) {
	for spec, want := range map[string][]int64{
		"7":        {7, 7, 7},
		"1:0":      {-1, 0, -1},
		"2:9, 0:4": {4, -1, 9},
	} {
		offsets, err := ParseOffsets(spec, 3)
		require.NoError(t, err, spec)
		require.Equal(t, want, offsets, spec)
	}
	for _, spec := range []string{
		"", "soon", "-1", "0:", ":1", "0:-1", "-1:0", "3:0", "0:0,0:2", "0:1,", "4294967296:1", "9223372036854775808",
	} {
		_, err := ParseOffsets(spec, 3)
		requireRefusal(t, err, "is not a partition below 3 with an offset")
	}
}

func TestStartOffsets(t *testing.T) {
	// Partition 0 holds offsets 1 to 3, stamped 2 to 4 March. Partition 1 is empty.
	client, brokers := brokertest.Start(t, kfake.SeedTopics(2, "events", "empty"))
	for day := 1; day <= 4; day++ {
		brokertest.WriteAt(t, client, "events", time.Date(2020, 3, day, 12, 0, 0, 0, time.UTC))
	}
	require.NoError(t, brokers.DeleteRecords("events", 0, 1))
	brokertest.Commit(t, client, "old", "events", 0, 3)

	for spec, want := range map[string]int64{
		"":           1,
		"earliest":   1,
		"latest":     4,
		"group:old":  3,
		"0:2":        2,
		"0:4":        4,
		"2020-03-03": 2,
		"2020-04-01": 4,
	} {
		offsets, err := StartOffsets(t.Context(), client, "events", spec, false)
		require.NoError(t, err, spec)
		require.Equal(t, []int64{want, 0}, offsets, spec)
	}
	for spec, says := range map[string]string{
		"0:0":          "holds offsets 1 to 4, so it cannot start at 0",
		"0:5":          "cannot start at 5",
		"1:0":          "gives no offset for partition 0",
		"group:nobody": "gives no offset for partition 0",
		"2200-01-01":   "is in the future",
		"1583236800":   "cannot start at 1583236800", // an offset, although it could be a Unix time
	} {
		_, err := StartOffsets(t.Context(), client, "events", spec, false)
		requireRefusal(t, err, says)
	}

	t.Run("an opening stock needs a starting point unless the input is empty", func(t *testing.T) {
		_, err := StartOffsets(t.Context(), client, "events", "", true)
		requireRefusal(t, err, "the opening stock may count some of them")
		offsets, err := StartOffsets(t.Context(), client, "empty", "", true)
		require.NoError(t, err)
		require.Equal(t, []int64{0, 0}, offsets)
	})
}
