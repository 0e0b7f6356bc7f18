package client_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stockledger/stockledger/client"
	"github.com/stockledger/stockledger/cluster"
	"github.com/stockledger/stockledger/view"
)

// assertKind checks that the server answered with an error of one kind and of no other.
func assertKind(t *testing.T, want, err error) {
	t.Helper()
	kinds := []error{
		client.ErrNotFound, client.ErrNotReady, client.ErrThrottled, client.ErrDenied, client.ErrBadRequest,
	}
	assert.ErrorIs(t, err, want)
	for _, kind := range kinds {
		if !errors.Is(want, kind) {
			assert.NotErrorIs(t, err, kind)
		}
	}
	assert.ErrorAs(t, err, new(*client.Problem))
}

func problemOfKind(t *testing.T, want, err error) *client.Problem {
	t.Helper()
	assertKind(t, want, err)
	var problem *client.Problem
	require.ErrorAs(t, err, &problem)
	return problem
}

func TestWhatTheLedgerLacksIsNotFound(t *testing.T) {
	s := newShop(t)
	_, err := s.Stock(t.Context(), s.id, "MUG")
	assertKind(t, client.ErrNotFound, err)
	_, err = s.Event(t.Context(), client.EventQuery{SellerID: s.id, SKU: "MUG", EventID: "e1", Wait: time.Millisecond})
	assertKind(t, client.ErrNotFound, err)
	_, err = s.Replay(t.Context(), "none")
	assertKind(t, client.ErrNotFound, err)
}

func TestAWrongParameterIsNamedAndEndsAnIteration(t *testing.T) {
	var yielded []error
	tooMany := client.Paging{Limit: client.MaxPage + 1}
	for _, err := range newShop(t).AllStock(t.Context(), client.StockQuery{Paging: tooMany}) {
		yielded = append(yielded, err)
	}
	require.Len(t, yielded, 1)
	problem := problemOfKind(t, client.ErrBadRequest, yielded[0])
	assert.Equal(t, "query.limit", problem.Errors[0].Location)
	assert.ErrorContains(t, problem, "; query.limit: ")
}

func TestAWrongOrWeakTokenIsDenied(t *testing.T) {
	for _, token := range []string{"", "wrong", readToken} {
		c := connect(t, client.Config{Server: serverURL, Token: token})
		_, err := c.StartReplay(t.Context(), client.ReplayRequest{})
		assertKind(t, client.ErrDenied, err)
	}
}

func TestResendingIsThrottledWithATimeToWait(t *testing.T) {
	s := newShop(t)
	var err error
	for range 200 {
		_, err = s.PostEvents(t.Context(), s.event("e1", "MUG", 1))
		if err != nil {
			break
		}
	}
	assert.Equal(t, time.Second, problemOfKind(t, client.ErrThrottled, err).RetryAfter)
}

func TestAServerWithoutItsFlowIsNotReady(t *testing.T) {
	kafka := cluster.Config{Brokers: brokers}
	s, web := newServer(view.Config{Kafka: kafka, Flow: "missing", DataDir: t.TempDir(), Logger: quiet})
	ctx, stop := context.WithCancel(t.Context())
	ended := make(chan error, 1)
	go func() { ended <- s.Run(ctx, web) }()

	_, err := connect(t, client.Config{Server: web.URL(), Token: readToken}).Stock(ctx, "acme", "MUG")
	stop()
	assert.NoError(t, <-ended)
	assert.Equal(t, time.Second, problemOfKind(t, client.ErrNotReady, err).RetryAfter)
}
