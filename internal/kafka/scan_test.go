package kafka_test

import (
	"context"
	"crypto/rand"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/stockledger/stockledger/internal/broker/brokertest"
	"github.com/stockledger/stockledger/internal/kafka"
)

const topic = "events"

// A testLog is partition 0 of a compacted topic, on a broker of its own. The
// broker compacts only when it is told to.
type testLog struct {
	t       *testing.T
	client  *kafka.Client
	brokers *kfake.Cluster
}

func newLog(t *testing.T, options ...kfake.Opt) testLog {
	t.Parallel()
	client, brokers := brokertest.Start(t, options...)
	require.NoError(t, brokers.CreateTopic(topic, 1, map[string]string{"cleanup.policy": "compact"}))
	return testLog{t: t, client: client, brokers: brokers}
}

// records returns one for each letter, which is its key.
func records(letters string) (all []kafka.Record) {
	for _, key := range strings.Split(letters, "") {
		all = append(all, kafka.Record{Topic: topic, Key: []byte(key), Value: []byte("value")})
	}
	return all
}

func keys(records []*kafka.Record) (letters string) {
	for _, r := range records {
		letters += string(r.Key)
	}
	return letters
}

func (l testLog) publish(letters string) {
	require.NoError(l.t, l.client.Publish(l.t.Context(), records(letters)...))
}

func (l testLog) fence() *kafka.Writer {
	options := kafka.WriterOptions{TransactionalID: "owner", Timeout: time.Minute}
	writer, err := kafka.Fence(l.t.Context(), l.client.Config, options)
	require.NoError(l.t, err)
	l.t.Cleanup(writer.Close)
	return writer
}

// begin writes one batch in a transaction, and leaves that open.
func (l testLog) begin(letters string) *kafka.Writer {
	writer := l.fence()
	require.NoError(l.t, writer.Begin())
	writer.Add(records(letters))
	require.NoError(l.t, writer.Flush(l.t.Context()))
	return writer
}

func (l testLog) commit(letters string) {
	require.NoError(l.t, l.begin(letters).Commit(l.t.Context()))
}

func (l testLog) abort(letters string) {
	l.begin(letters)
	l.fence()
}

func (l testLog) whole() kafka.Span {
	spans, err := l.client.Spans(l.t.Context(), topic, kafka.End)
	require.NoError(l.t, err)
	return spans[0]
}

// scanned is what all the chunks of a scan add up to.
type scanned struct {
	keys      string
	next      int64
	compacted bool
}

func (l testLog) scan(span kafka.Span) (all scanned) {
	require.NoError(l.t, l.client.Scan(l.t.Context(), span, func(chunk kafka.Chunk) error {
		all.keys += keys(chunk.Records)
		all.next = chunk.Next
		all.compacted = all.compacted || chunk.Compacted
		return nil
	}))
	return all
}

func span(from, to int64) kafka.Span { return kafka.Span{Topic: topic, From: from, To: to} }

func TestScanPassesAbortedRecordsAndMarkersWithoutCallingThatCompaction(t *testing.T) {
	log := newLog(t)
	log.commit("ab") // offsets 0 and 1, and a marker at 2
	log.abort("xy")  // 3 and 4, and a marker at 5
	log.publish("c") // 6
	log.abort("z")   // 7, and a marker at 8
	require.Equal(t, span(0, 9), log.whole())

	require.Equal(t, scanned{keys: "abc", next: 9}, log.scan(span(0, 9)))
	require.Equal(t, scanned{keys: "a", next: 1}, log.scan(span(0, 1)), "it ends inside a batch")
	require.Equal(t, scanned{keys: "b", next: 4}, log.scan(span(1, 4)), "it starts inside a batch")
	require.Equal(t, scanned{keys: "c", next: 7}, log.scan(span(4, 7)), "it starts inside an aborted batch")
	require.Equal(t, scanned{next: 6}, log.scan(span(2, 6)), "nothing in it is committed")
	require.Zero(t, log.scan(span(9, 9)))
}

func TestScanSeesCompaction(t *testing.T) {
	for name, c := range map[string]struct {
		batches []string
		left    string
	}{
		"of a whole batch":      {batches: []string{"a", "b", "b", "z"}, left: "abz"},
		"inside a batch":        {batches: []string{"abc", "b", "z"}, left: "acbz"},
		"at the end of a batch": {batches: []string{"ab", "b", "z"}, left: "abz"},
	} {
		t.Run(name, func(t *testing.T) {
			log := newLog(t)
			for _, batch := range c.batches {
				log.commit(batch)
			}
			whole := log.whole()
			require.Equal(t, scanned{keys: strings.Join(c.batches, ""), next: whole.To}, log.scan(whole))
			log.brokers.Compact()
			require.Equal(t, scanned{keys: c.left, next: whole.To, compacted: true}, log.scan(whole))
		})
	}
}

func TestScanOfASpanThatIsAllCompactedEnds(t *testing.T) {
	log := newLog(t)
	for _, key := range []string{"a", "b", "b", "z"} {
		log.publish(key)
	}
	log.brokers.Compact()
	require.Equal(t, scanned{next: 2, compacted: true}, log.scan(span(1, 2)))
	require.Equal(t, scanned{keys: "bz", next: 4}, log.scan(span(2, 4)), "the gap is behind it")
}

func TestScanOfSeveralFetchesSurvivesMovingLeaders(t *testing.T) {
	log := newLog(t, kfake.NumBrokers(3))
	large := records("abcdef")
	for i := range large {
		large[i].Value = make([]byte, 300<<10)
		_, _ = rand.Read(large[i].Value) // so that it does not compress
		require.NoError(t, log.client.Publish(t.Context(), large[i]))
	}
	chunks, read := 0, 0
	require.NoError(t, log.client.Scan(t.Context(), log.whole(), func(chunk kafka.Chunk) error {
		require.False(t, chunk.Compacted)
		for _, r := range chunk.Records {
			require.Equal(t, large[read].Value, r.Value)
			read++
		}
		chunks++
		return log.brokers.MoveTopicPartition(topic, 0, (log.brokers.LeaderFor(topic, 0)+1)%3)
	}))
	require.Equal(t, len(large), read)
	require.Greater(t, chunks, 1)
}

func TestScanWaitsForAnOpenTransaction(t *testing.T) {
	log := newLog(t)
	writer := log.begin("a")
	log.publish("b")
	fetches := log.brokers.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Fetch}, Count: -1, Observe: true})
	committed := make(chan error, 1)
	go func() {
		_ = fetches.Wait(t.Context(), 3)
		committed <- writer.Commit(t.Context())
	}()
	require.Equal(t, scanned{keys: "ab", next: 2}, log.scan(span(0, 2)))
	require.NoError(t, <-committed)
}

func TestScanFailures(t *testing.T) {
	log := newLog(t)
	log.publish("a")
	log.publish("b")
	log.begin("x")
	errVisit := errors.New("the visitor failed")
	fail := func(*kafka.Record) error { return errVisit }
	require.Equal(t, errVisit, log.client.Each(t.Context(), span(0, 2), fail))

	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	require.ErrorIs(t, log.client.Each(ctx, span(2, 3), fail), context.DeadlineExceeded)

	require.NoError(t, log.client.DeleteHeads(t.Context(), []kafka.Span{span(0, 1)}))
	err := log.client.Each(t.Context(), span(0, 2), fail)
	require.ErrorIs(t, err, kafka.ErrOffsetOutOfRange)
	require.ErrorContains(t, err, "read events partition 0 at offset 0")

	log.brokers.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Fetch}, Err: kerr.TopicAuthorizationFailed})
	require.True(t, kafka.Denied(log.client.Each(t.Context(), span(1, 2), fail)), "a denial is not retried")
}

func TestTransactionalRecordsAreToldFromPlainOnes(t *testing.T) {
	log := newLog(t)
	log.publish("p")
	log.commit("ab")
	log.abort("x")
	log.publish("q")
	log.begin("o")

	transactional := map[string]bool{}
	require.NoError(t, log.client.ReadAll(t.Context(), topic, kafka.Stable, func(r *kafka.Record) error {
		transactional[string(r.Key)] = r.Transactional()
		return nil
	}))
	require.Equal(t, map[string]bool{"p": false, "a": true, "b": true, "q": false}, transactional)

	for within, want := range map[kafka.Span]int{
		log.whole(): 4, // committed, aborted and open, but no marker
		span(0, 1):  0,
		span(0, 2):  1,
		span(3, 7):  1,
	} {
		count, err := log.client.CountTransactional(t.Context(), within)
		require.NoError(t, err)
		require.Equal(t, want, count, within)
	}
}
