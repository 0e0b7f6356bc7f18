package server

import (
	"net/http"
	"strings"
	"testing"

	"github.com/danielgtaylor/huma/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stockledger/stockledger/client"
	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/ledger"
)

const (
	mugFields    = `"sellerId":"acme","sku":"MUG","deltaQuantity":4,"eventTime":"2026-03-04T09:15:00Z"`
	mugWithID    = `{"eventId":"e1",` + mugFields + `}`
	mugWithoutID = `{` + mugFields + `}`
)

func problemOf(t *testing.T, err error) *huma.ErrorModel {
	t.Helper()
	var problem *huma.ErrorModel
	require.ErrorAs(t, err, &problem)
	return problem
}

func TestABodyIsOneEventOrAnArray(t *testing.T) {
	for body, want := range map[string]int{
		mugWithID:                               1,
		"\ufeff [" + mugWithID + "]":            1,
		"[" + mugWithID + "," + mugWithID + "]": 2,
		"[]":                                    0,
	} {
		events, err := decodeEvents(codec.Plain, []byte(body), codec.Headers{})
		require.NoError(t, err, body)
		assert.Len(t, events, want, body)
	}
}

func TestHeadersDescribeOnlyASingleEvent(t *testing.T) {
	headers := codec.Headers{ID: []byte("from-header")}
	events, err := decodeEvents(codec.Plain, []byte(mugWithoutID), headers)
	require.NoError(t, err)
	assert.Equal(t, "from-header", events[0].EventID)

	_, err = decodeEvents(codec.Plain, []byte("["+mugWithoutID+"]"), headers)
	assert.Equal(t, "eventId is missing", problemOf(t, err).Errors[0].Message)
}

func TestEveryBadEventIsNamed(t *testing.T) {
	_, err := decodeEvents(codec.Plain, []byte("["+mugWithID+","+mugWithoutID+",7]"), codec.Headers{})
	problem := problemOf(t, err)
	assert.Equal(t, http.StatusUnprocessableEntity, problem.Status)
	assert.Equal(t, "2 of 3 events are bad, so none was sent", problem.Detail)
	require.Len(t, problem.Errors, 2)
	assert.Equal(t, "body[1]", problem.Errors[0].Location)
	assert.Equal(t, ledger.Invalid, problem.Errors[0].Value)
	assert.Equal(t, "body[2]", problem.Errors[1].Location)

	_, err = decodeEvents(codec.Plain, []byte(mugWithoutID), codec.Headers{})
	assert.Equal(t, "body", problemOf(t, err).Errors[0].Location)
}

func TestAnArrayMustBeWholeAndWithinTheLimit(t *testing.T) {
	arrayOf := func(n int) []byte { return []byte("[" + strings.Repeat("1,", n-1) + "1]") }
	items, err := splitArray(arrayOf(client.MaxEvents))
	require.NoError(t, err)
	assert.Len(t, items, client.MaxEvents)

	_, err = splitArray(arrayOf(client.MaxEvents + 1))
	assert.Equal(t, http.StatusRequestEntityTooLarge, problemOf(t, err).Status)
	_, err = splitArray([]byte("[" + mugWithID))
	assert.Equal(t, http.StatusBadRequest, problemOf(t, err).Status)
}
