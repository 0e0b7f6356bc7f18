package engine

import (
	"math"
	"slices"
)

// undecidedLines has, by key, the holds of orders that may still be refused. A refusal
// waits for those of earlier orders, which may give their stock back. Since only the
// later waits for the earlier, two orders do not wait for each other.
type undecidedLines map[string]*linesOfKey

type linesOfKey struct {
	lines []undecidedLine
	// earliestMicros is at or before every line's.
	earliestMicros int64
}

type undecidedLine struct {
	hold   tag
	micros int64
}

// noteLine allows for the engine's entry, which is about a hold.
func (e *Engine) noteLine(key string, arrival Arrival) {
	if e.entry.OrderID == "" {
		return
	}
	hold := holdTag(key, e.entry.Hold().HoldName)
	if e.entry.HeldDelta > 0 {
		e.undecided.add(key, undecidedLine{hold: hold, micros: arrival.Micros})
		return
	}
	e.undecided.remove(key, hold)
	e.room.unblock(key)
}

func (u undecidedLines) add(key string, line undecidedLine) {
	of := u[key]
	if of == nil {
		of = &linesOfKey{earliestMicros: line.micros}
		u[key] = of
	}
	of.lines = append(of.lines, line)
	of.earliestMicros = min(of.earliestMicros, line.micros)
}

// remove is quick for a line near the front, and orders are decided in about the order of their lines.
func (u undecidedLines) remove(key string, hold tag) {
	of := u[key]
	if of == nil {
		return
	}
	i := slices.IndexFunc(of.lines, func(line undecidedLine) bool { return line.hold == hold })
	if i < 0 {
		return
	}
	copy(of.lines[1:], of.lines[:i])
	of.lines = of.lines[1:]
	if len(of.lines) == 0 {
		delete(u, key)
	}
}

func (u undecidedLines) hasBefore(key string, micros int64) bool {
	of := u[key]
	if of == nil || micros <= of.earliestMicros {
		return false
	}
	var earliestMicros int64 = math.MaxInt64
	for _, line := range of.lines {
		if line.micros < micros {
			return true
		}
		earliestMicros = min(earliestMicros, line.micros)
	}
	of.earliestMicros = earliestMicros
	return false
}
