package view

import (
	"encoding/base64"
	"strings"
)

// DefaultLimit is the size of a page when none is asked for.
const DefaultLimit = 100

// Paging asks for one page of a list.
type Paging struct {
	// Cursor is what the page before returned, or empty for the first.
	Cursor string
	Limit  int
}

func (p Paging) limit() int {
	if p.Limit <= 0 {
		return DefaultLimit
	}
	return p.Limit
}

func (p Paging) position() (string, error) {
	position, err := base64.RawURLEncoding.DecodeString(p.Cursor)
	if err != nil {
		return "", ErrCursor
	}
	return string(position), nil
}

func cursorAt(position string) string { return base64.RawURLEncoding.EncodeToString([]byte(position)) }

// textEnd sorts after every text, and is in none, because it is not UTF-8.
const textEnd = "\xff"

// A place is a position in a list of keys, or of their locations. The zero place is before all.
type place struct{ key, locationID string }

func (p place) position() string { return p.key + textEnd + p.locationID }

// place returns where a page starts, among the keys that have a prefix.
func (p Paging) place(prefix string) (place, error) {
	if p.Cursor == "" {
		return place{}, nil
	}
	position, err := p.position()
	key, locationID, found := strings.Cut(position, textEnd)
	if err != nil || !found || !strings.HasPrefix(key, prefix) {
		return place{}, ErrCursor
	}
	return place{key: key, locationID: locationID}, nil
}

// firstLocationOf returns where a key's locations start, in a page that starts at p.
func (p place) firstLocationOf(key string) string {
	if key == p.key {
		return p.locationID
	}
	return ""
}

// A page collects items up to a limit.
type page[T any] struct {
	items []T
	limit int
	// next is the cursor of the first item that found no room.
	next string
}

func newPage[T any](p Paging) *page[T] { return &page[T]{items: []T{}, limit: p.limit()} }

// add reports whether there was room for an item, which is at a position in its list.
func (p *page[T]) add(item T, position string) bool {
	if len(p.items) == p.limit {
		p.next = cursorAt(position)
		return false
	}
	p.items = append(p.items, item)
	return true
}

func (p *page[T]) isFull() bool { return p.next != "" }

// result returns the page as a query does, unless that has failed.
func (p *page[T]) result(err error) ([]T, string, error) {
	if err != nil {
		return nil, "", err
	}
	return p.items, p.next, nil
}
