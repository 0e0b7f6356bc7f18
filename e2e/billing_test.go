package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
)

func TestBillingExample(t *testing.T) {
	needs(t, "bash", "curl")
	r := newRig(t)
	out := tool(t, "", "env",
		"PATH="+filepath.Dir(binary)+":"+os.Getenv("PATH"),
		"STOCKLEDGER_BROKERS="+r.brokers,
		"STOCKLEDGER_FLOW="+string(r.name),
		"PROCESSOR="+loopback(freePorts(t, 1)),
		"../examples/billing/storm.sh")
	const story = `(?s)"accepted"\} 5\n.*"duplicate"\} 0\n.*rewinds.*"accepted"\} 0\n.*"duplicate"\} 10\n.*CLEAN`
	require.Regexp(t, story, out)
	require.Equal(t, map[string]int64{"eu:acct-17": 1999, "us:acct-17": 12000, "eu:acct-42": 799}, r.viewStock())

	consumer, invoice := filepath.Join(t.TempDir(), "billing"), writeFile(t, "invoice.jsonl", "")
	tool(t, "", "go", "build", "-o", consumer, "../examples/billing")
	consume := func(until string) {
		d := r.watch(exec.Command(consumer, "-brokers", r.brokers, "-flow", string(r.name), "-out", invoice), "")
		eventually(t, until+" is invoiced", func() bool { return strings.Contains(readFile(t, invoice), until) })
		d.kill()
	}
	consume("ch-1004")
	r.process()
	const lateCharge = `{"charge":"ch-1005","tenant":"eu","account":"acct-17","cents":100,"at":"2026-03-05"}`
	r.produce(r.kgo, &kgo.Record{Value: []byte(lateCharge)})
	consume("ch-1005")
	for _, charge := range []string{"ch-1001", "ch-1002", "rf-1002", "ch-1004", "ch-1005"} {
		require.Equal(t, 1, strings.Count(readFile(t, invoice), charge), charge)
	}
}
