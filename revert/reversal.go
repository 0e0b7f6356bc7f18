package revert

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"

	"github.com/stockledger/stockledger/ledger"
)

// IDPrefix starts the eventId of every reversal that a revert sends.
const IDPrefix = "revert-"

// A targetID stands for an event that a reversal can name. It covers the event's
// time, because an id that the flow has forgotten can be used again.
type targetID [16]byte

// targetOf returns the ID of an entry's event or, if that is a reversal, of the event that it names.
// It must never change: reversals' ids are made from it, and so a revert can be repeated.
func targetOf(e *ledger.Entry) targetID {
	eventID := e.EventID
	if e.Reverses != "" {
		eventID = e.Reverses
	}
	identity := binary.AppendVarint(make([]byte, 0, 256), e.EventTime.UnixMilli())
	for _, part := range []string{e.SellerID, e.SKU, eventID, e.LocationID, e.Origin} {
		identity = binary.AppendUvarint(identity, uint64(len(part)))
		identity = append(identity, part...)
	}
	sum := sha256.Sum256(identity)
	return targetID(sum[:])
}

func (t targetID) hash() uint32 { return binary.LittleEndian.Uint32(t[:]) }

func (t targetID) reversalID() string { return IDPrefix + hex.EncodeToString(t[:]) }

// reversalOf depends on nothing but the entry, so a second one is a duplicate of the first.
func reversalOf(e *ledger.Entry, target targetID) ledger.Event {
	return ledger.Event{
		EventID: target.reversalID(), Reverses: e.EventID, EventTime: e.EventTime,
		SellerID: e.SellerID, SKU: e.SKU, LocationID: e.LocationID, Origin: e.Origin,
	}
}

// obstacleIn returns why no reversal is sent for an applied entry of this sort, or nothing.
func obstacleIn(e *ledger.Entry) Status {
	switch {
	case e.OrderID != "":
		return OrderLine
	case e.IsOpening():
		return Opening
	case e.IsCount():
		return Count
	case e.Reverses != "":
		return Reversal
	case !e.HasEvent() || !ledger.OperationOf(&e.Event).Reversible:
		return Hold
	}
	return ""
}
