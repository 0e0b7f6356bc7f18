package processor

import (
	"context"
	"sync"

	"github.com/stockledger/stockledger/internal/supervise"
)

// standBy keeps the stores of other processors' partitions up to date, as Goka's hot
// standbys, until the session ends. Each follows from where it is, and holds nobody up.
func (s *session) standBy() {
	f := s.flow
	table := s.changelog.NewTable(s.ctx, f.Name.Table(), f.Partitions, s.check)
	var workers sync.WaitGroup
	defer workers.Wait()
	for n := range f.Partitions {
		if s.partitions[n] != nil {
			continue
		}
		store, err := s.stores.open(f, n)
		if err != nil {
			s.check(err)
			return
		}
		log := s.log.With("partition", n)
		table.SetCopy(n, newStoreCopy(f, n, store, log), store.Checkpoint().Position)
		table.BeforeFollowing(n, func(ctx context.Context) error {
			return supervise.Until(ctx, log, func() error {
				return store.Checkpoint().Prove(ctx, f.Client, f.Name.Table(), n)
			})
		})
		workers.Go(func() { s.forgetOnStandby(n, store) })
		if f.Format().HasOrders() {
			workers.Go(func() { s.check(s.followOrders(n, log)) })
		}
	}
	graph := s.graph(table, s.fail)
	graph.Standby = true
	graph.Work = func() { <-s.ctx.Done() }
	s.check(graph.Run(s.committing))
	s.end()
	table.Wait()
}
