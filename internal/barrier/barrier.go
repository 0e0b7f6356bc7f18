// Package barrier works out the settled time: one by which everything that had reached
// Kafka has been read by its owner. It goes by the logs' ends and by how far the owners
// have read. Record times play no part, because producers set them.
package barrier

import (
	"slices"
	"time"

	"github.com/stockledger/stockledger/internal/engine"
)

// A Log is one partition of the input or of the loop topic.
type Log struct {
	// Read is how far its owner has read and committed, parked records included.
	Read int64
	// End is taken after every log's Read. It is negative if the partition does not answer.
	End int64
}

// A Sample is all the logs, as they were at some moment after At.
type Sample struct {
	At          time.Time
	Input, Loop []Log
}

// loopTrips is the most times that the work of one input record goes through the loop
// topic: an order is forwarded, its lines are prepared, they vote, and they are settled.
const loopTrips = 4

// A round follows what the input held at one time.
type round struct {
	began time.Time
	// ends are the input's during trip zero, and then the loop's as each trip began.
	trip int
	ends []int64
}

// A Barrier takes samples, and gives the settled time.
type Barrier struct {
	rounds      []round
	settled     time.Time
	sampledAt   time.Time
	input, loop stalls
}

const (
	// Up to manyRounds, each sample begins one. In a backlog, one in each slowRound is enough.
	manyRounds = 100
	slowRound  = time.Second
	// longestGap is the most time between two samples that counts towards a stall. After a longer
	// one, it was probably this process that stood still, or all of Kafka.
	longestGap = 15 * time.Second
)

// Add takes a sample, and returns the settled time, which is zero until there is one.
func (b *Barrier) Add(s Sample) time.Time {
	gap := s.At.Sub(b.sampledAt)
	if gap > longestGap {
		gap = 0
	}
	b.sampledAt = s.At
	b.input.update(s.Input, gap)
	b.loop.update(s.Loop, gap)
	if n := len(b.rounds); n < manyRounds || s.At.Sub(b.rounds[n-1].began) >= slowRound {
		b.rounds = append(b.rounds, round{began: s.At, ends: endsOf(s.Input)})
	}
	over := 0
	for i := range b.rounds {
		if b.advance(&b.rounds[i], s) {
			b.settled, over = b.rounds[i].began, i+1
		}
	}
	b.rounds = slices.Delete(b.rounds, 0, over)
	return b.settled
}

// HasStall reports whether some partition is no longer waited for.
func (b *Barrier) HasStall() bool {
	return slices.ContainsFunc(b.input, stall.isTooLong) || slices.ContainsFunc(b.loop, stall.isTooLong)
}

// advance reports whether the round is over.
func (b *Barrier) advance(r *round, s Sample) bool {
	for r.trip <= loopTrips {
		logs, stalled := s.Loop, b.loop
		if r.trip == 0 {
			logs, stalled = s.Input, b.input
		}
		if !r.isPassed(logs, stalled) {
			return false
		}
		r.trip++
		r.ends = endsOf(s.Loop)
	}
	return true
}

func (r *round) isPassed(logs []Log, stalled stalls) bool {
	for p, log := range logs[:min(len(logs), len(r.ends))] {
		// An end that was not known is at most the present one, and so is one that has been cut off.
		if log.End >= 0 && (r.ends[p] < 0 || log.End < r.ends[p]) {
			r.ends[p] = log.End
		}
		isRead := r.ends[p] >= 0 && log.Read >= r.ends[p]
		if !isRead && !stalled[p].isTooLong() {
			return false
		}
	}
	return true
}

func endsOf(logs []Log) []int64 {
	ends := make([]int64, len(logs))
	for p, log := range logs {
		ends[p] = log.End
	}
	return ends
}

// stalls has a stall for each partition of a topic.
type stalls []stall

// A stall is how long a log's owner has been behind and at one offset.
type stall struct {
	isBehind bool
	read     int64
	lasted   time.Duration
}

func (s stall) isTooLong() bool { return s.lasted >= engine.MaxStall }

func (all *stalls) update(logs []Log, gap time.Duration) {
	for len(*all) < len(logs) {
		*all = append(*all, stall{})
	}
	for p, log := range logs {
		s := &(*all)[p]
		isBehind := log.End < 0 || log.Read < log.End
		if isBehind && s.isBehind && log.Read == s.read {
			s.lasted += gap
		} else {
			*s = stall{isBehind: isBehind, read: log.Read}
		}
	}
}
