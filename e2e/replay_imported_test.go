package e2e

import (
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/stockledger/stockledger/internal/changelog"
	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/replay"
	"github.com/stockledger/stockledger/revert"
)

// importedCopy returns a new flow that has the rig's history and model. No processor of it runs yet.
func (r *rig) importedCopy(partitions int) *rig {
	dir := r.t.TempDir()
	r.exportTo(dir)
	next := r.successor()
	next.importFrom(dir, "--partitions", strconv.Itoa(partitions))
	return next
}

func TestWhatWasSetAsideStaysSoAfterAMove(t *testing.T) {
	old := newFlow(t, 1)
	processor := old.process()
	input := old.expect(mug("e1", 10))
	old.produce(old.kgo, input...)
	old.drained()
	stray := &kgo.Record{Topic: old.name.Table(), Value: []byte("junk")}
	old.produce(old.manual(), stray)
	copied := naming(input[0], old.forged(mug("e1", 10), 2, 20))
	old.commit(copied)
	old.ok("set-aside", position(stray), position(copied), "--reason", "a copy", "--execute")
	old.drained()
	oldReplay := old.replay(0)
	processor.stop()

	r := old.importedCopy(3)
	r.process()
	status := r.awaitAlarms()
	require.Nil(t, status.LastReplay)
	require.Regexp(t, `Import +3 records from flow `+string(old.name), r.ok("status"))
	require.Contains(t, r.ok("evidence"), oldReplay.ID)
	require.Contains(t, r.ok("evidence", oldReplay.ID), "of flow "+string(old.name))

	e := r.clean()
	require.EqualValues(t, 3, e.ImportedEntries)
	require.Len(t, e.SetAside, 1)
	require.Equal(t, map[string]int64{"acme:MUG": 10}, r.viewStock())
	planned := asJSON[revert.Report](r, 0, "revert", "--seller", "acme")
	require.Equal(t, []int64{1, 1}, []int64{planned.Entries(revert.ToReverse), planned.Entries(revert.AlreadyReversed)})
	require.Len(t, planned.Groups, 2, "the event that undid the copy is left out")
}

func TestAFalseEntryDoesNotPassForImported(t *testing.T) {
	old := newFlow(t, 1)
	processor := old.process()
	input := old.expect(mug("e1", 6))
	old.produce(old.kgo, input...)
	old.drained()
	processor.stop()

	r := old.importedCopy(1)
	r.process()
	r.send(mug("e1", 6))
	r.drained()
	require.EqualValues(t, 1, r.clean().Duplicates)

	forged := naming(input[0], r.forged(mug("x", 1000), 2, 1006))
	header := changelog.ImportedHeader(changelog.Birth{Generation: 1, Number: 2}.Append(nil))
	forged.Headers = []kgo.RecordHeader{{Key: header.Key, Value: header.Value}}
	r.commit(forged)
	require.Equal(t, []string{replay.CheckEntrySource}, r.namesRecord(forged).FailedChecks)
	require.Contains(t, r.ok("set-aside", position(forged), "--reason", "forged", "--execute"), "to be undone")
	r.exact()
	require.EqualValues(t, 1, r.clean().ImportedEntries)
}

func TestNothingIsReplayedUntilAnImportHasFinished(t *testing.T) {
	old, dir := smallLedger(t), t.TempDir()
	old.exportTo(dir)
	r := old.successor()
	r.importFrom(dir, "--partial")
	for _, command := range []string{"replay", "set-aside 0:0", "settle-losses", "revert --seller acme"} {
		require.Contains(t, r.run(1, strings.Fields(command)...).err, flow.ErrImporting.Error())
	}
	r.server = r.start("serve", t.TempDir(), "--replay-every", "1s")
	eventually(t, "the server finds its flow", func() bool {
		return r.server.call(http.MethodGet, "/v1/status", "").status == http.StatusOK
	})
	require.Regexp(t, `NEEDS ATTENTION\nImport +not finished`, r.ok("status"))
	refused := r.server.answers(http.StatusServiceUnavailable, http.MethodPost, "/v1/replays", "{}")
	require.Contains(t, refused.body, "import is not finished")

	r.importFrom(dir)
	eventually(t, "a scheduled replay is clean", func() bool {
		return r.server.metric("replay_last_clean_timestamp_seconds") > 0
	})
	require.Zero(t, r.server.metric(`replay_evidence_total{verdict="incomplete"}`))
}
