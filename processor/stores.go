package processor

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"strconv"
	"sync"

	"github.com/stockledger/stockledger/internal/changelog"
	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/orderstore"
	"github.com/stockledger/stockledger/internal/refusal"
	"github.com/stockledger/stockledger/internal/state"
	"github.com/stockledger/stockledger/internal/store"
)

// stores are a processor's local stores. They stay open across rebalances, so that
// a hand-over is quick.
type stores struct {
	dir    *store.Dir
	memory int

	ledger storeSet[*state.Store]
	orders storeSet[*orderstore.Store]
}

func storeName(partition int32) string      { return strconv.Itoa(int(partition)) }
func orderStoreName(partition int32) string { return "orders-" + storeName(partition) }

// bind gives the folder to a flow, unless it may be the last copy of some entries or
// orders. Then nothing in it is changed.
func (s *stores) bind(ctx context.Context, f *flow.Flow) error {
	if err := s.dir.Check(f.ID); err != nil || s.dir.Bound() {
		return err
	}
	for n := range f.Partitions {
		if err := s.dir.Peek(storeName(n)).Prove(ctx, f.Client, f.Name.Table(), n); err != nil {
			return err
		}
		if err := s.dir.Peek(orderStoreName(n)).Prove(ctx, f.Client, f.Name.Orders(), n); err != nil {
			return err
		}
	}
	return s.dir.Bind(f.ID)
}

func (s *stores) all() map[int32]*state.Store { return s.ledger.all() }

func (s *stores) budget(f *flow.Flow) store.Budget {
	return store.Budget{Memory: s.memory, Partitions: f.Partitions}
}

func (s *stores) open(f *flow.Flow, partition int32) (*state.Store, error) {
	return s.ledger.open(partition, func() (*state.Store, error) {
		return state.Open(s.dir, storeName(partition), s.budget(f))
	})
}

func (s *stores) openOrders(f *flow.Flow, partition int32) (*orderstore.Store, error) {
	return s.orders.open(partition, func() (*orderstore.Store, error) {
		return orderstore.Open(s.dir, orderStoreName(partition), s.budget(f))
	})
}

// storeCheckpoints say how far the stores are, by topic and partition.
type storeCheckpoints map[string]map[int32]changelog.Checkpoint

// checkpoints returns how far each store is, or the failure of one.
func (s *stores) checkpoints(name flow.Name) (storeCheckpoints, error) {
	all := storeCheckpoints{}
	return all, cmp.Or(s.ledger.addCheckpoints(all, name.Table()), s.orders.addCheckpoints(all, name.Orders()))
}

// closeFailed closes the stores that have failed, so that they are opened afresh.
func (s *stores) closeFailed() error {
	return s.closeIf(func(opened localStore) bool { return opened.Err() != nil })
}

func (s *stores) closeAll() error { return s.closeIf(func(localStore) bool { return true }) }

func (s *stores) closeIf(chosen func(localStore) bool) error {
	return cmp.Or(s.ledger.closeIf(chosen), s.orders.closeIf(chosen))
}

// A localStore is the fold of one partition of some topic.
type localStore interface {
	Checkpoint() changelog.Checkpoint
	Err() error
	Close()
}

// A storeSet is the open stores of one topic, by partition.
type storeSet[S localStore] struct {
	mu     sync.Mutex
	opened map[int32]S
}

func (set *storeSet[S]) all() map[int32]S {
	set.mu.Lock()
	defer set.mu.Unlock()
	return maps.Clone(set.opened)
}

// open returns a partition's store. Only one goroutine asks for each.
func (set *storeSet[S]) open(partition int32, openNew func() (S, error)) (S, error) {
	if opened, isOpen := set.all()[partition]; isOpen {
		return opened, nil
	}
	opened, err := openNew()
	if err != nil {
		return opened, fmt.Errorf("open the store of partition %d: %w", partition, err)
	}
	set.mu.Lock()
	defer set.mu.Unlock()
	if set.opened == nil {
		set.opened = map[int32]S{}
	}
	set.opened[partition] = opened
	return opened, nil
}

func (set *storeSet[S]) addCheckpoints(all storeCheckpoints, topic string) error {
	checkpoints := map[int32]changelog.Checkpoint{}
	for n, opened := range set.all() {
		if err := opened.Err(); err != nil {
			return err
		}
		checkpoints[n] = opened.Checkpoint()
	}
	if len(checkpoints) > 0 {
		all[topic] = checkpoints
	}
	return nil
}

// closeIf returns an error only for a disk that has failed. Damage is cured by the next open.
func (set *storeSet[S]) closeIf(chosen func(localStore) bool) (diskErr error) {
	set.mu.Lock()
	defer set.mu.Unlock()
	for n, opened := range set.opened {
		if !chosen(opened) {
			continue
		}
		opened.Close()
		delete(set.opened, n)
		if refusal.Is(opened.Err()) {
			diskErr = opened.Err()
		}
	}
	return diskErr
}
