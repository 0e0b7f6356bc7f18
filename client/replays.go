package client

import (
	"context"
	"encoding/json"
	"iter"
	"net/url"

	"github.com/stockledger/stockledger/replay"
)

// ReplayRequest is the body that starts a replay. The zero request is a dry run of everything.
type ReplayRequest struct {
	SellerID string `json:"sellerId,omitempty"`
	SKU      string `json:"sku,omitempty"`
	From     When   `json:"from,omitempty" doc:"An event time: a date, RFC 3339, or how long ago, such as 2h."`
	To       When   `json:"to,omitempty"`
	// Partitions and the offsets are the changelog's. Both offsets are included.
	Partitions []int32 `json:"partitions,omitempty" maxItems:"10000"`
	FromOffset int64   `json:"fromOffset,omitempty"`
	ToOffset   *int64  `json:"toOffset,omitempty"`
	// NoAudit skips the input audit, which reads the whole input topic.
	NoAudit bool `json:"noAudit,omitempty"`
	Publish bool `json:"publish,omitempty" doc:"Repair drift. Without it the replay is a dry run."`
	Reset   bool `json:"reset,omitempty" doc:"With publish, rebuild this server's view in the whole scope."`
	// RunBy is a person's name. The evidence gives it as stated and not verified, beside the caller's address.
	RunBy string `json:"runBy,omitempty" doc:"A person's name, for the evidence. It is not verified."`
}

// StartReplay starts a replay on the server, and returns it with the verdict
// replay.Running. Follow it by its ID with [Client.Replay], on any server. If the server
// is running too many already, the error is ErrThrottled.
func (c *Client) StartReplay(ctx context.Context, request ReplayRequest) (replay.Evidence, error) {
	if err := checkUTF8(request.SellerID, request.SKU, request.RunBy); err != nil {
		return replay.Evidence{}, err
	}
	body, err := json.Marshal(request)
	if err != nil {
		return replay.Evidence{}, err
	}
	return post[replay.Evidence](ctx, c, nil, body, "replays")
}

// Replay returns a replay's evidence or, while it runs anywhere, its progress. One
// that was killed has the verdict replay.Unfinished.
func (c *Client) Replay(ctx context.Context, id string) (replay.Evidence, error) {
	return get[replay.Evidence](ctx, c, url.Values{}, "replays", id)
}

// Replays returns a page of replays, newest first. The first page also has those
// that are running on this server or could not store their evidence, beyond its limit.
func (c *Client) Replays(ctx context.Context, paging Paging) (Page[replay.Evidence], error) {
	return get[Page[replay.Evidence]](ctx, c, paging.parameters(), "replays")
}

// AllReplays yields the replays of every page of Replays.
func (c *Client) AllReplays(ctx context.Context, first Paging) iter.Seq2[replay.Evidence, error] {
	return allItems(first, func(paging Paging) (Page[replay.Evidence], error) {
		return c.Replays(ctx, paging)
	})
}
