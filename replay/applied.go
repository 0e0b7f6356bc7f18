package replay

import (
	"context"
	"strings"

	"github.com/stockledger/stockledger/ledger"
)

// keyLocations is the locations of one key, as ledger.Details. It keeps no holds, which have a join of their own.
type keyLocations struct {
	byID map[string]ledger.Location
	// bytes is the memory that they take.
	bytes int
}

// The memory that a key's locations take however few they are, and that each adds besides its texts.
const (
	keyLocationsBytes = 600
	locationBytes     = 160
)

func (l *keyLocations) Location(_, locationID string) (ledger.Location, error) {
	return l.byID[locationID], nil
}

func (l *keyLocations) SetLocation(_, locationID string, location ledger.Location) {
	old, isKnown := l.byID[locationID]
	if !isKnown {
		l.bytes += locationBytes + len(locationID)
	}
	// An entry's texts share their memory, so each that is kept is copied.
	if counted := &location.Counted; *counted != old.Counted {
		counted.EventID, counted.Origin = strings.Clone(counted.EventID), strings.Clone(counted.Origin)
		l.bytes += len(counted.EventID) + len(counted.Origin) - len(old.Counted.EventID) - len(old.Counted.Origin)
	}
	l.byID[strings.Clone(locationID)] = location
}

func (*keyLocations) Hold(string, ledger.HoldName) (ledger.OpenHold, bool, error) {
	return ledger.OpenHold{}, false, nil
}

func (*keyLocations) AddHold(string, ledger.OpenHold)    {}
func (*keyLocations) RemoveHold(string, ledger.OpenHold) {}

// applyToLocations takes in an applied entry that counts, and notes what its key had before it.
func (h *history) applyToLocations(k *keyState) {
	e, before := &h.record.entry, h.record.Before
	applied := &h.record.applied
	*applied = appliedEntry{Logged: e, lastMovedNanos: k.lastMovedNanos}
	if e.HasEvent() {
		applied.operation = ledger.OperationOf(&e.Event)
	}
	if e.Moved() != 0 {
		k.lastMovedNanos = max(k.lastMovedNanos, e.EventTime.UnixNano())
	}
	// keyLocations has no errors and needs no key, and is not asked about a level that has no locations.
	applied.location, _ = ledger.LocationOf(k.locations, "", before, e.LocationID)
	if !k.level.HasLocations {
		return
	}
	applied.destination, _ = ledger.LocationOf(k.locations, "", before, e.ToLocationID)
	if k.locations == nil {
		k.locations = &keyLocations{byID: map[string]ledger.Location{}, bytes: keyLocationsBytes}
		h.keys.bytes += keyLocationsBytes
	}
	bytesBefore := k.locations.bytes
	_ = ledger.Apply(k.locations, "", before, &e.Entry)
	h.keys.bytes += k.locations.bytes - bytesBefore
}

// checkApplied checks an applied entry that counts, and passes on what can only be checked later.
func (h *history) checkApplied(ctx context.Context) error {
	e := &h.record.applied
	for _, c := range h.checks {
		if c.ofApplied == nil {
			continue
		}
		if err := h.failEntry(ctx, c.name, locate(h.span.Partition, e.Offset), c.ofApplied(e)); err != nil {
			return err
		}
	}
	switch {
	case e.HoldID != "":
		return h.markHold(e)
	case e.operation == ledger.Reverse:
		return h.markReversal()
	case e.isLateCount():
		h.lateCounts.add(e)
	}
	if h.lateCounts.bytes > h.workerMemory()/4 {
		return h.checkLateCounts(ctx)
	}
	return nil
}
