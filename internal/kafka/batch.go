package kafka

import (
	"context"
	"strconv"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

// ErrTooLarge says that a topic does not take a batch or a record of that size. If its
// limit has been lowered, a new Writer or Producer will keep to the new one.
var ErrTooLarge error = kerr.MessageTooLarge

// batchLimits keeps one client's batches within each topic's max.message.bytes.
// franz-go does not split a batch that the broker refuses, and it fixes a topic's
// limit when the first record is produced to it.
type batchLimits struct {
	// largest is the limit of a topic that would take more, or that does not say.
	largest int32
	// learned maps a topic to its limit.
	learned sync.Map
}

func (l *batchLimits) option() kgo.Opt { return kgo.ProducerBatchMaxBytesFn(l.of) }

func (l *batchLimits) of(topic string) int32 {
	if limit, known := l.learned.Load(topic); known {
		return limit.(int32)
	}
	return l.largest
}

// learn asks for the limits of the topics that are new to the client. It must be
// called before the records are produced.
func (l *batchLimits) learn(ctx context.Context, cl *kgo.Client, records []Record) {
	for i := range records {
		topic := records[i].Topic
		if i > 0 && topic == records[i-1].Topic {
			continue
		}
		if _, known := l.learned.Load(topic); !known {
			l.learned.Store(topic, l.ask(ctx, cl, topic))
		}
	}
}

// ask reports no failure: the write that follows may still work, or has a better error.
func (l *batchLimits) ask(ctx context.Context, cl *kgo.Client, topic string) int32 {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	described, err := kadm.NewClient(cl).DescribeTopicConfigs(ctx, topic)
	if err != nil || len(described) == 0 {
		return l.largest
	}
	for _, setting := range described[0].Configs {
		if setting.Key != "max.message.bytes" {
			continue
		}
		if limit, err := strconv.ParseInt(setting.MaybeValue(), 10, 32); err == nil {
			return min(l.largest, int32(limit))
		}
	}
	return l.largest
}

// PublishAlone writes one record in a batch of its own, and leaves it to the broker to
// say if that is too large. So it can write a record that fits only once it is compressed.
func (c *Client) PublishAlone(ctx context.Context, record Record) error {
	cl, err := NewFranzClient(c.Config,
		kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.ProducerBatchMaxBytes(64<<20),
		kgo.AllowIdempotentProduceCancellation(),
	)
	if err != nil {
		return err
	}
	defer cl.Close()
	ctx, cancel := context.WithTimeout(ctx, deliveryTimeout)
	defer cancel()
	return cl.ProduceSync(ctx, (*kgo.Record)(&record)).FirstErr()
}
