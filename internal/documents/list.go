package documents

import (
	"bytes"
	"context"
	"errors"
	"slices"

	"github.com/stockledger/stockledger/internal/store"
)

// A Query asks for one page of a term's documents.
type Query struct {
	// Term is empty for the list of all documents.
	Term string
	// Matches, if set, selects documents by their labels.
	Matches func(label []byte) bool
	Cursor  string
	Limit   int
}

// maxPageBytes ends a page of large documents early.
const maxPageBytes = 1 << 20

// List returns a page of documents, and the cursor of the rest, if any.
func (s *Store) List(ctx context.Context, q Query) (values [][]byte, next string, err error) {
	postings, err := s.newestPostings(ctx, q, q.Limit+1)
	if err != nil {
		return nil, "", err
	}
	blocks := blockReader{store: s}
	pageBytes := 0
	for i, p := range postings {
		if i == q.Limit || pageBytes > maxPageBytes {
			return values, string(p.place()), nil
		}
		value, err := blocks.valueAt(p.address())
		if err != nil {
			return nil, "", err
		}
		if value != nil {
			values = append(values, value)
			pageBytes += len(value)
		}
	}
	return values, "", nil
}

// newestPostings returns the first postings that a query selects from its cursor on.
// Rows overlap in time, so it reads on until one begins after all that it has found.
func (s *Store) newestPostings(ctx context.Context, q Query, count int) (found []posting, err error) {
	termBucket, cursor := bucketOf(q.Term), []byte(q.Cursor)
	isTooOld := func(place []byte) bool { return len(found) == count && comparePlace(found[count-1], place) < 0 }
	var page store.Page
	var unpackErr error
	period := cursor[:min(periodBytes, len(cursor))]
	err = s.db.Scan(ctx, store.RowKey(postingRow, termBucket[:]), period, func(firstPlace, packed []byte) bool {
		if isTooOld(firstPlace) {
			return false
		}
		page, unpackErr = s.unpack(page, packed)
		for key, label := range page.All() {
			p := posting(key)
			if comparePlace(p, cursor) < 0 || isTooOld(p.place()) || !p.hasTerm(q.Term) {
				continue
			}
			if q.Matches == nil || q.Matches(label) {
				at, _ := slices.BinarySearchFunc(found, p.place(), comparePlace)
				found = slices.Insert(found, at, slices.Clone(p))
				found = found[:min(len(found), count)]
			}
		}
		return unpackErr == nil
	})
	return found, errors.Join(err, unpackErr)
}

func comparePlace(p posting, place []byte) int { return bytes.Compare(p.place(), place) }
