package processor

import (
	"encoding/json"
	"log/slog"
	"math"
	"sync"
	"time"

	"github.com/stockledger/stockledger/internal/flow"
)

const (
	rateWindow  = time.Second
	stormWindow = time.Minute
	// trackedSellers bounds the count by seller. One with more than that share
	// of the duplicates is sure to be among them.
	trackedSellers = 32
	maxNoteBytes   = 2048
)

// traffic is what a partition has seen lately.
type traffic struct {
	mu                             sync.Mutex
	accepted, duplicates, rejected int64
	redelivered, resent            int64
	sellers                        map[string]int64

	// The rest belongs to the offset committer.
	rateSince, stormSince time.Time
	lastStorm             flow.Storm
	latest                flow.Traffic
	note                  string
}

func (t *traffic) count(b *tally) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.accepted += b.accepted
	t.duplicates += b.redelivered + b.resent
	for _, n := range b.rejected {
		t.rejected += n
	}
	t.redelivered += b.redelivered
	t.resent += b.resent
	for seller, n := range b.sellers {
		t.countSeller(seller, n)
	}
}

// countSeller is the Misra-Gries summary: when full, all lose the least count.
func (t *traffic) countSeller(seller string, n int64) {
	if t.sellers == nil {
		t.sellers = map[string]int64{}
	}
	if t.sellers[seller] += n; len(t.sellers) <= trackedSellers {
		return
	}
	for _, count := range t.sellers {
		n = min(n, count)
	}
	for seller := range t.sellers {
		if t.sellers[seller] -= n; t.sellers[seller] == 0 {
			delete(t.sellers, seller)
		}
	}
}

// tick takes a new note once in each rate window.
func (t *traffic) tick(now time.Time) {
	elapsed := now.Sub(t.rateSince)
	if t.rateSince.IsZero() {
		t.rateSince, t.stormSince = now, now
		return
	} else if elapsed < rateWindow {
		return
	}
	t.mu.Lock()
	rate := func(n int64) float64 { return math.Round(10*float64(n)/elapsed.Seconds()) / 10 }
	latest := flow.Traffic{At: now.UTC(), Accepted: rate(t.accepted), Duplicates: rate(t.duplicates), Rejected: rate(t.rejected)}
	t.accepted, t.duplicates, t.rejected, t.rateSince = 0, 0, 0, now
	storm := flow.Storm{Redelivered: t.redelivered, Resent: t.resent}
	for seller, n := range t.sellers {
		storm.Sellers = append(storm.Sellers, flow.SellerCount{SellerID: seller, Duplicates: n})
	}
	latest.Storm.Add(t.lastStorm)
	latest.Storm.Add(storm)
	if now.Sub(t.stormSince) >= stormWindow {
		t.lastStorm, t.stormSince, t.redelivered, t.resent, t.sellers = storm, now, 0, 0, nil
	}
	t.mu.Unlock()

	latest.Storm.Trim()
	t.latest, t.note = latest, ""
	for latest.Accepted+latest.Duplicates+latest.Rejected > 0 || latest.Storm.Redelivered+latest.Storm.Resent > 0 {
		if note, _ := json.Marshal(latest); len(note) <= maxNoteBytes {
			t.note = string(note)
			return
		}
		latest.Storm.Sellers = latest.Storm.Sellers[:len(latest.Storm.Sellers)-1]
	}
}

// A stormReporter logs a flood of duplicates or rejections, now and then.
type stormReporter struct {
	log  *slog.Logger
	last time.Time
}

const (
	reportEvery = 30 * time.Second
	floodRate   = 100 // a second
)

func (r *stormReporter) tick(now time.Time, partitions map[int32]*partition) {
	if now.Sub(r.last) < reportEvery {
		return
	}
	var all flow.Traffic
	for _, p := range partitions {
		all.Add(p.traffic.latest)
	}
	if all.Duplicates >= floodRate && all.Duplicates > all.Accepted/4 {
		all.Storm.Trim()
		r.log.Warn("many duplicates; the stock is not affected", "perSecond", all.Duplicates, "cause", all.Storm.Cause(), "sellers", all.Storm.Sellers)
		r.last = now
	}
	if all.Rejected >= floodRate {
		r.log.Warn("many rejections; see `stockledger rejections`", "perSecond", all.Rejected)
		r.last = now
	}
}
