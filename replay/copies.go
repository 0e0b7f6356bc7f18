package replay

import (
	"context"
	"crypto/tls"
	"fmt"
	"net/url"
	"strconv"
	"time"

	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/internal/rest"
	"github.com/stockledger/stockledger/ledger"
)

// A View is a server's copy of the stock.
type View interface {
	// Rows returns one page of a partition's rows.
	Rows(ctx context.Context, q RowsQuery) (RowsPage, error)
	// Reset rebuilds a partition from the changelog.
	Reset(ctx context.Context, partition int32) error
}

// A RowsQuery asks for a partition's rows, once the view has reached Offset or
// has had Wait to get there.
type RowsQuery struct {
	Partition                int32
	Offset                   int64
	Wait                     time.Duration
	SellerID, Prefix, Cursor string
}

// A RowsPage is part of one partition of a view.
type RowsPage struct {
	FlowID     string         `json:"flowId"`
	Items      []ledger.Stock `json:"items"`
	NextCursor string         `json:"nextCursor,omitempty"`
}

// RemoteView returns the view of the server at a URL. A reset needs its write token.
func RemoteView(url, token string, trust *tls.Config) (View, error) {
	client, err := rest.NewClient(url, token, trust)
	return remoteView{client}, err
}

type remoteView struct{ client *rest.Client }

func (v remoteView) Rows(ctx context.Context, q RowsQuery) (RowsPage, error) {
	ctx, cancel := context.WithTimeout(ctx, q.Wait+time.Minute)
	defer cancel()
	return rest.Get[RowsPage](ctx, v.client, url.Values{
		"offset": {strconv.FormatInt(q.Offset, 10)}, "wait": {min(q.Wait, rest.MaxWait).String()},
		"sellerId": {q.SellerID}, "prefix": {q.Prefix}, "cursor": {q.Cursor},
	}, "view", "partitions", strconv.Itoa(int(q.Partition)))
}

func (v remoteView) Reset(ctx context.Context, partition int32) error {
	return v.client.Post(ctx, "view", "partitions", strconv.Itoa(int(partition)), "reset")
}

// readStockTopic keeps each key's latest record. It reads on to a second end,
// since compaction may meanwhile have dropped a record in favour of a later one.
func (h *history) readStockTopic(ctx context.Context, start int64) (err error) {
	span := kafka.Span{Topic: h.flow.Name.Stock(), Partition: h.span.Partition, To: start}
	latest := map[string]*[]byte{}
	for range 2 {
		span.From = span.To
		if span.To, err = h.flow.Client.Offset(ctx, span.Topic, span.Partition, kafka.End); err != nil {
			return err
		}
		err = h.scan(ctx, "reading the stock topic", span, func(chunk kafka.Chunk) error {
			for _, record := range chunk.Records {
				if !h.request.hasKey(record.Key) {
					continue
				}
				value := latest[string(record.Key)]
				if value == nil {
					value = new([]byte)
					latest[string(record.Key)] = value
				}
				if *value = append((*value)[:0], record.Value...); record.Value == nil {
					delete(latest, string(record.Key))
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	for key, value := range latest {
		row := Row{Seq: -1}
		if stock, err := codec.DecodeStock(*value); err == nil && ledger.Key(stock.SellerID, stock.SKU) == key {
			row = Row{stock.Quantity, stock.Seq}
		}
		h.key([]byte(key)).copies[0].row = row
	}
	span.From = start
	h.found.read(span)
	return nil
}

func (h *history) readViews(ctx context.Context) error {
	for i, view := range h.views {
		q := RowsQuery{Partition: h.span.Partition, Offset: h.span.To, Wait: h.config.Wait, SellerID: h.request.SellerID}
		if q.SellerID != "" {
			q.Prefix = h.request.SKU
		}
		for more := true; more; {
			page, err := view.Rows(ctx, q)
			if err == nil && page.FlowID != h.flow.ID {
				err = fmt.Errorf("it serves another flow (id %s)", page.FlowID)
			}
			if err != nil {
				return fmt.Errorf("read the view at %s: %w", h.request.Views[i], err)
			}
			for _, stock := range page.Items {
				if key := ledger.AppendKey(nil, stock.SellerID, stock.SKU); h.request.hasKey(key) {
					h.key(key).copies[1+i].row = Row{stock.Quantity, stock.Seq}
				}
			}
			q.Cursor, q.Wait, more = page.NextCursor, 0, page.NextCursor != ""
		}
	}
	return nil
}
