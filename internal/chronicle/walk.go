package chronicle

import (
	"context"
	"time"

	"github.com/stockledger/stockledger/internal/archive"
	"github.com/stockledger/stockledger/internal/changelog"
	"github.com/stockledger/stockledger/internal/erasure"
	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/internal/store"
	"github.com/stockledger/stockledger/ledger"
)

// A Feed is one partition of entries or of orders' records.
type Feed struct {
	Log    archive.Log
	Stream Stream
	Fold   ledger.Fold
	// Within is as in a Place.
	Within string
	// CertainBelow says that the walk's feeds have the causes of all records below this offset, if they have any.
	CertainBelow int64
	// Last is after the last record that a walk has passed.
	Last changelog.Checkpoint
	// HeldBack says that the walk has ended before the feed's end.
	HeldBack bool

	cursor *Cursor
	// record is that of the cursor's line, if isDecoded.
	record    Record
	isDecoded bool
}

// A Walk takes records from its feeds, each after its causes, until no feed has one that it can take.
// What it has taken is then the largest part of the history that some moment could have shown.
type Walk struct {
	Tally *Tally
	// Memory is the bytes that the whole process is to stay within.
	Memory int
	// Until, if set, ends each feed at its first record that was accepted later.
	Until time.Time
	// Erase names sellers whose entries are left out, and whose lines are taken out of orders.
	Erase erasure.Sellers

	// Earlier are the flows from which ToImport records were imported. Imported counts those that are passed.
	Earlier            []flow.Generation
	ToImport, Imported int64

	// Take gets each record that counts, and Stray each that does not. Erased, if set, gets each entry left out.
	Take, Stray func(*Record) error
	Erased      func(*Record)
	// HoldBack, if set, gets each record that lies past the cut, unfolded.
	HoldBack func(*Record)
	// HasNoCause, if set, says that a record which waits for its cause would wait for ever.
	HasNoCause func(*Record) bool
	// Progress, if set, is told how many more records have been passed.
	Progress func(records int64)

	passed int64
}

// roomEvery is how many records are passed between looks at the tally's memory.
const roomEvery = 256

// Run walks some feeds, and closes their streams.
func (w *Walk) Run(ctx context.Context, feeds []*Feed) error {
	ctx, cancel := context.WithCancel(ctx)
	streams := make([]Stream, len(feeds))
	for i, feed := range feeds {
		streams[i] = feed.Stream
	}
	for i, cursor := range NewCursors(streams, w.Memory/8) {
		feeds[i].cursor = cursor
		defer cursor.Close()
	}
	defer cancel()
	for {
		before := w.passed
		for _, feed := range feeds {
			if err := w.drain(ctx, feed); err != nil {
				return err
			}
		}
		if w.passed == before && !w.excuseOne(feeds) {
			break
		}
	}
	for _, feed := range feeds {
		feed.noteLast()
		feed.HeldBack = !feed.cursor.hasEnded
		if err := w.visitHeldBack(ctx, feed); err != nil {
			return err
		}
	}
	return nil
}

func (w *Walk) visitHeldBack(ctx context.Context, feed *Feed) error {
	for w.HoldBack != nil {
		line, err := feed.cursor.Peek(ctx)
		if line == nil {
			return err
		}
		w.decode(feed, line, false)
		if feed.record.Unreadable == nil {
			w.HoldBack(&feed.record)
		}
		feed.cursor.Advance()
	}
	return nil
}

// drain passes a feed's records up to the first that has to wait.
func (w *Walk) drain(ctx context.Context, feed *Feed) error {
	for {
		line, err := feed.cursor.Peek(ctx)
		if line == nil {
			return err
		}
		isImported := w.isImported(line.Birth)
		if isImported && line.Birth.Number != w.Imported+1 {
			return nil
		}
		if !feed.isDecoded {
			w.decode(feed, line, isImported)
		}
		isPassed, err := w.pass(feed, isImported)
		if !isPassed || err != nil {
			return err
		}
		if isImported {
			w.Imported++
		}
		if err := w.advance(feed); err != nil {
			return err
		}
	}
}

func (w *Walk) isImported(birth changelog.Birth) bool {
	return w.Imported < birth.Number && birth.Number <= w.ToImport &&
		0 < birth.Generation && birth.Generation <= len(w.Earlier) &&
		birth.Partition < w.Earlier[birth.Generation-1].Partitions
}

func (w *Walk) decode(feed *Feed, line *Line, isImported bool) {
	r := &feed.record
	r.Log, r.Place = feed.Log, Place{Within: feed.Within, At: line.Offset}
	r.Flaws, r.LacksCause = 0, false
	if isImported {
		r.Log.Generation, r.Log.Partition = line.Birth.Generation, line.Birth.Partition
	}
	r.decode(line)
	if r.Unreadable == nil && !r.IsEntry() && len(w.Erase) > 0 {
		r.eraseLines(w.Erase.Has)
	}
	feed.isDecoded = true
}

func (w *Walk) advance(feed *Feed) error {
	feed.isDecoded = false
	if feed.cursor.Advance() {
		feed.noteLast()
	}
	w.passed++
	if w.passed%roomEvery != 0 {
		return nil
	}
	if w.Progress != nil {
		w.Progress(roomEvery)
	}
	return w.Tally.makeRoom()
}

func (feed *Feed) noteLast() {
	if line := feed.cursor.passed(); line != nil {
		feed.Last = changelog.After(&kafka.Record{Key: line.Key, Value: line.Value, Offset: line.Offset})
	}
}

// pass deals with a feed's next record, unless that has to wait. An import has put its records in a
// sound order, and has left none without its cause.
func (w *Walk) pass(feed *Feed, isImported bool) (isPassed bool, err error) {
	r := &feed.record
	switch {
	case r.Unreadable != nil:
		return true, w.Stray(r)
	case w.isTooLate(r):
		return false, nil
	case !r.IsEntry():
		return w.passOrder(feed, isImported || r.LacksCause)
	case !w.Erase.Has(r.Entry.SellerID):
		return w.passEntry(feed, isImported || r.LacksCause)
	case w.Erased != nil:
		w.Erased(r)
	}
	return true, nil
}

func (w *Walk) isTooLate(r *Record) bool { return !w.Until.IsZero() && r.AcceptedAt().After(w.Until) }

// isOwner matters because the tally has the keys of every partition, and the fold expects only its own.
func (feed *Feed) isOwner() bool {
	return ledger.Owner(feed.record.key, feed.Fold.Partitions) == feed.Fold.Partition
}

func (w *Walk) passEntry(feed *Feed, needsNoCause bool) (isPassed bool, err error) {
	r, key := &feed.record, store.SharedText(feed.record.key)
	var level ledger.Level
	if feed.isOwner() {
		level, err = w.Tally.levels.Get(key)
	}
	if err != nil {
		return false, w.Tally.explain(err)
	}
	folded := feed.Fold.Next(level, &r.Entry)
	r.Flaws, r.SeqBefore, r.AcceptedBeforeMillis = folded.Flaws, level.Seq, level.UpdatedMillis
	if !folded.Counted {
		return true, w.Stray(r)
	}
	if r.Entry.OrderID != "" {
		order, err := w.Tally.order(r.Entry.OrderID)
		if err != nil || !needsNoCause && !order.hasCauseOfEntry(&r.Entry.Entry) {
			return false, err
		}
		order.noteEntry(&r.Entry.Entry)
		w.Tally.putOrder(&order)
	}
	w.Tally.levels.Set(key, folded.Level)
	return true, w.Take(r)
}

func (w *Walk) passOrder(feed *Feed, needsNoCause bool) (isPassed bool, err error) {
	r := &feed.record
	var order talliedOrder
	if feed.isOwner() {
		order, err = w.Tally.order(r.Order.OrderID)
	}
	if err != nil {
		return false, err
	}
	after := order.Order
	r.Flaws = feed.Fold.NextOrder(&after, &r.Order)
	r.SeqBefore, r.AcceptedBeforeMillis = order.Seq, order.lastAcceptedMillis
	if r.Flaws != 0 {
		return true, w.Stray(r)
	}
	if !needsNoCause && !order.hasCauseOfRecord(&r.Order.OrderRecord) {
		return false, nil
	}
	order.noteRecord(&r.Order.OrderRecord, after)
	w.Tally.putOrder(&order)
	return true, w.Take(r)
}

// excuseOne lets one record go on without its cause, if any is known to have none. Otherwise one
// false record would end every copy there. Sound records may be waiting for those behind it, so the
// earliest goes first.
func (w *Walk) excuseOne(feeds []*Feed) (found bool) {
	var earliest *Record
	for _, feed := range feeds {
		r := &feed.record
		if !feed.isDecoded || w.isTooLate(r) {
			continue
		}
		hasNoCause := r.Place.At < feed.CertainBelow || w.HasNoCause != nil && w.HasNoCause(r)
		if hasNoCause && (earliest == nil || r.AcceptedAt().Before(earliest.AcceptedAt())) {
			earliest = r
		}
	}
	if earliest != nil {
		earliest.LacksCause = true
	}
	return earliest != nil
}
