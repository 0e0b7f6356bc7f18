package ledger

import "time"

// A Repair asks a key's owner to restate its stock. A replay found that after
// entry Seq the history sums to Sum, while that entry says Recorded. A Seq of
// zero means that the history had no such key.
type Repair struct {
	V        int    `json:"v"`
	ReplayID string `json:"replayId"`
	Seq      int64  `json:"seq"`
	Sum      int64  `json:"sum"`
	Recorded int64  `json:"recorded"`
	// Held is nil if the replay knew nothing of holds.
	Held *HeldRepair `json:"held,omitempty"`
}

// A HeldRepair is a Repair's Sum and Recorded for what is held.
type HeldRepair struct {
	Sum      int64 `json:"sum"`
	Recorded int64 `json:"recorded"`
}

// Restatements is what an owner knows about the quantities in a key's entries.
type Restatements struct {
	// Corrected is the seq of the last correction.
	Corrected int64
	// Misstated is the seq of the last entry that the owner's fold found misstated.
	Misstated int64
}

// Correct returns the correction for a key that now stands at level, and the level
// after it. It returns false for a repair that was checked before the last
// correction, so any number of copies act as one.
func (r *Repair) Correct(key string, level Level, known Restatements, now time.Time) (Entry, Level, bool) {
	if r.Seq == 0 || r.Seq < known.Corrected || r.Seq > level.Seq {
		return Entry{}, level, false
	}
	restate := func(own, sum, recorded int64) int64 {
		switch {
		case r.Seq == level.Seq:
			return sum
		case known.Misstated < r.Seq:
			// The owner agreed with that entry, so its own level has the same error.
			return own + sum - recorded
		}
		return own
	}
	level.Quantity = restate(level.Quantity, r.Sum, r.Recorded)
	if r.Held != nil {
		level.Held = restate(level.Held, r.Held.Sum, r.Held.Recorded)
	}
	sellerID, sku := SplitKey(key)
	entry := Entry{
		V:          EntryVersion,
		Kind:       Correction,
		Seq:        level.Seq + 1,
		Quantity:   level.Quantity,
		Held:       level.Held,
		Event:      Event{SellerID: sellerID, SKU: sku, EventTime: now},
		AcceptedAt: now,
		Source:     NoSource,
		ReplayID:   r.ReplayID,
	}
	return entry, level.After(&entry), true
}
