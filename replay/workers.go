package replay

import (
	"context"
	"runtime"

	"golang.org/x/sync/errgroup"
)

const (
	maxWorkers = 4
	// memoryForAWorker leaves room for a worker's fetch and buffers beside its tables.
	memoryForAWorker = 48 << 20
	minWorkerMemory  = 64 << 10
)

func (r *run) workers() int {
	return max(1, min(runtime.GOMAXPROCS(0)+1, maxWorkers, r.config.Memory/memoryForAWorker))
}

// workerMemory is what one worker's keys or marks may take. The rest of the
// replay's memory is for fetches, buffers and garbage.
func (r *run) workerMemory() int { return max(minWorkerMemory, r.config.Memory/5*2/r.workers()) }

// inParallel runs n jobs on the replay's workers.
func (r *run) inParallel(ctx context.Context, n int, job func(ctx context.Context, i int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(r.workers())
	for i := range n {
		group.Go(func() error {
			if err := ctx.Err(); err != nil {
				return err
			}
			return job(ctx, i)
		})
	}
	return group.Wait()
}
