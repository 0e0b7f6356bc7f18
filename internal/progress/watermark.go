package progress

import (
	"slices"
	"time"
)

// maxMarks bounds a Watermark's memory during a long outage.
const maxMarks = 512

// A Watermark works out, from one snapshot after another, a time before which all
// input has been processed. It uses no record's timestamp, since producers choose those.
type Watermark struct {
	processedAsOf time.Time
	// marks are the snapshots that the processors have not passed yet, oldest first.
	marks []mark
}

// A mark is what has to be processed before the watermark can rise to a time.
type mark struct {
	at    time.Time
	input []Position
	// loop is nil until the input has been passed. Only then do the loop's ends
	// cover what was forwarded from it.
	loop []Position
}

// ProcessedAsOf returns the watermark. It is zero until the processors have passed a snapshot.
func (w *Watermark) ProcessedAsOf() time.Time { return w.processedAsOf }

// Observe takes in a snapshot that was begun at the given time.
func (w *Watermark) Observe(at time.Time, snapshot Snapshot) {
	if allKnown(snapshot.Input) {
		w.marks = append(w.marks, mark{at: at, input: snapshot.Input})
	}
	for i := range w.marks {
		m := &w.marks[i]
		if m.loop == nil && hasPassed(snapshot.Input, m.input) && allKnown(snapshot.Loop) {
			m.loop = snapshot.Loop
		}
		if m.loop != nil && hasPassed(snapshot.Loop, m.loop) {
			w.processedAsOf = m.at
		}
	}
	w.marks = slices.DeleteFunc(w.marks, func(m mark) bool { return !m.at.After(w.processedAsOf) })
	if len(w.marks) > maxMarks {
		w.dropEveryOtherMark()
	}
}

// dropEveryOtherMark makes the watermark rise in larger steps, but never too early.
func (w *Watermark) dropEveryOtherMark() {
	var kept []mark
	for pair := range slices.Chunk(w.marks, 2) {
		kept = append(kept, pair[0])
	}
	w.marks = kept
}

func allKnown(positions []Position) bool {
	return !slices.ContainsFunc(positions, func(p Position) bool { return !p.Known() })
}

// hasPassed reports whether nothing is left to process before the ends of some earlier positions.
func hasPassed(now, earlier []Position) bool {
	if len(now) < len(earlier) {
		return false
	}
	for p, position := range now[:len(earlier)] {
		if !position.Known() {
			return false
		}
		// A log that was cut since then has less to process.
		position.End = min(position.End, earlier[p].End)
		if position.Lag() > 0 {
			return false
		}
	}
	return true
}
