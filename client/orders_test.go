package client_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/stockledger/stockledger/client"
	"github.com/stockledger/stockledger/cluster"
	"github.com/stockledger/stockledger/ledger"
)

// newStockedShop has five mugs and five jugs.
func newStockedShop(t *testing.T) shop {
	t.Parallel()
	s := newShop(t)
	s.decide(s.event("in", "MUG", 5), s.event("in", "JUG", 5))
	return s
}

// order asks for one jug and some mugs.
func (s shop) order(name string, mugs, holdSeconds int64) ledger.OrderRequest {
	lines := []ledger.OrderLine{{SellerID: s.id, SKU: "JUG", Quantity: 1}, {SellerID: s.id, SKU: "MUG", Quantity: mugs}}
	return ledger.OrderRequest{OrderID: s.id + name, HoldSeconds: holdSeconds, Lines: lines}
}

// expect makes a request, and requires its state and, if it is refused, its reason.
func (s shop) expect(request ledger.OrderRequest, state ledger.OrderState, reason ledger.Reason) client.OrderAnswer {
	s.t.Helper()
	answer, err := s.RequestOrder(s.t.Context(), request, client.MaxWait)
	if reason == "" {
		require.NoError(s.t, err)
	} else {
		require.ErrorIs(s.t, err, client.ErrRefused)
	}
	require.Equal(s.t, state, answer.State)
	require.Equal(s.t, reason, answer.Reason)
	return answer
}

func actionOn(order ledger.OrderRequest, action ledger.OrderAction) ledger.OrderRequest {
	return ledger.OrderRequest{OrderID: order.OrderID, Action: action}
}

func (s shop) awaitMugs(quantity, held int64) {
	require.Eventually(s.t, func() bool {
		stock, err := s.Stock(s.t.Context(), s.id, "MUG")
		return err == nil && stock.Quantity == quantity && stock.Held == held
	}, time.Minute, pollInterval)
}

func TestEachStepOfACheckoutCanBeRepeated(t *testing.T) {
	s := newStockedShop(t)
	order := s.order("/1", 2, 600)
	held := s.expect(order, ledger.OrderHeld, "")
	require.Equal(t, held, s.expect(order, ledger.OrderHeld, ""))
	s.awaitMugs(5, 2)

	extension := actionOn(order, ledger.ExtendOrder)
	extension.HoldSeconds = 3600
	s.expect(extension, ledger.OrderHeld, "")
	extended := s.expect(extension, ledger.OrderHeld, "")
	require.Equal(t, time.Hour, extended.ExpiresAt.Sub(extended.UpdatedAt), "two extensions do not add up")
	extension.EventTime = someDay
	extended = s.expect(extension, ledger.OrderHeld, "")
	require.Equal(t, extended, s.expect(extension, ledger.OrderHeld, ""))

	s.expect(actionOn(order, ledger.ConfirmOrder), ledger.OrderTaken, "")
	s.expect(actionOn(order, ledger.ConfirmOrder), ledger.OrderTaken, "")
	s.expect(order, ledger.OrderTaken, "")
	s.expect(extension, ledger.OrderTaken, ledger.AlreadyEnded)
	s.expect(actionOn(order, ledger.ReleaseOrder), ledger.OrderTaken, ledger.AlreadyEnded)
	s.awaitMugs(3, 0)

	shown, err := s.Order(t.Context(), order.OrderID)
	require.NoError(t, err)
	require.Equal(t, ledger.OrderTaken, shown.State)
	require.Equal(t, order.Lines, shown.Lines)
}

func TestARefusedOrderNamesTheLineAtFault(t *testing.T) {
	s := newStockedShop(t)
	greedy := s.order("greedy", 6, 0)
	refused := s.expect(greedy, ledger.OrderRefused, ledger.BelowMinimum)
	fault := ledger.LineFault{OrderLine: greedy.Lines[1], Reason: ledger.BelowMinimum, Available: 5}
	require.Equal(t, []ledger.LineFault{fault}, refused.Faults)
	s.expect(actionOn(greedy, ledger.ConfirmOrder), ledger.OrderRefused, ledger.AlreadyEnded)

	s.expect(s.order("modest", 1, 0), ledger.OrderTaken, "")
	s.expect(s.order("modest", 2, 0), ledger.OrderRefused, ledger.Conflict)
	s.awaitMugs(4, 0)
}

func TestAnOrderThatHasEndedOtherwiseIsNoSuccess(t *testing.T) {
	s := newStockedShop(t)
	abandoned := s.order("abandoned", 1, 1)
	s.expect(abandoned, ledger.OrderHeld, "")

	late := s.order("late", 1, 600)
	_, err := s.ConfirmOrder(t.Context(), late.OrderID)
	require.ErrorIs(t, err, client.ErrNotFound)
	_, err = s.Order(t.Context(), late.OrderID)
	require.ErrorIs(t, err, client.ErrNotFound)
	s.expect(actionOn(late, ledger.ReleaseOrder), ledger.OrderReleased, "")
	s.expect(late, ledger.OrderReleased, ledger.AlreadyEnded)

	require.Eventually(t, func() bool {
		answer, err := s.Order(t.Context(), abandoned.OrderID)
		return err == nil && answer.State == ledger.OrderExpired
	}, time.Minute, pollInterval)
	s.expect(abandoned, ledger.OrderExpired, ledger.Expired)
	s.expect(actionOn(abandoned, ledger.ConfirmOrder), ledger.OrderExpired, ledger.Expired)
	s.awaitMugs(5, 0)
}

func TestASenderSendsNoOrderIfOneIsBad(t *testing.T) {
	s := newStockedShop(t)
	sender, err := client.OpenSender(t.Context(), client.SenderConfig{Kafka: cluster.Config{Brokers: brokers}})
	require.NoError(t, err)
	defer sender.Close()

	bad := s.order("bad", 0, 0)
	var badOrders *client.BadEventsError
	require.ErrorAs(t, sender.SendOrders(t.Context(), s.order("unsent", 1, 0), bad), &badOrders)
	require.Equal(t, 1, badOrders.Bad[0].Index)
	_, err = s.PlaceOrder(t.Context(), bad)
	require.ErrorIs(t, err, client.ErrBadRequest)

	order := s.order("sent", 2, 600)
	require.NoError(t, sender.SendOrders(t.Context(), order, actionOn(order, ledger.ConfirmOrder)))
	s.awaitMugs(3, 0)
}
