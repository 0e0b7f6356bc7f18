package traffic

import (
	"encoding/json"
	"math"
	"sync"
	"time"

	"github.com/stockledger/stockledger/ledger"
)

const (
	rateWindow  = time.Second
	stormWindow = time.Minute
	// trackedSellers bounds the count by seller. One with more than that share
	// of the duplicates is sure to be among them.
	trackedSellers = 32
	maxNoteBytes   = 2048
)

// A Tally counts the outcomes of some records.
type Tally struct {
	Accepted, Ignored, Forwarded, Corrections int64
	// Duplicates are Redelivered or Resent, and are also counted by seller.
	Redelivered, Resent int64
	Sellers             map[string]int64
	Rejected            map[ledger.Reason]int64
}

// NewTally returns an empty tally.
func NewTally() Tally {
	return Tally{Sellers: map[string]int64{}, Rejected: map[ledger.Reason]int64{}}
}

// Reset empties the tally, and keeps its memory.
func (t *Tally) Reset() {
	clear(t.Sellers)
	clear(t.Rejected)
	*t = Tally{Sellers: t.Sellers, Rejected: t.Rejected}
}

// A Meter is what one partition has seen lately.
type Meter struct {
	mu sync.Mutex
	// These count since rateSince.
	accepted, duplicates, rejected int64
	rateSince                      time.Time
	// These count since stormSince. lastStorm is the window before.
	redelivered, resent int64
	sellers             map[string]int64
	stormSince          time.Time
	lastStorm           Storm

	latest  Note
	encoded string
}

// Count adds committed outcomes.
func (m *Meter) Count(t *Tally) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.accepted += t.Accepted
	m.duplicates += t.Redelivered + t.Resent
	for _, n := range t.Rejected {
		m.rejected += n
	}
	m.redelivered += t.Redelivered
	m.resent += t.Resent
	for seller, n := range t.Sellers {
		m.countSeller(seller, n)
	}
}

// countSeller is the Misra-Gries summary: when it is full, every seller loses
// the least count.
func (m *Meter) countSeller(seller string, n int64) {
	if m.sellers == nil {
		m.sellers = map[string]int64{}
	}
	m.sellers[seller] += n
	if len(m.sellers) <= trackedSellers {
		return
	}
	least := n
	for _, count := range m.sellers {
		least = min(least, count)
	}
	for seller := range m.sellers {
		m.sellers[seller] -= least
		if m.sellers[seller] == 0 {
			delete(m.sellers, seller)
		}
	}
}

// Tick takes a new note, once in each rate window.
func (m *Meter) Tick(now time.Time) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.rateSince.IsZero() {
		m.rateSince, m.stormSince = now, now
	}
	elapsed := now.Sub(m.rateSince)
	if elapsed < rateWindow {
		return
	}
	rate := func(n int64) float64 { return math.Round(10*float64(n)/elapsed.Seconds()) / 10 }
	m.latest = Note{
		At: now.UTC(), Accepted: rate(m.accepted), Duplicates: rate(m.duplicates), Rejected: rate(m.rejected),
		Storm: m.recentStorm(now),
	}
	m.encoded = encode(m.latest)
	m.accepted, m.duplicates, m.rejected = 0, 0, 0
	m.rateSince = now
}

// recentStorm adds up this storm window and the last, and starts a new one when it is due.
func (m *Meter) recentStorm(now time.Time) (recent Storm) {
	current := Storm{Redelivered: m.redelivered, Resent: m.resent}
	for seller, n := range m.sellers {
		current.Sellers = append(current.Sellers, SellerCount{SellerID: seller, Duplicates: n})
	}
	recent.Add(m.lastStorm)
	recent.Add(current)
	recent.Trim()
	if now.Sub(m.stormSince) >= stormWindow {
		m.lastStorm, m.stormSince = current, now
		m.redelivered, m.resent, m.sellers = 0, 0, nil
	}
	return recent
}

// encode leaves out sellers until the note fits. An idle partition has no note.
func encode(note Note) string {
	if note.Accepted+note.Duplicates+note.Rejected == 0 && note.Storm.Redelivered+note.Storm.Resent == 0 {
		return ""
	}
	for {
		encoded, _ := json.Marshal(note) // its numbers are finite
		if len(encoded) <= maxNoteBytes {
			return string(encoded)
		}
		note.Storm.Sellers = note.Storm.Sellers[:len(note.Storm.Sellers)-1]
	}
}

// Latest returns the last note that Tick took, and its JSON.
func (m *Meter) Latest() (Note, string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.latest, m.encoded
}
