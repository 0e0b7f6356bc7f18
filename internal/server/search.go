package server

import (
	"context"

	"github.com/danielgtaylor/huma/v2"

	"github.com/stockledger/stockledger/client"
	"github.com/stockledger/stockledger/ledger"
	"github.com/stockledger/stockledger/view"
)

func (s *Server) addSearchRoute(api huma.API) {
	register(api, get("/v1/search", "searchStock", "Stock whose SKU contains a text, in any case"), s.search)
}

type searchInput struct {
	Paged
	Text     string `query:"q" required:"true" maxLength:"1024" doc:"Part of a SKU, or a whole sellerId:sku."`
	SellerID string `query:"sellerId"`
}

func (s *Server) search(ctx context.Context, in *searchInput) (out client.Page[ledger.Stock], err error) {
	out.Freshness, err = s.admitPage(ctx, in.Paged, view.AllStock)
	if err != nil {
		return out, err
	}
	query := view.SearchQuery{Text: in.Text, SellerID: in.SellerID, Paging: in.paging()}
	out.Items, out.NextCursor, err = s.view.Search(ctx, query)
	return out, err
}
