// Package gokaio plugs stockledger's stores and Kafka client into Goka's
// builders, in place of the parts of Goka that are not safe for a ledger.
package gokaio

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/IBM/sarama"
	"github.com/lovoo/goka"
	"github.com/lovoo/goka/storage"

	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/internal/refusal"
	"github.com/stockledger/stockledger/internal/store"
)

// A Copy is the local copy of one partition of a table topic.
type Copy interface {
	// Position is the offset that the copy needs next.
	Position() int64
	// Apply folds committed records, and moves the position past them.
	Apply(kafka.Chunk) error
	// Get and List serve Goka's own reads.
	Get(key string) ([]byte, error)
	List(start, limit string) (storage.Iterator, error)
}

// A Table is one topic as Goka sees it: it serves as Goka's storage builder,
// topic manager, consumer and update callback for one run of a processor or view.
type Table struct {
	Client     *kafka.Client
	Topic      string
	Partitions int32
	// Open returns a partition's copy and the offset up to which Goka must
	// recover it before it is used.
	Open func(ctx context.Context, partition int32) (Copy, int64, error)

	ctx  context.Context
	fail context.CancelCauseFunc
	// scans bounds the memory of partitions that recover at once.
	scans   chan struct{}
	running sync.WaitGroup

	copies []partition

	mu       sync.Mutex
	follower *kafka.Follower
}

// Start readies the table for a run. Every failure goes to fail, which must end
// ctx: Goka would take some for success, and retry others for ever.
func (t *Table) Start(ctx context.Context, fail context.CancelCauseFunc) {
	t.ctx, t.fail, t.scans = ctx, fail, make(chan struct{}, 4)
	t.copies = make([]partition, t.Partitions)
}

// Wait returns when the table's goroutines have ended, after its context has.
func (t *Table) Wait() { t.running.Wait() }

// ProcessorOptions plugs the table into a Goka processor.
func (t *Table) ProcessorOptions(log *slog.Logger) []goka.ProcessorOption {
	return []goka.ProcessorOption{
		goka.WithStorageBuilder(t.storage), goka.WithUpdateCallback(t.update), goka.WithLogger(logger{log}),
		goka.WithTopicManagerBuilder(t.topicManager), goka.WithConsumerSaramaBuilder(t.consumer), goka.WithHasher(newHasher),
	}
}

// ViewOptions plugs the table into a Goka view.
func (t *Table) ViewOptions(log *slog.Logger) []goka.ViewOption {
	return []goka.ViewOption{
		goka.WithViewStorageBuilder(t.storage), goka.WithViewCallback(t.update), goka.WithViewLogger(logger{log}),
		goka.WithViewTopicManagerBuilder(t.topicManager), goka.WithViewConsumerSaramaBuilder(t.consumer), goka.WithViewHasher(newHasher),
	}
}

func (t *Table) storage(_ string, n int32) (storage.Storage, error) {
	if n >= t.Partitions { // an input partition that was added later owns no key
		return storage.NewNull(), nil
	}
	c, target, err := t.Open(t.ctx, n)
	if err != nil {
		t.fail(err)
		return nil, err
	}
	p := &t.copies[n]
	p.Copy, p.target = c, target
	return p, nil
}

// update is Goka's update callback. It folds the chunk that a message stands for.
func (t *Table) update(ctx goka.UpdateContext, _ storage.Storage, _ string, _ []byte) error {
	p := &t.copies[ctx.Partition()]
	f := p.feed.Load()
	err := p.Apply(f.chunk)
	if bad, ok := errors.AsType[*store.Unreadable](err); ok {
		err = refusal.New("If this release is the latest, follow docs/runbook.md#history-damaged", "cannot read %s partition %d at %v", t.Topic, ctx.Partition(), bad)
	}
	if err != nil {
		t.fail(err)
		return err
	}
	f.chunk = kafka.Chunk{}
	f.folded <- struct{}{}
	return nil
}

// A partition is a Copy as Goka's storage. Its owner opens and closes the copy,
// and entries reach it only through the fold, so Goka's writes change nothing.
type partition struct {
	Copy
	target int64
	feed   atomic.Pointer[feed]
}

func (*partition) Open() error              { return nil }
func (*partition) Close() error             { return nil }
func (*partition) MarkRecovered() error     { return nil }
func (*partition) Set(string, []byte) error { return nil }
func (*partition) SetOffset(int64) error    { return nil }

func (*partition) Delete(string) error {
	return errors.New("a ledger's rows change only through its changelog")
}

func (p *partition) GetOffset(none int64) (int64, error) {
	if position := p.Position(); position > 0 {
		return position - 1, nil
	}
	return none, nil
}

func (p *partition) Has(key string) (bool, error) {
	value, err := p.Get(key)
	return value != nil, err
}

func (p *partition) Iterator() (storage.Iterator, error) { return p.List("", "") }

func (p *partition) IteratorWithRange(start, limit []byte) (storage.Iterator, error) {
	if len(limit) == 0 { // Goka's meaning: start is a prefix
		return p.List(string(start), string(start)+"\xff")
	}
	return p.List(string(start), string(limit))
}

// topics is Goka's topic manager. The flow makes and checks the topics.
type topics struct{ *Table }

func (t *Table) topicManager([]string) (goka.TopicManager, error) { return topics{t}, nil }

func (topics) EnsureTableExists(string, int) error                         { return nil }
func (topics) EnsureStreamExists(string, int) error                        { return nil }
func (topics) EnsureTopicExists(string, int, int, map[string]string) error { return nil }
func (topics) Close() error                                                { return nil }

func (t topics) Partitions(string) ([]int32, error) {
	all := make([]int32, t.Table.Partitions)
	for p := range all {
		all[p] = int32(p)
	}
	return all, nil
}

// GetOffset gives zero as the oldest offset, so that a deleted head fails the
// recovery instead of being skipped.
func (t topics) GetOffset(_ string, n int32, which int64) (int64, error) {
	if which == sarama.OffsetOldest || n >= t.Table.Partitions {
		return 0, nil
	}
	p := &t.copies[n]
	return max(p.target, p.Position()), nil
}

// logger passes Goka's log on at debug level; failures are reported by fail.
type logger struct{ log *slog.Logger }

func (l logger) Print(args ...any)   { l.log.Debug("goka", "message", fmt.Sprint(args...)) }
func (l logger) Println(args ...any) { l.Print(args...) }
func (l logger) Printf(format string, args ...any) {
	l.Print(strings.TrimSpace(fmt.Sprintf(format, args...)))
}
