package replay

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"sync/atomic"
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
	FlowID string `json:"flowId"`
	// ViewID tells this copy of the stock from every other, across restarts.
	ViewID string         `json:"viewId,omitempty"`
	Items  []ledger.Stock `json:"items"`
	// Checksums, one for each item, stand for its locations and open holds. Without them, as
	// from a server of a release that has neither, only the totals are compared.
	Checksums  []uint64 `json:"checksums,omitempty"`
	NextCursor string   `json:"nextCursor,omitempty"`
}

// A comparedView is one of a request's views.
type comparedView struct {
	View
	url string
	// copy is its index in keyState.copies.
	copy int
	// id is nil until the view has answered.
	id atomic.Pointer[string]
}

// identify refuses a page that comes from another flow, or from another server than the pages before.
func (v *comparedView) identify(page RowsPage, flowID string) error {
	if page.FlowID != flowID {
		return fmt.Errorf("it serves another flow (id %s)", page.FlowID)
	}
	id := shorten(page.ViewID)
	v.id.CompareAndSwap(nil, &id)
	if v.knownID() != id {
		return errors.New("the URL leads to more than one server: name each by an address of its own")
	}
	return nil
}

func (v *comparedView) knownID() string {
	if id := v.id.Load(); id != nil {
		return *id
	}
	return ""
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
