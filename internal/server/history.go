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

// chartCost is for the counts that a timeline keeps while it is made.
const chartCost = 3 << 20

type timelineInput struct {
	KeyPath
	Fresh
	InLocation
	Points  int   `query:"points" default:"300" minimum:"2" maximum:"2000"`
	UpToSeq int64 `query:"upToSeq" minimum:"1" doc:"Take in only the entries whose seq is at most this."`
}

func (s *Server) timeline(ctx context.Context, in *timelineInput) (out client.Timeline, err error) {
	out.Freshness = s.freshness(ctx, in.Fresh, in.part())
	if err := s.reserveAnswer(ctx, scanCost+chartCost); err != nil {
		return out, err
	}
	query := view.ChartQuery{
		SellerID: in.SellerID, SKU: in.SKU, LocationID: in.location, Points: in.Points, UpToSeq: in.UpToSeq,
	}
	chart, err := s.view.Chart(ctx, query)
	out.Items = chart.Points
	out.Thinned = chart.Thinned
	out.Counts, out.TotalCounts = chart.Counts, chart.TotalCounts
	return out, err
}
