package main

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stockledger/stockledger/client"
	"github.com/stockledger/stockledger/cluster"
	"github.com/stockledger/stockledger/replay"
)

func TestTextThatATerminalWouldObeyIsEscaped(t *testing.T) {
	assert.Equal(t, `é "mug"`, safe(`é "mug"`))
	assert.Equal(t, `"\x1b[2J"`, safe("\x1b[2J"))
	assert.Equal(t, `"\xff"`, safe("\xff"))
	assert.Equal(t, "one  line\n"+`"\a"`, safeLines("one\tline\n\a"))
	assert.Equal(t, `"é\u202e\udb40\udc01"`, safeJSON([]byte("\"é\u202e\U000e0001\"")))
}

func TestCountsAgreeWithTheirNouns(t *testing.T) {
	assert.Equal(t, "0 rows", count(0, "row"))
	assert.Equal(t, "1 row", count(1, "row"))
	assert.Equal(t, "1,200 entries", countAs(1200, "entry", "entries"))
}

func TestTheReportOfAReplayThatFoundDrift(t *testing.T) {
	fault := replay.Fault{Key: "acme:MUG", Topic: "stock", Offset: 4, Detail: "wrong"}
	change := replay.Change{
		Copy:     "table",
		SellerID: "acme",
		SKU:      "MUG",
		Problem:  "missing",
		After:    &replay.Row{Quantity: 3, Seq: 2},
	}
	evidence := replay.Evidence{
		ID:            "r1",
		Flow:          "inventory",
		RunBy:         "ops",
		Verdict:       replay.Drift,
		Meaning:       "3 rows differ from the history, and the repair is not confirmed",
		Advice:        "Publish again.",
		HistorySHA256: "5df6",
		PublishNote:   "no processor took it",
		EventsRead:    2,
		KeysChecked:   1,
		Lost:          []cluster.Span{{Topic: "input", From: 5, To: 8}},
		Checks: []replay.Check{
			{Name: "seq", Result: replay.Passed, Detail: "no gaps"},
			{Name: "table", Result: replay.Drifted, Count: 3, Runbook: "the runbook", Faults: []replay.Fault{fault}},
		},
		ChangedRows: 3,
		Changes:     []replay.Change{change},
	}
	var out strings.Builder
	require.NoError(t, printReport(&out, format{}, &evidence))
	assert.Equal(t, `DRIFT: 3 rows differ from the history, and the repair is not confirmed.

Publish again.

Replay     r1 of flow inventory (publish), by ops, in 0.0 s
Scope      everything
History    2 entries of 1 key, 0 applied
Input      0 duplicates, 0 rejected, 0 being forwarded
Lost       input partition 0, offsets 5 to 7: Kafka no longer holds it, and it may not have counted
SHA-256    5df6
Published  false: no processor took it

passed  seq    no gaps
DRIFT   table  3 faults: see the runbook
               key "acme:MUG", stock partition 0 offset 4: wrong

copy   sellerId  sku  problem  before  after
table  acme      MUG  missing  none    3 (seq 2)
…and 2 more rows
`, out.String())
}

func TestTheStatusOfAFlowInAStorm(t *testing.T) {
	storm := client.Storm{Redelivered: 1, Resent: 9, Sellers: []client.SellerCount{{SellerID: "acme", Duplicates: 8}}}
	status := client.Status{
		Flow:       "inventory",
		InputTopic: "input",
		Problems:   []string{"some partitions have no owner"},
		Processors: []string{"p1"},
		Partitions: []client.PartitionStatus{{Owner: "p1", Offset: 7, Lag: 2}},
		Lag:        2,
		Traffic:    client.Traffic{At: time.Now(), Duplicates: 2.5, Storm: storm},
		Alarms:     []client.Alarm{{Runbook: "docs/runbook.md#lag"}, {Runbook: "docs/runbook.md#lag"}},
		Copies:     &client.Copies{Replicas: 3, InSync: 2, MinInSyncReplicas: 2, Brokers: 4},
		LostInput:  []client.Loss{},
		ViewReady:  true,
	}
	var out strings.Builder
	require.NoError(t, printStatus(&out, &status))
	assert.Equal(t, `Flow         inventory, reading input: NEEDS ATTENTION
Problem      some partitions have no owner
See          docs/runbook.md#lag
Lag          2 records, with 1 processor
Per second   0.0 accepted, 2.5 duplicate, 0.0 rejected
Duplicates   1 read again and 9 sent again lately: mostly a producer that sends events again
             8 from seller "acme"
Copies       3 replicas, 2 in sync, min.insync.replicas 2, on 4 brokers
View         0 offsets behind; complete as of 0001-01-01T00:00:00Z
Last replay  none yet
Checkpoint   none yet

partition  owner  offset  lag  loopLag
0          p1     7       2    0
`, out.String())
}
