package e2e

import (
	"encoding/json"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/stockledger/stockledger/client"
	"github.com/stockledger/stockledger/ledger"
)

const twoMugsHeld = `{"holdSeconds":600,"lines":[{"sellerId":"acme","sku":"MUG","quantity":2}]}`

// postAndWait requires a status, and returns the outcomes.
func (d *daemon) postAndWait(status int, wait, events string) (outcomes []ledger.Outcome) {
	d.r.t.Helper()
	var receipt client.Receipt
	answer := d.answers(status, http.MethodPost, "/v1/events?wait="+wait, events)
	require.NoError(d.r.t, json.Unmarshal([]byte(answer.body), &receipt))
	for _, each := range receipt.Outcomes {
		outcomes = append(outcomes, each.Outcome)
	}
	return outcomes
}

func TestAnyServerGivesTheOutcomeOrSaysThatItIsPending(t *testing.T) {
	r := newFlow(t, 2)
	first, second := r.view(), r.start("serve", t.TempDir()).ready()
	processor := r.process()
	delivery := mug("in", 5).json()
	require.Equal(t, []ledger.Outcome{ledger.Accepted}, first.postAndWait(http.StatusOK, "1m", delivery))
	require.Equal(t, []ledger.Outcome{ledger.Duplicate}, second.postAndWait(http.StatusOK, "1m", delivery))

	processor.stop()
	conflictAndRepeat := "[" + mug("in", 6).json() + "," + delivery + "]"
	require.Equal(t, []ledger.Outcome{client.Pending, ledger.Duplicate},
		second.postAndWait(http.StatusAccepted, "200ms", conflictAndRepeat))
	pending := first.answers(http.StatusAccepted, http.MethodPut, "/v1/orders/%2F?wait=200ms", twoMugsHeld)
	require.Contains(t, pending.body, `"state":"pending"`)
	require.Contains(t, r.run(1, "order", "extend", "/", "--wait", "200ms").err, "still pending")

	r.processIn(processor.dir)
	require.Equal(t, []ledger.Outcome{ledger.Rejected, ledger.Duplicate},
		first.postAndWait(http.StatusOK, "1m", conflictAndRepeat))
	second.answers(http.StatusOK, http.MethodPut, "/v1/orders/%2F?wait=1m", twoMugsHeld)
	first.answers(http.StatusOK, http.MethodPost, "/v1/orders/%2F/release?wait=1m", "")
	second.answers(http.StatusConflict, http.MethodPut, "/v1/orders/%2F?wait=1m", twoMugsHeld)
	second.answers(http.StatusNotFound, http.MethodPost, "/v1/orders/none/confirm?wait=1m", "")
	second.answers(http.StatusUnprocessableEntity, http.MethodPut, "/v1/orders/empty", "")
}

func TestTheOrderCommand(t *testing.T) {
	r := newFlow(t, 2)
	r.process()
	r.view().postAndWait(http.StatusOK, "1m", mug("in", 5).json())

	require.Contains(t, r.ok("order", "place", "o1", "--wait", "1m", "--hold", "10m", "acme", "MUG", "2"), "held until")
	require.Regexp(t, `Open holds +1\nOrders +1 held\n`, r.ok("status"))
	require.Equal(t, [2]float64{1, 1}, [2]float64{r.server.metric("holds_open"), r.server.metric(`orders{state="held`)})
	require.Contains(t, r.ok("order", "confirm", "o1"), "Order o1: taken")
	require.Regexp(t, `acme +MUG +2`, r.ok("order", "show", "o1"))

	refused := r.run(5, "order", "place", "o2", "--wait", "1m", "acme", "MUG", "1", "acme", "MUG", "1@LHR")
	require.Regexp(t, `LHR +1 +below_minimum, with 0 available`, refused.out)
	require.Contains(t, r.run(2, "order", "place", "o3", "acme", "MUG").err, "three words")
	require.Contains(t, r.run(1, "order", "show", "o3").err, `no order "o3"`)
}

func TestAServerTakesOrdersAsSoonAsTheUpgradeHasEnded(t *testing.T) {
	r := releasedFlow(t, 1)
	r.process()
	server := r.view()
	conflict := "[" + mug("in", 5).json() + "," + mug("in", 6).json() + "]"
	outcomes := server.postAndWait(http.StatusOK, "1m", conflict) // format 1 has no entry for the second
	require.Equal(t, []ledger.Outcome{ledger.Accepted, ledger.Rejected}, outcomes)
	for _, method := range []string{http.MethodPut, http.MethodGet} {
		refused := server.answers(http.StatusUnprocessableEntity, method, "/v1/orders/o1", twoMugsHeld)
		require.Contains(t, refused.body, "stockledger upgrade")
	}
	r.ok("upgrade", "--execute")
	server.answers(http.StatusOK, http.MethodPut, "/v1/orders/o1?wait=1m", twoMugsHeld)
}
