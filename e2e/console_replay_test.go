package e2e

import (
	"testing"
	"time"

	"github.com/go-rod/rod/lib/input"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/stockledger/stockledger/ledger"
	"github.com/stockledger/stockledger/replay"
)

const operator = "On-call"

func (b *tab) dryRun(page string) {
	b.r.t.Helper()
	b.open(page)
	b.submit("Your name", operator)
}

func (b *tab) publish() {
	b.r.t.Helper()
	b.press("Publish the repair")
	b.press("Publish")
}

func (b *tab) evidenceOnShow() replay.Evidence {
	return get[replay.Evidence](b.r.server, "/v1/replays/"+b.idInAddress())
}

// requireDownloadOfRecord requires that the page saves the evidence as Kafka has it.
func (b *tab) requireDownloadOfRecord() {
	b.r.t.Helper()
	id := b.idInAddress()
	var stored string
	b.r.read(b.r.name.Evidence(), func(record *kgo.Record) {
		if string(record.Key) == id {
			stored = string(record.Value)
		}
	})
	name, file := b.download("Download the record")
	require.Equal(b.r.t, id+".json", name)
	require.Equal(b.r.t, stored, file)
}

func TestConsoleReplays(t *testing.T) {
	r := smallLedger(t)
	r.process()
	f := r.view().front()
	b := f.browse()

	b.run("a double click and a repeated Enter start one replay", func(t *testing.T) {
		b.open("replays", "No replay has run yet")
		b.fill("Your name", operator)
		release := f.delay("POST /v1/replays")
		b.click("main form button", 1)
		b.click("main form button", 2)
		b.keys(input.Enter, input.Enter)
		release()
		b.shows("Clean.")
		b.announces("Clean.")
		require.Equal(t, 1, b.timesAsked("POST /v1/replays"))
		require.Len(t, allPages[replay.Evidence](r.server, "/v1/replays?limit=10"), 1)
	})

	b.run("a scope that matches nothing is kept, with a hint", func(t *testing.T) {
		b.open("replays")
		b.fill("Seller", "Acme")
		b.submit("SKU", "MUG")
		b.shows("Empty.", "case and spaces")
		require.Equal(t, []string{"Acme", "MUG"}, []string{b.valueOf("Seller"), b.valueOf("SKU")})
		b.fits("replay-empty")
		b.back()
		b.shows("New replay")
		require.Equal(t, []string{"Acme", "MUG"}, []string{b.valueOf("Seller"), b.valueOf("SKU")})
		b.submit("Seller", "acme")
		b.shows("Clean.", "seller acme, SKU MUG")
		b.showsTile("Keys checked", "1")
	})

	b.run("a last day with a space after it is taken whole", func(t *testing.T) {
		day := get[ledger.Stock](r.server, "/v1/stock/acme/MUG").UpdatedAt.UTC().Format(time.DateOnly)
		b.open("replays")
		b.submit("To", day+" ")
		b.shows("Clean.", "to "+day+" 23:59:59")
		require.Equal(t, r.replay(0, "--to", day).EventsRead, b.evidenceOnShow().EventsRead)
		require.Positive(t, b.evidenceOnShow().EventsRead)

		b.open("replays")
		b.submit("To", "yesterday-ish")
		b.shows("The replay did not start.")
		require.Equal(t, "yesterday-ish", b.valueOf("To"))
	})

	b.run("drift is shown, printed, saved and repaired", func(t *testing.T) {
		r.produce(r.manual(), r.stockRecord("MUG", 2, 99))
		b.dryRun("replays")
		b.shows("Drift.", "1 row differs")
		b.announces("Drift.")
		b.showsColumn("Before and after", "Before", "99 seq 2")
		b.showsColumn("Before and after", "After", "3 seq 2")
		b.showsInCard("Record", operator)
		require.Contains(t, b.evidenceOnShow().RunBy, operator)
		b.showsInCard("Checks", "drift stock_topic 1 row differs")
		require.Contains(t, check(b.evidenceOnShow(), "stock_topic").Detail, "differ")
		b.fits("drift")
		b.printsWhole("drift", "Before After", "99 seq 2 3 seq 2", b.evidenceOnShow().HistorySHA256, operator)
		b.requireDownloadOfRecord()
		b.opensManual("docs/runbook.md#")

		started := b.timesAsked("POST /v1/replays")
		b.press("Publish the repair")
		b.shows("Downstream systems")
		b.fits("publish")
		b.keys(input.Enter)
		b.stopsShowing("Downstream systems")
		require.True(t, b.hasFocusOn("Publish the repair"))
		b.publish()
		b.shows("Repaired.")
		require.Equal(t, started+1, b.timesAsked("POST /v1/replays"), "a stray Enter cancels")
		r.exact()
		b.open("replays", "repaired")
		b.fits("replays")
	})
}

func TestConsoleReplaysBehindALoadBalancer(t *testing.T) {
	r := smallLedger(t)
	r.process()
	p := r.proxy()
	other := r.start("serve", t.TempDir(), p.flag()).ready()
	r.view()
	r.corruptView(r.stockRecord("MUG", 2, 99))
	f := r.server.front()
	b := f.browse()

	b.run("one server follows another's replay, and the list comes to its verdict", func(*testing.T) {
		f.divert("POST /v1/replays", other.forwarder())
		_, release := p.hold(before(kmsg.OffsetFetch))
		b.dryRun("replays")
		b.shows("Running")
		b.fits("replay-running")
		b.back()
		b.showsColumn("Evidence, newest first", "Verdict", "running")
		release(true)
		b.showsColumn("Evidence, newest first", "Verdict", "clean")
	})

	b.run("a publish that reaches another server says what is left to do", func(t *testing.T) {
		b.dryRun("replays")
		b.shows("Drift.")
		undo := f.divert("POST /v1/replays", other.forwarder())
		b.publish()
		b.shows("another view has drift", "stockledger replay --view")
		b.fits("drift-elsewhere")
		require.EqualValues(t, 99, r.viewStock()["acme:MUG"])
		b.open("replays", "drift elsewhere")

		undo()
		b.dryRun("replays")
		b.publish()
		b.shows("Repaired.")
		r.exact()
	})
}

// The publish waits half a minute for a processor.
func TestConsoleSaysThatAPublishHadNoProcessor(t *testing.T) {
	long(t)
	r := smallLedger(t)
	r.produce(r.manual(), r.stockRecord("MUG", 2, 99))
	b := r.view().browse()
	b.dryRun("replays")
	b.publish()
	b.shows("Publish: everything", "processor", "did not repair the drift", "stockledger process")
	require.True(t, b.evidenceOnShow().NoProcessor)
	require.NotContains(t, b.text(), "Dry run")
	b.fits("publish-no-processor")
}

// A replay counts as running until it has been silent for half a minute.
func TestConsoleSaysThatAReplayHasDied(t *testing.T) {
	long(t)
	r := smallLedger(t)
	p := r.proxy()
	doomed := r.start("serve", t.TempDir(), p.flag()).ready()
	p.hold(before(kmsg.OffsetFetch))
	doomed.startReplay("")
	b := r.view().browse()
	b.open("replays")
	b.showsColumn("", "Verdict", "running")
	doomed.kill()
	b.showsColumn("", "Verdict", "unfinished")
	b.showsColumn("", "Keys", "unknown")
}
