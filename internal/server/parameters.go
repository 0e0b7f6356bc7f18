package server

import (
	"context"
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

// admitPage waits for the freshness that a list asks for, and then for the memory of its page.
func (s *Server) admitPage(ctx context.Context, in Paged, part view.Part) (client.Freshness, error) {
	freshness := s.freshness(ctx, in.Fresh, part)
	return freshness, s.reserveAnswer(ctx, scanCost+in.Limit*costPerItem)
}

// SKUs is the query parameters that select many SKUs.
type SKUs struct {
	SellerID string `query:"sellerId"`
	Prefix   string `query:"prefix" doc:"The start of the SKU or, without sellerId, of the key sellerId:sku."`
}

// Selection is the query parameters of a list of many SKUs.
type Selection struct {
	Paged
	SKUs
}

func (s Selection) query() view.StockQuery {
	return view.StockQuery{SellerID: s.SellerID, Prefix: s.Prefix, Paging: s.paging()}
}

// InLocation is the query parameter that narrows a read of one SKU.
type InLocation struct {
	LocationID string `query:"locationId" doc:"Only this location. An empty value is the location with no name."`
	// location is nil if the parameter is absent, which huma does not tell from empty.
	location *string
}

// Resolve implements huma.Resolver.
func (l *InLocation) Resolve(ctx huma.Context) []error {
	if url := ctx.URL(); url.RawQuery != "" && url.Query().Has("locationId") {
		l.location = &l.LocationID
	}
	return nil
}

// InZone is the query parameter that says where a request's days begin and end.
type InZone struct {
	Timezone string `query:"timezone" example:"Europe/London" doc:"For times with no offset; by default UTC."`
}

func (z InZone) zone() (*time.Location, error) {
	zone, err := timetext.Zone(z.Timezone)
	if err != nil {
		return nil, huma.Error400BadRequest("timezone: " + err.Error())
	}
	return zone, nil
}

// InThePast is the query parameters of a read of past stock.
type InThePast struct {
	AsOf    string `query:"asOf" doc:"Take in the entries whose eventTime is up to and including this."`
	KnownAt string `query:"knownAt" doc:"The same by acceptedAt."`
	InZone
}

func (p InThePast) isSet() bool { return p.AsOf != "" || p.KnownAt != "" }

func (p InThePast) times() (asOf, knownAt time.Time, err error) {
	zone, err := p.zone()
	if err != nil {
		return asOf, knownAt, err
	}
	asOf, err = parseUntil("asOf", p.AsOf, zone)
	if err != nil {
		return asOf, knownAt, err
	}
	knownAt, err = parseUntil("knownAt", p.KnownAt, zone)
	if err == nil && p.isSet() && asOf.IsZero() && knownAt.IsZero() { // white space must not give today's stock
		err = huma.Error400BadRequest("asOf or knownAt is given, and names no time")
	}
	return asOf, knownAt, err
}

// parseRange reads the parameters from and to.
func parseRange(fromText, toText string) (from, to time.Time, err error) {
	return parseRangeIn(fromText, toText, time.UTC)
}

func parseRangeIn(fromText, toText string, zone *time.Location) (from, to time.Time, err error) {
	from, err = timetext.SinceIn(fromText, zone)
	if err != nil {
		return from, to, huma.Error400BadRequest("from: " + err.Error())
	}
	to, err = parseUntil("to", toText, zone)
	return from, to, err
}

// parseUntil reads a parameter that ends a range of time.
func parseUntil(name, text string, zone *time.Location) (time.Time, error) {
	until, err := timetext.UntilIn(text, zone)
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
