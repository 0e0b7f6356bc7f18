package view

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/stockledger/stockledger/internal/gokaio"
	"github.com/stockledger/stockledger/internal/history"
	"github.com/stockledger/stockledger/ledger"
)

func (v *View) readable() (*copies, error) {
	switch c := v.copies.Load(); {
	case c != nil && v.Serving():
		return c, nil
	case c != nil && c.flow().IsImporting():
		return nil, errImporting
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
	key := v.keyOf(sellerID, sku)
	for {
		answering := v.stock.Load()
		if answering == nil {
			return none, cmp.Or(v.Check(StockOf(sellerID, sku)), ErrNotReady)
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
	return list(c.partitions, v.keyPrefix(q), q.Paging)
}

// ListPartition is List for one partition, after waiting until ctx ends for it
// to reach a changelog offset. It is how a replay checks a view.
func (v *View) ListPartition(ctx context.Context, n int32, offset int64, q StockQuery) ([]ledger.Stock, string, error) {
	p, err := v.partitionNumbered(n)
	if err != nil {
		return nil, "", err
	}
	// A view that does not get there is shown as it is, and so has drifted.
	_ = v.changed.Await(ctx, func() bool { return p.Position() >= offset })
	return list([]*partition{p}, v.keyPrefix(q), q.Paging)
}

func (v *View) partitionNumbered(n int32) (*partition, error) {
	c, err := v.readable()
	if err != nil {
		return nil, err
	}
	if n < 0 || n >= int32(len(c.partitions)) {
		return nil, ErrNotFound
	}
	return c.partitions[n], nil
}

// maxPageKeyBytes ends a very long page early, if its keys are long too.
const maxPageKeyBytes = 1 << 20

// readAll runs a query on the stores of some partitions, if all have caught up.
func readAll(partitions []*partition, query func([]*history.Store) error) error {
	stores := make([]*history.Store, len(partitions))
	for i, p := range partitions {
		p.mu.RLock()
		defer p.mu.RUnlock()
		if err := p.check(); err != nil {
			return err
		}
		stores[i] = p.store
	}
	return query(stores)
}

// readSelected runs a query on every store. It is given the prefix of the keys that q
// selects, and the place at which its page starts.
func (v *View) readSelected(q StockQuery, query func(stores []*history.Store, prefix string, start place) error) error {
	if v.config.StockOnly {
		return ErrStockOnly
	}
	c, err := v.readable()
	if err != nil {
		return err
	}
	prefix := v.keyPrefix(q)
	start, err := q.place(prefix)
	if err != nil {
		return err
	}
	return readAll(c.partitions, func(stores []*history.Store) error { return query(stores, prefix, start) })
}

func list(partitions []*partition, prefix string, paging Paging) (items []ledger.Stock, next string, err error) {
	start, err := paging.position()
	if err != nil || start != "" && !strings.HasPrefix(start, prefix) {
		return nil, "", ErrCursor
	}
	err = readAll(partitions, func(stores []*history.Store) (err error) {
		items, next, err = listLevels(stores, max(start, prefix), prefix+textEnd, paging.limit())
		return err
	})
	return items, next, err
}

func listLevels(stores []*history.Store, start, end string, limit int) (items []ledger.Stock, next string, err error) {
	rows, err := history.List(stores, start, end)
	if err != nil {
		return nil, "", err
	}
	defer rows.Release()
	items = []ledger.Stock{}
	keyBytes := 0
	for rows.Next() {
		if len(items) == limit || keyBytes > maxPageKeyBytes {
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
