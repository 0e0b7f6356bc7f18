package kafka

// A transaction ends in each partition with a marker, which Kafka writes after it has
// answered the commit. Kafka 4.4 drops the marker of a partition that has no leader just
// then (KAFKA-20734). The records stay open, which stops the partition's readers, and
// later share the fate of the producer's next transaction there, even if that is aborted.

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/stockledger/stockledger/internal/clock"
)

const (
	shortestMarkerPause = time.Millisecond
	longestMarkerPause  = 200 * time.Millisecond
	// markerPatience is how long a marker may take before it is taken for dropped. A second one does no harm.
	markerPatience = 2 * time.Second
	// markerLimit is how long a commit waits for its markers.
	markerLimit = time.Minute
)

// A producer is a writer's identity. A commit raises the epoch on newer brokers, and
// gives another id when the epochs run out.
type producer struct {
	id    int64
	epoch int16
}

func (w *Writer) producer(ctx context.Context) (p producer, err error) {
	p.id, p.epoch, err = w.kgo.ProducerID(ctx)
	return p, err
}

func (w *Writer) expectMarkers(records []Record) {
	var last Place
	for i := range records {
		place := records[i].place()
		if place != last && w.checksMarkers && !w.unreadable[place.Topic] {
			w.unmarked[place] = true
		}
		last = place
	}
}

// awaitMarkers returns once every partition that a committed transaction wrote to has its marker.
func (w *Writer) awaitMarkers(ctx context.Context, wroteAs producer) error {
	ctx, cancel := context.WithTimeout(ctx, markerLimit)
	defer cancel()
	now, err := w.producer(ctx)
	if err != nil {
		return err
	}
	markerEpoch := int32(now.epoch)
	if now.id != wroteAs.id {
		markerEpoch = int32(wroteAs.epoch) + 1
	}
	dueAt := time.Now().Add(markerPatience)
	for pause := shortestMarkerPause; len(w.unmarked) > 0; pause = min(pause*3/2, longestMarkerPause) {
		lacking, err := w.checkMarkers(ctx, wroteAs.id, markerEpoch)
		if err == nil && len(lacking) > 0 && time.Now().After(dueAt) {
			w.kgo.ForceMetadataRefresh() // a former leader answers too, and may lag
			err = w.writeMarkers(ctx, lacking, kgo.TryCommit)
			dueAt = time.Now().Add(markerPatience)
		}
		if err != nil {
			return err
		}
		if len(w.unmarked) > 0 && !clock.Sleep(ctx, pause) {
			places := slices.Collect(maps.Keys(w.unmarked))
			return fmt.Errorf("wait for the commit to reach %v: %w", places, ctx.Err())
		}
	}
	return nil
}

// checkMarkers takes the places that have their marker out of w.unmarked, and returns
// those whose leaders say that they lack it. The rest have not answered.
func (w *Writer) checkMarkers(ctx context.Context, id int64, markerEpoch int32) (lacking []Place, err error) {
	led := map[int32][]Place{}
	for place := range w.unmarked {
		leader, _, _ := w.kgo.PartitionLeader(place.Topic, place.Partition) // -1 if there is none
		led[leader] = append(led[leader], place)
	}
	for _, state := range describeProducer(ctx, w.kgo, id, led) {
		switch {
		case errors.Is(state.err, kerr.TopicAuthorizationFailed):
			w.unreadable[state.Topic] = true
			delete(w.unmarked, state.Place)
		case Missing(state.err), state.err != nil && !mayPass(state.err):
			return nil, fmt.Errorf("look for the commit in %v: %w", state.Place, state.err)
		case state.err != nil:
			w.kgo.ForceMetadataRefresh()
		case state.epoch > markerEpoch: // a later writer may have aborted the records
			return nil, kerr.ProducerFenced
		case state.open, state.listed && state.epoch < markerEpoch:
			lacking = append(lacking, state.Place)
		default:
			delete(w.unmarked, state.Place)
		}
	}
	return lacking, nil
}

// writeMarkers ends what the writer's id has open in some places, with a transaction of no records.
func (w *Writer) writeMarkers(ctx context.Context, places []Place, outcome kgo.TransactionEndTry) error {
	as, err := w.producer(ctx)
	if err != nil {
		return err
	}
	versions := kversion.Stable()
	// The last version that leaves the epoch as it is. The writer would not hear of a new one.
	versions.SetMaxKeyVersion(kmsg.EndTxn.Int16(), 4)
	cl, err := NewFranzClient(w.config, kgo.MaxVersions(versions))
	if err != nil {
		return err
	}
	defer cl.Close()
	err = retry(ctx, func() error { return addPartitions(ctx, cl, w.transactionalID, as, places) })
	if err == nil {
		err = retry(ctx, func() error { return endTransaction(ctx, cl, w.transactionalID, as, outcome) })
	}
	if err != nil {
		return fmt.Errorf("end the transaction that Kafka has left open in %v: %w", places, err)
	}
	return nil
}

func addPartitions(ctx context.Context, cl *kgo.Client, transactionalID string, as producer, places []Place) error {
	request := kmsg.NewPtrAddPartitionsToTxnRequest()
	request.TransactionalID, request.ProducerID, request.ProducerEpoch = transactionalID, as.id, as.epoch
	for topic, partitions := range byTopic(places) {
		added := kmsg.AddPartitionsToTxnRequestTopic{Topic: topic, Partitions: partitions}
		request.Topics = append(request.Topics, added)
	}
	response, err := request.RequestWith(ctx, cl)
	if err != nil {
		return err
	}
	for _, topic := range response.Topics {
		for _, partition := range topic.Partitions {
			if partition.ErrorCode != 0 {
				return coordinatorError(partition.ErrorCode)
			}
		}
	}
	return nil
}

func endTransaction(
	ctx context.Context, cl *kgo.Client, transactionalID string, as producer, outcome kgo.TransactionEndTry,
) error {
	request := kmsg.NewPtrEndTxnRequest()
	request.TransactionalID, request.ProducerID, request.ProducerEpoch = transactionalID, as.id, as.epoch
	request.Commit = bool(outcome)
	response, err := request.RequestWith(ctx, cl)
	if err != nil {
		return err
	}
	return coordinatorError(response.ErrorCode)
}

// errStillEnding stands for CONCURRENT_TRANSACTIONS, which franz-go does not count among the errors that pass.
var errStillEnding = errors.New("the coordinator is still ending the last transaction")

func coordinatorError(code int16) error {
	if code == kerr.ConcurrentTransactions.Code {
		return errStillEnding
	}
	return kerr.ErrorForCode(code)
}
