package e2e

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/stockledger/stockledger/internal/health"
)

const soakPartitions = 6

// A soak is three processors, each behind a proxy of its own, and their faults.
type soak struct {
	*rig
	cluster    faultyKafka
	dice       *rand.Rand
	proxies    [3]*proxy
	processors [3]*daemon

	probe       probe
	stopTraffic func()
	// known are the problems that the server has been given the proof of, and has not seen the end of.
	known map[health.Problem]bool
	// verdicts counts those that were checked, by their kind.
	verdicts map[string]int
}

type soakFault struct {
	name string
	// weight is how many times in sixty it comes. Those that restart brokers take the longest.
	weight int
	cause  func(*soak)
}

var soakFaults = []soakFault{
	{name: "kill", weight: 7, cause: (*soak).kill},
	{name: "stop", weight: 5, cause: (*soak).stop},
	{name: "wipe", weight: 2, cause: (*soak).wipe},
	{name: "freeze", weight: 3, cause: (*soak).freeze},
	{name: "cut connections", weight: 9, cause: (*soak).cutConnections},
	{name: "lost commit response", weight: 7, cause: (*soak).loseCommitResponse},
	{name: "rewind", weight: 2, cause: (*soak).rewind},
	{name: "stray in the changelog", weight: 2, cause: (*soak).strayInChangelog},
	{name: "stray in the stock topic", weight: 2, cause: (*soak).strayInStockTopic},
	{name: "stray in the loop topic", weight: 8, cause: (*soak).strayInLoop},
	{name: "stray in the flow topic", weight: 8, cause: (*soak).strayInFlowTopic},
	{name: "offline partition", weight: 2, cause: (*soak).offlinePartition},
	{name: "cut input", weight: 1, cause: (*soak).cutInput},
	{name: "cut loop", weight: 1, cause: (*soak).cutLoop},
	{name: "broker restart", weight: 1, cause: (*soak).restartBroker},
}

// schedule has each kind once, and then as many more by their weights as make n.
func (s *soak) schedule(kinds []soakFault, n int) []soakFault {
	shuffled := func(faults []soakFault) []soakFault {
		s.dice.Shuffle(len(faults), func(a, b int) { faults[a], faults[b] = faults[b], faults[a] })
		return faults
	}
	var weighted []soakFault
	for _, kind := range kinds {
		weighted = append(weighted, slices.Repeat([]soakFault{kind}, kind.weight)...)
	}
	faults := shuffled(slices.Clone(kinds))
	for len(faults) < n {
		faults = append(faults, shuffled(weighted)...)
	}
	return faults[:n]
}

func (s *soak) run(i int, dir string) {
	s.processors[i] = s.processIn(dir, s.proxies[i].flag(), "--name", strconv.Itoa(i),
		"--standby="+strconv.FormatBool(i > 0), "--session-timeout", "2s")
}

func (s *soak) startTraffic() {
	stopLoading := s.keepLoading(10)
	stopProbing := s.keepProbing()
	s.stopTraffic = func() {
		stopLoading()
		stopProbing()
	}
}

// gauges are what must not leak. LevelDB's tables are left out of the open
// files: they grow with the data, up to the size of its cache of them.
func (d *daemon) gauges() map[string]float64 {
	files := d.sum("process_open_fds")
	links, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", d.cmd.Process.Pid))
	for _, link := range links {
		if target, _ := os.Readlink(link); strings.HasSuffix(target, ".ldb") {
			files--
		}
	}
	return map[string]float64{
		"bytes":      d.sum("process_resident_memory_bytes"),
		"goroutines": d.sum("go_goroutines"),
		"files":      files,
	}
}

// TestSoak runs its short form on the embedded broker, unless STOCKLEDGER_TEST_FAULTS
// asks for more. On Apache Kafka it then starts three brokers of its own.
func TestSoak(t *testing.T) {
	long(t)
	asked := os.Getenv("STOCKLEDGER_TEST_FAULTS")
	// Three real brokers are too slow to restart for the short form.
	onApacheKafka := realBrokers != "" && asked != ""
	isLeftOut := func(f soakFault) bool { return f.name == "broker restart" && !onApacheKafka }
	kinds := slices.DeleteFunc(slices.Clone(soakFaults), isLeftOut)
	faults, err := strconv.Atoi(cmp.Or(asked, strconv.Itoa(len(kinds))))
	require.NoError(t, err)

	s := &soak{dice: seeded(t), known: map[health.Problem]bool{}, verdicts: map[string]int{}}
	if onApacheKafka {
		s.rig, s.cluster = onThreeNodes(t)
	} else {
		s.rig, s.cluster = onEmbedded(t)
	}
	s.init(soakPartitions)
	s.startTrading()
	for i := range s.processors {
		s.proxies[i] = s.proxy()
		s.run(i, t.TempDir())
	}
	s.view()
	s.startTraffic()
	s.awaitOwners(3)

	done := map[string]int{}
	took := map[string]time.Duration{}
	samples := map[string][]float64{}
	for i, fault := range s.schedule(kinds, faults) {
		t.Logf("fault %d: %s", i+1, fault.name)
		began := time.Now()
		fault.cause(s)
		s.awaitOwners(3)
		for _, d := range s.processors {
			d.ready()
		}
		s.checkStatus()
		done[fault.name]++
		took[fault.name] += time.Since(began).Round(100 * time.Millisecond)
		for name, d := range map[string]*daemon{"processor ": s.processors[0], "server ": s.server} {
			for gauge, value := range d.gauges() {
				samples[name+gauge] = append(samples[name+gauge], value)
			}
		}
	}
	s.stopTraffic()
	s.exact()
	e := s.clean()
	t.Logf("faults %v, which took %v; %d entries, %d duplicates", done, took, e.EventsRead, e.Duplicates)
	t.Logf("verdicts checked: %v, and %d fresh reads", s.verdicts, s.probe.checked)
	require.Positive(t, s.probe.checked)
	requireNoLeaks(t, faults, samples)
	s.cutChangelog()
}

func requireNoLeaks(t *testing.T, faults int, samples map[string][]float64) {
	for name, values := range samples {
		var medians []float64
		for quarter := range slices.Chunk(values, (len(values)+3)/4) {
			medians = append(medians, slices.Sorted(slices.Values(quarter))[len(quarter)/2])
		}
		t.Logf("%s, median of each quarter: %.0f", name, medians)
		if faults >= 100 && strings.HasSuffix(name, "bytes") { // caches fill up to the limit
			require.Less(t, slices.Max(medians), float64(128<<20)*1.1, name)
		} else if faults >= 100 {
			require.Less(t, medians[3], 1.25*medians[1], name)
		}
	}
}
