package view

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/stockledger/stockledger/internal/clock"
	"github.com/stockledger/stockledger/internal/documents"
	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/gokaio"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/internal/store"
	"github.com/stockledger/stockledger/internal/supervise"
)

// A documentTopic is the copy of the rejected or the evidence topic. Stock does
// not depend on these, so no trouble of theirs delays it or ends the view.
type documentTopic struct {
	*topic
	view   *View
	copies *copies
	index  indexer
	// expires says that a document goes when Kafka deletes its record.
	expires bool
	// onNew, if set, is given each document once. Those before offset reported have had their turn.
	onNew    func(record []byte)
	reported int64

	// topicID is that of the topic which was last copied.
	topicID string
	// Only run's goroutine replaces the store, which is nil while there is no copy.
	mu    sync.RWMutex
	store *documents.Store
}

func (v *View) newDocumentTopic(c *copies, name string, partitions int32, index indexer) *documentTopic {
	t := &documentTopic{topic: newTopic(name, partitions), view: v, copies: c, index: index}
	for n := range partitions {
		t.partitions[n].Copy = documentPartition{topic: t, number: n}
	}
	return t
}

// run keeps the copy up to date until ctx ends.
func (t *documentTopic) run(ctx context.Context) {
	defer t.closeStore()
	_ = supervise.Run(ctx, t.view.log.With("topic", t.name), func(func()) error {
		// Only the text is kept: here even a refusal is waited out.
		trouble := errors.New(fmt.Sprint(t.follow(ctx)))
		t.trouble.Store(&trouble)
		t.view.changed.fire()
		return trouble
	}, func() {})
}

func (t *documentTopic) follow(ctx context.Context) error {
	described, spans, err := t.reconcile(ctx)
	if err != nil {
		return err
	}
	f := t.copies.flow()
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	table := gokaio.NewTable(ctx, f.Client, t.name, int32(len(spans)), fail)
	for n, span := range spans {
		local := t.partitions[n].Copy
		if local.Position() < span.From {
			if err := local.Apply(kafka.Chunk{Next: span.From}); err != nil {
				return err
			}
		}
		table.SetCopy(span.Partition, local, 0)
	}
	running, err := runGoka(table, t.view.log, fail)
	if err != nil {
		return err
	}
	defer running.stop()
	t.trouble.Store(nil)
	var probing sync.WaitGroup
	probing.Go(func() { t.view.keepProbing(ctx, f, t.topic, described) })
	fail(t.guard(ctx))
	table.Wait()
	probing.Wait()
	return context.Cause(ctx)
}

var errCopyOutdated = errors.New("the topic was cut or made anew, so its copy is rebuilt")

// guard returns when ctx ends or the store has to be replaced. Until then it lets documents expire.
func (t *documentTopic) guard(ctx context.Context) error {
	for clock.Sleep(ctx, flow.VerifyEvery) {
		if err := t.store.Err(); err != nil {
			return err
		}
		positions := t.positions()
		described, spans, err := t.describe(ctx)
		switch {
		case errors.Is(err, errTopicUnusable):
			return err
		case err != nil: // it shows as staleness
			continue
		case t.isOutdated(positions, described, spans):
			return errCopyOutdated
		}
		if err := t.expire(ctx, spans); err != nil {
			return err
		}
	}
	return nil
}

// reconcile leaves a store open that agrees with the topic as it is now.
func (t *documentTopic) reconcile(ctx context.Context) (kafka.Topic, []kafka.Span, error) {
	if t.store != nil && t.store.Err() != nil {
		t.closeStore()
	}
	described, spans, err := t.describe(ctx)
	if errors.Is(err, errTopicUnusable) {
		t.reported, t.topicID = 0, ""
		err = errors.Join(err, t.discardStores(""))
	}
	if err != nil {
		return described, nil, err
	}
	if t.store == nil {
		if err := t.openStore(ctx, described); err != nil {
			return described, nil, err
		}
	}
	if t.isOutdated(t.positions(), described, spans) {
		t.reported, t.topicID = 0, ""
		if err := t.discardStores(""); err != nil {
			return described, nil, err
		}
		if err := t.openStore(ctx, described); err != nil {
			return described, nil, err
		}
	}
	return described, spans, t.expire(ctx, spans)
}

var errTopicUnusable = errors.New("the topic cannot be used")

// describe returns the topic, and what its partitions hold up to their high watermarks.
func (t *documentTopic) describe(ctx context.Context) (kafka.Topic, []kafka.Span, error) {
	client := t.copies.flow().Client
	described, err := client.Topic(ctx, t.name)
	if kafka.Missing(err) || err == nil && int(described.Partitions) < len(t.partitions) {
		return described, nil, t.defect(ctx)
	}
	if err != nil {
		return described, nil, err
	}
	starts := client.KnownOffsets(ctx, described, kafka.Start)
	ends := client.KnownOffsets(ctx, described, kafka.End)
	spans := make([]kafka.Span, len(t.partitions))
	for n := range spans {
		if starts[n] == kafka.Unknown || ends[n] == kafka.Unknown {
			return described, nil, fmt.Errorf("%s partition %d is offline", t.name, n)
		}
		spans[n] = kafka.Span{Topic: t.name, Partition: int32(n), From: starts[n], To: ends[n]}
	}
	return described, spans, nil
}

// defect returns the flow's word on a topic that seems to be missing, with the way out.
func (t *documentTopic) defect(ctx context.Context) error {
	defects, err := t.copies.flow().Defects(ctx)
	if err != nil {
		return err
	}
	for _, defect := range defects {
		if defect.Topic == t.name && defect.Kind != flow.UnsafeSetting {
			return fmt.Errorf("%w: %w", errTopicUnusable, defect.Err)
		}
	}
	return fmt.Errorf("%s has only just been made", t.name)
}

func (t *documentTopic) positions() (all []int64) {
	for n := range t.partitions {
		all = append(all, t.partitions[n].Position())
	}
	return all
}

// isOutdated reports whether the copy is of another log. The positions must be older than the spans.
func (t *documentTopic) isOutdated(positions []int64, described kafka.Topic, spans []kafka.Span) bool {
	wasCut := slices.ContainsFunc(spans, func(s kafka.Span) bool { return positions[s.Partition] > s.To })
	return wasCut || flow.IsAnotherTopic(described, t.topicID)
}

func (t *documentTopic) expire(ctx context.Context, spans []kafka.Span) error {
	if !t.expires {
		return nil
	}
	starts := make([]int64, len(spans))
	for n, span := range spans {
		starts[n] = span.From
	}
	return t.store.Expire(ctx, starts)
}

func (t *documentTopic) openStore(ctx context.Context, described kafka.Topic) error {
	if t.topicID == "" {
		t.topicID = flow.TopicID(described)
	}
	name := storeName(t.name, t.topicID)
	kept := name
	if t.onNew != nil { // it is owed every document from the first
		kept = ""
	}
	if err := t.discardStores(kept); err != nil {
		return err
	}
	opened, err := documents.Open(ctx, t.copies.dir, name, int32(len(t.partitions)), t.memory())
	t.mu.Lock()
	defer t.mu.Unlock()
	t.store = opened
	return err
}

// memory is what the store is sized for. Evidence is small, so it gets little.
func (t *documentTopic) memory() int {
	if t.expires {
		return t.copies.budget.Memory
	}
	return store.MinMemory
}

// discardStores closes the store, and removes every copy of the topic but the named one.
func (t *documentTopic) discardStores(kept string) error {
	t.closeStore()
	for _, name := range t.copies.dir.Names(t.name + "-") {
		if name == kept {
			continue
		}
		if err := t.copies.dir.Discard(name); err != nil {
			return err
		}
	}
	return nil
}

func (t *documentTopic) closeStore() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.reset()
	if t.store != nil {
		t.store.Close()
		t.store = nil
	}
}
