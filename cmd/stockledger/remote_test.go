package main

import (
	"context"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stockledger/stockledger/client"
)

func TestACommandWaitsAWhileForAServerThatIsNotReady(t *testing.T) {
	readyAfter := func(wait time.Duration) func(context.Context) (string, error) {
		readyAt := time.Now().Add(wait)
		return func(context.Context) (string, error) {
			if time.Now().Before(readyAt) {
				return "", &client.Problem{Status: http.StatusServiceUnavailable}
			}
			return "answer", nil
		}
	}
	synctest.Test(t, func(t *testing.T) {
		answer, err := ask(t.Context(), readyAfter(catchUpWait-time.Second))
		require.NoError(t, err)
		assert.Equal(t, "answer", answer)

		_, err = ask(t.Context(), readyAfter(catchUpWait+time.Second))
		assert.ErrorIs(t, err, client.ErrNotReady)
	})
}

func TestARequestThatTheServerFindsWrongIsWrongUsage(t *testing.T) {
	_, err := ask(t.Context(), func(context.Context) (string, error) {
		return "", &client.Problem{Status: http.StatusBadRequest}
	})
	assert.Equal(t, exitUsage, statusOf(err))
}

func TestAListAsksForNoMoreThanItsLimit(t *testing.T) {
	var asked []client.Paging
	endless := func(_ context.Context, paging client.Paging) (client.Page[int], error) {
		asked = append(asked, paging)
		return client.Page[int]{Items: make([]int, paging.Limit), NextCursor: "more"}, nil
	}
	items := 0
	for _, err := range listItems(t.Context(), &remote{limit: client.MaxPage + 5}, endless) {
		require.NoError(t, err)
		items++
	}
	assert.Equal(t, client.MaxPage+5, items)
	assert.Equal(t, []client.Paging{{Limit: client.MaxPage}, {Cursor: "more", Limit: 5}}, asked)
}
