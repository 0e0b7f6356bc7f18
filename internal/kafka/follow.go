package kafka

import (
	"context"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/stockledger/stockledger/cluster"
)

// A Follower reads committed records from partitions as they arrive. It rides
// out a lost broker, and never moves an offset that is out of range.
type Follower struct{ kgo *kgo.Client }

// NewFollower returns a follower of no partitions yet.
func NewFollower(config cluster.Config) (*Follower, error) {
	cl, err := NewFranzClient(config,
		kgo.FetchIsolationLevel(kgo.ReadCommitted()),
		kgo.KeepControlRecords(),
		kgo.ConsumeResetOffset(kgo.NoResetOffset()),
		kgo.FetchMaxWait(200*time.Millisecond),
		kgo.FetchMaxBytes(1<<20),
		kgo.FetchMaxPartitionBytes(1<<20),
		kgo.WithPools(buffers),
	)
	return &Follower{cl}, err
}

// Add starts reading a partition at an offset.
func (f *Follower) Add(topic string, partition int32, offset int64) {
	f.kgo.AddConsumePartitions(map[string]map[int32]kgo.Offset{topic: {partition: kgo.NewOffset().At(offset)}})
}

// Run passes chunks to visit until ctx ends or a read fails, and then closes
// the follower. visit may Recycle a chunk's records when it is done with them.
func (f *Follower) Run(ctx context.Context, visit func(Chunk) error) error {
	defer f.kgo.Close()
	for {
		fetches := f.kgo.PollFetches(ctx)
		if ctx.Err() != nil {
			return nil
		}
		if errs := fetches.Errors(); len(errs) > 0 {
			return fmt.Errorf("read %s partition %d: %w", errs[0].Topic, errs[0].Partition, errs[0].Err)
		}
		for _, chunk := range chunks(fetches) {
			if err := visit(chunk); err != nil {
				return err
			}
		}
	}
}

func chunks(fetches kgo.Fetches) (all []Chunk) {
	fetches.EachPartition(func(p kgo.FetchTopicPartition) {
		if len(p.Records) == 0 {
			return
		}
		next := p.Records[len(p.Records)-1].Offset + 1
		all = append(all, Chunk{Topic: p.Topic, Partition: p.Partition, Records: withoutMarkers(p.Records), Next: next})
	})
	return all
}
