package processor

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/stockledger/stockledger/internal/engine"
	"github.com/stockledger/stockledger/ledger"
)

func TestOrdersAndEventsAreDecidedInTheOrderOfTheirReading(t *testing.T) {
	const read = "12m3mm45m" // a digit is an order's key, and m is a message
	var u undecided
	for _, name := range []byte(read) {
		if name == 'm' {
			u.messages.Add("events", 0, 0, nil, &engine.Item{Kind: engine.Tick})
			continue
		}
		u.addOrderItem([]byte{name}, &engine.Item{Kind: engine.Order, Order: new(ledger.OrderRequest)})
	}

	var decided []byte
	for range u.messages.Len() {
		for _, earlier := range u.takeMessage() {
			decided = append(decided, earlier.key...)
		}
		decided = append(decided, 'm')
	}
	require.Equal(t, read, string(decided))
}
