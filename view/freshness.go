package view

import (
	"context"
	"sync"
	"time"

	"github.com/stockledger/stockledger/internal/gokaio"
	"github.com/stockledger/stockledger/internal/kafka"
)

// A topic is one of the topics that a view copies, and how up to date that copy is.
type topic struct {
	name   string
	copies []gokaio.Copy

	mu sync.Mutex
	// ends are the offsets that Kafka gave when it was last asked.
	ends []int64
	// currentAsOf is the last time whose committed records are known to be all in the copies.
	currentAsOf time.Time
}

// behind returns how many offsets the copies lack of the given ends.
func (t *topic) behind(ends []int64) (offsets int64) {
	for n, end := range ends {
		offsets += max(0, end-t.copies[n].Position())
	}
	return offsets
}

func (t *topic) freshness() (ends []int64, currentAsOf time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.ends, t.currentAsOf
}

// catchUp returns once the copies have all that is committed now.
func (v *View) catchUp(ctx context.Context, c *copies, t *topic) error {
	asked := time.Now().UTC().Truncate(time.Millisecond)
	ends, err := c.flow().Client.Offsets(ctx, t.name, int32(len(t.copies)), kafka.Stable)
	if err != nil {
		return err
	}
	t.mu.Lock()
	t.ends = ends
	t.mu.Unlock()
	if err := v.changed.await(ctx, func() bool { return t.behind(ends) == 0 }); err != nil {
		return err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if asked.After(t.currentAsOf) {
		t.currentAsOf = asked
	}
	return nil
}

// Behind returns how many offsets the view lacked when it last asked Kafka.
func (v *View) Behind() (offsets int64) {
	c := v.copies.Load()
	if c == nil {
		return 0
	}
	ends, _ := c.stockTopic().freshness()
	return c.stockTopic().behind(ends)
}

// CurrentAsOf returns the latest time whose committed records are known to be
// all in the view. It is zero until the view has first caught up.
func (v *View) CurrentAsOf() (oldest time.Time) {
	c := v.copies.Load()
	if c == nil {
		return time.Time{}
	}
	for i, t := range c.topics {
		if _, asOf := t.freshness(); i == 0 || asOf.Before(oldest) {
			oldest = asOf
		}
	}
	return oldest
}

// CatchUp returns once the view has everything that Kafka had committed when it
// was called.
func (v *View) CatchUp(ctx context.Context) error {
	c, err := v.readable()
	if err != nil {
		return err
	}
	for _, t := range c.topics {
		if err := v.catchUp(ctx, c, t); err != nil {
			return err
		}
	}
	return nil
}
