package view

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/stockledger/stockledger/internal/clock"
	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/folder"
	"github.com/stockledger/stockledger/internal/gokaio"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/internal/refusal"
	"github.com/stockledger/stockledger/internal/supervise"
)

// A sideTopic is the copy of the rejected, the evidence or the orders topic. Stock does
// not depend on these, so no trouble of theirs delays it or ends the view.
type sideTopic[S sideStore] struct {
	*topic
	sideRules[S]
	view   *View
	copies *copies

	// topicID is that of the topic which was last copied.
	topicID string
	// Only run's goroutine opens and closes the store.
	mu     sync.RWMutex
	store  S
	isOpen bool
}

// A sideStore holds all the partitions of a sideTopic.
type sideStore interface {
	Position(partition int32) int64
	Err() error
	Close()
}

// sideRules are what differs from one sideTopic to another.
type sideRules[S sideStore] struct {
	open func(ctx context.Context, name string) (S, error)
	// apply takes in a chunk, and moves the store's position past it.
	apply func(store S, partition int32, chunk kafka.Chunk) error
	// expire, if set, is given the offsets at which Kafka's partitions now start.
	expire func(store S, ctx context.Context, starts []int64) error
	// onAnotherLog, if set, is called when the copy is dropped because the topic is not the one that it was.
	onAnotherLog func()
	// readAnew says that no store is kept from before.
	readAnew bool
	// prove is set for a topic of history. It refuses a store with records that Kafka has
	// lost, which may be their last copy and is kept.
	prove func(ctx context.Context, name string) error
}

func (r sideRules[S]) isHistory() bool { return r.prove != nil }

func newSideTopic[S sideStore](v *View, c *copies, name string, partitions int32, rules sideRules[S]) *sideTopic[S] {
	t := &sideTopic[S]{topic: newTopic(name, partitions, c.latest), sideRules: rules, view: v, copies: c}
	for n := range partitions {
		t.partitions[n].Copy = sidePartition[S]{topic: t, number: n}
	}
	return t
}

// A sidePartition is one partition of a sideTopic, as a gokaio.Copy. It is used only
// while that has a store.
type sidePartition[S sideStore] struct {
	topic  *sideTopic[S]
	number int32
}

func (p sidePartition[S]) Position() int64 { return p.topic.store.Position(p.number) }

func (p sidePartition[S]) Apply(chunk kafka.Chunk) error {
	t := p.topic
	if err := t.apply(t.store, p.number, chunk); err != nil {
		return err
	}
	t.partitions[p.number].advance(chunk.Next)
	t.view.changed.Fire()
	return nil
}

// read runs a query on a store that has caught up.
func (t *sideTopic[S]) read(query func(S) error) error {
	t.mu.RLock()
	defer t.mu.RUnlock()
	if err := t.checkAll(); err != nil {
		return err
	}
	return query(t.store)
}

// loadingGrace is how long a query waits for a topic that is still being read. That is
// enough for most flows, so a query straight after the view is ready seldom fails.
const loadingGrace = 2 * time.Second

// awaitLoaded returns nil once the copy can be read.
func (t *sideTopic[S]) awaitLoaded(ctx context.Context) error {
	grace, cancel := context.WithTimeout(ctx, loadingGrace)
	defer cancel()
	_ = t.view.changed.Await(grace, func() bool { return t.checkAll() == nil || t.trouble.Load() != nil })
	return cmp.Or(context.Cause(ctx), t.checkAll())
}

// run keeps the copy up to date until ctx ends.
func (t *sideTopic[S]) run(ctx context.Context) {
	defer t.closeStore()
	_ = supervise.Run(ctx, t.view.log.With("topic", t.name), func(func()) error {
		// Only the text is kept: here even a refusal is waited out.
		trouble := errors.New(fmt.Sprint(t.follow(ctx)))
		t.trouble.Store(&trouble)
		t.view.changed.Fire()
		return trouble
	}, func() {})
}

func (t *sideTopic[S]) follow(ctx context.Context) error {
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
		if local.Position() < span.From && t.isHistory() { // going on would leave a hole in the record log
			return refusal.New(refusal.HistoryDamaged, "%s has lost records that were never read from it", t.name)
		}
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

var errCopyOutdated = errors.New("the topic was cut or made anew")

// guard returns when ctx ends or the store has to be replaced. Until then it lets records expire.
func (t *sideTopic[S]) guard(ctx context.Context) error {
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
		if err := t.expireUpTo(ctx, spans); err != nil {
			return err
		}
	}
	return nil
}

// reconcile leaves a store open that agrees with the topic as it is now.
func (t *sideTopic[S]) reconcile(ctx context.Context) (kafka.Topic, []kafka.Span, error) {
	if t.isOpen && t.store.Err() != nil {
		t.closeStore()
	}
	described, spans, err := t.describe(ctx)
	if errors.Is(err, errTopicUnusable) {
		err = errors.Join(err, t.dropCopy(ctx))
	}
	if err != nil {
		return described, nil, err
	}
	if t.isOpen && t.isHistory() { // the log may have been cut and have grown again
		if err := t.prove(ctx, t.storeName()); err != nil {
			return described, nil, t.closeIfRefused(err)
		}
	}
	if !t.isOpen {
		if err := t.openStore(ctx, described); err != nil {
			return described, nil, err
		}
	}
	if t.isOutdated(t.positions(), described, spans) {
		if err := t.dropCopy(ctx); err != nil {
			return described, nil, err
		}
		if err := t.openStore(ctx, described); err != nil {
			return described, nil, err
		}
	}
	return described, spans, t.expireUpTo(ctx, spans)
}

func (t *sideTopic[S]) closeIfRefused(err error) error {
	if refusal.Is(err) {
		t.closeStore()
	}
	return err
}

// dropCopy deals with a copy that is not of the log which Kafka has now.
func (t *sideTopic[S]) dropCopy(ctx context.Context) error {
	if t.isHistory() {
		t.closeStore()
		return refusal.New(refusal.HistoryDamaged, "%s no longer holds all that was read from it", t.name)
	}
	// If the changelog has gone too, this copy is part of the ledger's last.
	if err := t.copies.flow().VerifyTable(ctx); err != nil {
		t.closeStore()
		return err
	}
	t.topicID = ""
	if t.onAnotherLog != nil {
		t.onAnotherLog()
	}
	return t.discardStores("")
}

var errTopicUnusable = errors.New("the topic cannot be used")

// describe returns the topic, and what its partitions hold up to their high watermarks.
func (t *sideTopic[S]) describe(ctx context.Context) (kafka.Topic, []kafka.Span, error) {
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
func (t *sideTopic[S]) defect(ctx context.Context) error {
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

func (t *sideTopic[S]) positions() (all []int64) {
	for n := range t.partitions {
		all = append(all, t.partitions[n].Position())
	}
	return all
}

// isOutdated reports whether the copy is of another log. The positions must be older than the spans.
func (t *sideTopic[S]) isOutdated(positions []int64, described kafka.Topic, spans []kafka.Span) bool {
	wasCut := slices.ContainsFunc(spans, func(s kafka.Span) bool { return positions[s.Partition] > s.To })
	return wasCut || flow.IsAnotherTopic(described, t.topicID)
}

func (t *sideTopic[S]) expireUpTo(ctx context.Context, spans []kafka.Span) error {
	if t.expire == nil {
		return nil
	}
	starts := make([]int64, len(spans))
	for n, span := range spans {
		starts[n] = span.From
	}
	return t.expire(t.store, ctx, starts)
}

func (t *sideTopic[S]) openStore(ctx context.Context, described kafka.Topic) error {
	if t.topicID == "" {
		t.topicID = flow.TopicID(described)
	}
	if err := t.prepareFolder(ctx); err != nil {
		return err
	}
	opened, err := t.open(ctx, t.storeName())
	t.mu.Lock()
	defer t.mu.Unlock()
	t.store, t.isOpen = opened, err == nil
	return err
}

func (t *sideTopic[S]) storeName() string { return folder.StoreName(t.name, t.topicID) }

// prepareFolder comes before a store is opened, which may rebuild it.
func (t *sideTopic[S]) prepareFolder(ctx context.Context) error {
	switch {
	case t.isHistory():
		return t.prove(ctx, t.storeName())
	case t.readAnew:
		return t.discardStores("")
	}
	return t.discardStores(t.storeName())
}

// discardStores closes the store, and removes every copy of the topic but the named one.
func (t *sideTopic[S]) discardStores(kept string) error {
	t.closeStore()
	for _, name := range folder.StoreNames(t.copies.dir, t.name) {
		if name == kept {
			continue
		}
		if err := t.copies.dir.Discard(name); err != nil {
			return err
		}
	}
	return nil
}

func (t *sideTopic[S]) closeStore() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.reset()
	if t.isOpen {
		t.store.Close()
		t.isOpen = false
	}
}
