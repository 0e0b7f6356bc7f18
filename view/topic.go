package view

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/gokaio"
	"github.com/stockledger/stockledger/internal/kafka"
)

// probeEvery is how often a view asks Kafka whether it is up to date.
const probeEvery = 500 * time.Millisecond

// A topic is one of the topics that a view copies, and how up to date that copy is.
type topic struct {
	name       string
	flow       *latestFlow
	partitions []topicPartition
	// probeNow asks for a probe ahead of its time. Callers share probes, so that none
	// of them has a request of its own on a connection to Kafka.
	probeNow chan struct{}
	// trouble is why the topic is not being followed, if it is not.
	trouble atomic.Pointer[error]
}

type topicPartition struct {
	gokaio.Copy
	watermark
	// end is the log's, at the last probe.
	end atomic.Int64
	// offline says that following has not begun, because the partition had no leader.
	offline atomic.Bool
	// wasOffline stays set while such a partition catches up.
	wasOffline atomic.Bool
}

func newTopic(name string, partitions int32, f *latestFlow) *topic {
	return &topic{name: name, flow: f, partitions: make([]topicPartition, partitions), probeNow: make(chan struct{}, 1)}
}

// loaded reports whether a partition's copy has caught up once with a whole ledger, and so can be read.
func (t *topic) loaded(partition int) bool {
	f := t.flow.Load()
	return !f.IsImporting() && t.partitions[partition].time().After(f.importSeenAt)
}

// check returns nil if a partition's copy can be read, and otherwise why not.
func (t *topic) check(partition int) error {
	p := &t.partitions[partition]
	trouble := t.trouble.Load()
	switch {
	case t.loaded(partition):
		return nil
	case t.flow.Load().IsImporting():
		return errImporting
	case p.offline.Load():
		return fmt.Errorf("%w: %s partition %d is offline", ErrNotReady, t.name, partition)
	case trouble != nil:
		return fmt.Errorf("%w with %s: %w", ErrNotReady, t.name, *trouble)
	}
	return ErrNotReady
}

func (t *topic) checkAll() error {
	for n := range t.partitions {
		if err := t.check(n); err != nil {
			return err
		}
	}
	return nil
}

// reset makes every partition's copy count as not loaded.
func (t *topic) reset() {
	for n := range t.partitions {
		t.partitions[n].reset()
	}
}

// keepProbing returns when ctx ends.
func (v *View) keepProbing(ctx context.Context, f *flow.Flow, t *topic, described kafka.Topic) {
	ticks := time.NewTicker(probeEvery)
	defer ticks.Stop()
	for {
		answered := t.probe(ctx, f, described)
		v.changed.Fire()
		select {
		case <-ctx.Done():
			return
		case <-t.probeNow:
		case <-ticks.C:
		}
		if answered {
			continue
		}
		// A leader may have moved. If Kafka does not say, that shows as staleness.
		latest, err := f.Client.Topic(ctx, t.name)
		if err == nil && latest.Partitions >= described.Partitions {
			described.Replicas, described.Partitions = latest.Replicas, latest.Partitions
		}
	}
}

// probe asks Kafka where the partitions end, and reports whether each one answered.
//
// The end is the high watermark, since committed records can lie behind a transaction
// that is still open. A processor's own ends within moments, and a hanging one shows as staleness.
func (t *topic) probe(ctx context.Context, f *flow.Flow, described kafka.Topic) (answered bool) {
	positions := make([]int64, len(t.partitions))
	for n := range t.partitions {
		positions[n] = t.partitions[n].Position()
	}
	asked := time.Now()
	ends := f.Client.KnownOffsets(ctx, described, kafka.End)[:len(t.partitions)]
	var stable []int64
	for n, end := range ends {
		p := &t.partitions[n]
		switch {
		case p.offline.Load(): // its copy is not proved yet
			continue
		case end < positions[n]: // it did not answer, or is not the log that was copied
			continue
		case p.isNew() && end > positions[n]:
			if stable == nil {
				stable = f.Client.KnownOffsets(ctx, described, kafka.Stable)
			}
			if stable[n] == kafka.Unknown {
				ends[n] = kafka.Unknown
				continue
			}
			if stable[n] < end {
				p.add(probe{at: pendingSince(ctx, f, described, int32(n), stable[n], asked), end: stable[n]})
			}
		}
		p.end.Store(end)
		p.add(probe{at: asked, end: end})
		p.advance(p.Position())
	}
	return !slices.Contains(ends, kafka.Unknown)
}

// pendingSince returns how up to date a new copy is that stops at an open transaction.
// It need not wait for that to end. In doubt, nothing was committed before the flow was made.
func pendingSince(
	ctx context.Context, f *flow.Flow, described kafka.Topic, partition int32, stable int64, now time.Time,
) time.Time {
	since, err := f.Client.PendingSince(ctx, described, partition, stable)
	if err != nil || since.After(now) || since.Before(f.CreatedAt) {
		return earliest(f.CreatedAt, now)
	}
	return since
}

func earliest(times ...time.Time) time.Time { return slices.MinFunc(times, time.Time.Compare) }
