package store

import (
	"context"

	"github.com/stockledger/stockledger/ledger"
)

// Scan visits the levels on disk in the order of their keys, from start on, until
// visit returns false or ctx ends. A key is valid until visit returns.
func (l *Levels) Scan(ctx context.Context, start string, visit func(key []byte, level ledger.Level) (more bool)) error {
	return l.db.Scan(ctx, []byte{stockRow}, []byte(start), func(key, value []byte) bool {
		return visit(key, ReadLevel(value))
	})
}
