package e2e

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/stockledger/stockledger/replay"
)

func TestAReplayStaysWithinItsMemory(t *testing.T) {
	const phantoms, hugeStrays, memory = 250_000, 160, 128 << 20
	heavy(t)
	r := newFlow(t, 2)
	r.env = append(r.env, "STOCKLEDGER_MEMORY=128MiB")
	var strays []*kgo.Record
	for i := range phantoms {
		key := fmt.Appendf(nil, "acme:%d", i)
		strays = append(strays, &kgo.Record{Topic: r.name.Stock(), Key: key, Value: []byte("{}")})
	}
	huge := []byte(strings.Repeat("0123456789", 90_000))
	for i := range hugeStrays {
		strays = append(strays, &kgo.Record{Topic: r.name.Table(), Partition: 1, Key: huge[i:], Value: []byte("junk")})
	}
	for i := range hugeStrays / 8 {
		strays = append(strays, &kgo.Record{Topic: r.name.Stock(), Partition: 1, Key: huge[i:], Value: []byte("junk")})
	}
	r.produce(r.manual(), strays...)

	cmd, wait := r.launch("", "replay", "--publish", "--json")
	peak := peakUntilItEnds(t, cmd)
	got := wait()
	t.Logf("peak %d MiB", peak>>20)
	require.Less(t, peak, memory)
	var e replay.Evidence
	require.NoError(t, json.Unmarshal([]byte(got.out), &e), got.err)
	require.EqualValues(t, phantoms+hugeStrays/8, e.ChangedRows)
	require.EqualValues(t, hugeStrays, check(e, "entries_decode").Count)
}
