package history

import (
	"context"

	"github.com/stockledger/stockledger/ledger"
)

// Location returns a key's level and one of its locations, as they were at one moment.
func (s *Store) Location(key, locationID string) (ledger.Level, ledger.Location, error) {
	s.changing.Lock()
	defer s.changing.Unlock()
	level, err := s.levels.Get(key)
	if err != nil {
		return level, ledger.Location{}, err
	}
	location, err := ledger.LocationOf(s.details, key, level, locationID)
	return level, location, err
}

// Locations visits a key's locations from one on, as they were at one moment. The one with no name
// is first. The store folds nothing meanwhile, so visit must soon return false.
func (s *Store) Locations(
	ctx context.Context, key, from string, visit func(locationID string, l ledger.Location) (more bool),
) error {
	s.changing.Lock()
	defer s.changing.Unlock()
	level, err := s.levels.Get(key)
	switch {
	case err != nil:
		return err
	case level.HasLocations:
		return s.details.Locations(ctx, key, from, visit)
	case from == "" && level.Seq > 0:
		visit("", ledger.Location{Quantity: level.Quantity, Held: level.Held})
	}
	return nil
}

// Holds visits a key's open holds in a fixed order, from a name on. The zero name is before all.
// The store folds nothing meanwhile, as for Locations.
func (s *Store) Holds(
	ctx context.Context, key string, from ledger.HoldName, visit func(ledger.OpenHold) (more bool),
) error {
	s.changing.Lock()
	defer s.changing.Unlock()
	return s.details.Holds(ctx, key, from, visit)
}

// OpenHolds counts the open holds of all keys.
func (s *Store) OpenHolds() int64 { return s.details.OpenHolds() }

// DueHolds visits open holds in the order of their DueMillis, up to and including a time.
func (s *Store) DueHolds(toMillis int64, visit func(key string, hold ledger.OpenHold) (more bool)) error {
	return s.details.DueHolds(ledger.DuePlace{}, toMillis, visit)
}
