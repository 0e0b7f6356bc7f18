package ledger

import (
	"cmp"
	"maps"
)

// Details is what a store keeps of keys besides their levels: their locations and open holds.
type Details interface {
	// Location returns zero for one that was never set.
	Location(key, locationID string) (Location, error)
	SetLocation(key, locationID string, location Location)

	Hold(key string, name HoldName) (hold OpenHold, isOpen bool, err error)
	// AddHold is never given a hold that is open, and RemoveHold only one that Hold has returned.
	AddHold(key string, hold OpenHold)
	RemoveHold(key string, hold OpenHold)
}

// A DuePlace is a place in the order in which open holds are due. With only Millis, it
// is before all that are due at that time.
type DuePlace struct {
	Millis int64
	KeyedHold
}

// A Location is a key's stock in one place.
type Location struct {
	Quantity, Held int64
	// Counted is its latest count, or zero.
	Counted CountMark
}

// Available is what is on hand and not held.
func (l Location) Available() int64 { return l.Quantity - l.Held }

// A CountMark puts a location's counts in order, however they arrive.
type CountMark struct {
	Nanos           int64
	EventID, Origin string
}

// CountMark returns the mark of an event that is a count.
func (e *Event) CountMark() CountMark {
	return CountMark{Nanos: e.EventTime.UnixNano(), EventID: e.EventID, Origin: e.Origin}
}

// After reports whether the count takes the place of another.
func (m CountMark) After(other CountMark) bool {
	order := cmp.Or(
		cmp.Compare(m.Nanos, other.Nanos), cmp.Compare(m.EventID, other.EventID), cmp.Compare(m.Origin, other.Origin))
	return order > 0
}

// LocationOf returns one location of a key that stands at level.
func LocationOf(details Details, key string, level Level, locationID string) (Location, error) {
	switch {
	case level.HasLocations:
		return details.Location(key, locationID)
	case locationID == "":
		return Location{Quantity: level.Quantity, Held: level.Held}, nil
	}
	return Location{}, nil
}

func (e *Entry) needsLocations() bool {
	return e.Kind == Applied && (e.LocationID != "" || e.ToLocationID != "" || e.IsCount())
}

// Apply folds a counted entry into the details of its key, which stood at before.
func Apply(details Details, key string, before Level, e *Entry) error {
	if e.Kind != Applied {
		return nil
	}
	if e.HoldID != "" {
		if err := applyToHold(details, key, e); err != nil {
			return err
		}
	}
	if !before.HasLocations && !e.needsLocations() {
		return nil
	}
	if !before.HasLocations && (before.Quantity != 0 || before.Held != 0) {
		details.SetLocation(key, "", Location{Quantity: before.Quantity, Held: before.Held})
	}
	return applyToLocations(details, key, before, e)
}

func applyToLocations(details Details, key string, before Level, e *Entry) error {
	location, err := LocationOf(details, key, before, e.LocationID)
	if err != nil {
		return err
	}
	location.Quantity += e.DeltaQuantity - e.ToDeltaQuantity
	location.Held += e.HeldDelta
	if e.IsCount() && e.CountMark().After(location.Counted) {
		location.Counted = e.CountMark()
	}
	details.SetLocation(key, e.LocationID, location)
	if e.ToLocationID == "" {
		return nil
	}
	destination, err := LocationOf(details, key, before, e.ToLocationID)
	if err != nil {
		return err
	}
	destination.Quantity += e.ToDeltaQuantity
	details.SetLocation(key, e.ToLocationID, destination)
	return nil
}

func applyToHold(details Details, key string, e *Entry) error {
	hold := e.Hold()
	if opens := e.HeldDelta > 0; !opens {
		before, isOpen, err := details.Hold(key, hold.HoldName)
		if err != nil || !isOpen {
			return err
		}
		details.RemoveHold(key, before)
		hold.Quantity, hold.AcceptedMillis = before.Quantity, before.AcceptedMillis
	}
	hold.Quantity += e.HeldDelta
	if hold.Quantity > 0 {
		details.AddHold(key, hold)
	}
	return nil
}

// MemoryDetails is Details in maps.
type MemoryDetails struct {
	Locations map[KeyedLocation]Location
	Holds     map[KeyedHold]OpenHold
}

// A KeyedLocation names a location among all keys'.
type KeyedLocation struct{ Key, LocationID string }

// A KeyedHold names a hold among all keys'.
type KeyedHold struct {
	Key string
	HoldName
}

// NewMemoryDetails returns the details of no key.
func NewMemoryDetails() *MemoryDetails {
	return &MemoryDetails{Locations: map[KeyedLocation]Location{}, Holds: map[KeyedHold]OpenHold{}}
}

// Clone returns a copy that shares nothing.
func (m *MemoryDetails) Clone() *MemoryDetails {
	return &MemoryDetails{Locations: maps.Clone(m.Locations), Holds: maps.Clone(m.Holds)}
}

// Location implements Details.
func (m *MemoryDetails) Location(key, locationID string) (Location, error) {
	return m.Locations[KeyedLocation{key, locationID}], nil
}

// SetLocation implements Details.
func (m *MemoryDetails) SetLocation(key, locationID string, location Location) {
	m.Locations[KeyedLocation{key, locationID}] = location
}

// Hold implements Details.
func (m *MemoryDetails) Hold(key string, name HoldName) (OpenHold, bool, error) {
	hold, isOpen := m.Holds[KeyedHold{key, name}]
	return hold, isOpen, nil
}

// AddHold implements Details.
func (m *MemoryDetails) AddHold(key string, hold OpenHold) {
	m.Holds[KeyedHold{key, hold.HoldName}] = hold
}

// RemoveHold implements Details.
func (m *MemoryDetails) RemoveHold(key string, hold OpenHold) {
	delete(m.Holds, KeyedHold{key, hold.HoldName})
}
