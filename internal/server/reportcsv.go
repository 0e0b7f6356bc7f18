package server

import (
	"context"
	"iter"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/stockledger/stockledger/client"
	"github.com/stockledger/stockledger/internal/httpd"
	"github.com/stockledger/stockledger/internal/sheet"
	"github.com/stockledger/stockledger/ledger"
	"github.com/stockledger/stockledger/view"
)

// downloadCost is for the one page of rows that a download holds at a time.
const downloadCost = scanCost + client.MaxPage<<10

func (s *Server) addReportCSVRoute(api huma.API) {
	op := get("/v1/report.csv", "reportCSV", "A whole report, as `stockledger report --csv` writes it")
	content := map[string]*huma.MediaType{"text/csv": {Schema: &huma.Schema{Type: huma.TypeString}}}
	op.Responses = map[string]*huma.Response{
		"200": {Description: "The report. If it fails part way, the connection is broken off.", Content: content},
	}
	huma.Register(api, op, s.reportCSV)
}

type reportCSVInput struct {
	Fresh
	SKUs
	Period
}

// reportCSV reads the first page before it answers, so that most failures still get their status.
func (s *Server) reportCSV(ctx context.Context, in *reportCSVInput) (*huma.StreamResponse, error) {
	from, to, err := in.times()
	if err != nil {
		return nil, err
	}
	if in.Fresh.Fresh {
		s.catchUp(ctx, view.AllStock)
	}
	if err := requestOf(ctx).reserve(ctx, s.admission.downloads, downloadCost); err != nil {
		return nil, withStatus(err)
	}
	query := view.ReportQuery{From: from, To: to}
	query.SellerID, query.Prefix, query.Limit = in.SellerID, in.Prefix, client.MaxPage
	firstPage, next, err := s.view.Report(ctx, query)
	if err != nil {
		return nil, withStatus(err)
	}
	query.Cursor = next
	rows := s.reportRows(ctx, firstPage, query)
	return &huma.StreamResponse{Body: func(answer huma.Context) { s.sendReport(answer, rows) }}, nil
}

// reportRows yields a page, and then those from the query's cursor on, if it has one.
// It holds no store while it yields, so a slow caller delays nobody.
func (s *Server) reportRows(
	ctx context.Context, page []ledger.ReportRow, rest view.ReportQuery,
) iter.Seq2[ledger.ReportRow, error] {
	return func(yield func(ledger.ReportRow, error) bool) {
		for {
			for _, row := range page {
				if !yield(row, nil) {
					return
				}
			}
			if rest.Cursor == "" {
				return
			}
			var err error
			page, rest.Cursor, err = s.view.Report(ctx, rest)
			if err != nil {
				yield(ledger.ReportRow{}, err)
				return
			}
		}
	}
}

func (s *Server) sendReport(answer huma.Context, rows iter.Seq2[ledger.ReportRow, error]) {
	r, w := humago.Unwrap(answer)
	httpd.LiftDeadline(w)
	w.Header().Set("Content-Type", "text/csv; charset=utf-8")
	w.Header().Set("Content-Disposition", `attachment; filename="report.csv"`)
	sent, err := sheet.WriteCSV(w, sheet.ReportColumns, rows)
	if err == nil {
		return
	}
	if r.Context().Err() == nil { // otherwise the caller has gone, or the server is stopping
		s.log.Warn("a report's download was broken off", "rows", sent, "error", err)
	}
	httpd.BreakOff(r)
}
