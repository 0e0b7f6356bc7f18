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
}

// Correct returns the correction for a key that now stands at level and was
// last corrected by entry lastCorrection. It returns false for a repair that
// was checked before that correction, so any number of copies act as one.
func (r *Repair) Correct(key string, level Level, lastCorrection int64, now time.Time) (Entry, bool) {
	if r.Seq == 0 || r.Seq < lastCorrection || r.Seq > level.Seq {
		return Entry{}, false
	}
	quantity := r.Sum
	if level.Seq > r.Seq {
		quantity += level.Quantity - r.Recorded
	}
	sellerID, sku := SplitKey(key)
	return Entry{
		V: Version, Kind: Correction, Seq: level.Seq + 1, Quantity: quantity,
		Event:      Event{SellerID: sellerID, SKU: sku, EventTime: now},
		AcceptedAt: now, Source: NoSource, ReplayID: r.ReplayID,
	}, true
}
