package processor

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/stockledger/stockledger/internal/engine"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/ledger"
)

func TestOnlyOrdersKeepTheirRoomInTheWindow(t *testing.T) {
	order := engine.Item{Kind: engine.Order, Order: new(ledger.OrderRequest)}
	for first, wantGuess := range map[string]int{`{"sellerId":"airlines"}`: 3, `{}`: 0} {
		w := orderWindow{size: 2, budget: newBudget(1 << 20)}
		guess := guessOrders([]*kafka.Record{{Value: []byte(first)}, {Value: []byte(`{"lines":[]}`)}, {}})
		w.enter(t.Context(), guess)
		require.Equal(t, wantGuess, w.open)

		w.correct(guess, []engine.Item{{}, order, {}})
		require.Equal(t, 1, w.open)
	}
}
