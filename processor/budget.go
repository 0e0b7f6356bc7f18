package processor

import (
	"context"
	"sync"
	"time"

	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/internal/wake"
)

const (
	// maxHeldBatches leaves room in a partition's queues, so that the reader never waits at one.
	maxHeldBatches = queueLength - 8
	// shareOfFree is how many times the free memory one partition may hold. Less makes for smaller transactions.
	shareOfFree = 4
	// stuckAfter is how long a partition may commit nothing before the reader stops waiting for it.
	stuckAfter = time.Second
)

// A budget is the memory of every record from its fetch to its commit. A partition may
// hold only a few times what is still free, so one that is stuck leaves room for the others.
type budget struct {
	total int64

	mu    sync.Mutex
	used  int64
	freed wake.Signal
	// freedAt is when something was last given back.
	freedAt time.Time
}

// A share is what one partition holds of a budget. The budget's lock guards it.
type share struct {
	bytes   int64
	batches int
	// movedAt is when it last gave something back, or began to hold something.
	movedAt time.Time
}

func newBudget(total int64) *budget { return &budget{total: total} }

// take waits for room for a batch, and returns the bytes that it took. It returns
// kafka.ErrBusy rather than wait for a partition that is stuck.
func (b *budget) take(ctx context.Context, s *share, weight int64) (int64, error) {
	// Any batch has to fit beside a partition that is stuck.
	weight = min(weight, b.total/8)
	for {
		freed := b.freed.Next()
		taken, stuck := b.tryTake(s, weight)
		switch {
		case taken:
			return weight, nil
		case stuck:
			return 0, kafka.ErrBusy
		}
		select {
		case <-freed:
		case <-time.After(stuckAfter / 4):
		case <-ctx.Done():
			return 0, ctx.Err()
		}
	}
}

// unusedFor returns how long no batch has held any of the budget.
func (b *budget) unusedFor() time.Duration {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.used > 0 {
		return 0
	}
	return time.Since(b.freedAt)
}

func (b *budget) tryTake(s *share, weight int64) (taken, stuck bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if s.batches == 0 {
		s.movedAt = time.Now()
	}
	left := b.total - b.used - weight
	if s.bytes > shareOfFree*left || s.batches >= maxHeldBatches {
		return false, time.Since(s.movedAt) > stuckAfter
	}
	b.used += weight
	s.bytes += weight
	s.batches++
	return true, false
}

// takeNothing counts a batch that has no records, and so need not wait for room.
func (b *budget) takeNothing(s *share) {
	b.mu.Lock()
	defer b.mu.Unlock()
	s.batches++
}

// giveBack frees one batch's bytes.
func (b *budget) giveBack(s *share, bytes int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.used -= bytes
	*s = share{bytes: s.bytes - bytes, batches: s.batches - 1, movedAt: time.Now()}
	b.freedAt = s.movedAt
	b.freed.Fire()
}

// giveBackAll frees what a partition still held when it stopped.
func (b *budget) giveBackAll(s *share) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.used -= s.bytes
	*s = share{}
}
