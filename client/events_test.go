package client_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stockledger/stockledger/client"
	"github.com/stockledger/stockledger/cluster"
	"github.com/stockledger/stockledger/ledger"
)

func openSender(t *testing.T) *client.Sender {
	sender, err := client.OpenSender(t.Context(), client.SenderConfig{Kafka: cluster.Config{Brokers: brokers}})
	require.NoError(t, err)
	t.Cleanup(sender.Close)
	return sender
}

// eachWayToSend runs a test once through Kafka and once through the server.
func eachWayToSend(t *testing.T, test func(t *testing.T, s shop, send func(...ledger.Event) error)) {
	t.Run("Send", func(t *testing.T) {
		sender := openSender(t)
		test(t, newShop(t), func(events ...ledger.Event) error { return sender.Send(t.Context(), events...) })
	})
	t.Run("PostEvents", func(t *testing.T) {
		s := newShop(t)
		test(t, s, func(events ...ledger.Event) error {
			_, err := s.PostEvents(t.Context(), events...)
			return err
		})
	})
}

func TestAnEventArrivesAsItWasSent(t *testing.T) {
	eachWayToSend(t, func(t *testing.T, s shop, send func(...ledger.Event) error) {
		event := s.event("e\"\n1", "\ufffd", -4)
		event.Reference = "order 7"
		require.NoError(t, send())
		require.NoError(t, send(event))
		assert.Equal(t, event, s.outcome(event).Entry.Event)
	})
}

func TestOneBadEventStopsThemAll(t *testing.T) {
	eachWayToSend(t, func(t *testing.T, s shop, send func(...ledger.Event) error) {
		dated := func(at time.Time) ledger.Event {
			event := s.event("dated", "MUG", 1)
			event.EventTime = at
			return event
		}
		cases := []struct {
			event ledger.Event
			want  string
		}{
			{event: s.event("", "MUG", 1), want: "eventId is missing"},
			{event: s.event("e\xff", "MUG", 1), want: "not valid UTF-8"},
			{event: s.event("e\"\xff", "MUG", 1), want: "not valid UTF-8"},
			{event: s.event("e", strings.Repeat("x", ledger.MaxTextBytes+1), 1), want: "the limit is"},
			{event: dated(time.Time{}), want: "eventTime"},
			{event: dated(someDay.AddDate(10_000, 0, 0)), want: "eventTime"},
		}
		events := []ledger.Event{s.event("good", "MUG", 1)}
		for _, c := range cases {
			events = append(events, c.event)
		}

		err := send(events...)
		assert.ErrorIs(t, err, client.ErrBadRequest)
		assert.EqualError(t, err, "6 of 7 events are bad, so none was sent; events[1]: eventId is missing")
		var refused *client.BadEventsError
		require.ErrorAs(t, err, &refused)
		require.Len(t, refused.Bad, len(cases))
		for i, bad := range refused.Bad {
			assert.Equal(t, i+1, bad.Index)
			assert.Equal(t, ledger.Invalid, bad.Reason)
			assert.Contains(t, bad.Detail, cases[i].want)
		}

		// A key's events keep their order, so "good" would have come before this one.
		later := s.event("later", "MUG", 1)
		require.NoError(t, send(later))
		assert.EqualValues(t, 1, s.outcome(later).Entry.Seq)
	})
}

func TestASenderNeedsItsFlow(t *testing.T) {
	config := client.SenderConfig{Kafka: cluster.Config{Brokers: brokers}, Flow: "missing"}
	_, err := client.OpenSender(t.Context(), config)
	assert.ErrorIs(t, err, client.ErrNoFlow)
}

func TestSendFailsAfterItsContextEndsOrItsSenderCloses(t *testing.T) {
	sender := openSender(t)
	event := newShop(t).event("e1", "MUG", 1)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	assert.ErrorIs(t, sender.Send(ctx, event), context.Canceled)

	sender.Close()
	assert.Error(t, sender.Send(t.Context(), event))
}
