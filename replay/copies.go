package replay

import (
	"context"
	"fmt"

	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/internal/changelog"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/ledger"
)

// maxKeptValueBytes is the largest stock record that is kept to be decoded later.
const maxKeptValueBytes = 1024

// readCopies puts the rows of the stock topic and of each view in the keys' states.
func (h *history) readCopies(ctx context.Context) error {
	// Reading the last offset waits out any transaction that the fixed end cuts through.
	last := h.span
	last.From = max(last.From, last.To-1)
	if err := h.flow.Client.Scan(ctx, last, func(kafka.Chunk) error { return nil }); err != nil {
		return err
	}
	if err := h.readStockTopic(ctx); err != nil {
		return err
	}
	for _, view := range h.views {
		if err := h.readView(ctx, view); err != nil {
			return fmt.Errorf("read the view at %s: %w", view.url, err)
		}
	}
	return nil
}

// readStockTopic keeps each key's latest record. It reads on to a second end,
// since compaction may meanwhile have dropped a record in favour of a later one.
func (h *history) readStockTopic(ctx context.Context) (err error) {
	rest := h.stock
	for range 2 {
		rest.To, err = h.offset(ctx, rest, kafka.End)
		if err != nil {
			return err
		}
		if _, err := h.scanHeld(ctx, "reading the stock topic", rest, h.keepStockRecord); err != nil {
			return err
		}
		rest.From, h.stock.To = rest.To, rest.To
	}
	for name, k := range h.keys.states {
		if k.stockValue != nil {
			k.copies[stockTopicCopy].row = stockRow(name, k.stockValue)
			h.keys.setStockValue(k, nil)
		}
	}
	return nil
}

// keepStockRecord puts off decoding, because most records are followed by a later one of their key.
func (h *history) keepStockRecord(record *kafka.Record) error {
	name, isInPass := h.nameOf(record.Key)
	if !isInPass {
		return nil
	}
	if record.Value == nil {
		h.keys.remove(string(name))
		return nil
	}
	k := h.keys.state(name)
	k.stockOffset = record.Offset
	if len(record.Value) == 0 || len(record.Value) > maxKeptValueBytes {
		k.copies[stockTopicCopy].row = stockRow(string(name), record.Value)
		h.keys.setStockValue(k, nil)
	} else {
		h.keys.setStockValue(k, append(k.stockValue[:0], record.Value...))
	}
	h.makeRoom(h.span.From)
	return nil
}

func stockRow(key string, value []byte) Row {
	stock, err := codec.DecodeStock(value)
	if err != nil || ledger.Key(stock.SellerID, stock.SKU) != key || stock.Available != stock.Quantity-stock.Held {
		return Row{Seq: unreadableSeq}
	}
	return rowOf(stock.Level())
}

func rowOf(level ledger.Level) Row {
	return Row{Quantity: level.Quantity, Held: level.Held, Seq: level.Seq}
}

func (h *history) readView(ctx context.Context, view *comparedView) error {
	q := RowsQuery{Partition: h.span.Partition, Offset: h.span.To, Wait: h.config.Wait, SellerID: h.request.SellerID}
	if q.SellerID != "" {
		q.Prefix = h.request.SKU
	}
	for {
		page, err := view.Rows(ctx, q)
		if err != nil {
			return err
		}
		if err := view.identify(page, h.flow.ID); err != nil {
			return err
		}
		h.keepViewRows(view, page)
		if page.NextCursor == "" {
			return nil
		}
		q.Cursor, q.Wait = page.NextCursor, 0
	}
}

func (h *history) keepViewRows(view *comparedView, page RowsPage) {
	for i, stock := range page.Items {
		name, isInPass := h.nameOf(ledger.AppendKey(nil, stock.SellerID, stock.SKU))
		if !isInPass {
			continue
		}
		c := &h.keys.state(name).copies[view.copy]
		c.row = rowOf(stock.Level())
		if i < len(page.Checksums) {
			c.details, c.hasDetails = changelog.DetailsChecksum(page.Checksums[i]), true
		}
		h.makeRoom(h.span.From)
	}
}

// compareDetails takes in an entry that counts, and compares the locations and holds of the views that are at it.
func (h *history) compareDetails(ctx context.Context, k *keyState) error {
	if len(h.views) == 0 {
		return nil
	}
	e := &h.record.entry
	k.details.AddEntry(&e.Entry)
	for i := range k.copies {
		if c := &k.copies[i]; c.hasDetails && c.row.Seq == e.Seq {
			c.hasOtherDetails = c.details != k.details
		}
	}
	if e.HoldID == "" {
		return nil
	}
	aside, err := h.findSetAside(ctx, locate(h.span.Partition, e.Offset), true)
	k.hasFalseHold = k.hasFalseHold || aside != nil
	return err
}
