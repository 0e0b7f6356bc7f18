package kafka_test

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/stockledger/stockledger/internal/kafka"
)

var errEnough = errors.New("enough")

func (l testLog) follower() *kafka.Follower {
	follower, err := kafka.NewFollower(l.client.Config)
	require.NoError(l.t, err)
	l.t.Cleanup(follower.Close)
	return follower
}

func subscription(name string, offset int64, visit func(kafka.Chunk) error) kafka.Subscription {
	from := kafka.Cursor{Offset: offset, Epoch: kafka.NoEpoch}
	return kafka.Subscription{Topic: kafka.Topic{Name: name}, From: from, Visit: visit}
}

func (l testLog) follow(offset int64, visit func(kafka.Chunk) error) error {
	return l.follower().Follow(l.t.Context(), subscription(topic, offset, visit))
}

func TestAFollowerReadsWhatIsCommittedAsItArrives(t *testing.T) {
	log := newLog(t)
	log.commit("ab")
	read := ""
	err := log.follow(1, func(chunk kafka.Chunk) error {
		read += keys(chunk.Records)
		switch chunk.Next {
		case 3:
			log.abort("x")
			log.commit("c")
		case 7:
			return errEnough
		}
		return nil
	})
	require.Equal(t, errEnough, err)
	require.Equal(t, "bc", read)
}

func TestAFollowerNeverSkipsDeletedRecords(t *testing.T) {
	log := newLog(t)
	log.publish("a")
	log.publish("b")
	require.NoError(t, log.brokers.DeleteRecords(topic, 0, 1))
	err := log.follow(0, func(kafka.Chunk) error { return errors.New("it skipped") })
	require.ErrorIs(t, err, kafka.ErrOffsetOutOfRange)
}

func TestAFollowerKeepsUpWithMovingLeaders(t *testing.T) {
	log := newLog(t, kfake.NumBrokers(3))
	log.publish("a")
	read := ""
	err := log.follow(0, func(chunk kafka.Chunk) error {
		read += keys(chunk.Records)
		if len(read) == 4 {
			return errEnough
		}
		require.NoError(t, log.brokers.MoveTopicPartition(topic, 0, (log.brokers.LeaderFor(topic, 0)+1)%3))
		log.publish("b")
		return nil
	})
	require.Equal(t, errEnough, err)
	require.Equal(t, "abbb", read)
}

func TestABusyPartitionGetsItsRecordsAgainAndHoldsUpNoOther(t *testing.T) {
	log := newLog(t)
	require.NoError(t, log.brokers.CreateTopic("other", 1, nil))
	log.commit("abcde")
	follower := log.follower()
	otherHasRead, stop := context.WithCancel(t.Context())
	defer stop()
	go func() {
		_ = follower.Follow(otherHasRead, subscription("other", 0, func(kafka.Chunk) error { return errEnough }))
		stop()
	}()

	read := ""
	busy := subscription(topic, 0, func(chunk kafka.Chunk) error {
		require.LessOrEqual(t, len(chunk.Records), 2)
		if read == "ab" && otherHasRead.Err() == nil {
			require.NoError(t, log.client.Publish(t.Context(), kafka.Record{Topic: "other"}))
			return kafka.ErrBusy
		}
		read += keys(chunk.Records)
		if chunk.Next == 6 {
			return errEnough
		}
		return nil
	})
	busy.MaxRecords = 2
	require.Equal(t, errEnough, follower.Follow(t.Context(), busy))
	require.Equal(t, "abcde", read)
}

func TestAFollowerRefusesAnotherTopicOfTheSameName(t *testing.T) {
	log := newLog(t)
	log.publish("a")
	err := log.follow(0, func(chunk kafka.Chunk) error {
		require.Equal(t, "a", keys(chunk.Records))
		require.NoError(t, log.brokers.DeleteTopic(topic))
		require.NoError(t, log.brokers.CreateTopic(topic, 1, nil))
		log.publish("xyz")
		return nil
	})
	require.ErrorIs(t, err, kafka.ErrRecreated)
}

func TestWhatALeaderSaysOfACursorsEpoch(t *testing.T) {
	at := kafka.Cursor{Offset: 15, Epoch: 1}
	for name, c := range map[string]struct {
		epoch int32
		end   int64
		want  *kafka.TruncatedError
	}{
		"it ended at the cursor":     {epoch: 1, end: 15},
		"the broker does not know":   {epoch: -1, end: -1},
		"it ended before the cursor": {epoch: 1, end: 5, want: &kafka.TruncatedError{Kept: 5, Exact: true}},
		"it is gone":                 {epoch: 0, end: 5, want: &kafka.TruncatedError{Kept: 5}},
		"an earlier one took over":   {epoch: 0, end: 20, want: &kafka.TruncatedError{Kept: 15}},
	} {
		t.Run(name, func(t *testing.T) {
			log := newLog(t, kfake.NumBrokers(2))
			for range 2 {
				require.NoError(t, log.brokers.MoveTopicPartition(topic, 0, 1-log.brokers.LeaderFor(topic, 0)))
			}
			answer := func(request kmsg.Request) (kmsg.Response, error, bool) {
				response := request.ResponseKind().(*kmsg.OffsetForLeaderEpochResponse)
				ends := []kmsg.OffsetForLeaderEpochResponseTopicPartition{{LeaderEpoch: c.epoch, EndOffset: c.end}}
				response.Topics = []kmsg.OffsetForLeaderEpochResponseTopic{{Topic: topic, Partitions: ends}}
				return response, nil, true
			}
			log.brokers.ControlKey(kmsg.OffsetForLeaderEpoch.Int16(), answer)
			err := log.client.CheckCursor(t.Context(), topic, 0, at)
			if c.want == nil {
				require.NoError(t, err)
				return
			}
			c.want.Topic, c.want.Read = topic, at
			got, _ := errors.AsType[*kafka.TruncatedError](err)
			require.Equal(t, c.want, got)
		})
	}
}
