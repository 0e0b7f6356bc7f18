package server

import (
	"context"

	"github.com/danielgtaylor/huma/v2"

	"github.com/stockledger/stockledger/client"
	"github.com/stockledger/stockledger/ledger"
	"github.com/stockledger/stockledger/view"
)

func (s *Server) addLocationRoutes(api huma.API) {
	register(api, get(keyPath+"/locations", "locations", "A SKU's stock in each of its locations"), s.locations)
	register(api, get(keyPath+"/holds", "holds", "A SKU's open holds"), s.holds)
	register(api, get("/v1/locations", "listLocations", "The stock of many SKUs in each location"), s.listLocations)
}

type keyListInput struct {
	KeyPath
	Paged
}

func (in *keyListInput) query() view.KeyQuery {
	return view.KeyQuery{SellerID: in.SellerID, SKU: in.SKU, Paging: in.paging()}
}

func (s *Server) locations(ctx context.Context, in *keyListInput) (out client.Page[ledger.LocationStock], err error) {
	out.Freshness, err = s.admitPage(ctx, in.Paged, in.part())
	if err != nil {
		return out, err
	}
	out.Items, out.NextCursor, err = s.view.Locations(ctx, in.query())
	return out, err
}

func (s *Server) holds(ctx context.Context, in *keyListInput) (out client.Page[ledger.HeldStock], err error) {
	out.Freshness, err = s.admitPage(ctx, in.Paged, in.part())
	if err != nil {
		return out, err
	}
	out.Items, out.NextCursor, err = s.view.Holds(ctx, in.query())
	return out, err
}

func (s *Server) listLocations(ctx context.Context, in *Selection) (out client.Page[ledger.LocationStock], err error) {
	out.Freshness, err = s.admitPage(ctx, in.Paged, view.AllStock)
	if err != nil {
		return out, err
	}
	out.Items, out.NextCursor, err = s.view.ListLocations(ctx, in.query())
	return out, err
}
