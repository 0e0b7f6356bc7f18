package view

import (
	"context"
	"iter"
	"time"

	"github.com/stockledger/stockledger/internal/wake"
	"github.com/stockledger/stockledger/ledger"
)

// A Part is some of what a view holds. Each part catches up, and fails, by itself.
type Part struct {
	kind partKind
	key  string
}

type partKind int

const (
	stockPart partKind = iota
	rejectionsPart
	evidencePart
	ordersPart
)

// The parts of a view. Stock includes its history.
var (
	AllStock      = Part{kind: stockPart}
	AllRejections = Part{kind: rejectionsPart}
	AllEvidence   = Part{kind: evidencePart}
	AllOrders     = Part{kind: ordersPart}
)

var allParts = []Part{AllStock, AllRejections, AllEvidence, AllOrders}

// StockOf is the part of AllStock that holds one SKU.
func StockOf(sellerID, sku string) Part { return Part{kind: stockPart, key: ledger.Key(sellerID, sku)} }

// OrderOf is the part of AllOrders that holds one order.
func OrderOf(orderID string) Part { return Part{kind: ordersPart, key: orderID} }

// partitionsOf yields the topics and partitions of some parts, or of all if none is given.
func (c *copies) partitionsOf(parts []Part) iter.Seq2[*topic, int] {
	if len(parts) == 0 {
		parts = allParts
	}
	return func(yield func(*topic, int) bool) {
		for _, part := range parts {
			t := c.topicOf(part.kind)
			if t == nil {
				continue
			}
			first, last := 0, len(t.partitions)-1
			if part.key != "" {
				first = int(c.ownerOf(part).number)
				last = first
			}
			for n := first; n <= last; n++ {
				more := yield(t, n)
				if !more {
					return
				}
			}
		}
	}
}

// ownerOf returns the partition of a part that has a key, however that is spelt.
func (c *copies) ownerOf(part Part) *partition {
	if part.kind == ordersPart {
		return c.owner(c.flow().Rules().Canonical(part.key))
	}
	return c.owner(c.canonicalKey(part.key))
}

// topicOf returns nil for a part that a stock-only view, or the flow's format, lacks.
func (c *copies) topicOf(kind partKind) *topic {
	switch {
	case kind == stockPart:
		return c.stock
	case c.rejections == nil:
		return nil
	case kind == rejectionsPart:
		return c.rejections.topic
	case kind == evidencePart:
		return c.evidence.topic
	case !c.flow().Format().HasOrders():
		return nil
	}
	return c.orders.topic
}

// Check returns nil once a part has been read in full, and can be queried. Until
// then it returns ErrNotReady, with the cause if there is one.
func (v *View) Check(part Part) error {
	if v.config.StockOnly && part.kind != stockPart {
		return ErrStockOnly
	}
	c := v.copies.Load()
	if c == nil {
		return ErrNotReady
	}
	for t, n := range c.partitionsOf([]Part{part}) {
		if err := t.check(n); err != nil {
			return err
		}
	}
	return nil
}

// Ready reports whether the view has all the stock that was committed when it started.
// Rejections and evidence may take longer.
func (v *View) Ready() bool { return v.Check(AllStock) == nil }

// Serving is Ready, except that it overlooks partitions that were offline at its start, unless all were.
func (v *View) Serving() bool {
	c := v.copies.Load()
	if c == nil {
		return false
	}
	anyLoaded := false
	for n := range c.stock.partitions {
		loaded := c.stock.loaded(n)
		if !loaded && !c.stock.partitions[n].wasOffline.Load() {
			return false
		}
		anyLoaded = anyLoaded || loaded
	}
	return anyLoaded
}

// Behind returns how many offsets the stock lacked when the view last asked Kafka.
func (v *View) Behind() (offsets int64) {
	c := v.copies.Load()
	if c == nil {
		return 0
	}
	for n := range c.stock.partitions {
		p := &c.stock.partitions[n]
		offsets += max(0, p.end.Load()-p.Position())
	}
	return offsets
}

// CurrentAsOf returns the latest time whose committed records are known to be all in
// the given parts, or in the whole view. It is zero until those have first caught up.
func (v *View) CurrentAsOf(parts ...Part) time.Time {
	c := v.copies.Load()
	if c == nil {
		return time.Time{}
	}
	return c.currentAsOf(parts).UTC().Truncate(time.Millisecond)
}

func (c *copies) currentAsOf(parts []Part) time.Time {
	oldest := time.Now()
	for t, n := range c.partitionsOf(parts) {
		p := &t.partitions[n]
		asOf := p.time()
		if asOf.IsZero() && p.wasOffline.Load() { // nothing was committed before there was a flow
			asOf = c.flow().CreatedAt
		}
		oldest = earliest(oldest, asOf)
	}
	return oldest
}

// CatchUp returns once the given parts, or the whole view, have everything that Kafka had
// committed when it was called. It fails at once for a part that is waiting for a repair.
func (v *View) CatchUp(ctx context.Context, parts ...Part) (err error) {
	called := time.Now()
	c, err := v.readable()
	if err != nil {
		return err
	}
	c.probeNow(parts)
	gaveUp := v.changed.Await(ctx, func() bool {
		err = v.blocked(c, parts)
		return err != nil || !c.currentAsOf(parts).Before(called)
	})
	if gaveUp != nil {
		return gaveUp
	}
	return err
}

func (c *copies) probeNow(parts []Part) {
	for t := range c.partitionsOf(parts) {
		wake.Nudge(t.probeNow)
	}
}

// blocked returns an error if some part cannot be read, and is not being filled either.
func (v *View) blocked(c *copies, parts []Part) error {
	if v.copies.Load() != c {
		return ErrNotReady
	}
	for t, n := range c.partitionsOf(parts) {
		notBeingFilled := t.partitions[n].offline.Load() || t.trouble.Load() != nil
		if err := t.check(n); err != nil && notBeingFilled {
			return err
		}
	}
	return nil
}
