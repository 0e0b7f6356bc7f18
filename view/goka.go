package view

import (
	"context"
	"log/slog"
	"sync"

	"github.com/lovoo/goka"

	"github.com/stockledger/stockledger/internal/gokaio"
	"github.com/stockledger/stockledger/ledger"
)

// A gokaView is a Goka view that is running.
type gokaView struct {
	*goka.View
	recovered <-chan struct{}

	// mu keeps reads apart from stopping, which Goka does not.
	mu      sync.RWMutex
	cancel  func()
	running sync.WaitGroup
}

func runGoka(table *gokaio.Table, log *slog.Logger, fail func(error)) (*gokaView, error) {
	view, err := table.NewView(log)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(context.Background())
	g := &gokaView{View: view, recovered: view.WaitRunning(), cancel: cancel}
	g.running.Go(func() { fail(view.Run(ctx)) })
	return g, nil
}

// awaitRecovery reports whether the view recovered before ctx ended.
func (g *gokaView) awaitRecovery(ctx context.Context) bool {
	select {
	case <-g.recovered:
		return true
	case <-ctx.Done():
		return false
	}
}

// stock returns a key's stock, or ErrNotFound. It fails once the view has stopped.
func (g *gokaView) stock(key string) (ledger.Stock, error) {
	g.mu.RLock()
	defer g.mu.RUnlock()
	value, err := g.Get(key)
	switch {
	case err != nil:
		return ledger.Stock{}, err
	case value == nil:
		return ledger.Stock{}, ErrNotFound
	}
	return value.(ledger.Stock), nil
}

// stop returns when the view has stopped.
func (g *gokaView) stop() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.cancel()
	g.running.Wait()
}
