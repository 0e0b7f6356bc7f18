package kafka

import (
	"fmt"
	"sync"

	"github.com/twmb/franz-go/pkg/kgo"
)

// Acks collects the broker's answers to produced records.
type Acks struct {
	pending sync.WaitGroup
	once    sync.Once
	err     error
}

// Expect returns the promise to produce n more records with.
func (a *Acks) Expect(n int) func(*kgo.Record, error) {
	a.pending.Add(n)
	return func(r *kgo.Record, err error) {
		if err != nil {
			a.once.Do(func() { a.err = fmt.Errorf("write to %s partition %d: %w", r.Topic, r.Partition, err) })
		}
		a.pending.Done()
	}
}

// Wait returns once every record is answered, with the first failure.
func (a *Acks) Wait() error {
	a.pending.Wait()
	return a.err
}
