package processor

import (
	"context"
	"fmt"
	"maps"
	"strconv"
	"sync"

	"github.com/stockledger/stockledger/internal/changelog"
	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/refusal"
	"github.com/stockledger/stockledger/internal/state"
	"github.com/stockledger/stockledger/internal/store"
)

// stores are a processor's local stores, by partition. They stay open across
// rebalances, so that a hand-over is quick.
type stores struct {
	dir    *store.Dir
	memory int

	mu     sync.Mutex
	opened map[int32]*state.Store
}

func storeName(partition int32) string { return strconv.Itoa(int(partition)) }

// bind gives the folder to a flow, unless it may be the last copy of some entries.
// Then nothing in it is changed.
func (s *stores) bind(ctx context.Context, f *flow.Flow) error {
	if err := s.dir.Check(f.ID); err != nil || s.dir.Bound() {
		return err
	}
	for n := range f.Partitions {
		if err := s.dir.Peek(storeName(n)).Prove(ctx, f.Client, f.Name.Table(), n); err != nil {
			return err
		}
	}
	return s.dir.Bind(f.ID)
}

func (s *stores) all() map[int32]*state.Store {
	s.mu.Lock()
	defer s.mu.Unlock()
	return maps.Clone(s.opened)
}

func (s *stores) budget(f *flow.Flow) store.Budget {
	return store.Budget{Memory: s.memory, Partitions: f.Partitions}
}

// open returns a partition's store. Only one goroutine asks for each.
func (s *stores) open(f *flow.Flow, partition int32) (*state.Store, error) {
	if opened := s.all()[partition]; opened != nil {
		return opened, nil
	}
	opened, err := state.Open(s.dir, storeName(partition), s.budget(f))
	if err != nil {
		return nil, fmt.Errorf("open the store of partition %d: %w", partition, err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.opened[partition] = opened
	return opened, nil
}

// checkpoints returns how far each store is, or the failure of one.
func (s *stores) checkpoints() (map[int32]changelog.Checkpoint, error) {
	checkpoints := map[int32]changelog.Checkpoint{}
	for n, opened := range s.all() {
		if err := opened.Err(); err != nil {
			return nil, err
		}
		checkpoints[n] = opened.Checkpoint()
	}
	return checkpoints, nil
}

// closeFailed closes the stores that have failed, so that they are opened afresh.
func (s *stores) closeFailed() error {
	return s.closeIf(func(opened *state.Store) bool { return opened.Err() != nil })
}

func (s *stores) closeAll() error { return s.closeIf(func(*state.Store) bool { return true }) }

// closeIf returns an error only for a disk that has failed. Damage is cured by the next open.
func (s *stores) closeIf(chosen func(*state.Store) bool) (diskErr error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for n, opened := range s.opened {
		if !chosen(opened) {
			continue
		}
		opened.Close()
		delete(s.opened, n)
		if refusal.Is(opened.Err()) {
			diskErr = opened.Err()
		}
	}
	return diskErr
}
