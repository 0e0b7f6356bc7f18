package main

import (
	"fmt"
	"io"
	"time"
	"unique"

	"github.com/stockledger/stockledger/ledger"
)

// maxExamples is how many events, rejections or collisions a dry run shows.
const maxExamples = 5

// collisions counts the events that share an id. Its add is for a sample, since it keeps every id in memory.
type collisions struct {
	// Repeats would be duplicates, and Conflicts would be rejected.
	Repeats   int64    `json:"repeats"`
	Conflicts int64    `json:"conflicts"`
	Examples  []string `json:"examples,omitempty"`

	seen hashedIDs
}

// hashedIDs is a ledger.IDStore that keeps only enough to compare contents, since it holds a whole sample's.
type hashedIDs map[ledger.ID]hashedContent

type hashedContent struct {
	operation, reference uint64
	scope                unique.Handle[ledger.Scope]
}

func hashOperation(c ledger.Content) uint64 {
	return ledger.Content{TimeMillis: c.TimeMillis, Fields: c.Fields}.Hash()
}

// SetSeen implements ledger.IDStore.
func (h hashedIDs) SetSeen(id ledger.ID, seen ledger.Seen) {
	c := seen.Content
	h[id] = hashedContent{operation: hashOperation(c), reference: c.Reference, scope: unique.Make(c.Scope)}
}

// Seen implements ledger.IDs. It gives the time and the fields only if they are those asked about.
func (h hashedIDs) Seen(id ledger.ID, asked ledger.Content) (seen ledger.Seen, found bool, err error) {
	known, found := h[id]
	if !found {
		return seen, false, nil
	}
	seen.Content = ledger.Content{Scope: known.scope.Value(), Reference: known.reference}
	if known.operation == hashOperation(asked) {
		seen.Content.TimeMillis, seen.Content.Fields = asked.TimeMillis, asked.Fields
	}
	return seen, true, nil
}

// add takes in the next event. It calls where, which names the event's place, only for an example.
func (c *collisions) add(e *ledger.Event, where func() string) {
	if c.seen == nil {
		c.seen = hashedIDs{}
	}
	// The rule looks only at the id of an event from before the start, so it needs no stock. With ids
	// in memory, it cannot fail.
	key := e.Key()
	delivery := ledger.Delivery{Event: *e, ID: e.ID(key), Format: ledger.LatestFormat, BeforeStart: true}
	decision, _ := ledger.Decide(&ledger.State{IDs: c.seen}, &delivery)
	switch {
	case decision.Outcome == ledger.Duplicate:
		c.Repeats++
	case decision.Fault.Reason == ledger.Conflict:
		c.Conflicts++
	default:
		var entry ledger.Entry
		decision.Record(&entry, &delivery, ledger.Level{}, time.Time{})
		_ = entry.Remember(c.seen, key, delivery.ID)
		return
	}
	if len(c.Examples) < maxExamples {
		c.Examples = append(c.Examples, fmt.Sprintf("%s: id %q of %q", where(), e.EventID, key))
	}
}

func (c *collisions) print(w io.Writer) {
	if c.Repeats+c.Conflicts == 0 {
		fmt.Fprintln(w, "No two events share an id.")
		return
	}
	fmt.Fprintf(w,
		"%s: %d with the same content, which count once, and %d with other content, which are rejected.\n",
		count(c.Repeats+c.Conflicts, "id collision"), c.Repeats, c.Conflicts)
	for _, example := range c.Examples {
		fmt.Fprintln(w, "  "+safe(example))
	}
	fmt.Fprintln(w, "If these are different events, take the id from another field.")
}
