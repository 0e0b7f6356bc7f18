package server

import (
	"context"

	"github.com/danielgtaylor/huma/v2"

	"github.com/stockledger/stockledger/client"
	"github.com/stockledger/stockledger/ledger"
)

func (s *Server) addSummaryRoute(api huma.API) {
	const summary = "A SKU's stock, locations, holds and newest entries, all at one moment"
	register(api, get(keyPath+"/summary", "summary", summary), s.summary)
}

type summaryInput struct {
	KeyPath
	Fresh
	Limit int `query:"limit" default:"50" minimum:"1" maximum:"1000" doc:"The most items in each list."`
}

func (s *Server) summary(ctx context.Context, in *summaryInput) (out client.Summary, err error) {
	const lists = 3
	out.Freshness = s.freshness(ctx, in.Fresh, in.part())
	if err := s.reserveAnswer(ctx, scanCost+lists*in.Limit*costPerItem); err != nil {
		return out, err
	}
	summary, err := s.view.Summary(ctx, in.SellerID, in.SKU, in.Limit)
	out.Stock = summary.Stock
	out.Locations = (*client.FirstPage[ledger.LocationStock])(summary.Locations)
	out.Holds = (*client.FirstPage[ledger.HeldStock])(summary.Holds)
	out.Entries = client.FirstPage[ledger.Entry](summary.Entries)
	return out, err
}
