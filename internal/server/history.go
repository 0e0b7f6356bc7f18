package server

import (
	"cmp"
	"context"

	"github.com/danielgtaylor/huma/v2"

	"github.com/stockledger/stockledger/internal/api"
	"github.com/stockledger/stockledger/internal/timetext"
	"github.com/stockledger/stockledger/ledger"
	"github.com/stockledger/stockledger/view"
)

func (s *Server) historyRoutes(routes huma.API) {
	register(routes, get(keyPath+"/history", "history", "A SKU's entries, newest first"), s.history)
	register(routes, get(keyPath+"/timeline", "timeline", "A SKU's stock over event time, for a chart"), s.timeline)
	register(routes, get(keyPath+"/events/{eventId}", "event", "What became of an event"), s.event)
	register(routes, get("/v1/rejections", "rejections", "Rejections, newest first"), s.rejections)
}

func (s *Server) history(ctx context.Context, in *struct {
	KeyPath
	Paged
	From string `query:"from" doc:"The earliest eventTime."`
	To   string `query:"to" doc:"The latest eventTime."`
},
) (out api.Page[ledger.Entry], err error) {
	from, errFrom := when(timetext.Since, "from", in.From)
	to, errTo := when(timetext.Until, "to", in.To)
	if err := cmp.Or(errFrom, errTo); err != nil {
		return out, err
	}
	out.Freshness = s.freshness(ctx, in.Fresh)
	out.Items, out.NextCursor, err = s.view.History(view.HistoryQuery{SellerID: in.SellerID, SKU: in.SKU, From: from, To: to, Paging: in.paging()})
	return out, err
}

func (s *Server) timeline(ctx context.Context, in *struct {
	KeyPath
	Fresh
	Points int `query:"points" default:"300" minimum:"2" maximum:"2000"`
},
) (out api.Page[view.Point], err error) {
	out.Freshness = s.freshness(ctx, in.Fresh)
	out.Items, err = s.view.Timeline(in.SellerID, in.SKU, in.Points)
	return out, err
}

// EventAnswer is an event's entry and the rejections under its id.
type EventAnswer struct {
	view.Trace
	Freshness api.Freshness `json:"freshness"`
}

func (s *Server) event(ctx context.Context, in *struct {
	KeyPath
	Fresh
	EventID string `path:"eventId"`
	Wait    string `query:"wait" example:"5s" doc:"How long to wait for the event, at most 1m."`
},
) (out EventAnswer, err error) {
	wait, err := waitFor(in.Wait)
	if err != nil {
		return out, err
	}
	out.Freshness = s.freshness(ctx, in.Fresh)
	out.Trace, err = s.view.Event(ctx, in.SellerID, in.SKU, in.EventID, wait)
	return out, err
}

func (s *Server) rejections(ctx context.Context, in *struct {
	Paged
	SellerID string        `query:"sellerId"`
	SKU      string        `query:"sku"`
	Reason   ledger.Reason `query:"reason" enum:"malformed,invalid,unsupported_version,too_large,too_old,conflict,below_minimum,overflow"`
},
) (out api.Page[ledger.Rejection], err error) {
	out.Freshness = s.freshness(ctx, in.Fresh)
	out.Items, out.NextCursor, err = s.view.Rejections(view.RejectionQuery{SellerID: in.SellerID, SKU: in.SKU, Reason: in.Reason, Paging: in.paging()})
	return out, err
}
