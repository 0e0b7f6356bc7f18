package view

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/internal/refusal"
	"github.com/stockledger/stockledger/ledger"
)

// failNextFollow has the broker refuse a fetch of the changelog that waits for records, as only a follower's does.
func (f *fixture) failNextFollow() {
	table, err := f.flow.Client.Topic(f.ctx, f.flow.Name.Table())
	require.NoError(f, err)
	f.brokers.ControlKey(kmsg.Fetch.Int16(), func(r kmsg.Request) (kmsg.Response, error, bool) {
		request := r.(*kmsg.FetchRequest)
		if request.MinBytes == 0 || len(request.Topics) == 0 {
			return nil, nil, false
		}
		asked := request.Topics[0]
		if asked.TopicID != table.ID {
			return nil, nil, false
		}
		partition := kmsg.NewFetchResponseTopicPartition()
		partition.Partition, partition.ErrorCode = asked.Partitions[0].Partition, kerr.TopicAuthorizationFailed.Code
		response := request.ResponseKind().(*kmsg.FetchResponse)
		response.Topics = []kmsg.FetchResponseTopic{
			{Topic: asked.Topic, TopicID: asked.TopicID, Partitions: []kmsg.FetchResponseTopicPartition{partition}},
		}
		return response, nil, true
	})
}

// holdNextCheck stops the view's next check of its flow, which is how following starts, until release is called.
func (f *fixture) holdNextCheck() (held <-chan struct{}, release func()) {
	holding := make(chan struct{})
	announce := sync.OnceFunc(func() { close(holding) })
	released, release := context.WithCancel(f.ctx)
	f.brokers.ControlKey(kmsg.DescribeConfigs.Int16(), func(r kmsg.Request) (kmsg.Response, error, bool) {
		isFlowTopic := func(asked kmsg.DescribeConfigsRequestResource) bool {
			return asked.ResourceName == f.flow.Name.FlowTopic()
		}
		if !slices.ContainsFunc(r.(*kmsg.DescribeConfigsRequest).Resources, isFlowTopic) { // a writer's
			return nil, nil, false
		}
		f.brokers.DropControl()
		announce()
		f.brokers.SleepControl(func() { <-released.Done() })
		return nil, nil, false
	})
	return holding, release
}

// keepAsking reads a key's stock until stop is called, which returns the first answer that was wrong.
func keepAsking(v *View, want ledger.Stock) (stop func() error) {
	ctx, cancel := context.WithCancel(context.Background())
	result := make(chan error, 1)
	go func() {
		defer close(result)
		for ctx.Err() == nil {
			if got, err := v.Stock(want.SellerID, want.SKU); err != nil || got != want {
				result <- fmt.Errorf("got %+v and the error %w", got, err)
				return
			}
		}
	}()
	return sync.OnceValue(func() error {
		cancel()
		return <-result
	})
}

func TestStockIsAnsweredWhileFollowingStartsAgain(t *testing.T) {
	f := newFixture(t)
	f.apply(mug, 10, hour(1))
	v := f.open(Config{})
	stopAsking := keepAsking(v, f.stock(mug))
	defer func() { _ = stopAsking() }()

	for range 2 {
		before := v.Goka()
		held, release := f.holdNextCheck()
		f.failNextFollow()
		// A follower names a partition in its fetch only when its position has moved.
		f.apply("acme:CUP", 1, hour(2))
		f.commit()
		select {
		case <-held:
		case <-f.ctx.Done():
			t.Fatal("the view did not start to follow again")
		}
		f.apply("acme:CUP", 1, hour(2))
		f.commit()
		value, err := before.Get(mug)
		require.NoError(t, err)
		require.Equal(t, f.stock(mug), value)
		f.requireStock(v, mug)

		release()
		require.Eventually(t, func() bool { return v.Goka() != before }, patience, time.Millisecond)
		require.NoError(t, v.CatchUp(f.ctx))
		f.requireStock(v, "acme:CUP")
	}
	require.NoError(t, stopAsking())
}

func TestStraysChangeNothingAndStopNothing(t *testing.T) {
	f := newFixture(t)
	old := f.apply(mug, 10, hour(1))
	f.apply(mug, 40, hour(2))
	v := f.open(Config{})

	table := f.flow.Name.Table()
	copied := codec.AppendEntry(nil, &old)
	for _, value := range [][]byte{copied, nil, []byte("junk")} {
		require.NoError(t, f.flow.Client.Publish(f.ctx, keyed(table, mug, value)))
	}
	f.pending = append(f.pending, keyed(table, mug, copied))
	f.apply(mug, 1, hour(3))
	f.commit()

	require.NoError(t, v.CatchUp(f.ctx))
	f.requireStock(v, mug)
	require.Equal(t, [][]int64{{3, 2, 1}}, seqsOf(t, v, HistoryQuery{Conflicts: true}, 0))
}

func TestResetRebuildsAPartitionWhileItAnswers(t *testing.T) {
	f := newFixture(t)
	owner := ledger.Owner([]byte(mug), partitions)
	f.apply(mug, 10, hour(1))
	v := f.open(Config{})
	damaged := v.copies.Load().partitions[owner]
	require.NoError(t, damaged.store.SetLevel("acme:PHANTOM", ledger.Level{Quantity: 5, Seq: 1}, damaged.Position()-1))
	stopAsking := keepAsking(v, f.stock(mug))
	defer func() { _ = stopAsking() }()

	require.NoError(t, v.Reset(f.ctx, owner))
	require.NoError(t, stopAsking())
	f.apply(mug, 1, hour(2))
	f.commit()
	require.NoError(t, v.CatchUp(f.ctx))
	all, _, err := v.List(StockQuery{})
	require.NoError(t, err)
	require.Equal(t, []ledger.Stock{f.stock(mug)}, all)
	require.ErrorIs(t, v.Reset(f.ctx, partitions), ErrNotFound)
}

func TestAViewResumesFromItsFolder(t *testing.T) {
	f := newFixture(t)
	config := Config{DataDir: t.TempDir()}
	f.apply(mug, 10, hour(1))
	require.NoError(t, f.open(config).Close())

	f.apply(mug, -3, hour(2))
	v := f.open(config)
	f.requireStock(v, mug)
	require.Equal(t, [][]int64{{2, 1}}, seqsOf(t, v, HistoryQuery{}, 0))
}

func (f *fixture) requireOpenRefused(config Config, cause string) {
	f.Helper()
	config.Kafka, config.Logger = f.flow.Client.Config, slog.New(slog.DiscardHandler)
	v, err := Open(f.ctx, config)
	if err == nil {
		require.NoError(f, v.Close())
	}
	require.ErrorContains(f, err, cause)
	require.True(f, refusal.Is(err))
}

func TestAFolderThatHasReadOtherRecordsIsRefused(t *testing.T) {
	f := newFixture(t)
	config := Config{DataDir: t.TempDir()}
	f.apply(mug, 10, hour(1))
	v := f.open(config)
	// The copy takes in a record that Kafka never gets, and Kafka then has another at that offset.
	p := v.copies.Load().partitions[ledger.Owner([]byte(mug), partitions)]
	lost := keyed(f.flow.Name.Table(), mug, []byte("lost"))
	lost.Offset = p.Position()
	require.NoError(t, p.Apply(kafka.Chunk{Records: []*kafka.Record{&lost}, Next: lost.Offset + 1}))
	require.NoError(t, v.Close())
	f.apply(mug, 1, hour(2))
	f.commit()

	f.requireOpenRefused(config, "no longer holds the record")
}

func TestAChangelogThatHasLostItsHeadIsRefused(t *testing.T) {
	f := newFixture(t)
	f.apply(mug, 10, hour(1))
	f.apply(mug, -3, hour(2))
	f.commit()
	head := kafka.Span{Topic: f.flow.Name.Table(), Partition: ledger.Owner([]byte(mug), partitions), To: 1}
	require.NoError(t, f.flow.Client.DeleteHeads(f.ctx, []kafka.Span{head}))

	f.requireOpenRefused(Config{}, "has lost its first 1 records")
	f.requireStock(f.open(Config{StockOnly: true}), mug)
}

func TestAResetKeepsThePositionOfAPartitionWithNoEntry(t *testing.T) {
	f := newFixture(t)
	require.NoError(t, f.flow.Client.Publish(f.ctx, keyed(f.flow.Name.Table(), mug, []byte("junk"))))
	v := f.open(Config{})

	require.NoError(t, v.Reset(f.ctx, ledger.Owner([]byte(mug), partitions)))
	ctx, cancel := context.WithTimeout(f.ctx, 3*time.Second)
	defer cancel()
	require.NoError(t, v.CatchUp(ctx))
}

func TestAStockOnlyViewResetsFromWhereItsTopicStarts(t *testing.T) {
	f := newFixture(t)
	owner := ledger.Owner([]byte(mug), partitions)
	f.apply(mug, 1, hour(1))
	f.apply(mug, 1, hour(1))
	f.commit()
	head := kafka.Span{Topic: f.flow.Name.Stock(), Partition: owner, To: 1}
	require.NoError(t, f.flow.Client.DeleteHeads(f.ctx, []kafka.Span{head}))
	v := f.open(Config{StockOnly: true})

	require.NoError(t, v.Reset(f.ctx, owner))
	f.requireStock(v, mug)
}

func TestAnUnreadableStockRecordFailsOnlyItsKey(t *testing.T) {
	f := newFixture(t)
	keys := []string{"acme:CUP", mug, "acme:POT"}
	for _, key := range keys {
		f.apply(key, 10, hour(1))
	}
	junk := []byte("junk")
	f.pending = append(f.pending, keyed(f.flow.Name.Stock(), mug, junk), keyed(f.flow.Name.Stock(), "no key", junk))
	v := f.open(Config{StockOnly: true})

	f.requireStock(v, keys[0])
	_, err := v.Stock("acme", "MUG")
	require.ErrorIs(t, err, ErrUnreadable)
	before, next, err := v.List(StockQuery{})
	require.ErrorIs(t, err, ErrUnreadable)
	require.Equal(t, []ledger.Stock{f.stock(keys[0])}, before)
	after, _, err := v.List(StockQuery{Paging: Paging{Cursor: next}})
	require.NoError(t, err)
	require.Equal(t, []ledger.Stock{f.stock(keys[2])}, after)

	f.apply(mug, 1, hour(2))
	f.commit()
	require.NoError(t, v.CatchUp(f.ctx))
	f.requireStock(v, mug)
}

func TestRejectionsOfOtherEventsAtOneOffsetAreAllListed(t *testing.T) {
	f := newFixture(t)
	f.reject(1, mug, "before the input was cut", ledger.Invalid)
	f.reject(1, mug, "after it", ledger.Invalid)

	listed, _, err := f.open(Config{}).Rejections(f.ctx, RejectionQuery{})
	require.NoError(t, err)
	require.Len(t, listed, 2)
}
