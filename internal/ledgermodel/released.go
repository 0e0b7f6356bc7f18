package ledgermodel

import (
	"encoding/json"
	"fmt"
	"time"
)

// A ReleasedConsumer is one that was written from docs/topics.md of commit 9804a18, and
// knows nothing else. Its zero value is ready.
type ReleasedConsumer struct {
	stock, seq map[Key]int64
}

// Read takes the value of a changelog record. An error is where the consumer would stop, or go wrong.
func (c *ReleasedConsumer) Read(value []byte) error {
	var e struct {
		Key
		V, Seq, Quantity, DeltaQuantity int64
		Kind, Reason                    string
		EventTime, AcceptedAt           time.Time
	}
	if err := json.Unmarshal(value, &e); err != nil {
		return err
	}
	if c.stock == nil {
		c.stock, c.seq = map[Key]int64{}, map[Key]int64{}
	}
	isKnownKind := e.Kind == "applied" || e.Kind == "refused" || e.Kind == "correction"
	if e.V != 1 || !isKnownKind || e.Seq != c.seq[e.Key]+1 {
		return fmt.Errorf("a released consumer at seq %d stops at %s", c.seq[e.Key], value)
	}
	c.seq[e.Key] = e.Seq
	if e.Kind == "applied" {
		c.stock[e.Key] += e.DeltaQuantity
	}
	if e.Quantity != c.stock[e.Key] {
		return fmt.Errorf("a released consumer has the sum %d at %s", c.stock[e.Key], value)
	}
	return nil
}
