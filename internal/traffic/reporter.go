package traffic

import (
	"log/slog"
	"time"
)

const (
	reportEvery = 30 * time.Second
	floodRate   = 100 // a second
)

// A Reporter logs a flood of duplicates or rejections, now and then.
type Reporter struct {
	Log        *slog.Logger
	lastReport time.Time
}

// Observe takes the sum of a processor's latest notes.
func (r *Reporter) Observe(now time.Time, all Note) {
	if now.Sub(r.lastReport) < reportEvery {
		return
	}
	if all.Duplicates >= floodRate && all.Duplicates > all.Accepted/4 {
		all.Storm.Trim()
		r.Log.Warn("many duplicates; the stock is not affected",
			"perSecond", all.Duplicates, "cause", all.Storm.Cause(), "sellers", all.Storm.Sellers)
		r.lastReport = now
	}
	if all.Rejected >= floodRate {
		r.Log.Warn("many rejections; see `stockledger rejections`", "perSecond", all.Rejected)
		r.lastReport = now
	}
}
