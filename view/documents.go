package view

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"strings"
	"time"

	"github.com/stockledger/stockledger/internal/documents"
	"github.com/stockledger/stockledger/internal/kafka"
)

// An indexer fills in how to find a document, or says why it cannot be read.
type indexer func(*documents.Document) error

// A documentPartition is one partition of a documentTopic, as a gokaio.Copy. It is
// used only while that has a store.
type documentPartition struct {
	topic  *documentTopic
	number int32
}

func (p documentPartition) Position() int64 { return p.topic.store.Position(p.number) }

func (p documentPartition) Apply(chunk kafka.Chunk) error {
	t := p.topic
	readable := make([]documents.Document, 0, len(chunk.Records))
	for _, r := range chunk.Records {
		document := documents.Document{Offset: r.Offset, Key: string(r.Key), Value: r.Value}
		if err := t.index(&document); err != nil {
			t.view.warnOfUnreadable(r, err)
			continue
		}
		readable = append(readable, document)
	}
	if err := t.store.Add(p.number, readable, chunk.Next, t.report); err != nil {
		return err
	}
	t.partitions[p.number].advance(chunk.Next)
	t.view.changed.fire()
	return nil
}

func (t *documentTopic) report(document documents.Document) {
	if t.onNew != nil && document.Offset >= t.reported {
		t.onNew(document.Value)
		t.reported = document.Offset + 1
	}
}

func rejectionsOf(c *copies) *documentTopic { return c.rejections }
func evidenceOf(c *copies) *documentTopic   { return c.evidence }

// loadingGrace is how long a query waits for documents that are still being read. That
// is enough for most flows, so a query straight after the view is ready seldom fails.
const loadingGrace = 2 * time.Second

// loadedDocuments returns one of the document topics once it can be read.
func (v *View) loadedDocuments(ctx context.Context, choose func(*copies) *documentTopic) (*documentTopic, error) {
	c, err := v.readable()
	if err != nil {
		return nil, err
	}
	if v.config.StockOnly {
		return nil, ErrStockOnly
	}
	t := choose(c)
	grace, cancel := context.WithTimeout(ctx, loadingGrace)
	defer cancel()
	_ = v.changed.await(grace, func() bool { return t.checkAll() == nil || t.trouble.Load() != nil })
	return t, cmp.Or(context.Cause(ctx), t.checkAll())
}

// readDocuments runs a query on one of the document topics.
func (v *View) readDocuments(choose func(*copies) *documentTopic, query func(*documents.Store) error) error {
	t, err := v.loadedDocuments(context.Background(), choose)
	if err != nil {
		return err
	}
	return t.read(query)
}

func (t *documentTopic) read(query func(*documents.Store) error) error {
	t.mu.RLock()
	defer t.mu.RUnlock()
	if err := t.checkAll(); err != nil {
		return err
	}
	return query(t.store)
}

func (v *View) listDocuments(
	ctx context.Context, choose func(*copies) *documentTopic, q documents.Query, paging Paging,
) (items []json.RawMessage, cursor string, err error) {
	t, err := v.loadedDocuments(ctx, choose)
	if err != nil {
		return nil, "", err
	}
	position, err := paging.position()
	if err != nil {
		return nil, "", err
	}
	// A cursor names its list, because a place in another would skip documents.
	listMark := fmt.Sprintf("%08x", crc32.ChecksumIEEE([]byte(t.name+q.Term)))
	place, marked := strings.CutPrefix(position, listMark)
	if position != "" && !marked {
		return nil, "", ErrCursor
	}
	q.Cursor, q.Limit = place, paging.limit()
	err = t.read(func(s *documents.Store) error {
		values, next, err := s.List(ctx, q)
		for _, value := range values {
			items = append(items, value)
		}
		if next != "" {
			cursor = cursorAt(listMark + next)
		}
		return err
	})
	return items, cursor, err
}
