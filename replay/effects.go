package replay

import (
	"fmt"

	"github.com/stockledger/stockledger/ledger"
)

// These checks work an entry's effect out again, from what its event asked for and the
// history before it. They do not call the rule, so they can also find a fault in that.

// An appliedEntry is an applied entry that counts, and what its key had before it.
type appliedEntry struct {
	*ledger.Logged
	// operation is nil in an expiry.
	operation *ledger.Operation
	// location and destination are those of its LocationID and its ToLocationID.
	location, destination ledger.Location
	// lastMovedNanos is the latest time of any of the key's movements.
	lastMovedNanos int64
}

// madeAtLocation is the change that the entry made at its LocationID.
func (e *appliedEntry) madeAtLocation() int64 { return e.DeltaQuantity - e.ToDeltaQuantity }

func checkLocations(e *appliedEntry) string {
	if e.IsCount() {
		return checkCount(e)
	}
	asked := askedMovement(e)
	mayHaveDestination := e.operation == ledger.Transfer || e.operation == ledger.Reverse
	switch {
	case e.Moved() != asked:
		return fmt.Sprintf("it moves %d, where its operation moves %d", e.Moved(), asked)
	case e.ToLocationID != "" && !mayHaveDestination:
		return "it has a toLocationId, and is no transfer"
	}
	due, dueAtDestination := unlessCounted(asked, e, e.location), int64(0)
	if e.ToLocationID != "" {
		dueAtDestination = unlessCounted(-asked, e, e.destination)
	}
	const detail = "it changes %s by %d, where its movement and that location's latest count give %d"
	switch {
	case e.madeAtLocation() != due:
		return fmt.Sprintf(detail, describeLocation(e.LocationID), e.madeAtLocation(), due)
	case e.ToDeltaQuantity != dueAtDestination:
		return fmt.Sprintf(detail, describeLocation(e.ToLocationID), e.ToDeltaQuantity, dueAtDestination)
	}
	return ""
}

// askedMovement is what the entry's operation moves at its location.
func askedMovement(e *appliedEntry) int64 {
	switch e.operation {
	case ledger.Adjust, ledger.Reverse: // other checks compare these with their event and their target
		return e.Moved()
	case ledger.Transfer:
		return -*e.TransferQuantity
	case ledger.Confirm:
		if e.ConfirmQuantity != nil {
			return -*e.ConfirmQuantity
		}
		return e.HeldDelta
	}
	return 0
}

// unlessCounted returns zero for a movement that the location's count has seen.
func unlessCounted(quantity int64, e *appliedEntry, location ledger.Location) int64 {
	if location.Counted != (ledger.CountMark{}) && e.EventTime.UnixNano() <= location.Counted.Nanos {
		return 0
	}
	return quantity
}

func describeLocation(locationID string) string {
	if locationID == "" {
		return "the location with no name"
	}
	return fmt.Sprintf("location %q", locationID)
}

// checkGuard finds an entry that took more than its guard allowed.
func checkGuard(e *appliedEntry) string {
	minimum, isGuarded := e.Guard()
	if !isGuarded {
		return ""
	}
	change := e.madeAtLocation() - e.HeldDelta
	available := e.location.Available() + change
	if e.Operation == "" { // a processor of format 1 went by its own total, which may have had a stray in it
		available = e.Quantity
	}
	if change >= 0 || available >= minimum {
		return ""
	}
	const detail = "it leaves %d available in %s, and may not leave less than %d"
	return fmt.Sprintf(detail, available, describeLocation(e.LocationID), minimum)
}
