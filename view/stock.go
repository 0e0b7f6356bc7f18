package view

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"strings"

	"github.com/stockledger/stockledger/internal/gokaio"
	"github.com/stockledger/stockledger/internal/history"
	"github.com/stockledger/stockledger/ledger"
)

// DefaultLimit is the size of a page when none is asked for.
const DefaultLimit = 100

// Paging asks for one page of a list.
type Paging struct {
	// Cursor is what the page before returned, or empty for the first.
	Cursor string
	Limit  int
}

func (p Paging) limit() int {
	if p.Limit <= 0 {
		return DefaultLimit
	}
	return p.Limit
}

func (p Paging) position() (string, error) {
	position, err := base64.RawURLEncoding.DecodeString(p.Cursor)
	if err != nil {
		return "", ErrCursor
	}
	return string(position), nil
}

func cursorAt(position string) string { return base64.RawURLEncoding.EncodeToString([]byte(position)) }

func (v *View) readable() (*copies, error) {
	if c := v.copies.Load(); c != nil && v.Serving() {
		return c, nil
	}
	return nil, ErrNotReady
}

// readKey runs a query on the store that holds a key.
func (v *View) readKey(key string, query func(*history.Store) error) error {
	c := v.copies.Load()
	if c == nil {
		return ErrNotReady
	}
	return c.owner(key).query(query)
}

// Stock returns a SKU's stock, or ErrNotFound if it has no entry.
func (v *View) Stock(sellerID, sku string) (ledger.Stock, error) {
	none := ledger.Stock{SellerID: sellerID, SKU: sku}
	key := ledger.Key(sellerID, sku)
	for {
		answering := v.stock.Load()
		if answering == nil {
			return none, ErrNotReady
		}
		stock, err := answering.stock(key)
		switch {
		case err == nil:
			return stock, nil
		case v.stock.Load() == answering: // otherwise it was stopped meanwhile
			return none, v.explain(key, err)
		}
	}
}

// explain returns the cause of a failed read of a key, of which Goka keeps only the text.
func (v *View) explain(key string, failure error) error {
	if errors.Is(failure, ErrNotFound) {
		return failure
	}
	c := v.copies.Load()
	if c == nil {
		return ErrNotReady
	}
	_, err := c.owner(key).Level(key)
	return cmp.Or(err, ErrNotReady) // it may have caught up meanwhile
}

// A StockQuery selects stock records. The zero query selects all.
type StockQuery struct {
	SellerID string
	// Prefix is the start of the SKU or, with no SellerID, of the ledger key.
	Prefix string
	Paging
}

// List returns a page of stock records in the order of their ledger keys, and
// the cursor of the next page, which is empty after the last.
//
// In a stock-only view a page ends at a record that cannot be read. It then comes
// with ErrUnreadable, and with the cursor of what follows that record.
func (v *View) List(q StockQuery) ([]ledger.Stock, string, error) {
	c, err := v.readable()
	if err != nil {
		return nil, "", err
	}
	return list(c.partitions, q)
}

// ListPartition is List for one partition, after waiting until ctx ends for it
// to reach a changelog offset. It is how a replay checks a view.
func (v *View) ListPartition(ctx context.Context, n int32, offset int64, q StockQuery) ([]ledger.Stock, string, error) {
	c, err := v.readable()
	if err != nil {
		return nil, "", err
	}
	if n < 0 || n >= int32(len(c.partitions)) {
		return nil, "", ErrNotFound
	}
	// A view that does not get there is shown as it is, and so has drifted.
	_ = v.changed.await(ctx, func() bool { return c.partitions[n].Position() >= offset })
	return list(c.partitions[n:n+1], q)
}

// maxPageKeyBytes ends a very long page early, if its keys are long too.
const maxPageKeyBytes = 1 << 20

func list(partitions []*partition, q StockQuery) (items []ledger.Stock, next string, err error) {
	prefix := q.Prefix
	if q.SellerID != "" {
		prefix = ledger.Key(q.SellerID, q.Prefix)
	}
	start, err := q.position()
	if err != nil || start != "" && !strings.HasPrefix(start, prefix) {
		return nil, "", ErrCursor
	}
	stores := make([]*history.Store, len(partitions))
	for i, p := range partitions {
		p.mu.RLock()
		defer p.mu.RUnlock()
		if err := p.check(); err != nil {
			return nil, "", err
		}
		stores[i] = p.store
	}
	rows, err := history.List(stores, max(start, prefix), prefix+"\xff") // no UTF-8 text has that byte
	if err != nil {
		return nil, "", err
	}
	defer rows.Release()
	items = []ledger.Stock{}
	keyBytes := 0
	for rows.Next() {
		if len(items) == q.limit() || keyBytes > maxPageKeyBytes {
			return items, cursorAt(string(rows.Key())), nil
		}
		stock := rows.Stock()
		if stock.Seq == gokaio.UnreadableSeq {
			key := string(rows.Key())
			return items, cursorAt(key + "\x00"), unreadable(key)
		}
		items = append(items, stock)
		keyBytes += len(stock.SellerID) + len(stock.SKU)
	}
	return items, "", rows.Err()
}
