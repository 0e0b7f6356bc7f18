package server

import (
	"cmp"
	"context"
	"errors"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/stockledger/stockledger/internal/api"
	"github.com/stockledger/stockledger/internal/httpd"
	"github.com/stockledger/stockledger/internal/timetext"
	"github.com/stockledger/stockledger/ledger"
	"github.com/stockledger/stockledger/view"
)

// KeyPath is the path parameters of one SKU.
type KeyPath struct {
	SellerID string `path:"sellerId"`
	SKU      string `path:"sku"`
}

const keyPath = "/v1/stock/{sellerId}/{sku}"

func (s *Server) stockRoutes(routes huma.API) {
	register(routes, get(keyPath, "getStock", "One SKU's stock, now or at a time"), s.getStock)
	register(routes, get("/v1/stock", "listStock", "Stock in the order of its keys"), s.listStock)
	register(routes, huma.Operation{
		Method: http.MethodPost, Path: httpd.BatchRead, OperationID: "batchStock", Summary: "The stock of many SKUs; a read token is enough",
	}, s.batchStock)
}

func (s *Server) getStock(ctx context.Context, in *struct {
	KeyPath
	Fresh
	AsOf    string `query:"asOf" doc:"Sum the applied entries whose eventTime is up to and including this."`
	KnownAt string `query:"knownAt" doc:"The same by acceptedAt."`
},
) (out api.StockAnswer, err error) {
	out.Freshness = s.freshness(ctx, in.Fresh)
	if in.AsOf == "" && in.KnownAt == "" {
		out.Stock, err = s.view.Stock(in.SellerID, in.SKU)
		return out, err
	}
	asOf, errAsOf := when(timetext.Until, "asOf", in.AsOf)
	knownAt, errKnownAt := when(timetext.Until, "knownAt", in.KnownAt)
	if err = cmp.Or(errAsOf, errKnownAt); err == nil {
		out.Stock, err = s.view.StockAt(in.SellerID, in.SKU, asOf, knownAt)
	}
	return out, err
}

func (s *Server) listStock(ctx context.Context, in *struct {
	Paged
	SellerID string `query:"sellerId"`
	Prefix   string `query:"prefix" doc:"The start of the SKU or, without sellerId, of the key sellerId:sku."`
},
) (out api.Page[ledger.Stock], err error) {
	out.Freshness = s.freshness(ctx, in.Fresh)
	out.Items, out.NextCursor, err = s.view.List(view.StockQuery{SellerID: in.SellerID, Prefix: in.Prefix, Paging: in.paging()})
	return out, err
}

// BatchRequest is the body of a batch read.
type BatchRequest struct {
	Keys []api.Key `json:"keys" minItems:"1" maxItems:"1000"`
}

func (s *Server) batchStock(ctx context.Context, in *struct {
	Fresh
	Body BatchRequest
},
) (api.BatchAnswer, error) {
	out := api.BatchAnswer{Items: []ledger.Stock{}, Unknown: []api.Key{}, Freshness: s.freshness(ctx, in.Fresh)}
	for _, key := range in.Body.Keys {
		switch stock, err := s.view.Stock(key.SellerID, key.SKU); {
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
