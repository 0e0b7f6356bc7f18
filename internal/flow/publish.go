package flow

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/ledger"
)

// publishTimeout bounds a write to one of the flow's own topics.
const publishTimeout = 20 * time.Second

// publish writes records, each to the partition that it names.
func (f *Flow) publish(ctx context.Context, records ...*kgo.Record) error {
	cl, err := f.Client.Config.NewClient(kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerLinger(0), kgo.AllowIdempotentProduceCancellation())
	if err != nil {
		return err
	}
	defer cl.Close()
	ctx, cancel := context.WithTimeout(ctx, publishTimeout)
	defer cancel()
	if err := cl.ProduceSync(ctx, records...).FirstErr(); err != nil {
		return fmt.Errorf("write to %s: %w", records[0].Topic, err)
	}
	return nil
}

// The types of record in the evidence topic.
const (
	TypeReplay = "replay"
	TypeLost   = "lost_input"
)

// PublishEvidence stores a report under its id.
func (f *Flow) PublishEvidence(ctx context.Context, id string, report []byte) error {
	return f.publish(ctx, &kgo.Record{Topic: f.Name.Evidence(), Key: []byte(id), Value: report})
}

// A Loss is a range of records that was deleted before it was processed.
type Loss struct {
	V    int    `json:"v"`
	Type string `json:"type"`
	ID   string `json:"id"`
	kafka.Span
	// Certain is false if the group had no offset there, so the range may have
	// been processed before that offset was deleted.
	Certain bool      `json:"certain"`
	FoundAt time.Time `json:"foundAt"`
}

// RecordLoss stores a lost range in the evidence topic.
func (f *Flow) RecordLoss(ctx context.Context, span kafka.Span, certain bool) error {
	id := fmt.Sprintf("lost-%s-%d-%d-%d", span.Topic, span.Partition, span.From, span.To)
	value, err := json.Marshal(Loss{ledger.Version, TypeLost, id, span, certain, time.Now().UTC()})
	if err != nil {
		return err
	}
	return f.PublishEvidence(ctx, id, value)
}

// Losses returns every recorded lost range, once each.
func (f *Flow) Losses(ctx context.Context) (losses []Loss, err error) {
	seen := map[string]bool{}
	err = f.Client.ReadAll(ctx, f.Name.Evidence(), kafka.Stable, func(r *kgo.Record) error {
		var loss Loss
		if bytes.HasPrefix(r.Key, []byte("lost-")) && json.Unmarshal(r.Value, &loss) == nil && loss.Type == TypeLost && !seen[loss.ID] {
			losses, seen[loss.ID] = append(losses, loss), true
		}
		return nil
	})
	return losses, err
}

// A Command is a repair for the owner of a partition.
type Command struct {
	Partition int32
	Key       string
	ledger.Repair
}

// SendRepairs puts commands in the loop topic.
func (f *Flow) SendRepairs(ctx context.Context, commands []Command) error {
	records := make([]*kgo.Record, len(commands))
	for i, c := range commands {
		value, err := json.Marshal(c.Repair)
		if err != nil {
			return err
		}
		records[i] = &kgo.Record{
			Topic: f.Name.Loop(), Partition: c.Partition, Key: []byte(c.Key), Value: value,
			Headers: []kgo.RecordHeader{{Key: repairHeader}},
		}
	}
	return f.publish(ctx, records...)
}

// RejectionKey is the identity of an input record.
func (f *Flow) RejectionKey(s ledger.Source) []byte {
	return []byte(f.InputID + ":" + strconv.Itoa(int(s.Partition)) + ":" + strconv.FormatInt(s.Offset, 10))
}
