package server

import (
	"context"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/stockledger/stockledger/client"
	"github.com/stockledger/stockledger/view"
)

func (s *Server) addReportRoute(api huma.API) {
	const summary = "Opening, in, out, variance and closing for each SKU and location"
	register(api, get("/v1/report", "report", summary), s.report)
}

// Period is the query parameters of a report's times.
type Period struct {
	From string `query:"from" doc:"The earliest eventTime; by default the ledger's start."`
	To   string `query:"to" doc:"The latest eventTime; by default none, so that closing is the stock."`
	InZone
}

func (p Period) times() (from, to time.Time, err error) {
	zone, err := p.zone()
	if err != nil {
		return from, to, err
	}
	from, to, err = parseRangeIn(p.From, p.To, zone)
	if err == nil && !to.IsZero() && to.Before(from) {
		err = huma.Error400BadRequest(view.ErrPeriod.Error())
	}
	return from, to, err
}

type reportInput struct {
	Selection
	Period
}

func (s *Server) report(ctx context.Context, in *reportInput) (out client.ReportPage, err error) {
	out.From, out.To, err = in.times()
	if err != nil {
		return out, err
	}
	out.Freshness, err = s.admitPage(ctx, in.Paged, view.AllStock)
	if err != nil {
		return out, err
	}
	query := view.ReportQuery{StockQuery: in.query(), From: out.From, To: out.To}
	out.Items, out.NextCursor, err = s.view.Report(ctx, query)
	return out, err
}
