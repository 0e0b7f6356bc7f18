package server

import (
	"context"

	"github.com/danielgtaylor/huma/v2"

	"github.com/stockledger/stockledger/client"
	"github.com/stockledger/stockledger/ledger"
	"github.com/stockledger/stockledger/view"
)

func (s *Server) addEventRoute(api huma.API) {
	register(api, get(keyPath+"/events/{eventId}", "event", "What became of the events with an id"), s.event)
}

type eventInput struct {
	KeyPath
	Fresh
	EventID    string `path:"eventId"`
	LocationID string `query:"locationId" doc:"Leaves out the id's events in other locations."`
	Origin     string `query:"origin" doc:"Leaves out the id's events from other origins."`
	FollowUps  bool   `query:"followUps" doc:"Also find what has reversed the event, or extended or ended its hold."`
	Wait       string `query:"wait" example:"5s" doc:"How long to wait until all that was sent is decided, up to 1m."`
}

func (s *Server) event(ctx context.Context, in *eventInput) (out client.EventAnswer, err error) {
	wait, err := parseWait(in.Wait)
	if err != nil {
		return out, err
	}
	query := view.EventQuery{
		SellerID: in.SellerID, SKU: in.SKU, EventID: in.EventID, FollowUps: in.FollowUps,
		Scope: ledger.Scope{LocationID: in.LocationID, Origin: in.Origin},
	}
	if err := s.awaitRejections(ctx); err != nil {
		return out, err
	}
	if wait > 0 {
		if err := s.view.AwaitEvent(ctx, query, wait); err != nil {
			return out, err
		}
	}
	out.Freshness = s.freshness(ctx, in.Fresh, in.part(), view.AllRejections)
	if err := s.reserveAnswer(ctx, documentPageCost); err != nil {
		return out, err
	}
	trace, err := s.view.Trace(ctx, query)
	out.Entry, out.Others, out.More, out.Rejections = trace.Entry, trace.Others, trace.More, trace.Rejections
	out.FollowUps = trace.FollowUps
	return out, err
}
