package documents

import (
	"context"
	"errors"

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
	var getErr error
	pageBytes := 0
	err = s.scanList(ctx, q, func(place, label []byte) bool {
		if q.Matches != nil && !q.Matches(label) {
			return true
		}
		if len(values) == q.Limit || pageBytes > maxPageBytes {
			next = string(place)
			return false
		}
		var r *row
		r, getErr = s.rowAt(place)
		if r != nil {
			values = append(values, r.value)
			pageBytes += len(r.value)
		}
		return getErr == nil
	})
	if err := errors.Join(err, getErr); err != nil {
		return nil, "", err
	}
	return values, next, nil
}

// scanList visits the query's list from its cursor on.
func (s *Store) scanList(ctx context.Context, q Query, visit func(place, label []byte) (more bool)) error {
	if q.Term != "" {
		return s.db.Scan(ctx, store.RowKey(termRow, appendTermHash(nil, q.Term)), []byte(q.Cursor), visit)
	}
	return s.db.Scan(ctx, []byte{documentRow}, []byte(q.Cursor), func(place, stored []byte) bool {
		return visit(place, readRow(place, stored).label)
	})
}
