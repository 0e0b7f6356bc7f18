package history

import (
	"context"

	"github.com/stockledger/stockledger/ledger"
)

// ScanLevels visits the levels in the order of their keys, from start on, until
// visit returns false or ctx ends. A key is valid until visit returns.
func (s *Store) ScanLevels(ctx context.Context, start string, visit func(key []byte, level ledger.Level) bool) error {
	if err := s.Sync(); err != nil {
		return err
	}
	return s.levels.Scan(ctx, start, visit)
}
