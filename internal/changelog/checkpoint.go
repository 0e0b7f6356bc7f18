package changelog

import (
	"context"
	"hash/crc64"

	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/internal/refusal"
)

// A Checkpoint says how far a store has read one partition, and lets anyone prove
// that the log is still the one that it read.
type Checkpoint struct {
	// Position is the offset that the store needs next.
	Position int64 `json:"position"`
	// LastOffset and LastChecksum identify the last record before Position. The
	// checksum is zero if none is known.
	LastOffset   int64  `json:"lastOffset"`
	LastChecksum uint64 `json:"lastChecksum,string"`
}

var checksumTable = crc64.MakeTable(crc64.ECMA)

func checksum(r *kafka.Record) uint64 {
	return crc64.Update(crc64.Checksum(r.Key, checksumTable), checksumTable, r.Value) | 1
}

// After returns the checkpoint just after a record.
func After(r *kafka.Record) Checkpoint {
	return Checkpoint{Position: r.Offset + 1, LastOffset: r.Offset, LastChecksum: checksum(r)}
}

// CheckEnd refuses a checkpoint that is past the end of its log.
func (c Checkpoint) CheckEnd(topic string, partition int32, end int64) error {
	if c.Position <= end {
		return nil
	}
	return refusal.New(refusal.HistoryDamaged,
		"%s partition %d was read up to offset %d, but now ends at %d",
		topic, partition, c.Position, end)
}

// Prove refuses a checkpoint whose last record the log no longer holds. A log that
// was cut short may have grown past the checkpoint again, so its end proves nothing.
func (c Checkpoint) Prove(ctx context.Context, client *kafka.Client, topic string, partition int32) error {
	if c.Position == 0 {
		return nil
	}
	end, err := client.Offset(ctx, topic, partition, kafka.End)
	if err != nil {
		return err
	}
	if err := c.CheckEnd(topic, partition, end); err != nil || c.LastChecksum == 0 {
		return err
	}
	var last Checkpoint
	span := kafka.Span{Topic: topic, Partition: partition, From: c.LastOffset, To: c.Position}
	err = client.Each(ctx, span, func(r *kafka.Record) error {
		last = After(r)
		return nil
	})
	if err != nil || last.LastOffset == c.LastOffset && last.LastChecksum == c.LastChecksum {
		return err
	}
	return refusal.New(refusal.HistoryDamaged,
		"%s partition %d no longer holds the record that was read at offset %d, so it has lost records",
		topic, partition, c.LastOffset)
}

// CheckEnds is CheckEnd for each of several partitions that is online. The checkpoints
// must have been read before the call.
func CheckEnds(ctx context.Context, client *kafka.Client, name string, checkpoints map[int32]Checkpoint) error {
	topic, err := client.Topic(ctx, name)
	if err != nil {
		return err
	}
	for partition, end := range client.KnownOffsets(ctx, topic, kafka.End) {
		if end == kafka.Unknown {
			continue
		}
		if err := checkpoints[int32(partition)].CheckEnd(name, int32(partition), end); err != nil {
			return err
		}
	}
	return nil
}
