package view

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/lovoo/goka/storage"

	"github.com/stockledger/stockledger/internal/evidence"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/internal/store"
	"github.com/stockledger/stockledger/ledger"
)

// An indexer fills in how to find a document, or says why it cannot be read.
type indexer func(doc *store.Document) error

// documents is one partition of the rejection or the evidence topic.
type documents struct {
	view      *View
	store     *store.Documents
	partition int32
	index     indexer
	added     func([]byte)
}

func (v *View) openDocuments(ctx context.Context, c *copies, name string, partitions int32, index indexer, added func([]byte)) (*store.Documents, error) {
	storeName, err := c.storeName(ctx, name)
	if err != nil {
		return nil, err
	}
	docs, err := c.dir.OpenDocuments(storeName, partitions, added != nil)
	if err != nil {
		return nil, err
	}
	t := &topic{name: name}
	for n := range partitions {
		t.copies = append(t.copies, documents{v, docs, n, index, added})
	}
	c.topics = append(c.topics, t)
	return docs, nil
}

func (d documents) Position() int64                { return d.store.Position(d.partition) }
func (d documents) Get(key string) ([]byte, error) { return d.store.Get(key) }

func (documents) List(string, string) (storage.Iterator, error) { return new(storage.NullIter), nil }

func (d documents) Apply(chunk kafka.Chunk) error {
	for _, r := range chunk.Records {
		doc := store.Document{Key: string(r.Key), Value: r.Value}
		if err := d.index(&doc); err != nil {
			// Stock does not depend on these topics, so it goes on being served.
			d.view.log.Warn("skipping a record that cannot be read", "partition", d.partition, "offset", r.Offset, "error", err)
			continue
		}
		isNew, err := d.store.Add(doc)
		if err != nil {
			return err
		}
		if isNew && d.added != nil {
			d.added(r.Value)
		}
	}
	defer d.view.changed.fire()
	return d.store.Advance(d.partition, chunk.Next)
}

// A RejectionQuery selects rejections. The zero query selects all.
type RejectionQuery struct {
	SellerID, SKU string
	// EventID needs SellerID and SKU.
	EventID string
	Reason  ledger.Reason
	Paging
}

// term names the shortest list that holds all that the query selects.
func (q RejectionQuery) term() string {
	if q.SellerID != "" || q.SKU != "" {
		q.Reason = ""
	}
	return fmt.Sprintf("%q %q %q %q", q.SellerID, q.SKU, q.EventID, q.Reason)
}

func (v *View) indexRejection(doc *store.Document) error {
	var r ledger.Rejection
	if err := json.Unmarshal(doc.Value, &r); err != nil || r.V != ledger.Version {
		return fmt.Errorf("%s holds a record that is not a version %d rejection", v.name.Rejected(), ledger.Version)
	}
	doc.Time, doc.Label = r.RejectedAt, string(r.Reason)
	for _, q := range []RejectionQuery{
		{}, {Reason: r.Reason}, {SellerID: r.SellerID}, {SKU: r.SKU},
		{SellerID: r.SellerID, SKU: r.SKU}, {SellerID: r.SellerID, SKU: r.SKU, EventID: r.EventID},
	} {
		doc.Terms = append(doc.Terms, q.term())
	}
	return nil
}

func (v *View) indexEvidence(doc *store.Document) error {
	var head struct {
		V         int       `json:"v"`
		Type      string    `json:"type"`
		StartedAt time.Time `json:"startedAt"`
		FoundAt   time.Time `json:"foundAt"`
	}
	if err := json.Unmarshal(doc.Value, &head); err != nil || head.V != ledger.Version {
		return fmt.Errorf("%s holds a record that is not version %d evidence", v.name.Evidence(), ledger.Version)
	}
	if doc.Time, doc.Terms = head.StartedAt, []string{head.Type}; head.Type == evidence.TypeLost {
		doc.Time = head.FoundAt
	}
	return nil
}

func (v *View) listDocuments(pick func(*copies) *store.Documents, term, label string, paging Paging) ([]json.RawMessage, string, error) {
	c, err := v.readable()
	if err != nil {
		return nil, "", err
	}
	if v.config.StockOnly {
		return nil, "", ErrStockOnly
	}
	place, err := paging.place()
	if err != nil {
		return nil, "", err
	}
	values, next, err := pick(c).List(term, label, place, paging.limit())
	docs := make([]json.RawMessage, len(values))
	for i, value := range values {
		docs[i] = value
	}
	return docs, cursorAt(next), err
}

// Rejections returns a page of rejections, newest first and each once, and the
// next page's cursor.
func (v *View) Rejections(q RejectionQuery) ([]ledger.Rejection, string, error) {
	docs, next, err := v.listDocuments(func(c *copies) *store.Documents { return c.rejections }, q.term(), string(q.Reason), q.Paging)
	items := make([]ledger.Rejection, len(docs))
	for i := 0; err == nil && i < len(docs); i++ {
		err = json.Unmarshal(docs[i], &items[i])
	}
	return items, next, err
}

// Replays returns a page of replay evidence, newest first, and the next page's
// cursor. Each item decodes into a replay.Evidence.
func (v *View) Replays(paging Paging) ([]json.RawMessage, string, error) {
	return v.listDocuments(func(c *copies) *store.Documents { return c.evidence }, evidence.TypeReplay, "", paging)
}

// Replay returns one replay's evidence.
func (v *View) Replay(id string) (json.RawMessage, error) {
	c, err := v.readable()
	if err != nil {
		return nil, err
	}
	if v.config.StockOnly {
		return nil, ErrStockOnly
	}
	value, err := c.evidence.Get(id)
	if err == nil && value == nil {
		err = ErrNotFound
	}
	return value, err
}
