package server

import (
	"context"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/stockledger/stockledger/replay"
	"github.com/stockledger/stockledger/view"
)

const (
	partitionPath     = "/v1/view/partitions/{partition}"
	partitionPageSize = 5000
)

// ownView is this server's view as a replay sees it, from inside or over HTTP.
type ownView struct{ server *Server }

func (v ownView) Rows(ctx context.Context, q replay.RowsQuery) (page replay.RowsPage, err error) {
	waiting, cancel := context.WithTimeout(ctx, q.Wait)
	defer cancel()
	query := view.StockQuery{
		SellerID: q.SellerID,
		Prefix:   q.Prefix,
		Paging:   view.Paging{Cursor: q.Cursor, Limit: partitionPageSize},
	}
	page.Items, page.NextCursor, err = v.server.view.ListPartition(waiting, q.Partition, q.Offset, query)
	if err != nil {
		return page, err
	}
	page.Checksums, err = v.server.view.ChecksumDetails(ctx, q.Partition, page.Items)
	if err != nil {
		return page, err
	}
	page.FlowID = v.server.view.FlowID()
	page.ViewID, err = v.server.replays.viewID.get(v.server.config.View.DataDir)
	return page, err
}

func (v ownView) Reset(ctx context.Context, partition int32) error {
	return v.server.view.Reset(ctx, partition)
}

func (s *Server) addViewRoutes(api huma.API) {
	rows := get(partitionPath, "viewRows", "One partition of this server's view, for a replay to check")
	register(api, rows, s.viewRows)

	reset := post(partitionPath+"/reset", "resetView", "Rebuild one partition of this server's view from the changelog")
	reset.Middlewares = huma.Middlewares{withoutDeadline}
	huma.Register(api, reset, s.resetView)
}

// PartitionPath is the path parameter of one partition.
type PartitionPath struct {
	Partition int32 `path:"partition"`
}

type viewRowsInput struct {
	PartitionPath
	Offset   int64  `query:"offset" doc:"The changelog offset to wait for."`
	Wait     string `query:"wait"`
	SellerID string `query:"sellerId"`
	Prefix   string `query:"prefix"`
	Cursor   string `query:"cursor"`
}

func (s *Server) viewRows(ctx context.Context, in *viewRowsInput) (replay.RowsPage, error) {
	wait, err := parseWait(in.Wait)
	if err != nil {
		return replay.RowsPage{}, err
	}
	// The wait for the offset comes first, so that it holds no memory. The read reports any error again.
	waiting, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	_, _, _ = s.view.ListPartition(waiting, in.Partition, in.Offset, view.StockQuery{Paging: view.Paging{Limit: 1}})
	if err := s.reserveAnswer(ctx, documentPageCost); err != nil {
		return replay.RowsPage{}, err
	}
	return ownView{server: s}.Rows(ctx, replay.RowsQuery{
		Partition: in.Partition,
		Offset:    in.Offset,
		SellerID:  in.SellerID,
		Prefix:    in.Prefix,
		Cursor:    in.Cursor,
	})
}

func (s *Server) resetView(ctx context.Context, in *PartitionPath) (*struct{}, error) {
	if err := s.view.Reset(ctx, in.Partition); err != nil {
		return nil, withStatus(err)
	}
	return nil, nil
}

// withoutDeadline lets a request take as long as its caller waits.
func withoutDeadline(ctx huma.Context, next func(huma.Context)) {
	_, w := humago.Unwrap(ctx)
	control := http.NewResponseController(w)
	// If either fails, the request only keeps its usual deadline.
	_ = control.SetReadDeadline(time.Time{})
	_ = control.SetWriteDeadline(time.Time{})
	next(ctx)
}
