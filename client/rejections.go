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
	Reason   ledger.Reason
	Paging
}

// Rejections returns a page of rejections, newest first.
func (c *Client) Rejections(ctx context.Context, q RejectionQuery) (Page[ledger.Rejection], error) {
	query := q.parameters()
	query.Set("sellerId", q.SellerID)
	query.Set("sku", q.SKU)
	query.Set("reason", string(q.Reason))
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
