package server

import (
	"context"

	"github.com/danielgtaylor/huma/v2"

	"github.com/stockledger/stockledger/client"
	"github.com/stockledger/stockledger/view"
)

func (s *Server) addOrderHistoryRoute(api huma.API) {
	const summary = "An order's records, and the entries of each of its lines"
	register(api, get(orderPath+"/history", "orderHistory", summary), s.orderHistory)
}

func (s *Server) orderHistory(ctx context.Context, in *getOrderInput) (out client.OrderHistory, err error) {
	// Only the order says which SKUs the answer's freshness is about.
	order, err := s.order(ctx, &getOrderInput{OrderID: in.OrderID})
	if err != nil {
		return out, err
	}
	parts := []view.Part{view.OrderOf(in.OrderID)}
	for _, line := range order.Lines {
		parts = append(parts, view.StockOf(line.SellerID, line.SKU))
	}
	out.Freshness = s.freshness(ctx, in.Fresh, parts...)
	entries := min(len(order.Lines)*view.DefaultLimit, view.MaxOrderEntries)
	if err := s.reserveAnswer(ctx, documentPageCost+entries*costPerItem); err != nil {
		return out, err
	}
	history, err := s.view.OrderHistory(ctx, in.OrderID)
	out.Order, out.Records, out.Lines, out.More = history.Order, history.Records, history.Lines, history.More
	return out, err
}
