package kafka_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/stockledger/stockledger/internal/kafka"
)

func TestAWriterGivesOffsetsAndCommitsAgainAndAgain(t *testing.T) {
	log := newLog(t)
	writer := log.fence()
	for _, wantOffset := range []int64{1, 4} { // a marker follows each pair
		pair := records("ab")
		require.NoError(t, writer.Begin())
		writer.Add(pair)
		require.NoError(t, writer.Flush(t.Context()))
		require.Equal(t, wantOffset, pair[1].Offset)
		require.NoError(t, writer.Commit(t.Context()))
	}
	require.Equal(t, "abab", log.scan(log.whole()).keys)
}

func TestFenceShutsOutTheEarlierWriter(t *testing.T) {
	requireFenced := func(t *testing.T, err error) {
		require.Error(t, err)
		require.Regexp(t, "PRODUCER_FENCED|INVALID_PRODUCER_EPOCH", err.Error())
	}
	t.Run("from committing", func(t *testing.T) {
		log := newLog(t)
		earlier := log.begin("x")
		log.commit("a")
		requireFenced(t, earlier.Commit(t.Context()))
		require.Equal(t, "a", log.scan(log.whole()).keys)
	})
	t.Run("from writing", func(t *testing.T) {
		log := newLog(t)
		earlier := log.begin("a")
		require.NoError(t, earlier.Commit(t.Context()))
		later := log.begin("b")
		require.NoError(t, earlier.Begin())
		earlier.Add(records("x"))
		requireFenced(t, earlier.Commit(t.Context()))
		require.NoError(t, later.Commit(t.Context()))
		require.Equal(t, "ab", log.scan(log.whole()).keys)
	})
}

func TestCommitFailsAfterAFailedWrite(t *testing.T) {
	for name, c := range map[string]struct {
		valueBytes int
		refuse     bool
	}{
		"that the broker refused":    {refuse: true},
		"that never left the client": {valueBytes: 2 << 20},
	} {
		t.Run(name, func(t *testing.T) {
			log := newLog(t)
			writer := log.begin("a")
			if c.refuse {
				log.brokers.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Err: kerr.MessageTooLarge})
			}
			writer.Add([]kafka.Record{{Topic: topic, Value: make([]byte, c.valueBytes)}})
			err := writer.Commit(t.Context())
			require.ErrorIs(t, err, kerr.MessageTooLarge)
			require.ErrorContains(t, err, "write to events partition 0")

			writer.Close()
			log.fence()
			require.Empty(t, log.scan(log.whole()).keys, "the write that succeeded must not count either")
		})
	}
}

func TestPublishAloneWritesARecordThatFitsOnlyCompressed(t *testing.T) {
	log := newLog(t)
	record := kafka.Record{Topic: topic, Key: []byte("a"), Value: make([]byte, 2<<20)}
	require.ErrorIs(t, log.client.Publish(t.Context(), record), kafka.ErrTooLarge)
	require.NoError(t, log.client.PublishAlone(t.Context(), record))
	require.Equal(t, "a", log.scan(log.whole()).keys)
}

func TestPublishReportsARefusedRecord(t *testing.T) {
	log := newLog(t)
	log.brokers.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Err: kerr.InvalidRecord})
	require.ErrorIs(t, log.client.Publish(t.Context(), records("a")...), kerr.InvalidRecord)
}
