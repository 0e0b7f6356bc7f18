package server

import (
	"context"
	"errors"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/stockledger/stockledger/client"
	"github.com/stockledger/stockledger/internal/httpd"
	"github.com/stockledger/stockledger/ledger"
	"github.com/stockledger/stockledger/view"
)

const keyPath = "/v1/stock/{sellerId}/{sku}"

func (s *Server) addStockRoutes(api huma.API) {
	register(api, get(keyPath, "getStock", "One SKU's stock, now or at a time"), s.getStock)
	register(api, get("/v1/stock", "listStock", "Stock in the order of its keys, now or at a time"), s.listStock)
	register(api, post(httpd.BatchRead, "batchStock", "The stock of many SKUs; a read token is enough"), s.batchStock)
}

type getStockInput struct {
	KeyPath
	Fresh
	InLocation
	InThePast
}

func (s *Server) getStock(ctx context.Context, in *getStockInput) (out client.StockAnswer, err error) {
	out.AsOf, out.KnownAt, err = in.times()
	if err != nil {
		return out, err
	}
	out.Freshness = s.freshness(ctx, in.Fresh, in.part())
	switch {
	case in.isSet():
		out.Stock, err = s.pastStock(ctx, in, out.AsOf, out.KnownAt)
	case in.location != nil:
		out.Stock, err = s.view.LocationStock(in.SellerID, in.SKU, in.LocationID)
	default:
		out.Stock, err = s.view.Stock(in.SellerID, in.SKU)
	}
	if in.location != nil {
		out.LocationID = new(s.view.Canonical(in.LocationID))
	}
	return out, err
}

func (s *Server) pastStock(ctx context.Context, in *getStockInput, asOf, knownAt time.Time) (ledger.Stock, error) {
	if err := s.reserveAnswer(ctx, scanCost); err != nil {
		return ledger.Stock{}, err
	}
	if in.location != nil {
		return s.view.LocationStockAt(ctx, in.SellerID, in.SKU, in.LocationID, asOf, knownAt)
	}
	return s.view.StockAt(ctx, in.SellerID, in.SKU, asOf, knownAt)
}

type listStockInput struct {
	Selection
	InThePast
}

func (s *Server) listStock(ctx context.Context, in *listStockInput) (out client.Page[ledger.Stock], err error) {
	asOf, knownAt, err := in.times()
	if err != nil {
		return out, err
	}
	out.Freshness, err = s.admitPage(ctx, in.Paged, view.AllStock)
	switch {
	case err != nil:
	case in.isSet():
		out.Items, out.NextCursor, err = s.view.ListAt(ctx, in.query(), asOf, knownAt)
	default:
		out.Items, out.NextCursor, err = s.view.List(in.query())
	}
	return out, err
}

type batchStockInput struct {
	Fresh
	Body client.BatchRequest
}

func (s *Server) batchStock(ctx context.Context, in *batchStockInput) (client.BatchAnswer, error) {
	if in.Body.Keys == nil { // the schema's rules let null through
		detail := &huma.ErrorDetail{Location: "body.keys", Message: "expected an array of 1 to 1000 keys, not null"}
		return client.BatchAnswer{}, huma.Error422UnprocessableEntity("validation failed", detail)
	}
	out := client.BatchAnswer{Items: []ledger.Stock{}, Unknown: []client.Key{}}
	parts := make([]view.Part, len(in.Body.Keys))
	for i, key := range in.Body.Keys {
		parts[i] = view.StockOf(key.SellerID, key.SKU)
	}
	out.Freshness = s.freshness(ctx, in.Fresh, parts...)
	for _, key := range in.Body.Keys {
		stock, err := s.view.Stock(key.SellerID, key.SKU)
		switch {
		case errors.Is(err, view.ErrNotFound):
			out.Unknown = append(out.Unknown, key)
		case err != nil:
			return out, err
		default:
			out.Items = append(out.Items, stock)
		}
	}
	return out, nil
}
