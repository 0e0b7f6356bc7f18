package view

import (
	"context"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/stockledger/stockledger/internal/documents"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/internal/store"
)

// An indexer fills in how to find a document, or says why it cannot be read.
type indexer func(*documents.Document) error

// A documentTopic is the copy of the rejected or the evidence topic. Stock does
// not depend on these, so it goes on being served while one is rebuilt.
type documentTopic struct {
	view       *View
	name       string
	dir        *store.Dir
	storeName  string
	partitions int32
	index      indexer
	// onNew, if set, is given each document once. Those before offset reported have had their turn.
	onNew    func(record []byte)
	reported int64

	// complete is false while the store is being filled from the start.
	complete atomic.Bool
	mu       sync.RWMutex
	store    *documents.Store
}

func (v *View) openDocuments(
	ctx context.Context, c *copies, name string, partitions int32, index indexer, onNew func([]byte),
) (_ *documentTopic, err error) {
	t := &documentTopic{view: v, name: name, dir: c.dir, partitions: partitions, index: index, onNew: onNew}
	t.storeName, err = c.storeName(ctx, name)
	if err == nil && onNew != nil { // it is owed every document from the first
		err = c.dir.Discard(t.storeName)
	}
	if err != nil {
		return nil, err
	}
	t.store, err = documents.Open(c.dir, t.storeName, partitions)
	if err != nil {
		return nil, err
	}
	followed := &topic{name: name}
	for n := range partitions {
		followed.copies = append(followed.copies, documentPartition{topic: t, number: n})
	}
	c.topics = append(c.topics, followed)
	return t, nil
}

func (t *documentTopic) err() error {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return t.store.Err()
}

func (t *documentTopic) reopen() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.complete.Store(false)
	t.store.Close()
	opened, err := documents.Open(t.dir, t.storeName, t.partitions)
	if err == nil {
		t.store = opened
	}
	return err
}

func (t *documentTopic) close() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.store.Close()
}

func (t *documentTopic) report(document documents.Document) {
	if t.onNew != nil && document.Offset >= t.reported {
		t.onNew(document.Value)
		t.reported = document.Offset + 1
	}
}

// A documentPartition is one partition of a documentTopic, as a gokaio.Copy.
type documentPartition struct {
	topic  *documentTopic
	number int32
}

func (p documentPartition) Position() int64 {
	p.topic.mu.RLock()
	defer p.topic.mu.RUnlock()
	return p.topic.store.Position(p.number)
}

func (p documentPartition) Apply(chunk kafka.Chunk) error {
	t := p.topic
	var readable []documents.Document
	for _, r := range chunk.Records {
		document := documents.Document{Offset: r.Offset, Key: string(r.Key), Value: r.Value}
		if err := t.index(&document); err != nil {
			t.view.log.Warn("skipping a record that cannot be read",
				"topic", t.name, "partition", p.number, "offset", r.Offset, "error", err)
			continue
		}
		readable = append(readable, document)
	}
	defer t.view.changed.fire()
	t.mu.RLock()
	defer t.mu.RUnlock()
	return t.store.Add(p.number, readable, chunk.Next, t.report)
}

func rejectionsOf(c *copies) *documentTopic { return c.rejections }
func evidenceOf(c *copies) *documentTopic   { return c.evidence }

// readDocuments runs a query on one of the document topics.
func (v *View) readDocuments(choose func(*copies) *documentTopic, query func(*documents.Store) error) error {
	c, err := v.readable()
	if err != nil {
		return err
	}
	if v.config.StockOnly {
		return ErrStockOnly
	}
	t := choose(c)
	t.mu.RLock()
	defer t.mu.RUnlock()
	if !t.complete.Load() {
		return ErrNotReady
	}
	return query(t.store)
}

func (v *View) listDocuments(
	ctx context.Context, choose func(*copies) *documentTopic, q documents.Query, paging Paging,
) (items []json.RawMessage, cursor string, err error) {
	err = v.readDocuments(choose, func(s *documents.Store) error {
		position, err := paging.position()
		if err != nil {
			return err
		}
		// A cursor names its list, because a place in another would skip documents.
		listMark := fmt.Sprintf("%08x", crc32.ChecksumIEEE([]byte(q.Term)))
		place, marked := strings.CutPrefix(position, listMark)
		if position != "" && !marked {
			return ErrCursor
		}
		q.Cursor, q.Limit = place, paging.limit()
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
