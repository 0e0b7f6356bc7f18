package view

import (
	"context"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"strings"

	"github.com/stockledger/stockledger/internal/documents"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/internal/store"
)

// An indexer fills in how to find a document, or says why it cannot be read.
type indexer func(*documents.Document) error

// A documentTopic is the copy of the rejected or the evidence topic.
type documentTopic = sideTopic[*documents.Store]

// newRejections returns a copy in which a rejection goes when Kafka deletes its record.
func (v *View) newRejections(c *copies) *documentTopic {
	options := documents.Options{Partitions: c.flow().Partitions, Memory: c.budget.Memory}
	rules := v.documentRules(c, options, indexRejection, func(documents.Document) {})
	rules.expire = (*documents.Store).Expire
	return newSideTopic(v, c, v.name.Rejected(), options.Partitions, rules)
}

// newEvidence returns a copy that gives each record to Config.OnEvidence once, from the first.
func (v *View) newEvidence(c *copies) *documentTopic {
	onNew := v.config.OnEvidence
	var reportedUpTo int64
	report := func(document documents.Document) {
		if onNew != nil && document.Record.Offset >= reportedUpTo {
			onNew(document.Record.Value)
			reportedUpTo = document.Record.Offset + 1
		}
	}
	options := documents.Options{Partitions: 1, Memory: store.MinMemory, HasLogs: true} // evidence is small
	rules := v.documentRules(c, options, indexEvidence, report)
	rules.readAnew = onNew != nil
	rules.onAnotherLog = func() { reportedUpTo = 0 }
	return newSideTopic(v, c, v.name.Evidence(), 1, rules)
}

func (v *View) documentRules(
	c *copies, options documents.Options, index indexer, added func(documents.Document),
) sideRules[*documents.Store] {
	return sideRules[*documents.Store]{
		open: func(ctx context.Context, name string) (*documents.Store, error) {
			return documents.Open(ctx, c.dir, name, options)
		},
		apply: func(s *documents.Store, partition int32, chunk kafka.Chunk) error {
			if err := s.Keep(partition, chunk); err != nil {
				return err
			}
			return s.Add(partition, v.readDocumentsIn(chunk, index), chunk.Next, added)
		},
	}
}

func (v *View) readDocumentsIn(chunk kafka.Chunk, index indexer) []documents.Document {
	readable := make([]documents.Document, 0, len(chunk.Records))
	for _, r := range chunk.Records {
		document := documents.Document{Record: r, Key: string(r.Key)}
		if err := index(&document); err != nil {
			v.warnOfUnreadable(r, err)
			continue
		}
		readable = append(readable, document)
	}
	return readable
}

func rejectionsOf(c *copies) *documentTopic { return c.rejections }
func evidenceOf(c *copies) *documentTopic   { return c.evidence }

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
	return t, t.awaitLoaded(ctx)
}

// readDocuments runs a query on one of the document topics.
func (v *View) readDocuments(choose func(*copies) *documentTopic, query func(*documents.Store) error) error {
	t, err := v.loadedDocuments(context.Background(), choose)
	if err != nil {
		return err
	}
	return t.read(query)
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
