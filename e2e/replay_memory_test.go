package e2e

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/procfs"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/stockledger/stockledger/replay"
)

// runMeasured runs a command, and returns the most memory that it had. The system's
// own figure for a child will not do: that starts at its parent's.
func (r *rig) runMeasured(args ...string) (got result, peakBytes uint64) {
	cmd, wait := r.launch("", args...)
	process, err := procfs.NewProc(cmd.Process.Pid)
	require.NoError(r.t, err)
	for {
		status, err := process.NewStatus()
		if err != nil || status.VmHWM == 0 { // it has ended
			return wait(), peakBytes
		}
		peakBytes = status.VmHWM
		time.Sleep(10 * time.Millisecond)
	}
}

func TestAReplayStaysWithinItsMemory(t *testing.T) {
	const phantoms, hugeStrays, memory = 300_000, 160, 128 << 20
	heavy(t)
	if _, err := procfs.Self(); err != nil {
		t.Skip("this needs /proc")
	}
	r := newFlow(t, 1)
	r.env = append(r.env, "STOCKLEDGER_MEMORY=128MiB")
	var strays []*kgo.Record
	for i := range phantoms {
		key := fmt.Appendf(nil, "acme:%d", i)
		strays = append(strays, &kgo.Record{Topic: r.name.Stock(), Key: key, Value: []byte("{}")})
	}
	huge := []byte(strings.Repeat("0123456789", 90_000))
	for i := range hugeStrays {
		strays = append(strays, &kgo.Record{Topic: r.name.Table(), Key: huge[i:], Value: []byte("junk")})
	}
	for i := range hugeStrays / 8 {
		strays = append(strays, &kgo.Record{Topic: r.name.Stock(), Key: huge[i:], Value: []byte("junk")})
	}
	r.produce(r.manual(), strays...)

	got, peak := r.runMeasured("replay", "--publish", "--json")
	t.Logf("peak %d MiB", peak>>20)
	require.Less(t, peak, uint64(memory))
	var e replay.Evidence
	require.NoError(t, json.Unmarshal([]byte(got.out), &e), got.err)
	require.EqualValues(t, phantoms+hugeStrays/8, e.ChangedRows)
	require.EqualValues(t, hugeStrays, check(e, "entries_decode").Count)
}
