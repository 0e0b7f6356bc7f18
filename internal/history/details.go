package history

import (
	"context"

	"github.com/stockledger/stockledger/internal/changelog"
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
	if err != nil {
		return err
	}
	return s.locations(ctx, key, level, from, visit)
}

func (s *Store) locations(
	ctx context.Context, key string, level ledger.Level, from string, visit func(string, ledger.Location) bool,
) error {
	switch {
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

// Checksum returns a key's level and the checksum of its locations and holds, as they were at one moment.
// It does not look for holds if nothing is held, since that would triple its cost for most keys.
func (s *Store) Checksum(ctx context.Context, key string) (ledger.Level, changelog.DetailsChecksum, error) {
	s.changing.Lock()
	defer s.changing.Unlock()
	level, err := s.levels.Get(key)
	if err != nil {
		return level, 0, err
	}
	var checksum changelog.DetailsChecksum
	err = s.locations(ctx, key, level, "", func(locationID string, l ledger.Location) bool {
		checksum.AddLocation(locationID, l.Quantity, l.Held)
		return true
	})
	if err != nil || level.Held == 0 {
		return level, checksum, err
	}
	err = s.details.Holds(ctx, key, ledger.HoldName{}, func(hold ledger.OpenHold) bool {
		checksum.AddHold(hold.HoldName, hold.Quantity)
		return true
	})
	return level, checksum, err
}

// OpenHolds counts the open holds of all keys.
func (s *Store) OpenHolds() int64 { return s.details.OpenHolds() }

// DueHolds visits open holds in the order of their DueMillis, up to and including a time.
func (s *Store) DueHolds(toMillis int64, visit func(key string, hold ledger.OpenHold) (more bool)) error {
	return s.details.DueHolds(ledger.DuePlace{}, toMillis, visit)
}
