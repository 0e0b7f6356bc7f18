package client

import (
	"context"
	"iter"

	"github.com/stockledger/stockledger/ledger"
)

// A RejectionQuery selects rejections. The zero query selects all.
type RejectionQuery struct {
	SellerID string
	SKU      string
	// EventID is that of an event or of an order.
	EventID string
	Reason  ledger.Reason
	// Unattributed selects the rejections that no SellerID does, because none could be read.
	Unattributed bool
	Paging
}

// Rejections returns a page of rejections, newest first.
func (c *Client) Rejections(ctx context.Context, q RejectionQuery) (Page[ledger.Rejection], error) {
	query := q.parameters()
	query.Set("sellerId", q.SellerID)
	query.Set("sku", q.SKU)
	query.Set("reason", string(q.Reason))
	query.Set("eventId", q.EventID)
	if q.Unattributed {
		query.Set("unattributed", "true")
	}
	return get[Page[ledger.Rejection]](ctx, c, query, "rejections")
}

// AllRejections yields the rejections of every page of Rejections.
func (c *Client) AllRejections(ctx context.Context, q RejectionQuery) iter.Seq2[ledger.Rejection, error] {
	return allItems(q.Paging, func(paging Paging) (Page[ledger.Rejection], error) {
		next := q
		next.Paging = paging
		return c.Rejections(ctx, next)
	})
}
