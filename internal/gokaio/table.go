// Package gokaio is all of stockledger's wiring of Goka: the group graph and its
// callback, the views, and the builders that replace those parts of Goka which
// are not safe for a ledger.
package gokaio

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/lovoo/goka"
	"github.com/lovoo/goka/storage"

	"github.com/stockledger/stockledger/internal/kafka"
)

// A Copy is the local copy of one partition of a topic.
type Copy interface {
	// Position is the offset that the copy needs next.
	Position() int64
	// Apply folds committed records, and moves the position past them.
	Apply(kafka.Chunk) error
}

// A Table is one topic as Goka sees it, for one run of a processor or a view.
type Table struct {
	source *Source
	topic  string
	// partitions has one for each of the topic's.
	partitions []tablePartition

	// ctx ends the reading of the topic. Goka itself may go on answering after that.
	ctx  context.Context
	fail func(error)
	// gate is read-locked to start a goroutine or a fold, neither of which starts after ctx ends.
	gate    sync.RWMutex
	running sync.WaitGroup
}

// NewTable returns a table with a source of its own.
func NewTable(ctx context.Context, client *kafka.Client, topic string, partitions int32, fail func(error)) *Table {
	return NewSource(ctx, client).NewTable(ctx, topic, partitions, fail)
}

// NewTable returns a table that reads until ctx ends. Every failure goes to fail,
// which must end ctx: Goka would take some for success, and retry others for ever.
func (s *Source) NewTable(ctx context.Context, topic string, partitions int32, fail func(error)) *Table {
	return &Table{source: s, topic: topic, partitions: make([]tablePartition, partitions), ctx: ctx, fail: fail}
}

// SetCopy gives a partition its copy, and the offset up to which Goka must recover
// it before it is used. A partition that has none when Goka runs is not read.
func (t *Table) SetCopy(partition int32, local Copy, recoverTo int64) {
	t.partitions[partition].Copy = local
	t.partitions[partition].recoverTo = recoverTo
}

// BeforeFollowing sets a check that must pass before a partition is followed. It
// may wait, as for a partition that is offline, and then holds up no other.
func (t *Table) BeforeFollowing(partition int32, check func(context.Context) error) {
	t.partitions[partition].beforeFollowing = check
}

// Wait returns, after the table's context has ended, when no copy will change any more.
func (t *Table) Wait() {
	t.gate.Lock()
	defer t.gate.Unlock()
	t.running.Wait()
}

// start runs a job in the background, unless the table has stopped reading.
func (t *Table) start(job func()) {
	if !t.gate.TryRLock() { // only Wait locks it
		return
	}
	defer t.gate.RUnlock()
	if t.ctx.Err() == nil {
		t.running.Go(job)
	}
}

// update is Goka's update callback. It folds the chunk that a message stands for.
func (t *Table) update(ctx goka.UpdateContext, _ storage.Storage, _ string, _ []byte) error {
	t.gate.RLock()
	defer t.gate.RUnlock()
	if t.ctx.Err() != nil {
		return nil
	}
	p := &t.partitions[ctx.Partition()]
	if err := p.feed.Load().fold(p.Apply); err != nil {
		t.fail(err)
	}
	return nil
}

// A tablePartition is a Copy as Goka's storage, without the reads and writes. Its
// owner opens and closes the copy, and the copy keeps its own position.
type tablePartition struct {
	Copy
	recoverTo       int64
	beforeFollowing func(context.Context) error
	feed            atomic.Pointer[feed]
}

var errNotSupported = errors.New("this table cannot be used in that way")

func (*tablePartition) Open() error                         { return nil }
func (*tablePartition) Close() error                        { return nil }
func (*tablePartition) MarkRecovered() error                { return nil }
func (*tablePartition) SetOffset(int64) error               { return nil }
func (*tablePartition) Get(string) ([]byte, error)          { return nil, errNotSupported }
func (*tablePartition) Has(string) (bool, error)            { return false, errNotSupported }
func (*tablePartition) Set(string, []byte) error            { return errNotSupported }
func (*tablePartition) Delete(string) error                 { return errNotSupported }
func (*tablePartition) Iterator() (storage.Iterator, error) { return nil, errNotSupported }

func (*tablePartition) IteratorWithRange(_, _ []byte) (storage.Iterator, error) {
	return nil, errNotSupported
}

// position is zero for a partition with no copy.
func (p *tablePartition) position() int64 {
	if p.Copy == nil {
		return 0
	}
	return p.Position()
}

func (p *tablePartition) GetOffset(none int64) (int64, error) {
	if position := p.position(); position > 0 {
		return position - 1, nil
	}
	return none, nil
}
