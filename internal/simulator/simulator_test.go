package simulator_test

import (
	"cmp"
	"maps"
	"os"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/stockledger/stockledger/internal/simulator"
)

func setting(t *testing.T, name, otherwise string) uint64 {
	n, err := strconv.ParseUint(cmp.Or(os.Getenv(name), otherwise), 10, 64)
	require.NoError(t, err, name)
	return n
}

func total(faults map[simulator.Fault]int) (sum uint64) {
	for _, count := range faults {
		sum += uint64(count)
	}
	return sum
}

// TestSimulation runs one seed after another until there have been enough faults.
func TestSimulation(t *testing.T) {
	first := setting(t, "STOCKLEDGER_TEST_SEED", "1")
	wanted := setting(t, "STOCKLEDGER_TEST_SIMULATED_FAULTS", "2000")
	tally := simulator.NewTally()
	seed := first
	for ; total(tally.Faults) < wanted; seed++ {
		if err := simulator.Run(seed, tally); err != nil {
			t.Fatalf("seed %d failed: %v\nTo repeat it, set STOCKLEDGER_TEST_SEED=%[1]d", seed, err)
		}
	}
	t.Logf("%d faults in seeds %d to %d", total(tally.Faults), first, seed-1)
	for _, fault := range simulator.Faults {
		t.Logf("%8d %s", tally.Faults[fault], fault)
	}
	for _, outcome := range slices.Sorted(maps.Keys(tally.Outcomes)) {
		t.Logf("%8d %s", tally.Outcomes[outcome], outcome)
	}
}

// outcomes are those that the traffic is meant to bring about.
var outcomes = []string{
	"adjust accepted", "adjust below_minimum", "adjust overflow", "adjust conflict", "adjust before_start",
	"count accepted", "count stale", "count in_future", "transfer accepted", "transfer below_minimum",
	"hold accepted", "hold below_minimum", "hold already_ended", "expire accepted",
	"confirm accepted", "confirm exceeds_hold", "confirm not_found", "confirm already_ended", "confirm expired",
	"release accepted", "release not_found", "extend accepted", "extend expired",
	"reverse accepted", "reverse not_found", "reverse already_ended",
	"order held", "order taken", "order refused", "order released", "order expired",
	"line hold already_ended", "line extend accepted", "twins compared",
}

func TestEveryFaultAndEveryOutcomeHappens(t *testing.T) {
	tally := simulator.NewTally()
	for seed := range uint64(20) {
		require.NoError(t, simulator.Run(seed, tally))
	}
	for _, fault := range simulator.Faults {
		require.Positive(t, tally.Faults[fault], fault)
	}
	for _, outcome := range outcomes {
		require.Positive(t, tally.Outcomes[outcome], outcome)
	}
}

func TestASeedFixesTheRun(t *testing.T) {
	run := func(seed uint64) simulator.Tally {
		tally := simulator.NewTally()
		require.NoError(t, simulator.Run(seed, tally))
		return tally
	}
	for seed := range uint64(3) {
		first := run(seed)
		require.Equal(t, first, run(seed))
		require.NotEqual(t, first, run(seed+1))
	}
}
