package e2e

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// These things happen while no processor is running to notice them.

func TestALoopTopicThatIsLostBeforeTheFirstStartLosesNoEarlierID(t *testing.T) {
	r := newRig(t)
	r.createTopic(r.input, 1)
	earlier := mug("earlier", -2)
	r.produce(r.kgo, records(earlier)...)
	r.ok("init", "--start-offsets", "latest")
	posted := mug("posted", 7)
	r.view().answers(http.StatusAccepted, http.MethodPost, "/v1/events", posted.json())

	r.deleteTopic(r.name.Loop())
	r.createTopic(r.name.Loop(), 1, "retention.ms", "-1", "unclean.leader.election.enable", "false")
	r.produce(r.kgo, records(earlier)...)
	r.process().says("run `stockledger init`")
	r.ok("init")
	eventually(t, "the posted event's loss is known", func() bool { return len(r.status().LostInput) > 0 })
	eventually(t, "the server takes it again", func() bool {
		return r.server.call(http.MethodPost, "/v1/events", posted.json()).status == http.StatusAccepted
	})
	r.expect(posted)
	r.exact()
	r.clean()
}

func TestNoVerdictBelievesOffsetsThatAnOwnerWouldGoBackFrom(t *testing.T) {
	r, cluster := onEmbedded(t)
	r.init(1)
	d := r.process()
	r.sendEach("before", 6, 1)
	r.drained()
	d.stop()
	hasLag := func(want int64) {
		t.Helper()
		eventually(t, "the lag is true", func() bool { return r.status().Lag == want })
	}

	cluster.cutTail(r.input, 0, 3)
	r.sendEach("after", 3, 10)
	hasLag(3)
	require.Contains(t, r.run(1, "replay").out, "has since been cut back to 3")
	require.Contains(t, r.run(1, "set-aside", "0:3").err, "Start a processor")
	d = r.processIn(d.dir)
	eventually(t, "the new events count", func() bool { return d.outcomes("accepted") == 3 })
	r.exact()
	d.stop()

	r.sendEach("skipped", 2, 100)
	r.commitEnds(r.name.Group())
	hasLag(2)
	r.deleteHead(r.input, 0, 8)
	hasLag(2)
}

func TestAStockTopicThatWasMadeAnewIsAProblemUntilItIsFilled(t *testing.T) {
	r := smallLedger(t)
	r.deleteTopic(r.name.Stock())
	r.ok("init")
	r.process().ready()
	r.view()
	eventually(t, "the status says so", func() bool {
		return strings.Contains(r.ok("status"), "the stock topic was made anew")
	})
	r.replay(0, "--publish")
	eventually(t, "the flow is healthy", func() bool { return r.status().Healthy })
}
