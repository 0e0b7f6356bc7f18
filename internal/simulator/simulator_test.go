package simulator_test

import (
	"cmp"
	"os"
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
	wanted := setting(t, "STOCKLEDGER_TEST_SIMULATED_FAULTS", "30000")
	faults := map[simulator.Fault]int{}
	seed := first
	for ; total(faults) < wanted; seed++ {
		if err := simulator.Run(seed, faults); err != nil {
			t.Fatalf("seed %d failed: %v\nTo repeat it, set STOCKLEDGER_TEST_SEED=%[1]d", seed, err)
		}
	}
	t.Logf("%d faults in seeds %d to %d", total(faults), first, seed-1)
	for _, fault := range simulator.Faults {
		t.Logf("%8d %s", faults[fault], fault)
	}
}

func TestEveryFaultHappens(t *testing.T) {
	faults := map[simulator.Fault]int{}
	for seed := range uint64(20) {
		require.NoError(t, simulator.Run(seed, faults))
	}
	for _, fault := range simulator.Faults {
		require.Positive(t, faults[fault], fault)
	}
}

func TestASeedFixesTheRun(t *testing.T) {
	run := func(seed uint64) map[simulator.Fault]int {
		faults := map[simulator.Fault]int{}
		require.NoError(t, simulator.Run(seed, faults))
		return faults
	}
	for seed := range uint64(10) {
		require.Equal(t, run(seed), run(seed))
		require.NotEqual(t, run(seed), run(seed+1))
	}
}
