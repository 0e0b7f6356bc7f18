package client

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"iter"
	"net/url"

	"github.com/stockledger/stockledger/cluster"
	"github.com/stockledger/stockledger/internal/rest"
	"github.com/stockledger/stockledger/revert"
)

// A RevertFilter picks entries, as a [revert.Filter] does. The server refuses a member that is sent and is empty.
type RevertFilter struct {
	AcceptedFrom When   `json:"acceptedFrom,omitempty" doc:"A date or RFC 3339. In a preview, also how long ago."`
	AcceptedTo   When   `json:"acceptedTo,omitempty"`
	SellerID     string `json:"sellerId,omitempty"`
	SKU          string `json:"sku,omitempty"`
	IDPrefix     string `json:"idPrefix,omitempty"`
	Reference    string `json:"reference,omitempty"`
	// EventIDs is sent unless it is nil, so that an empty list is refused and not taken for no limit.
	EventIDs []string `json:"eventIds,omitzero" required:"false" doc:"Whole ids, at most 1,000."`
	// Except leaves out single entries.
	Except []revert.Exception `json:"except,omitempty" doc:"Entries to leave alone, at most 500."`
}

func (f *RevertFilter) texts() []string {
	texts := append([]string{f.SellerID, f.SKU, f.IDPrefix, f.Reference}, f.EventIDs...)
	for _, exception := range f.Except {
		texts = append(texts, exception.SellerID, exception.SKU)
	}
	return texts
}

// RevertRequest is the body that starts a revert. [RevertOf] makes one from a preview.
type RevertRequest struct {
	RevertFilter
	Reason string `json:"reason,omitempty"`
	RunBy  string `json:"runBy,omitempty" doc:"A person's name, for the evidence. It is not verified."`
	// Offsets, unless nil, are those of a preview's report.
	Offsets []cluster.Span `json:"offsets,omitzero" required:"false" doc:"A preview's. Later entries are left alone."`
}

// RevertOf returns the request that reverses what a preview has shown, and nothing that came later.
func RevertOf(preview *revert.Preview) RevertRequest {
	f := preview.Report.Filter
	return RevertRequest{Offsets: preview.Report.Offsets, RevertFilter: RevertFilter{
		AcceptedFrom: At(f.AcceptedFrom), AcceptedTo: At(f.AcceptedTo),
		SellerID: f.SellerID, SKU: f.SKU, IDPrefix: f.IDPrefix, Reference: f.Reference, EventIDs: f.EventIDs,
		Except: f.Except,
	}}
}

// A RevertState says whether a revert has ended, and how.
type RevertState string

// The states.
const (
	RevertRunning RevertState = "running"
	// RevertDone has dealt with every match, which may have been to leave it: see [revert.Report.Left].
	RevertDone RevertState = "done"
	// RevertFailed ended early. Its Error says why, and its figures are of the part that it did.
	RevertFailed RevertState = "failed"
	// RevertUnfinished has fallen silent without storing its end. It may have reversed any part of its matches.
	RevertUnfinished RevertState = "unfinished"
)

// A Revert is the latest record of a revert. Only one that is done or has failed has figures.
type Revert struct {
	revert.Report
	State    RevertState     `json:"state" enum:"running,done,failed,unfinished"`
	Progress *RevertProgress `json:"progress,omitempty" doc:"Only while it runs."`
}

// RevertProgress says how much of the history has been read, in offsets. Total can grow.
type RevertProgress struct {
	Done  int64 `json:"done"`
	Total int64 `json:"total" doc:"0 until the reading has begun."`
}

// A PreviewLine is one line of a preview's answer. It has one member. The last has Preview or Error.
type PreviewLine struct {
	Progress *RevertProgress `json:"progress,omitempty"`
	Preview  *revert.Preview `json:"preview,omitempty"`
	Error    string          `json:"error,omitempty"`
}

// PreviewRevert says what a revert would do, and changes nothing. It needs the write token.
// If onProgress is not nil, it is called about once a second.
func (c *Client) PreviewRevert(
	ctx context.Context, filter RevertFilter, onProgress func(RevertProgress),
) (*revert.Preview, error) {
	if err := checkUTF8(filter.texts()...); err != nil {
		return nil, err
	}
	body, err := json.Marshal(filter)
	if err != nil {
		return nil, err
	}
	var preview *revert.Preview
	read := func(answer io.Reader) (err error) {
		preview, err = readPreview(answer, onProgress)
		return err
	}
	err = rest.PostForStream(ctx, c.transport, body, read, "reverts", "preview")
	return preview, publicError(err)
}

func readPreview(answer io.Reader, onProgress func(RevertProgress)) (*revert.Preview, error) {
	lines := json.NewDecoder(answer)
	for {
		var line PreviewLine
		err := lines.Decode(&line)
		switch {
		case err != nil:
			return nil, errors.Join(errors.New("the preview broke off before its end"), err)
		case line.Error != "":
			return nil, errors.New(line.Error)
		case line.Preview != nil:
			return line.Preview, nil
		case line.Progress != nil && onProgress != nil:
			onProgress(*line.Progress)
		}
	}
}

// StartRevert starts a revert on the server. Follow it by its ID with [Client.Revert]. It is safe
// to repeat. If the server is running too many replays and reverts already, the error is ErrThrottled.
func (c *Client) StartRevert(ctx context.Context, request RevertRequest) (Revert, error) {
	if err := checkUTF8(append(request.texts(), request.Reason, request.RunBy)...); err != nil {
		return Revert{}, err
	}
	body, err := json.Marshal(request)
	if err != nil {
		return Revert{}, err
	}
	return post[Revert](ctx, c, nil, body, "reverts")
}

// Revert returns a revert's progress or its report, whichever server or command ran it.
func (c *Client) Revert(ctx context.Context, id string) (Revert, error) {
	return get[Revert](ctx, c, url.Values{}, "reverts", id)
}

// Reverts returns a page of reverts, newest first.
func (c *Client) Reverts(ctx context.Context, paging Paging) (Page[Revert], error) {
	return get[Page[Revert]](ctx, c, paging.parameters(), "reverts")
}

// AllReverts yields the reverts of every page of Reverts.
func (c *Client) AllReverts(ctx context.Context, first Paging) iter.Seq2[Revert, error] {
	return allItems(first, func(paging Paging) (Page[Revert], error) {
		return c.Reverts(ctx, paging)
	})
}
