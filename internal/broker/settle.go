package broker

import (
	"context"
	"encoding/binary"
	"errors"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/stockledger/stockledger/cluster"
	"github.com/stockledger/stockledger/internal/disk"
	"github.com/stockledger/stockledger/internal/kafka"
)

// settle finishes the transactions that a crash cut short, as Kafka's
// coordinator would. kfake writes no marker for them: their records would hide
// or join the producer's next transaction, and one that died between two of its
// commit markers would stay half committed.
//
// It runs on a private port, and can itself be killed and run again.
func settle(ctx context.Context, dir string) error {
	if err := mendIndexes(dir); err != nil {
		return err
	}
	private, err := open(dir, "127.0.0.1:0", kfake.SyncWrites())
	if err != nil {
		return err
	}
	undecided := undecidedNotesIn(dir)
	err = writeMissingMarkers(ctx, cluster.Config{Brokers: private.ListenAddrs()}, undecided)
	private.Close()
	if err != nil {
		return err
	}
	// The snapshots remember those transactions as aborted. Without them, the
	// next start reads the markers instead.
	snapshots, err := partitionFiles(dir, snapshotFile)
	for _, path := range snapshots {
		err = errors.Join(err, disk.Remove(path))
	}
	return errors.Join(err, undecided.clear())
}

// snapshotFile is where kfake keeps what it knew of a partition when it was last closed.
const snapshotFile = "snapshot.json"

// A transaction is known by its producer and epoch. See undecidedNotes for the producers that reuse an epoch.
type transaction struct {
	producer int64
	epoch    int16
}

// A producerPartition has at most one open transaction.
type producerPartition struct {
	topic     string
	partition int32
	producer  int64
}

func writeMissingMarkers(ctx context.Context, config cluster.Config, undecided undecidedNotes) error {
	cl, err := kafka.NewFranzClient(config, kgo.KeepControlRecords(), kgo.FetchMaxBytes(4<<20))
	if err != nil {
		return err
	}
	defer cl.Close()
	unfinished, committed, err := readTransactions(ctx, cl)
	if err != nil || len(unfinished) == 0 {
		return err
	}
	req := kmsg.NewPtrWriteTxnMarkersRequest()
	for at, txn := range unfinished {
		req.Markers = append(req.Markers, kmsg.WriteTxnMarkersRequestMarker{
			ProducerID: txn.producer, ProducerEpoch: txn.epoch, Committed: committed[txn] && !undecided.has(txn),
			Topics: []kmsg.WriteTxnMarkersRequestMarkerTopic{{Topic: at.topic, Partitions: []int32{at.partition}}},
		})
	}
	resp, err := req.RequestWith(ctx, cl)
	if err != nil {
		return err
	}
	for _, marker := range resp.Markers {
		for _, t := range marker.Topics {
			for _, p := range t.Partitions {
				err = errors.Join(err, kerr.ErrorForCode(p.ErrorCode))
			}
		}
	}
	return err
}

// readTransactions reads every log, and returns the transactions that have no
// marker in some partition and those that have a commit marker in any.
func readTransactions(
	ctx context.Context, cl *kgo.Client,
) (unfinished map[producerPartition]transaction, committed map[transaction]bool, err error) {
	ends, err := kadm.NewClient(cl).ListEndOffsets(ctx)
	if err != nil {
		return nil, nil, err
	}
	starts, err := kadm.NewClient(cl).ListStartOffsets(ctx)
	if err != nil {
		return nil, nil, err
	}
	reading := 0
	ends.Each(func(end kadm.ListedOffset) {
		if end.Offset > starts[end.Topic][end.Partition].Offset {
			fromStart := map[int32]kgo.Offset{end.Partition: kgo.NewOffset().AtStart()}
			cl.AddConsumePartitions(map[string]map[int32]kgo.Offset{end.Topic: fromStart})
			reading++
		}
	})
	unfinished = map[producerPartition]transaction{}
	committed = map[transaction]bool{}
	for reading > 0 {
		fetches := cl.PollFetches(ctx)
		if err := fetches.Err(); err != nil {
			return nil, nil, err
		}
		for r := range fetches.RecordsAll() {
			at := producerPartition{topic: r.Topic, partition: r.Partition, producer: r.ProducerID}
			if r.Attrs.IsControl() {
				if txn, open := unfinished[at]; open && isCommitMarker(r) {
					committed[txn] = true
				}
				delete(unfinished, at)
			} else if r.Attrs.IsTransactional() {
				unfinished[at] = transaction{producer: r.ProducerID, epoch: r.ProducerEpoch}
			}
			if r.Offset == ends[r.Topic][r.Partition].Offset-1 {
				reading--
			}
		}
	}
	return unfinished, committed, nil
}

// isCommitMarker reads a control record's key, which is a version and then a type.
func isCommitMarker(control *kgo.Record) bool {
	return binary.BigEndian.Uint16(control.Key[2:]) == uint16(kmsg.ControlRecordKeyTypeCommit)
}
