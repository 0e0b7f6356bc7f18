package client

import (
	"cmp"
	"iter"
	"net/url"
	"strconv"
)

// Paging asks for one page of a list. The zero Paging asks for the first.
//
// The methods named All… yield every item from that page on, and take Limit as
// the size of each page that they fetch; their default is MaxPage. An error is
// the last thing that they yield.
type Paging struct {
	// Cursor is the NextCursor of the page before.
	Cursor string
	// Limit is the most items in a page, up to MaxPage. The default is 100.
	Limit int
}

// A Page is part of a list.
type Page[T any] struct {
	Items      []T       `json:"items"`
	NextCursor string    `json:"nextCursor,omitempty" doc:"Absent on the last page."`
	Freshness  Freshness `json:"freshness"`
}

// parameters returns a new query that asks for the page.
func (p Paging) parameters() url.Values {
	query := url.Values{"cursor": {p.Cursor}}
	if p.Limit != 0 {
		query.Set("limit", strconv.Itoa(p.Limit))
	}
	return query
}

// allItems yields the items of one page after another. Each loop over it starts again at first.
func allItems[T any](first Paging, fetch func(Paging) (Page[T], error)) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		paging := Paging{Cursor: first.Cursor, Limit: cmp.Or(first.Limit, MaxPage)}
		for {
			page, err := fetch(paging)
			if err != nil {
				var none T
				yield(none, err)
				return
			}
			for _, item := range page.Items {
				if !yield(item, nil) {
					return
				}
			}
			if page.NextCursor == "" {
				return
			}
			paging.Cursor = page.NextCursor
		}
	}
}
