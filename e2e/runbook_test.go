package e2e

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
)

func TestRunbookBringsBackDeletedTopics(t *testing.T) {
	r := newFlow(t, 2)
	d := r.process()
	roundRobin := r.producer(kgo.RecordPartitioner(kgo.RoundRobinPartitioner()))
	r.produce(roundRobin, append(r.traffic(200), &kgo.Record{Value: []byte("junk")})...)
	r.drained()
	d.stop()
	for _, topic := range []string{r.name.Stock(), r.name.Rejected(), r.name.Loop(), r.name.Evidence()} {
		r.deleteTopic(topic)
	}
	r.process().refuses("does not exist", "#a-topic-is-missing")

	r.createTopic(r.name.Stock(), 2, "cleanup.policy", "compact")
	r.createTopic(r.name.Rejected(), 2, "cleanup.policy", "compact")
	r.createTopic(r.name.Loop(), 2, "retention.ms", "-1", "unclean.leader.election.enable", "false")
	r.createTopic(r.name.Evidence(), 1, "retention.ms", "-1", "unclean.leader.election.enable", "false")
	r.ok("rewind", "--to-earliest", "--execute")
	r.processIn(d.dir)
	r.drained()
	require.True(t, r.replay(0, "--publish").Published)
	r.exact()
	require.EqualValues(t, 1, r.clean().Rejected)
}

func TestRunbookMovesToANewFlow(t *testing.T) {
	needs(t, "bash", "kcat", "jq")
	r := smallLedger(t)
	old := string(r.name)
	r.deleteTopic(r.name.Table())
	r.send(mug("e3", 5), mug("e1", 2).of("CUP"))

	r.rename(old + "a")
	r.input = old + ".events.v1"
	r.ok("init", "--input-topic", r.input)
	r.process()
	r.exact()

	openingScript := regexp.MustCompile("(?s)```sh\n(kcat [^`]*opening.json[^`]*)```")
	script := openingScript.FindStringSubmatch(readFile(t, "../docs/runbook.md"))[1]
	script = strings.NewReplacer("inventory2", old+"b", "inventory", old, "stockledger ", binary+" ").Replace(script)
	tool(t, script, "env", "-C", t.TempDir(), "STOCKLEDGER_BROKERS="+r.brokers, "bash", "-eo", "pipefail")
	r.name = r.name[:len(old)] + "b"
	r.server = nil
	r.process()
	r.exact()
}
