package e2e

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
)

// devRig is for `dev`, which brings its own broker.
func devRig(t *testing.T) *rig {
	t.Parallel()
	return unconnectedRig(t, "inventory")
}

var devBroker = regexp.MustCompile(`Kafka +(127\S+)`)

func (r *rig) dev(dir string, args ...string) *daemon {
	r.server = r.start("dev", dir, append(args, "--kafka-listen", "127.0.0.1:0")...).ready()
	r.server.says("In another terminal")
	r.connect(devBroker.FindStringSubmatch(r.server.log())[1])
	return r.server
}

func TestDevSurvivesKills(t *testing.T) {
	long(t)
	r := devRig(t)
	dir := t.TempDir()
	for round := range 6 {
		d := r.dev(dir)
		var file strings.Builder
		events := r.generate(8000)
		for _, e := range events {
			fmt.Fprintln(&file, e.json())
		}
		r.ok("send", writeFile(t, "events.jsonl", file.String()))
		r.expect(events...)
		if round == 3 {
			r.exact()
			d.stop()
		}
		d.kill()
	}
	r.dev(dir)
	r.exact()
	r.clean()
}

func TestTheDemoHasItsOwnLedger(t *testing.T) {
	r := devRig(t)
	dir := t.TempDir()
	d := r.dev(dir, "--demo")
	eventually(t, "the demo has every outcome", func() bool {
		return min(d.outcomes("accepted"), d.outcomes("duplicate"), d.outcomes("rejected")) > 0
	})
	eventually(t, "the demo has an open hold and a refused order", func() bool {
		holds := d.call(http.MethodGet, "/v1/stock/demo-outdoor/TENT-2P/holds", "")
		order := d.call(http.MethodGet, "/v1/orders/demo-too-many-tents", "")
		return strings.Contains(holds.body, "abandoned-cart") && strings.Contains(order.body, `"refused"`)
	})
	suggestions := regexp.MustCompile(`(?m)^  \S+/stockledger (.*)$`).FindAllStringSubmatch(d.log(), -1)
	require.Len(t, suggestions, 10)
	for _, suggestion := range suggestions {
		require.NotEmpty(t, r.ok(strings.Fields(suggestion[1])...))
	}
	d.stop()
	r.dev(dir)
	require.Empty(t, r.viewStock())
}

// The archive is a data folder of format 1, without its local stores. It is
// never made again: each release must open it.
func TestStoredDataKeepsOpening(t *testing.T) {
	r := devRig(t)
	dir := t.TempDir()
	tool(t, "", "tar", "-xzf", "testdata/dev-v1.tar.gz", "-C", dir)
	r.dev(dir)
	require.Equal(t, map[string]int64{"acme:MUG": 13, "acme:CUP": 2}, r.viewStock())
	require.Equal(t, map[string]int{"below_minimum": 1, "malformed": 1}, r.reasons())
	require.Contains(t, r.ok("evidence"), "repaired")
	r.produce(r.kgo, records(mug("e1", 4))...)
	r.drained()
	require.EqualValues(t, 2, r.clean().Duplicates)

	// This flow has an opening stock, a mapping and a dedupe horizon.
	r.server.stop()
	r.rename("taken")
	r.dev(dir)
	r.produce(r.kgo, &kgo.Record{Value: []byte(strings.Replace(mug("late", 1).json(), "deltaQuantity", "qty", 1))})
	require.Equal(t, map[string]int{"too_old": 1}, r.reasons())
	require.Equal(t, map[string]int64{"acme:MUG": 14}, r.viewStock())
	r.clean()
}
