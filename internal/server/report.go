package server

import (
	"context"

	"github.com/danielgtaylor/huma/v2"

	"github.com/stockledger/stockledger/client"
	"github.com/stockledger/stockledger/view"
)

func (s *Server) addReportRoute(api huma.API) {
	const summary = "Opening, in, out, variance and closing for each SKU and location"
	register(api, get("/v1/report", "report", summary), s.report)
}

type reportInput struct {
	Selection
	From string `query:"from" doc:"The earliest eventTime; by default the ledger's start."`
	To   string `query:"to" doc:"The latest eventTime; by default none, so that closing is the stock."`
	InZone
}

func (s *Server) report(ctx context.Context, in *reportInput) (out client.ReportPage, err error) {
	zone, err := in.zone()
	if err != nil {
		return out, err
	}
	out.From, out.To, err = parseRangeIn(in.From, in.To, zone)
	if err != nil {
		return out, err
	}
	if !out.To.IsZero() && out.To.Before(out.From) {
		return out, huma.Error400BadRequest(view.ErrPeriod.Error())
	}
	out.Freshness, err = s.admitPage(ctx, in.Paged, view.AllStock)
	if err != nil {
		return out, err
	}
	query := view.ReportQuery{StockQuery: in.query(), From: out.From, To: out.To}
	out.Items, out.NextCursor, err = s.view.Report(ctx, query)
	return out, err
}
