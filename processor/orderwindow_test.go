package processor

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/stockledger/stockledger/internal/engine"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/ledger"
)

func TestOnlyOrdersKeepTheirRoomInTheWindow(t *testing.T) {
	w := orderWindow{size: 2, budget: newBudget(1 << 20)}
	likely := countOrders([]*kafka.Record{
		{Value: []byte(`{"sellerId":"airlines"}`)}, {Value: []byte(`{"lines":[]}`)}, {Value: []byte(`{}`)},
	})
	w.enter(t.Context(), likely)
	require.Equal(t, 2, w.open)

	w.correct(likely, []engine.Item{{}, {Kind: engine.Order, Order: new(ledger.OrderRequest)}, {}})
	require.Equal(t, 1, w.open)
}
