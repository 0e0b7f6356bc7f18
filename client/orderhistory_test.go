package client_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stockledger/stockledger/client"
	"github.com/stockledger/stockledger/ledger"
)

func operationsOf(entries []ledger.Entry) (operations []string) {
	for _, e := range entries {
		operations = append(operations, e.Operation)
	}
	return operations
}

func TestAnOrdersHistoryHasItsRecordsAndOnlyItsOwnEntries(t *testing.T) {
	s := newStockedShop(t)
	order := s.order("/1", 2, 600)
	s.expect(order, ledger.OrderHeld, "")
	s.expect(s.order("/2", 1, 600), ledger.OrderHeld, "")
	s.decide(s.event(order.OrderID, "MUG", 1))
	s.expect(actionOn(order, ledger.ConfirmOrder), ledger.OrderTaken, "")
	s.expect(actionOn(order, ledger.ReleaseOrder), ledger.OrderTaken, ledger.AlreadyEnded)
	s.awaitMugs(4, 1)

	history, err := s.Fresh().OrderHistory(t.Context(), order.OrderID)
	require.NoError(t, err)
	assert.Equal(t, ledger.OrderTaken, history.Order.State)
	var states []ledger.OrderState
	for _, record := range history.Records {
		states = append(states, record.State)
	}
	assert.Equal(t, []ledger.OrderState{"pending", "held", "taken", "taken"}, states)
	mugs := history.Lines[1]
	assert.Equal(t, order.Lines[1], mugs.OrderLine)
	assert.Equal(t, []string{"hold", "extend", "confirm"}, operationsOf(mugs.Entries))
	assert.False(t, history.More)

	_, err = s.OrderHistory(t.Context(), s.id+"/none")
	assert.ErrorIs(t, err, client.ErrNotFound)
}

func TestAnEventsFollowUpsSayWhatBecameOfIt(t *testing.T) {
	s := newStockedShop(t)
	event := func(id string) ledger.Event { return s.event(id, "MUG", 0) }
	cart, otherCart, longer, paid := event("cart"), event("other cart"), event("longer"), event("paid")
	cart.HoldQuantity, otherCart.HoldQuantity = new(int64(1)), new(int64(1))
	longer.Extends, paid.Confirms = "cart", "cart"
	undo, undoAgain := event("undo"), event("undo again")
	undo.Reverses, undoAgain.Reverses = "in", "in"
	s.decide(cart, otherCart, longer, paid, undo, undoAgain)

	for id, want := range map[string][]string{"cart": {"extend", "confirm"}, "in": {"reverse"}, "other cart": nil} {
		answer, err := s.Event(t.Context(), client.EventQuery{SellerID: s.id, SKU: "MUG", EventID: id, FollowUps: true})
		require.NoError(t, err)
		assert.Equal(t, want, operationsOf(answer.FollowUps), id)
	}
	assert.Empty(t, s.outcome(cart).FollowUps)
}
