package history

import (
	"context"

	"github.com/stockledger/stockledger/ledger"
)

// Snapshot reads a key as it was at one moment. It visits the key's locations and open holds from the first on, as
// Locations and Holds do. It returns the key's level, and the offset from which Scan gives the entries that made it.
func (s *Store) Snapshot(
	ctx context.Context, key string,
	visitLocation func(locationID string, l ledger.Location) (more bool), visitHold func(ledger.OpenHold) (more bool),
) (level ledger.Level, offset int64, err error) {
	s.changing.Lock()
	defer s.changing.Unlock()
	level, err = s.levels.Get(key)
	if err != nil {
		return level, 0, err
	}
	if err := s.locations(ctx, key, level, "", visitLocation); err != nil {
		return level, 0, err
	}
	err = s.details.Holds(ctx, key, ledger.HoldName{}, visitHold)
	return level, s.Checkpoint().Position - 1, err
}
