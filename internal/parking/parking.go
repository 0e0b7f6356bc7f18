// Package parking keeps a partition's parked items: in memory while they are few, and
// otherwise in a scratch file. Nothing here outlives its owner, since the input offsets
// stay behind every parked record.
package parking

import (
	"os"

	"github.com/stockledger/stockledger/internal/engine"
	"github.com/stockledger/stockledger/internal/items"
	"github.com/stockledger/stockledger/internal/store"
	"github.com/stockledger/stockledger/ledger"
)

// A Lot is the queues of one partition, which share a file.
type Lot struct {
	dir       *store.Dir
	pageBytes int
	// file is made when the first page is written. It is emptied whenever no page is left in it.
	file        *os.File
	end         int64
	pagesInFile int
}

// NewLot returns a lot whose queues each keep up to two pages in memory.
func NewLot(dir *store.Dir, budget store.Budget) *Lot {
	// Each input partition has a lane of events, and one of orders for each of their owners.
	lanes := int(budget.Partitions) * (1 + int(budget.Partitions))
	return &Lot{dir: dir, pageBytes: min(max(budget.Share(32)/(2*lanes), 1<<10), 64<<10)}
}

// Close deletes the file.
func (l *Lot) Close() {
	if l.file != nil {
		_ = l.file.Close() // nothing in it is needed
		_ = os.Remove(l.file.Name())
	}
}

// A span is where the file has a page.
type span struct {
	offset int64
	length int
}

func (l *Lot) write(page store.Page) (written span, err error) {
	if l.file == nil {
		l.file, err = l.dir.NewScratchFile()
		if err != nil {
			return written, err
		}
	}
	written = span{offset: l.end, length: len(page)}
	l.end += int64(len(page))
	l.pagesInFile++
	_, err = l.file.WriteAt(page, written.offset)
	return written, l.dir.DiskError(err)
}

func (l *Lot) take(at span) (store.Page, error) {
	page := make(store.Page, at.length)
	_, err := l.file.ReadAt(page, at.offset)
	l.pagesInFile--
	if err == nil && l.pagesInFile == 0 {
		l.end = 0
		err = l.file.Truncate(0)
	}
	return page, l.dir.DiskError(err)
}

// NewQueue returns an empty queue.
func (l *Lot) NewQueue() engine.Queue { return &queue{lot: l} }

// A queue's items are those of its front, then those in the file, and then those of its back.
type queue struct {
	lot         *Lot
	front, back store.Page
	inFile      []span
}

func (q *queue) Push(key string, item *engine.Item) error {
	q.back = q.back.Add([]byte(key), items.Append(make([]byte, 0, 256), item))
	if len(q.back) < q.lot.pageBytes {
		return nil
	}
	written, err := q.lot.write(q.back)
	q.inFile = append(q.inFile, written)
	q.back = q.back[:0]
	return err
}

func (q *queue) Pop(item *engine.Item) (string, error) {
	if err := q.fillFront(); err != nil {
		return "", err
	}
	key, value, rest := q.front.First()
	q.front = rest
	items.Read(value, item, new(engine.OrderStep))
	ledgerKey := string(key)
	item.SellerID, item.SKU = ledger.SplitKey(ledgerKey)
	return ledgerKey, nil
}

// fillFront never uses a page's memory again, because items' texts point into it.
func (q *queue) fillFront() (err error) {
	switch {
	case len(q.front) > 0:
	case len(q.inFile) > 0:
		q.front, err = q.lot.take(q.inFile[0])
		q.inFile = q.inFile[1:]
	default:
		q.front, q.back = q.back, nil
	}
	return err
}
