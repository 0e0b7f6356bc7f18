package processor

import (
	"context"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/kafka"
)

// facts are what a partition's last owner may have changed, outside the changelog.
type facts struct {
	// askedAt is before any of them was read.
	askedAt  time.Time
	flow     *flow.Flow
	horizons map[int32]int64
	progress flow.Progress

	input, loop               kafka.Topic
	inputCommits, loopCommits []kafka.Commit
}

// A factReader lets the partitions that are taken over together share one reading.
type factReader struct {
	// turn is a lock that a partition can stop waiting for. A reading may be held up by
	// a transaction that only that partition's next take-over will end.
	turn   *semaphore.Weighted
	latest *facts
}

func newFactReader() factReader { return factReader{turn: semaphore.NewWeighted(1)} }

// read returns facts that were all read after the call began.
func (r *factReader) read(ctx context.Context, f *flow.Flow) (*facts, error) {
	called := time.Now()
	if err := r.turn.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer r.turn.Release(1)
	if r.latest != nil && r.latest.askedAt.After(called) {
		return r.latest, nil
	}
	latest, err := readFacts(ctx, f)
	if err == nil {
		r.latest = latest
	}
	return latest, err
}

func readFacts(ctx context.Context, f *flow.Flow) (_ *facts, err error) {
	all := &facts{askedAt: time.Now()}
	all.flow, err = f.Latest(ctx)
	if err != nil {
		return nil, err
	}
	all.horizons, err = all.flow.LoadedHorizons()
	if err != nil {
		return nil, err
	}
	all.progress, err = f.Progress(ctx)
	if err != nil {
		return nil, err
	}
	all.input, all.inputCommits, err = readCommits(ctx, f, f.Input)
	if err != nil {
		return nil, err
	}
	all.loop, all.loopCommits, err = readCommits(ctx, f, f.Name.Loop())
	return all, err
}

func readCommits(ctx context.Context, f *flow.Flow, name string) (kafka.Topic, []kafka.Commit, error) {
	topic, err := f.Client.Topic(ctx, name)
	if err != nil {
		return topic, nil, err
	}
	commits, err := f.Client.Committed(ctx, f.Name.Group(), name, topic.Partitions)
	return topic, commits, err
}
