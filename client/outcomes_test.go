package client_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/stockledger/stockledger/client"
	"github.com/stockledger/stockledger/ledger"
)

// decide posts events, and returns each outcome with its reason and its entry's operation.
func (s shop) decide(events ...ledger.Event) (summaries []string) {
	outcomes, err := s.PostEventsAndWait(s.t.Context(), client.MaxWait, events...)
	require.NoError(s.t, err)
	for _, o := range outcomes {
		summaries = append(summaries, fmt.Sprintf("%s %s %s", o.Entry.Operation, o.Outcome, o.Reason))
	}
	return summaries
}

func TestEveryOperationHasItsOutcomeInOneCall(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	event := func(id string, change func(*ledger.Event)) ledger.Event {
		e := s.event(id, "MUG", 0)
		e.EventTime = someDay.AddDate(0, 0, 1)
		change(&e)
		return e
	}
	count := s.event("count", "MUG", 0)
	count.CountedQuantity = new(int64(10))
	events := []ledger.Event{
		count,
		s.event("seen by the count", "MUG", -1),
		event("sale", func(e *ledger.Event) { e.DeltaQuantity = -1 }),
		event("move", func(e *ledger.Event) { e.TransferQuantity, e.ToLocationID = new(int64(2)), "LHR" }),
		event("cart", func(e *ledger.Event) { e.HoldQuantity = new(int64(3)) }),
		event("longer", func(e *ledger.Event) { e.Extends = "cart" }),
		event("paid", func(e *ledger.Event) { e.Confirms, e.ConfirmQuantity = "cart", new(int64(2)) }),
		event("too late", func(e *ledger.Event) { e.Releases = "cart" }),
		event("undo", func(e *ledger.Event) { e.Reverses, e.EventTime = "move", someDay.AddDate(0, 0, 2) }),
	}
	require.Equal(t, []string{
		"count accepted ", "adjust accepted ", "adjust accepted ", "transfer accepted ", "hold accepted ",
		"extend accepted ", "confirm accepted ", "release rejected already_ended", "reverse accepted ",
	}, s.decide(events...))
	require.Equal(t, []string{
		"count duplicate ", "adjust duplicate ", "adjust duplicate ", "transfer duplicate ", "hold duplicate ",
		"extend duplicate ", "confirm duplicate ", "release duplicate already_ended", "reverse duplicate ",
	}, s.decide(events...))

	both := event("both", func(e *ledger.Event) { e.DeltaQuantity, e.HoldQuantity = 1, new(int64(1)) })
	_, err := s.PostEvents(t.Context(), both)
	require.ErrorIs(t, err, client.ErrBadRequest)
}

func TestAKnownIDWithOtherContentHasItsOwnOutcome(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	first, other := s.event("e1", "MUG", 5), s.event("e1", "MUG", 6)
	require.Equal(t, []string{"adjust accepted ", "adjust duplicate "}, s.decide(first, first))
	require.Equal(t, []string{"adjust rejected conflict", "adjust rejected conflict"}, s.decide(other, other))
}

func TestAskingAgainForAnOutcomeIsNeverThrottled(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	event := s.event("e1", "MUG", 5)
	s.decide(event)
	for range 100 {
		require.Equal(t, []string{"adjust duplicate "}, s.decide(event))
	}
}

func TestOneIDInManyLocationsIsNeitherThrottledNorMixedUp(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	delivery := func(location int, quantity int64) ledger.Event {
		e := s.event("po-1", "MUG", quantity)
		e.LocationID = fmt.Sprint("W", location)
		return e
	}
	const locations = 120
	for location := range locations {
		_, err := s.PostEvents(t.Context(), delivery(location, 100))
		require.NoError(t, err)
	}
	require.Equal(t, []string{"adjust rejected conflict"}, s.decide(delivery(7, 99)))

	query := client.EventQuery{SellerID: s.id, SKU: "MUG", EventID: "po-1", Wait: client.MaxWait}
	all, err := s.Event(t.Context(), query)
	require.NoError(t, err)
	require.Equal(t, "W0", all.Entry.LocationID)
	require.Len(t, all.Others, 100)
	require.True(t, all.More)

	for location, rejections := range map[string]int{"W7": 1, "W119": 0} {
		query.LocationID = location
		one, err := s.Event(t.Context(), query)
		require.NoError(t, err)
		require.Equal(t, location, one.Entry.LocationID)
		require.Empty(t, one.Others)
		require.Len(t, one.Rejections, rejections)
	}
}
