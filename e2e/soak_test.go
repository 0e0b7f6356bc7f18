package e2e

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// A soak is three processors, each behind a proxy of its own, and their faults.
type soak struct {
	*rig
	kafkaDir   string
	proxies    [3]*proxy
	processors [3]*daemon
}

func (s *soak) run(i int, dir string) {
	s.processors[i] = s.processIn(dir, s.proxies[i].flag(), "--standby="+strconv.FormatBool(i > 0))
}

// The first processor is never ended, so that a leak in it would add up.
func (s *soak) fault(kind string, anyOne, mortal int) {
	d := s.processors[mortal]
	switch kind {
	case "kill":
		d.kill()
		s.run(mortal, d.dir)
	case "stop":
		d.stop()
		s.run(mortal, d.dir)
	case "wipe":
		d.kill()
		require.NoError(s.t, os.RemoveAll(d.dir))
		s.run(mortal, d.dir)
	case "freeze":
		s.processors[anyOne].signal(syscall.SIGSTOP)
		s.awaitOwners(2)
		s.processors[anyOne].signal(syscall.SIGCONT)
	case "cut":
		s.proxies[anyOne].setDown(false)
	case "lost commit response":
		held, release := s.proxies[anyOne].hold(after(kmsg.EndTxn))
		eventually(s.t, "a commit is answered", held)
		release(false)
	case "broker restart":
		node := strconv.Itoa(1 + anyOne)
		tool(s.t, "", kafkaScript, "kill", s.kafkaDir, node)
		tool(s.t, "", kafkaScript, "start", s.kafkaDir, node)
		eventually(s.t, "every replica is in sync", s.inSync)
	case "rewind": // the group has to be empty, so the first is only cut off
		s.proxies[0].setDown(true)
		s.processors[1].stop()
		s.processors[2].stop()
		s.awaitOwners(0)
		s.ok("rewind", "--to-datetime", "1m", "--execute")
		s.proxies[0].setDown(false)
		s.run(1, s.processors[1].dir)
		s.run(2, s.processors[2].dir)
	}
}

func (s *soak) inSync() bool {
	topics, err := s.admin.ListTopicsWithInternal(s.t.Context())
	for _, topic := range topics {
		for _, partition := range topic.Partitions {
			if len(partition.ISR) < 3 {
				return false
			}
		}
	}
	return err == nil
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

// TestSoak runs its short form unless STOCKLEDGER_TEST_FAULTS asks for more. On
// Apache Kafka it starts three brokers of its own.
func TestSoak(t *testing.T) {
	faults, err := strconv.Atoi(cmp.Or(os.Getenv("STOCKLEDGER_TEST_FAULTS"), "10"))
	require.NoError(t, err)
	kinds := []string{"kill", "kill", "stop", "wipe", "freeze", "cut", "cut", "lost commit response", "rewind"}
	s := new(soak)
	if realBrokers == "" {
		s.rig = newRig(t)
	} else {
		t.Parallel()
		const quickFailover = "broker.session.timeout.ms=3000\nbroker.heartbeat.interval.ms=500\n"
		dir, brokers := ownKafka(t, 3, freePorts(t, 6), quickFailover)
		s.rig = rigOn(t, brokers)
		s.kafkaDir = dir
		kinds = append(kinds, "broker restart")
	}
	s.init(6)
	for i := range s.processors {
		s.proxies[i] = s.proxy()
		s.run(i, t.TempDir())
	}
	s.view()
	stop := s.keepLoading(20)
	s.awaitOwners(3)

	dice := seeded(t)
	done := map[string]int{}
	samples := map[string][]float64{}
	for i := range faults {
		if i%len(kinds) == 0 {
			dice.Shuffle(len(kinds), func(a, b int) { kinds[a], kinds[b] = kinds[b], kinds[a] })
		}
		kind := kinds[i%len(kinds)]
		s.fault(kind, dice.IntN(3), 1+dice.IntN(2))
		done[kind]++
		s.awaitOwners(3)
		for _, d := range s.processors {
			d.ready()
		}
		for name, d := range map[string]*daemon{"processor ": s.processors[0], "server ": s.server} {
			for gauge, value := range d.gauges() {
				samples[name+gauge] = append(samples[name+gauge], value)
			}
		}
	}
	stop()
	s.exact()
	e := s.clean()
	t.Logf("faults %v; %d entries, %d duplicates", done, e.EventsRead, e.Duplicates)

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
