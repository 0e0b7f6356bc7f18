package replay

import (
	"context"
	"crypto/tls"
	"net/url"
	"strconv"
	"time"

	"github.com/stockledger/stockledger/internal/rest"
	"github.com/stockledger/stockledger/ledger"
)

// A View is a server's copy of the stock.
type View interface {
	// Rows returns one page of a partition's rows.
	Rows(ctx context.Context, q RowsQuery) (RowsPage, error)
	// Reset rebuilds a partition from the changelog.
	Reset(ctx context.Context, partition int32) error
}

// A RowsQuery asks for a partition's rows, once the view has reached Offset or
// has had Wait to get there.
type RowsQuery struct {
	Partition                int32
	Offset                   int64
	Wait                     time.Duration
	SellerID, Prefix, Cursor string
}

// A RowsPage is part of one partition of a view.
type RowsPage struct {
	FlowID     string         `json:"flowId"`
	Items      []ledger.Stock `json:"items"`
	NextCursor string         `json:"nextCursor,omitempty"`
}

// RemoteView returns the view of the server at a URL. A reset needs its write token.
func RemoteView(url, token string, trust *tls.Config) (View, error) {
	client, err := rest.NewClient(url, token, trust)
	return remoteView{client}, err
}

type remoteView struct{ client *rest.Client }

func (v remoteView) Rows(ctx context.Context, q RowsQuery) (RowsPage, error) {
	ctx, cancel := context.WithTimeout(ctx, q.Wait+time.Minute)
	defer cancel()
	return rest.Get[RowsPage](ctx, v.client, url.Values{
		"offset": {strconv.FormatInt(q.Offset, 10)}, "wait": {min(q.Wait, rest.MaxWait).String()},
		"sellerId": {q.SellerID}, "prefix": {q.Prefix}, "cursor": {q.Cursor},
	}, "view", "partitions", strconv.Itoa(int(q.Partition)))
}

func (v remoteView) Reset(ctx context.Context, partition int32) error {
	return v.client.Post(ctx, "view", "partitions", strconv.Itoa(int(partition)), "reset")
}
