package view

import (
	"context"
	"encoding/base64"
	"strings"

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
	if c := v.copies.Load(); c != nil && v.Ready() {
		return c, nil
	}
	return nil, ErrNotReady
}

// readKey runs a query on the store that holds a key.
func (v *View) readKey(key string, query func(*history.Store) error) error {
	c, err := v.readable()
	if err != nil {
		return err
	}
	return c.partitions[ledger.Owner([]byte(key), int32(len(c.partitions)))].read(query)
}

// Stock returns a SKU's stock, or ErrNotFound if it has no entry.
func (v *View) Stock(sellerID, sku string) (ledger.Stock, error) {
	none := ledger.Stock{SellerID: sellerID, SKU: sku}
	for v.Ready() {
		answering := v.stock.Load()
		stock, err := answering.stock(ledger.Key(sellerID, sku))
		switch {
		case err == nil:
			return stock, nil
		case v.Ready() && v.stock.Load() == answering: // otherwise it was stopped meanwhile
			return none, err
		}
	}
	return none, ErrNotReady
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
		stores[i] = p.store
	}
	rows, err := history.List(stores, max(start, prefix), prefix+"\xff") // no UTF-8 text has that byte
	if err != nil {
		return nil, "", err
	}
	defer rows.Release()
	items = []ledger.Stock{}
	for rows.Next() {
		if len(items) == q.limit() {
			return items, cursorAt(string(rows.Key())), nil
		}
		items = append(items, rows.Stock())
	}
	return items, "", rows.Err()
}
