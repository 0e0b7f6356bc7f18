package server

import (
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/stockledger/stockledger/client"
	"github.com/stockledger/stockledger/internal/timetext"
	"github.com/stockledger/stockledger/view"
)

// The groups of parameters below are exported because huma fills only exported fields.

// KeyPath is the path parameters of one SKU.
type KeyPath struct {
	SellerID string `path:"sellerId"`
	SKU      string `path:"sku"`
}

func (k KeyPath) part() view.Part { return view.StockOf(k.SellerID, k.SKU) }

// Fresh is the query parameter of every read.
type Fresh struct {
	Fresh bool `query:"fresh" doc:"First wait, for up to 5 s, until the view has all that Kafka has committed."`
}

// Paged is the query parameters of every list.
type Paged struct {
	Fresh
	Limit  int    `query:"limit" default:"100" minimum:"1" maximum:"1000"`
	Cursor string `query:"cursor" maxLength:"2048" doc:"The nextCursor of the page before."`
}

func (p Paged) paging() view.Paging { return view.Paging{Cursor: p.Cursor, Limit: p.Limit} }

// parseRange reads the parameters from and to.
func parseRange(fromText, toText string) (from, to time.Time, err error) {
	from, err = timetext.Since(fromText)
	if err != nil {
		return from, to, huma.Error400BadRequest("from: " + err.Error())
	}
	to, err = parseUntil("to", toText)
	return from, to, err
}

// parseUntil reads a parameter that ends a range of time.
func parseUntil(name, text string) (time.Time, error) {
	until, err := timetext.Until(text)
	if err != nil {
		return until, huma.Error400BadRequest(name + ": " + err.Error())
	}
	return until, nil
}

func parseWait(text string) (time.Duration, error) {
	if text == "" {
		return 0, nil
	}
	wait, err := time.ParseDuration(text)
	if err != nil || wait < 0 || wait > client.MaxWait {
		return 0, huma.Error400BadRequest("wait is a duration such as 5s, of at most " + client.MaxWait.String())
	}
	return wait, nil
}
