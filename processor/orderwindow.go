package processor

import (
	"bytes"
	"context"
	"sync"
	"time"

	"github.com/stockledger/stockledger/internal/engine"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/internal/wake"
	"github.com/stockledger/stockledger/ledger"
)

const (
	// memoryPerOrder sizes the window, so that the rows of the orders in it stay in the stores' memory.
	memoryPerOrder = 64 << 10
	// The orders in the window may be parked, perhaps for the very input that waits, or need a
	// partition that is away. So the window is emptied once the session has had no work for
	// idlePatience, or no order has ended for busyPatience.
	idlePatience = 200 * time.Millisecond
	busyPatience = 3 * time.Second
)

// An orderWindow keeps the input from running far ahead of the steps that its orders cause.
// Otherwise a backlog would be pending all at once, and every step would read the disk.
// Its count is only an estimate, and no outcome depends on it.
type orderWindow struct {
	size   int
	budget *budget

	mu sync.Mutex
	// open counts the orders that were read and have not ended, and movedAt is when it last fell or was zero.
	open    int
	movedAt time.Time
	moved   wake.Signal
}

// guessOrders goes by the first record alone, and does not decode that.
func guessOrders(records []*kafka.Record) int {
	if len(records) > 0 && bytes.Contains(records[0].Value, []byte(`lines"`)) {
		return len(records)
	}
	return 0
}

// isPlacing reports whether a result's outcome is that of an order, and not of an action or an event.
func isPlacing(item *engine.Item, result *engine.Result) bool {
	if item.Kind == engine.Order {
		return item.Order.Action == ledger.PlaceOrder
	}
	return result.Order != nil
}

// enter returns when there is room for more orders, or ctx has ended.
func (w *orderWindow) enter(ctx context.Context, orders int) {
	for orders > 0 && ctx.Err() == nil {
		entered, moved := w.tryEnter(orders)
		if entered {
			return
		}
		select {
		case <-moved:
		case <-time.After(idlePatience / 4):
		case <-ctx.Done():
		}
	}
}

func (w *orderWindow) tryEnter(orders int) (entered bool, moved <-chan struct{}) {
	w.mu.Lock()
	defer w.mu.Unlock()
	waited := time.Since(w.movedAt)
	if w.open == 0 || waited > busyPatience || min(waited, w.budget.unusedFor()) > idlePatience {
		w.open, w.movedAt = 0, time.Now()
	}
	if w.open >= w.size {
		return false, w.moved.Next()
	}
	w.open += orders
	return true, nil
}

// correct puts the orders among some decoded input in the place of the guess that entered.
func (w *orderWindow) correct(guessed int, decoded []engine.Item) {
	orders := 0
	for i := range decoded {
		if decoded[i].Kind == engine.Order && decoded[i].Order.Action == ledger.PlaceOrder {
			orders++
		}
	}
	if orders <= guessed {
		w.leave(guessed - orders)
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.open += orders - guessed
}

// leave counts orders that have their outcomes.
func (w *orderWindow) leave(orders int) {
	if orders == 0 {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.open, w.movedAt = max(w.open-orders, 0), time.Now()
	w.moved.Fire()
}
