package server

import (
	"context"

	"github.com/danielgtaylor/huma/v2"

	"github.com/stockledger/stockledger/client"
	"github.com/stockledger/stockledger/ledger"
	"github.com/stockledger/stockledger/view"
)

func (s *Server) addRejectionRoute(api huma.API) {
	register(api, get("/v1/rejections", "rejections", "Rejections, newest first"), s.rejections)
}

// A reasonParameter is one of ledger.Reasons.
type reasonParameter ledger.Reason

// Schema implements huma.SchemaProvider, which both documents and checks the parameter.
func (reasonParameter) Schema(huma.Registry) *huma.Schema {
	schema := &huma.Schema{Type: huma.TypeString}
	for _, reason := range ledger.Reasons {
		schema.Enum = append(schema.Enum, string(reason))
	}
	return schema
}

type rejectionsInput struct {
	Paged
	SellerID     string          `query:"sellerId"`
	SKU          string          `query:"sku"`
	Reason       reasonParameter `query:"reason"`
	EventID      string          `query:"eventId" doc:"An eventId or an orderId."`
	Unattributed bool            `query:"unattributed" doc:"Only records whose seller could not be read."`
}

func (s *Server) rejections(ctx context.Context, in *rejectionsInput) (out client.Page[ledger.Rejection], err error) {
	if in.Unattributed && in.SellerID != "" {
		return out, huma.Error400BadRequest("an unattributed record has no seller, so ask for one or the other")
	}
	query := view.RejectionQuery{
		SellerID:     in.SellerID,
		SKU:          in.SKU,
		Reason:       ledger.Reason(in.Reason),
		EventID:      in.EventID,
		Unattributed: in.Unattributed,
		Paging:       in.paging(),
	}
	if err := s.awaitRejections(ctx); err != nil {
		return out, err
	}
	out.Freshness = s.freshness(ctx, in.Fresh, view.AllRejections)
	if err := s.reserveAnswer(ctx, documentPageCost); err != nil {
		return out, err
	}
	out.Items, out.NextCursor, err = s.view.Rejections(ctx, query)
	return out, err
}

// awaitRejections gives rejections that are still being read a while, during which the request holds no memory.
func (s *Server) awaitRejections(ctx context.Context) error {
	if s.view.Check(view.AllRejections) != nil {
		s.catchUp(ctx, view.AllRejections)
	}
	return s.view.Check(view.AllRejections)
}
