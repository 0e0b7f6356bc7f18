package client_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stockledger/stockledger/client"
	"github.com/stockledger/stockledger/revert"
)

func (s shop) revertAndWait(request client.RevertRequest) client.Revert {
	run, err := s.StartRevert(s.t.Context(), request)
	require.NoError(s.t, err)
	require.Equal(s.t, client.RevertRunning, run.State)
	require.Eventually(s.t, func() bool {
		run, err = s.Revert(s.t.Context(), run.ID)
		return err != nil || run.State != client.RevertRunning
	}, time.Minute, pollInterval)
	require.NoError(s.t, err)
	return run
}

// callRaw sends what a Client would not.
func callRaw(t *testing.T, method, path, token, body string) (status int, answer []byte) {
	request, err := http.NewRequestWithContext(t.Context(), method, serverURL+path, strings.NewReader(body))
	require.NoError(t, err)
	request.Header.Set("Authorization", "Bearer "+token)
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	answer, err = io.ReadAll(response.Body)
	require.NoError(t, err)
	return response.StatusCode, answer
}

func TestARevertReversesWhatItsPreviewShowedAndNothingLater(t *testing.T) {
	s := newShop(t)
	s.record(s.event("good", "MUG", 1), s.event("bad-1", "MUG", 20), s.event("bad-2", "TEA", -300))
	filter := client.RevertFilter{SellerID: s.id, IDPrefix: "bad-", AcceptedFrom: "1h"}
	preview, err := s.PreviewRevert(t.Context(), filter, nil)
	require.NoError(t, err)
	require.Equal(t, fmt.Sprintf("[{%[1]s MUG 1 -20} {%[1]s TEA 1 300}]", s.id), fmt.Sprint(preview.SKUs))
	s.record(s.event("bad-later", "MUG", 4000))

	request := client.RevertOf(preview)
	request.RunBy = "the night shift"
	done := s.revertAndWait(request)
	require.Equal(t, client.RevertDone, done.State)
	require.Equal(t, "300 20 1", fmt.Sprint(done.Added, done.Removed, *done.MatchedLater))
	require.Contains(t, done.RunBy, "the night shift")
	repeated := s.revertAndWait(request)
	require.Equal(t, "0 0 1", fmt.Sprint(repeated.Added, repeated.Removed, *repeated.MatchedLater))
	require.EqualValues(t, 2, repeated.Entries(revert.AlreadyReversed))

	listed := fieldOfEach(t, s.AllReverts(t.Context(), client.Paging{Limit: 1}), func(r client.Revert) string {
		return r.ID
	})
	require.Equal(t, []string{repeated.ID, done.ID}, listed[:2])
	stored, err := json.Marshal(done.Report)
	require.NoError(t, err)
	_, record := callRaw(t, http.MethodGet, "/v1/reverts/"+done.ID+"/record", readToken, "")
	require.Equal(t, string(stored), string(record))
	_, err = s.Replay(t.Context(), done.ID)
	require.ErrorIs(t, err, client.ErrNotFound)
}

func TestNoWrongRequestStartsARevertOrAPreview(t *testing.T) {
	refuses := func(path, members string) {
		status, answer := callRaw(t, http.MethodPost, path, writeToken, `{"idPrefix":"nobody's",`+members+"}")
		assert.Contains(t, []int{http.StatusBadRequest, http.StatusUnprocessableEntity}, status,
			"%s %s: %s", path, members, answer)
	}
	for _, path := range []string{"/v1/reverts", "/v1/reverts/preview"} {
		status, _ := callRaw(t, http.MethodPost, path, readToken, `{"idPrefix":"nobody's"}`)
		assert.Equal(t, http.StatusForbidden, status, path)
		status, _ = callRaw(t, http.MethodPost, path, writeToken, `{}`)
		assert.Equal(t, http.StatusUnprocessableEntity, status, path)
		for _, members := range []string{
			`"sellerId":""`, `"sellerId":null`, `"SKU":""`, `"reference":" \t"`, `"seller":"acme"`, `"seller":null`,
			`"acceptedTo":""`, `"acceptedTo":" "`, `"acceptedTo":"ago"`, `"acceptedTo":"0001-01-01T00:00:00Z"`,
			`"eventIds":[]`, `"eventIds":null`, `"eventIds":[""]`, `"eventIds":[null]`, `"eventIds":["e1"," "]`,
			`"offsets":[]`, `"offsets":null`, `"offsets":[{"topic":"other-table","partition":0,"from":0,"to":0}]`,
		} {
			refuses(path, members)
		}
	}
	refuses("/v1/reverts", `"acceptedTo":"2h"`)
}
