package history

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"
	"sync"

	"github.com/stockledger/stockledger/ledger"
)

// Keys selects the ledger keys that have a prefix, from Start on if that is set.
type Keys struct {
	Prefix, Start string
	// Matters, if set, lets a walk pass over keys that have no movement for which it is true.
	// That is much quicker than to summarize them.
	Matters func(ledger.Movement) bool
}

// A Summary is what a walk has made of one key's movements.
type Summary[T any] struct {
	Key   string
	Value T
}

// A Summarizer makes something of one key's movements. It must not keep them.
type Summarizer[T any] func(key string, movements iter.Seq[ledger.Movement]) (T, error)

// Walk yields the summaries of all the stores' keys, in the order of those. An error is
// the last thing that it yields. The stores are read at the same time, each in one pass.
func Walk[T any](
	ctx context.Context, stores []*Store, keys Keys, summarize Summarizer[T],
) iter.Seq2[Summary[T], error] {
	return func(yield func(Summary[T], error) bool) {
		ctx, cancel := context.WithCancelCause(ctx)
		var walkers sync.WaitGroup
		defer walkers.Wait()
		defer cancel(nil)
		sources := make([]*summarySource[T], len(stores))
		for i, s := range stores {
			sources[i] = &summarySource[T]{summaries: make(chan Summary[T], summariesAhead)}
			walkers.Go(func() {
				defer close(sources[i].summaries)
				if err := sources[i].fill(ctx, s, keys, summarize); err != nil {
					cancel(err)
				}
			})
		}
		for summary := range mergeSummaries(sources) {
			// A source that has failed looks like one that has ended, so nothing after that is whole.
			if ctx.Err() != nil {
				break
			}
			if !yield(summary, nil) {
				return
			}
		}
		if ctx.Err() != nil {
			yield(Summary[T]{}, context.Cause(ctx))
		}
	}
}

// summariesAhead is small, because one summary may have thousands of locations.
const summariesAhead = 4

// A summarySource is one store's summaries, and the one that was taken from them last.
type summarySource[T any] struct {
	summaries chan Summary[T]
	head      Summary[T]
	// rowKey is the start of the head's row keys, by which a store has sorted them.
	rowKey string
}

func (source *summarySource[T]) fill(ctx context.Context, s *Store, keys Keys, summarize Summarizer[T]) error {
	return s.eachKey(ctx, keys, func(key string, movements iter.Seq[ledger.Movement], scanErr *error) error {
		value, err := summarize(key, movements)
		if err := cmp.Or(*scanErr, err); err != nil {
			return fmt.Errorf("%q: %w", key, err)
		}
		select {
		case source.summaries <- Summary[T]{Key: key, Value: value}:
			return nil
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	})
}

func (source *summarySource[T]) advance() (found bool) {
	source.head, found = <-source.summaries
	source.rowKey = source.head.Key + keyEnd
	return found
}

func mergeSummaries[T any](sources []*summarySource[T]) iter.Seq[Summary[T]] {
	return func(yield func(Summary[T]) bool) {
		var open []*summarySource[T]
		for _, source := range sources {
			if source.advance() {
				open = append(open, source)
			}
		}
		for len(open) > 0 {
			least := slices.MinFunc(open, func(a, b *summarySource[T]) int { return cmp.Compare(a.rowKey, b.rowKey) })
			if !yield(least.head) {
				return
			}
			if !least.advance() {
				open = slices.DeleteFunc(open, func(source *summarySource[T]) bool { return source == least })
			}
		}
	}
}

// maxBufferedMovements bounds a walk's memory. A key that has more is read by scans of its own.
const maxBufferedMovements = 1024

// maxPassedOver is how many keys in a row a store passes over. The merge waits for a key of
// every store, so one in which none matters would otherwise be read to its end for each page.
const maxPassedOver = 256

// A keyVisitor takes one key's movements. A loop over them that is cut short sets scanErr.
type keyVisitor func(key string, movements iter.Seq[ledger.Movement], scanErr *error) error

// eachKey visits keys in the order of their rows, until visit fails.
func (s *Store) eachKey(ctx context.Context, keys Keys, visit keyVisitor) error {
	if err := s.Sync(); err != nil {
		return err
	}
	start := keys.Prefix
	if keys.Start != "" {
		start = keys.Start + keyEnd
	}
	for {
		longKey, err := s.eachShortKey(ctx, keys, start, visit)
		if err != nil || longKey == "" {
			return err
		}
		var scanErr error
		if err := visit(longKey, s.Movements(ctx, longKey, &scanErr), &scanErr); err != nil {
			return err
		}
		start = longKey + keyEnd + "\xff" // no offset starts with that byte
	}
}

// eachShortKey visits keys from a row key on. It stops at the first key that has too many
// movements to buffer, and returns that.
func (s *Store) eachShortKey(
	ctx context.Context, keys Keys, start string, visit keyVisitor,
) (longKey string, err error) {
	var key string
	var buffer []ledger.Movement
	var row Row
	var visitErr error
	passedOver := 0
	finishKey := func() {
		switch {
		case len(buffer) == 0:
		case keys.Matters != nil && passedOver < maxPassedOver && !slices.ContainsFunc(buffer, keys.Matters):
			passedOver++
		default:
			passedOver = 0
			visitErr = visit(key, slices.Values(buffer), new(error))
		}
		buffer = buffer[:0]
	}
	err = s.db.Scan(ctx, []byte{entryRow}, []byte(start), func(rowKey, value []byte) bool {
		if rowsKey := ledgerKeyOf(rowKey); string(rowsKey) != key {
			finishKey()
			key = string(rowsKey)
			if visitErr != nil || !strings.HasPrefix(key, keys.Prefix) {
				return false
			}
		}
		if len(buffer) == maxBufferedMovements {
			longKey = key
			return false
		}
		row.read(offsetOf(rowKey), value)
		if row.IsApplied() {
			buffer = append(buffer, row.Movement)
		}
		return true
	})
	if err == nil && longKey == "" {
		finishKey()
	}
	return longKey, cmp.Or(err, visitErr)
}
