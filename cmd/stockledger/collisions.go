package main

import (
	"fmt"
	"io"

	"github.com/stockledger/stockledger/ledger"
)

// maxExamples is how many events, rejections or collisions a dry run shows.
const maxExamples = 5

// collisions finds events that share an id, for a dry run.
type collisions struct {
	// Repeats would be duplicates, and Conflicts would be rejected.
	Repeats   int64    `json:"repeats"`
	Conflicts int64    `json:"conflicts"`
	Examples  []string `json:"examples,omitempty"`

	// seen holds the hash of each id's first content.
	seen map[ledger.ID]uint64
}

// add takes in the next event. It calls where, which names the event's place, only for an example.
func (c *collisions) add(e *ledger.Event, where func() string) {
	if c.seen == nil {
		c.seen = map[ledger.ID]uint64{}
	}
	id := ledger.NewID(e.Key(), e.EventID)
	content := e.Content().Hash()
	first, known := c.seen[id]
	switch {
	case !known:
		c.seen[id] = content
		return
	case first == content:
		c.Repeats++
	default:
		c.Conflicts++
	}
	if len(c.Examples) < maxExamples {
		c.Examples = append(c.Examples, fmt.Sprintf("%s: id %q of %q", where(), e.EventID, e.Key()))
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
