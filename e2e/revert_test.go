package e2e

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/stockledger/stockledger/client"
	"github.com/stockledger/stockledger/revert"
)

func TestRevertOnAFlowThatTookOverItsTopic(t *testing.T) {
	r, _, init := takenOver(t, 30)
	r.ok(init...)
	r.process()
	r.produce(r.kgo, r.orders(30, 10)...)
	const badOrder = `{"line":"=bad\u001b[2J","placed":"2026-03-04 10:15:00","item":{"code":"K1","qty":1000}}`
	r.produce(r.kgo, kgo.StringRecord(badOrder))
	r.drained()
	untouched := r.spans(r.input)

	require.Contains(t, r.run(2, "revert", "--execute").err, "needs a filter")
	require.Contains(t, r.run(2, "revert", "--seller", "acme", "--sku", "", "--execute").err, "--sku is empty")
	require.Contains(t, r.run(2, "revert", "--seller", "acme", "--id", "", "--execute").err, "id is empty")
	planned := r.ok("revert", "--id-prefix", "=bad")
	require.Contains(t, planned, "Units to put back in stock: 1,000.")
	require.NotContains(t, planned, "\x1b")
	require.Regexp(t, `(?m)^\d+ left: opening stock`, r.run(5, "revert", "--seller", "acme").out)
	require.Contains(t, r.ok("revert", "--past", "--json"), "[]")

	listed := r.ok("revert", "--id-prefix", "=bad", "--reason", "deploy 412", "--execute", "--csv")
	require.Regexp(t, `^status,.*\r?\nreversed,acme,K1,,,,"'.*bad.*,-1000,0,1000,0,\r?\n$`, listed)
	repeated := asJSON[revert.Report](r, 0, "revert", "--id-prefix", "=bad", "--execute")
	require.EqualValues(t, 1, repeated.Entries(revert.AlreadyReversed))
	require.Equal(t, untouched, r.spans(r.input))
	r.exact()

	require.Regexp(t, `1 reversed, 0 left .* deploy 412`, r.ok("revert", "--past"))
	r.clean()
	require.Empty(t, r.status().Problems)
	require.NotContains(t, r.ok("evidence"), repeated.ID)
}

func TestRevertShowsWhatATransferMovesAndSaysWhenNothingMatches(t *testing.T) {
	r := newFlow(t, 1)
	r.process()
	const transfer = `"transferQuantity":5,"locationId":"LHR","toLocationId":"MAN"`
	r.produce(r.kgo, operationVia(0, "MUG", "move", transfer))
	r.drained()

	planned := r.ok("revert", "--id", "move", "--id", "other")
	require.Contains(t, planned, `1 applied entry matches --id "move" --id "other"`)
	require.Contains(t, planned, "acme MUG, seq 1: move, 5 from LHR to MAN\n")
	require.Contains(t, planned, "Units to move back: 5.")
	require.Regexp(t, `toLocationId.*\n.*,MUG,LHR,MAN,.*,0,5,0,5,`, r.ok("revert", "--seller", "acme", "--csv"))
	require.Contains(t, r.ok("revert", "--seller", "acme", "--execute"), "Units moved back: 5.")
	require.Contains(t, r.ok("revert", "--seller", "acme", "--execute"), "1 already reversed")

	for _, execute := range []string{"--execute=false", "--execute"} {
		misspelt := r.run(1, "revert", "--seller", "acne", execute)
		require.Equal(t, "No applied entry matches --seller \"acne\". Nothing was reversed.\n", misspelt.out)
	}
}

func TestRevertNeedsTheUpgradeAndThenUndoesEntriesOfFormat1(t *testing.T) {
	r := releasedFlow(t, 1)
	require.Contains(t, r.run(1, "revert", "--seller", "acme").err, "stockledger upgrade")

	processor := r.process()
	r.send(mug("good", 4))
	r.produce(r.kgo, records(mug("bad", 400))...)
	r.drained()
	processor.stop()
	r.ok("upgrade", "--execute")
	r.process()
	require.Contains(t, r.ok("revert", "--id-prefix", "bad", "--execute"), "1 reversed, 0 left")
	require.Equal(t, r.stock, r.changelogStock())
}

func (d *daemon) startRevert(body string) (location string) {
	return d.answers(http.StatusAccepted, http.MethodPost, "/v1/reverts", body).header.Get("Location")
}

func (d *daemon) awaitRevert(location string) (run client.Revert) {
	eventually(d.r.t, "the revert ends", func() bool {
		run = get[client.Revert](d, location)
		return run.State != client.RevertRunning
	})
	return run
}

func TestAnotherServerFollowsARevertWhoseServerStops(t *testing.T) {
	r := newFlow(t, 1)
	r.process()
	r.produce(r.kgo, records(mug("bad", 400))...)
	r.drained()
	p := r.proxy()
	first, other := r.start("serve", t.TempDir(), p.flag()).ready(), r.view()
	const filter = `{"eventIds":["bad"]}`

	_, release := p.hold(before(kmsg.OffsetFetch))
	location := first.startRevert(filter)
	first.startReplay("")
	first.answers(http.StatusTooManyRequests, http.MethodPost, "/v1/reverts/preview", filter)
	require.Equal(t, client.RevertRunning, get[client.Revert](other, location).State)
	first.stop()
	release(true)
	stopped := other.awaitRevert(location)
	require.Equal(t, client.RevertFailed, stopped.State)
	require.Contains(t, stopped.Error, "stopped before its end")

	require.Equal(t, client.RevertDone, other.awaitRevert(other.startRevert(filter)).State)
	require.Zero(t, r.changelogStock()[mug("bad", 400).key()])
}
