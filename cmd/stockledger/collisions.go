package main

import (
	"fmt"

	"github.com/stockledger/stockledger/ledger"
)

const maxExamples = 5

// collisions finds events that share an id, for a dry run.
type collisions struct {
	// Repeats would be duplicates, and Conflicts would be rejected.
	Repeats   int64    `json:"repeats"`
	Conflicts int64    `json:"conflicts"`
	Examples  []string `json:"examples,omitempty"`

	seen map[ledger.ID]uint64
}

func (c *collisions) add(e *ledger.Event, where func() string) {
	if c.seen == nil {
		c.seen = map[ledger.ID]uint64{}
	}
	id, content := ledger.NewID(e.Key(), e.EventID), e.Content().Hash()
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

func (c *collisions) print() {
	if c.Repeats+c.Conflicts == 0 {
		fmt.Println("No two events share an id.")
		return
	}
	fmt.Printf("%s: %d with the same content, which count once, and %d with other content, which are rejected.\n",
		count(c.Repeats+c.Conflicts, "id collision"), c.Repeats, c.Conflicts)
	for _, example := range c.Examples {
		fmt.Println("  " + safe(example))
	}
	fmt.Println("If these are different events, take the id from another field.")
}
