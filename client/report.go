package client

import (
	"context"
	"iter"
	"time"

	"github.com/stockledger/stockledger/ledger"
)

// A ReportQuery asks what became of stock during a period.
type ReportQuery struct {
	// From and To are event times. Both ends are included. An empty one sets no limit,
	// so without To each row's Closing is the stock.
	From When
	To   When
	// Timezone is an IANA name, such as "Europe/London", for a From or To that has no offset. The default is UTC.
	Timezone string
	// SellerID and Prefix select SKUs as in a StockQuery.
	SellerID string
	Prefix   string
	Paging
}

// A ReportPage is part of a report.
type ReportPage struct {
	From time.Time `json:"from,omitzero" doc:"The period's first instant. Absent if it begins with the ledger."`
	To   time.Time `json:"to,omitzero" doc:"Its last instant, if it has one. Ask for later pages with these two."`
	Page[ledger.ReportRow]
}

// OfPeriod returns the query with the instants of a page's period, so that a time such as "now" stays put.
func (q ReportQuery) OfPeriod(page ReportPage) ReportQuery {
	q.From, q.To = At(page.From), At(page.To)
	return q
}

// Report returns a page of rows, one for each SKU and location and in that order.
// A time before the flow's opening stock gives ErrBadRequest.
func (c *Client) Report(ctx context.Context, q ReportQuery) (ReportPage, error) {
	query := StockQuery{SellerID: q.SellerID, Prefix: q.Prefix, Paging: q.Paging}.parameters()
	query.Set("from", string(q.From))
	query.Set("to", string(q.To))
	query.Set("timezone", q.Timezone)
	return get[ReportPage](ctx, c, query, "report")
}

// WholeReport yields the rows of every page of Report. All are of the period of the first page.
func (c *Client) WholeReport(ctx context.Context, q ReportQuery) iter.Seq2[ledger.ReportRow, error] {
	return allItems(q.Paging, func(paging Paging) (Page[ledger.ReportRow], error) {
		q.Paging = paging
		page, err := c.Report(ctx, q)
		if err == nil {
			q = q.OfPeriod(page)
		}
		return page.Page, err
	})
}
