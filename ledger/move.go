package ledger

// A move is a dated movement of stock, which several operations come down to.
type move struct {
	// quantity is added at locationID, and taken from toLocationID if there is one.
	quantity                 int64
	locationID, toLocationID string
	nanos                    int64
	// heldDelta is added to what is held at locationID.
	heldDelta int64
	// minimum, if set, is the least that a decrease may leave available at locationID.
	minimum *int64
}

// move works out a movement's effect. In a location that has a count with its time or
// a later one it changes nothing, since the count has seen it.
func (s *State) move(m move) (Effect, error) {
	location, err := s.location(m.locationID)
	if err != nil {
		return Effect{}, err
	}
	effect := Effect{Change: m.quantity, HeldDelta: m.heldDelta, ToLocationID: m.toLocationID}
	if m.nanos <= location.Counted.Nanos {
		effect.Change, effect.RequestedQuantity = 0, m.quantity
	}
	fault := checkFits(location, effect.Change, effect.HeldDelta)
	if fault == nil && m.minimum != nil {
		fault = checkMinimum(location, effect.Change-effect.HeldDelta, *m.minimum)
	}
	if fault == nil && m.toLocationID != "" {
		fault, err = s.moveAtDestination(m, &effect)
	}
	if fault == nil {
		fault = s.checkTotalsFit(effect)
	}
	if fault != nil {
		return Effect{Refusal: fault}, err
	}
	return effect, err
}

func (s *State) moveAtDestination(m move, effect *Effect) (*Fault, error) {
	destination, err := s.location(m.toLocationID)
	if err != nil || m.nanos <= destination.Counted.Nanos {
		return nil, err
	}
	effect.ToChange = -m.quantity
	effect.Change += effect.ToChange
	return checkFits(destination, effect.ToChange, 0), nil
}

func (s *State) checkTotalsFit(effect Effect) *Fault {
	return checkFits(Location{Quantity: s.Level.Quantity, Held: s.Level.Held}, effect.Change, effect.HeldDelta)
}

// checkFits also checks what is available, so that no hold's confirmation can overflow later.
func checkFits(l Location, change, heldDelta int64) *Fault {
	quantity, quantityFits := add(l.Quantity, change)
	held, heldFits := add(l.Held, heldDelta)
	_, availableFits := add(quantity, -held)
	switch {
	case !quantityFits:
		return Faultf(Overflow, "stock %d%+d does not fit in 64 bits", l.Quantity, change)
	case !heldFits || !availableFits:
		return Faultf(Overflow, "what is held or available of stock %d would not fit in 64 bits", quantity)
	}
	return nil
}

func checkMinimum(l Location, availableChange, minimum int64) *Fault {
	after := l.Available() + availableChange
	switch {
	case availableChange >= 0 || after >= minimum:
		return nil
	case l.Held == 0:
		return Faultf(BelowMinimum, "stock %d would fall to %d, below minQuantity %d", l.Quantity, after, minimum)
	}
	const detail = "%d of stock %d is held, and the %d available would fall to %d, below minQuantity %d"
	return Faultf(BelowMinimum, detail, l.Held, l.Quantity, l.Available(), after, minimum)
}
