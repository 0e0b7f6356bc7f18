package replay

import (
	"context"
	"fmt"

	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/ledger"
)

// readCopies puts the rows of the stock topic and of each view in the keys' states.
func (h *history) readCopies(ctx context.Context, stockStart int64) error {
	// Reading the last offset waits out any transaction that the fixed end cuts through.
	last := h.span
	last.From = max(last.From, last.To-1)
	if err := h.flow.Client.Scan(ctx, last, func(kafka.Chunk) error { return nil }); err != nil {
		return err
	}
	if err := h.readStockTopic(ctx, stockStart); err != nil {
		return err
	}
	for i := range h.views {
		if err := h.readView(ctx, i); err != nil {
			return fmt.Errorf("read the view at %s: %w", h.request.Views[i], err)
		}
	}
	return nil
}

// readStockTopic keeps each key's latest record. It reads on to a second end,
// since compaction may meanwhile have dropped a record in favour of a later one.
func (h *history) readStockTopic(ctx context.Context, start int64) (err error) {
	span := kafka.Span{Topic: h.flow.Name.Stock(), Partition: h.span.Partition, To: start}
	latest := latestValues{}
	for range 2 {
		span.From = span.To
		span.To, err = h.offset(ctx, span, kafka.End)
		if err != nil {
			return err
		}
		err = h.scan(ctx, "reading the stock topic", span, func(chunk kafka.Chunk) error {
			for _, record := range chunk.Records {
				if h.request.hasKey(record.Key) {
					latest.set(record)
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	for key, value := range latest {
		row := Row{Seq: unreadableSeq}
		if stock, err := codec.DecodeStock(*value); err == nil && ledger.Key(stock.SellerID, stock.SKU) == key {
			row = Row{Quantity: stock.Quantity, Seq: stock.Seq}
		}
		h.key([]byte(key)).copies[stockTopicCopy].row = row
	}
	span.From = start
	h.found.add(counts{}, span)
	return nil
}

// latestValues holds each key's last value, in memory that the next one reuses.
type latestValues map[string]*[]byte

func (l latestValues) set(record *kafka.Record) {
	if record.Value == nil {
		delete(l, string(record.Key))
		return
	}
	value := l[string(record.Key)]
	if value == nil {
		value = new([]byte)
		l[string(record.Key)] = value
	}
	*value = append((*value)[:0], record.Value...)
}

func (h *history) readView(ctx context.Context, index int) error {
	q := RowsQuery{Partition: h.span.Partition, Offset: h.span.To, Wait: h.config.Wait, SellerID: h.request.SellerID}
	if q.SellerID != "" {
		q.Prefix = h.request.SKU
	}
	for {
		page, err := h.views[index].Rows(ctx, q)
		if err != nil {
			return err
		}
		if err := h.views[index].identify(page, h.flow.ID); err != nil {
			return err
		}
		for _, stock := range page.Items {
			if key := ledger.AppendKey(nil, stock.SellerID, stock.SKU); h.request.hasKey(key) {
				h.key(key).copies[firstViewCopy+index].row = Row{Quantity: stock.Quantity, Seq: stock.Seq}
			}
		}
		if page.NextCursor == "" {
			return nil
		}
		q.Cursor, q.Wait = page.NextCursor, 0
	}
}
