package replay

import (
	"github.com/stockledger/stockledger/internal/intake"
	"github.com/stockledger/stockledger/ledger"
)

// A keyState is all that is known of one key.
type keyState struct {
	level ledger.Level
	// checked is the key at the fixed end, and recorded its entry's quantity.
	checked  Row
	recorded int64
	// misstated is the latest entry, since the last correction, whose quantity is not the sum.
	misstated *Change
	// correctedSeq is that of the last correction.
	correctedSeq int64
	selected     bool
	copies       []copyState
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
	// want is the sum after the entry with the row's seq, if that was found.
	want  int64
	found bool
}

func tableDrift(k *keyState) *Change { return k.misstated }

// copyDrift compares a copy with the very entry that it claims to be at.
func copyDrift(index int) func(*keyState) *Change {
	return func(k *keyState) *Change {
		c := &k.copies[index]
		var after *Row
		if k.checked.Seq > 0 {
			after = &k.checked
		}
		switch {
		case c.row.Seq == unreadableSeq:
			return &Change{Problem: "unreadable", After: after}
		case c.row.Seq == 0 && after == nil:
			return nil
		case c.row.Seq == 0:
			return &Change{Problem: "missing", After: after}
		case !c.found:
			return &Change{Problem: "phantom", Before: new(c.row), After: after}
		case c.row.Seq < k.checked.Seq:
			return &Change{Problem: "behind", Before: new(c.row), After: after}
		case c.row.Quantity != c.want && c.row.Seq >= k.correctedSeq:
			return &Change{Problem: "wrong", Before: new(c.row), After: &Row{Quantity: c.want, Seq: c.row.Seq}}
		}
		return nil
	}
}

// compare reports the drift of every selected key, and what would repair it.
func (h *history) compare() {
	for key, k := range h.keys {
		// A key with no history has no time or offset for a scope to select it by.
		isPhantom := k.checked.Seq == 0 && h.request.wholeHistory()
		if k.selected {
			h.counts.keys++
		}
		if k.selected || isPhantom {
			h.compareKey(key, k)
		}
	}
}

func (h *history) compareKey(key string, k *keyState) {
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
	if !needsOwner {
		return
	}
	repair := ledger.Repair{
		V: ledger.RepairVersion, ReplayID: h.id, Seq: k.checked.Seq, Sum: k.checked.Quantity, Recorded: k.recorded,
	}
	h.found.addRepair(intake.Command{Partition: h.span.Partition, Key: key, Repair: repair})
}
