package replay

import (
	"github.com/stockledger/stockledger/internal/changelog"
	"github.com/stockledger/stockledger/internal/intake"
	"github.com/stockledger/stockledger/ledger"
)

// A keyState is all that is known of one key.
type keyState struct {
	level ledger.Level
	// locations is nil until the level has some.
	locations *keyLocations
	// lastMovedNanos is the latest time of any of its movements.
	lastMovedNanos int64
	// checked is the key at the fixed end.
	checked Row
	// misstated is nil if there is none.
	misstated *misstatement
	// correctedSeq is that of the last correction.
	correctedSeq int64
	// details is kept only if there are views to compare.
	details changelog.DetailsChecksum
	// hasFalseHold says that an entry about a hold was set aside. If that opened an open hold or
	// ended none, the key's holds are not the sum of its entries, even in a view that is right.
	hasFalseHold bool
	selected     bool
	copies       []copyState
	// stockValue is the key's latest stock record until that is decoded, and stockOffset is where it is.
	stockValue  []byte
	stockOffset int64
}

// A misstatement is a key's latest entry, since its last correction, whose quantity or held is not the sum.
type misstatement struct{ right, recorded Row }

// recorded is what the entry at the fixed end says.
func (k *keyState) recorded() Row {
	if k.misstated != nil && k.misstated.right == k.checked {
		return k.misstated.recorded
	}
	return k.checked
}

// The indexes of keyState.copies.
const (
	stockTopicCopy = 0
	firstViewCopy  = 1
)

// unreadableSeq is the seq of a copy's row that cannot be read.
const unreadableSeq = -1

type copyState struct {
	// row has seq zero if the copy lacks the key.
	row Row
	// want is the history's row with that seq, or zero if it has none.
	want Row
	// details is set if hasDetails, and hasOtherDetails once the history's at that seq has differed.
	details                     changelog.DetailsChecksum
	hasDetails, hasOtherDetails bool
}

func tableDrift(k *keyState) *Change {
	if k.misstated == nil {
		return nil
	}
	return &Change{Problem: "wrong", Before: new(k.misstated.recorded), After: new(k.misstated.right)}
}

// copyDrift compares a copy with the very entry that it claims to be at.
func copyDrift(index int) func(*keyState) *Change {
	return func(k *keyState) *Change {
		c := &k.copies[index]
		var after *Row
		if k.checked.Seq > 0 {
			after = new(k.checked)
		}
		switch {
		case c.row.Seq == unreadableSeq:
			return &Change{Problem: "unreadable", After: after}
		case c.row.Seq == 0 && after == nil:
			return nil
		case c.row.Seq == 0:
			return &Change{Problem: "missing", After: after}
		case c.want.Seq == 0:
			return &Change{Problem: "phantom", Before: new(c.row), After: after}
		case c.row.Seq < k.checked.Seq:
			return &Change{Problem: "behind", Before: new(c.row), After: after}
		case c.row != c.want && c.row.Seq >= k.correctedSeq:
			return &Change{Problem: "wrong", Before: new(c.row), After: new(c.want)}
		case c.hasOtherDetails && !k.hasFalseHold:
			return &Change{Problem: "wrong_details", Before: new(c.row), After: new(c.want)}
		}
		return nil
	}
}

// compare reports the drift of every selected key, and what would repair it.
func (h *history) compare() error {
	for key, k := range h.keys.states {
		// A key with no history has no time or offset for a scope to select it by.
		isPhantom := k.checked.Seq == 0 && h.request.wholeHistory()
		if k.selected {
			h.counts.keys++
		}
		if !k.selected && !isPhantom {
			continue
		}
		if err := h.compareKey(key, k); err != nil {
			return err
		}
	}
	return nil
}

func (h *history) compareKey(key string, k *keyState) error {
	needsOwner := false
	for _, c := range h.checks {
		if c.ofKey == nil {
			continue
		}
		change := c.ofKey(k)
		if change == nil {
			continue
		}
		change.Copy, change.Partition = c.name, h.span.Partition
		change.SellerID, change.SKU = ledger.SplitKey(shorten(key))
		h.found.drift(c, *change)
		needsOwner = needsOwner || c.name == CopyTable || c.name == CopyStockTopic
	}
	if !needsOwner || h.repairs == nil {
		return nil
	}
	restatement := ledger.Repair{
		V: ledger.RepairVersion, ReplayID: h.id, Seq: k.checked.Seq,
		Sum: k.checked.Quantity, Recorded: k.recorded().Quantity,
		Held: &ledger.HeldRepair{Sum: k.checked.Held, Recorded: k.recorded().Held},
	}
	command := intake.Command{Partition: h.span.Partition, Key: key, Repair: restatement}
	return h.repairs.add(repair{Command: command, StockOffset: k.stockOffset})
}
