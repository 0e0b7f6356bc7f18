package server

import (
	"context"

	"github.com/danielgtaylor/huma/v2"

	"github.com/stockledger/stockledger/client"
	"github.com/stockledger/stockledger/ledger"
	"github.com/stockledger/stockledger/view"
)

func (s *Server) addHistoryRoutes(api huma.API) {
	register(api, get(keyPath+"/history", "history", "A SKU's entries, newest first"), s.history)
	register(api, get(keyPath+"/timeline", "timeline", "A SKU's stock over event time, for a chart"), s.timeline)
}

type historyInput struct {
	KeyPath
	Paged
	InLocation
	From      string `query:"from" doc:"The earliest eventTime."`
	To        string `query:"to" doc:"The latest eventTime."`
	Conflicts bool   `query:"conflicts" doc:"Also list the entries of events whose id another had first."`
}

func (s *Server) history(ctx context.Context, in *historyInput) (out client.Page[ledger.Entry], err error) {
	from, to, err := parseRange(in.From, in.To)
	if err != nil {
		return out, err
	}
	query := view.HistoryQuery{
		SellerID: in.SellerID, SKU: in.SKU, From: from, To: to, LocationID: in.location,
		Conflicts: in.Conflicts, Paging: in.paging(),
	}
	out.Freshness, err = s.admitPage(ctx, in.Paged, in.part())
	if err != nil {
		return out, err
	}
	out.Items, out.NextCursor, err = s.view.HistoryContext(ctx, query)
	return out, err
}

type timelineInput struct {
	KeyPath
	Fresh
	InLocation
	Points int `query:"points" default:"300" minimum:"2" maximum:"2000"`
}

func (s *Server) timeline(ctx context.Context, in *timelineInput) (out client.Page[ledger.Point], err error) {
	out.Freshness = s.freshness(ctx, in.Fresh, in.part())
	if err := s.reserveAnswer(ctx, scanCost); err != nil {
		return out, err
	}
	if in.location != nil {
		out.Items, err = s.view.LocationTimeline(ctx, in.SellerID, in.SKU, in.LocationID, in.Points)
		return out, err
	}
	out.Items, err = s.view.Timeline(ctx, in.SellerID, in.SKU, in.Points)
	return out, err
}
