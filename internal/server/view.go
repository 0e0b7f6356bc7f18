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

const partitionPage = 20_000

// ownView is this server's view as a replay sees it, from inside or over HTTP.
type ownView struct{ *Server }

func (v ownView) Rows(ctx context.Context, q replay.RowsQuery) (page replay.RowsPage, err error) {
	ctx, cancel := context.WithTimeout(ctx, q.Wait)
	defer cancel()
	page.Items, page.NextCursor, err = v.view.ListPartition(ctx, q.Partition, q.Offset, view.StockQuery{
		SellerID: q.SellerID, Prefix: q.Prefix, Paging: view.Paging{Cursor: q.Cursor, Limit: partitionPage},
	})
	if f := v.view.Flow(); f != nil {
		page.FlowID = f.ID
	}
	return page, err
}

func (v ownView) Reset(ctx context.Context, partition int32) error {
	return v.view.Reset(ctx, partition)
}

// PartitionPath is the path parameter of one partition.
type PartitionPath struct {
	Partition int32 `path:"partition"`
}

func (s *Server) viewRoutes(routes huma.API) {
	const path = "/v1/view/partitions/{partition}"
	register(routes, get(path, "viewRows", "One partition of this server's view, for a replay to check"), func(ctx context.Context, in *struct {
		PartitionPath
		Offset   int64  `query:"offset" doc:"The changelog offset to wait for."`
		Wait     string `query:"wait"`
		SellerID string `query:"sellerId"`
		Prefix   string `query:"prefix"`
		Cursor   string `query:"cursor"`
	},
	) (replay.RowsPage, error) {
		wait, err := waitFor(in.Wait)
		if err != nil {
			return replay.RowsPage{}, err
		}
		return ownView{s}.Rows(ctx, replay.RowsQuery{Partition: in.Partition, Offset: in.Offset, Wait: wait, SellerID: in.SellerID, Prefix: in.Prefix, Cursor: in.Cursor})
	})
	huma.Register(routes, huma.Operation{
		Method: http.MethodPost, Path: path + "/reset", OperationID: "resetView", Summary: "Rebuild one partition of this server's view from the changelog",
		Middlewares: huma.Middlewares{withoutDeadline},
	}, func(ctx context.Context, in *PartitionPath) (*struct{}, error) {
		if err := s.view.Reset(ctx, in.Partition); err != nil {
			return nil, problem(err)
		}
		return nil, nil
	})
}

// withoutDeadline lets a request take as long as its caller waits.
func withoutDeadline(ctx huma.Context, next func(huma.Context)) {
	_, w := humago.Unwrap(ctx)
	control := http.NewResponseController(w)
	_, _ = control.SetReadDeadline(time.Time{}), control.SetWriteDeadline(time.Time{})
	next(ctx)
}
