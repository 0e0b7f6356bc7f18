package e2e

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/stockledger/stockledger/internal/release"
	"github.com/stockledger/stockledger/ledger"
	"github.com/stockledger/stockledger/processor"
)

var buildReleased = sync.OnceValues(func() (string, error) {
	path := filepath.Join(filepath.Dir(binary), "released")
	return path, release.Build(context.Background(), release.Commit, path)
})

// asReleased has the commands that a function starts run the released binary.
func (r *rig) asReleased(run func()) {
	path, err := buildReleased()
	if errors.Is(err, release.ErrUnavailable) && os.Getenv("CI") == "" {
		r.t.Skip(err)
	}
	require.NoError(r.t, err)
	r.program = path
	defer func() { r.program = binary }()
	run()
}

func (r *rig) startReleased(command, dir string, args ...string) (d *daemon) {
	r.asReleased(func() { d = r.start(command, dir, args...) })
	return d
}

func (r *rig) processReleased(dir string) *daemon {
	return r.startReleased("process", dir, "--session-timeout", "3s")
}

// releasedFlow returns a flow of format 1.
func releasedFlow(t *testing.T, partitions int, args ...string) *rig {
	r := newRig(t)
	r.asReleased(func() { r.init(partitions, args...) })
	return r
}

// acceptMore waits until each processor has accepted more events.
func acceptMore(t *testing.T, processors ...*daemon) {
	t.Helper()
	for _, d := range processors {
		before := d.outcomes("accepted")
		eventually(t, "a processor accepts events", func() bool { return d.outcomes("accepted") > before })
	}
}

// entriesByFormat counts the changelog's entries. Only those of format 2 name an operation.
func (r *rig) entriesByFormat() map[ledger.Format]int {
	counts := map[ledger.Format]int{}
	r.read(r.name.Table(), func(record *kgo.Record) {
		if strings.Contains(string(record.Value), `"operation":`) {
			counts[ledger.Format2]++
		} else {
			counts[ledger.Format1]++
		}
	})
	return counts
}

func TestAnUpgradeUnderTraffic(t *testing.T) {
	r := releasedFlow(t, 4)
	first, second := r.processReleased(t.TempDir()), r.processReleased(t.TempDir())
	releasedServer := r.startReleased("serve", t.TempDir()).ready()
	stopLoading := r.keepLoading(20)
	bothWork := func() {
		t.Helper()
		r.awaitOwners(2)
		acceptMore(t, first, second)
	}
	bothWork()

	t.Log("a mixed group")
	first.stop()
	first = r.processIn(first.dir)
	bothWork()
	require.Contains(t, r.run(1, "upgrade", "--execute").err, "older release")

	t.Log("all are replaced, and then rolled back")
	second.kill()
	second = r.processIn(second.dir).ready()
	bothWork()
	first.kill()
	second.stop()
	first, second = r.processReleased(first.dir).ready(), r.processReleased(second.dir).ready()
	bothWork()
	r.asReleased(func() { r.replay(0, "--view", releasedServer.url) })

	t.Log("the upgrade")
	first.stop()
	second.stop()
	first, second = r.processIn(first.dir), r.processIn(second.dir)
	bothWork()
	require.EqualValues(t, ledger.Format1, r.status().Format)
	require.Contains(t, r.ok("upgrade"), "Nothing was changed")
	require.Zero(t, r.entriesByFormat()[ledger.Format2])
	require.True(t, asJSON[processor.UpgradeReport](r, 0, "upgrade", "--execute").Upgraded)
	bothWork()
	require.Contains(t, r.ok("upgrade", "--execute"), "already has format 2")
	eventually(t, "the status shows it", func() bool { return int(r.status().Format) == int(ledger.Format2) })

	t.Log("the released processor is shut out")
	intruder := r.processReleased(t.TempDir())
	intruder.refuses()
	bothWork()
	stopLoading()
	r.exact()
	r.clean()
	entries := r.entriesByFormat()
	require.Positive(t, entries[ledger.Format1])
	require.Positive(t, entries[ledger.Format2])

	t.Log("a full rewind, onto an empty disk")
	first.stop()
	second.stop()
	r.ok("rewind", "--to-earliest", "--execute")
	r.process()
	r.exact()
	r.clean()
	require.Equal(t, entries, r.entriesByFormat())

	t.Log("the released server has read it all")
	r.server = releasedServer
	require.Equal(t, r.stock, r.viewStock())
}

func TestTheReleasedProcessorRefusesANewFlow(t *testing.T) {
	r := newFlow(t, 1)
	r.load(10)
	r.processReleased(t.TempDir()).refuses()
	require.Empty(t, r.entriesByFormat())
}

// withField returns an event's record with one more field.
func withField(e event, field string) *kgo.Record {
	return &kgo.Record{Key: []byte(e.key()), Value: fmt.Appendf(nil, "{%s,%s", field, e.json()[1:])}
}

func TestAnUpgradeReadsMoreButDecidesNothingAgain(t *testing.T) {
	const guard = `"min_quantity":0`
	for name, c := range map[string]struct {
		flags []string
		stock int64
	}{
		"the guard is read":        {stock: -5},
		"the guard is left unread": {flags: []string{"--field", "minQuantity="}, stock: -6},
	} {
		t.Run(name, func(t *testing.T) {
			r := releasedFlow(t, 2, "--derive-ids")
			d := r.process()
			// Format 1 overlooks the guards. The second event's id is derived without its guard.
			before := func() []*kgo.Record {
				return []*kgo.Record{withField(mug("e1", -2), guard), withField(mug("", -3), guard)}
			}
			r.produce(r.kgo, before()...)
			r.drained()
			require.Equal(t, map[string]int64{"acme:MUG": -5}, r.viewStock())

			require.Contains(t, r.ok("upgrade"), "--field minQuantity= goes on reading it as before")
			r.ok(append([]string{"upgrade", "--execute"}, c.flags...)...)
			r.produce(r.kgo, append(before(), withField(mug("e2", -1), guard))...)
			r.drained()
			require.Equal(t, map[string]int64{"acme:MUG": c.stock}, r.viewStock())
			entries := r.entriesByFormat()
			require.Equal(t, map[ledger.Format]int{ledger.Format1: 2, ledger.Format2: 1}, entries)

			d.stop()
			r.ok("rewind", "--to-earliest", "--execute")
			r.process()
			r.drained()
			require.Equal(t, entries, r.entriesByFormat())
			r.clean()
		})
	}
}

func TestAServerReadsAGuardAsSoonAsTheUpgradeHasEnded(t *testing.T) {
	r := releasedFlow(t, 1)
	r.process()
	server := r.view()
	post := func(id string) {
		server.answers(http.StatusAccepted, http.MethodPost, "/v1/events",
			string(withField(mug(id, -5), `"min_quantity":0`).Value))
	}
	post("overlooked")
	r.drained()
	r.ok("upgrade", "--execute")
	post("guarded")
	r.drained()
	require.Equal(t, map[string]int64{"acme:MUG": -5}, r.viewStock())
}

func TestSetAsideKeepsARealEntryThatWasNumberedAfterAStray(t *testing.T) {
	r := releasedFlow(t, 1)
	d := r.processReleased(t.TempDir())
	r.send(mug("e1", 7))
	r.drained()
	d.stop()
	stray := r.forged(mug("invented", 100), 2, 107)
	r.produce(r.manual(), stray)
	d = r.processReleased(t.TempDir())
	r.send(mug("e2", 1))
	r.drained()
	d.stop()

	r.process()
	e := r.replay(4)
	require.Equal(t, []string{"seq", "entry_source"}, e.FailedChecks)
	real := check(e, "seq").Faults[0]
	said := r.ok("set-aside", position(stray), fmt.Sprint("0:", real.Offset), "--reason", "believed", "--execute")
	require.Contains(t, said, "to be kept")
	require.True(t, r.replay(0, "--publish").Published)
	r.clean()
	require.Equal(t, map[string]int64{"acme:MUG": 8}, r.viewStock())
}

func TestDevUpgradesTheFolderOfTheReleasedDev(t *testing.T) {
	r := devRig(t)
	dir := t.TempDir()
	r.asReleased(func() { r.dev(dir) })
	r.load(500)
	r.exact()
	r.server.kill()

	r.dev(dir)
	require.EqualValues(t, ledger.Format2, r.status().Format)
	r.load(500)
	r.exact()
	r.clean()
}
