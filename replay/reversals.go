package replay

import (
	"fmt"
	"hash/maphash"

	"github.com/stockledger/stockledger/ledger"
)

// hashMovement stands for a quantity that has moved at an entry's time, and for where it went.
func hashMovement(quantity int64, e *ledger.Entry) uint32 {
	type movement struct {
		quantity, nanos int64
		toLocationID    string
	}
	moved := movement{quantity: quantity, nanos: e.EventTime.UnixNano(), toLocationID: e.ToLocationID}
	return uint32(maphash.Comparable(hashSeed, moved))
}

// markReversal sends a reversal to meet its target, with the movement that the target must have made.
func (h *history) markReversal() error {
	e := &h.record.entry
	return h.byID.addByID(&mark{
		id: ledger.NewID(string(e.RecordKey), e.Reverses), scope: hashScope(e.Scope()),
		movement: hashMovement(-e.Moved(), &e.Entry), at: locate(h.span.Partition, e.Offset), flags: isReversal,
	})
}

// checkReversal is given each reversal after all the entries that came before it.
func (j *joiner) checkReversal(reversal *mark) string {
	var target *joinedEntry
	for holder := range j.holders.overlapping(reversal, j.holders.count()) {
		if holder.scope == reversal.scope && (target == nil || holder.at > target.at) {
			target = holder
		}
	}
	switch {
	case target == nil:
		return "it reverses an event that has no earlier entry with this location and origin"
	case !target.is(reversible):
		const detail = "it reverses the entry at offset %d, which is no applied adjustment, confirmation or transfer"
		return fmt.Sprintf(detail, target.at.offset())
	case target.is(reversed):
		return fmt.Sprintf("the entry at offset %d had been reversed already", target.at.offset())
	}
	target.set(reversed, true)
	if reversal.movement != target.movement {
		return fmt.Sprintf("it is not the opposite of the entry at offset %d, at that entry's time", target.at.offset())
	}
	return ""
}
