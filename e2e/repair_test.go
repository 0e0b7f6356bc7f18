package e2e

import (
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/stockledger/stockledger/client"
	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/internal/changelog"
	"github.com/stockledger/stockledger/internal/history"
	"github.com/stockledger/stockledger/internal/store"
	"github.com/stockledger/stockledger/ledger"
	"github.com/stockledger/stockledger/replay"
)

// stockRecord returns one that no processor wrote; seq 0 makes it a deletion.
func (r *rig) stockRecord(sku string, seq, quantity int64) *kgo.Record {
	e := mug("", 0).of(sku)
	record := &kgo.Record{Topic: r.name.Stock(), Partition: r.owner(e), Key: []byte(e.key())}
	if seq > 0 {
		const format = `{"sellerId":"acme","sku":%q,"quantity":%d,"seq":%d,"updatedAt":"2026-03-04T09:15:01Z"}`
		record.Value = fmt.Appendf(nil, format, sku, quantity, seq)
	}
	return record
}

// plantWrongQuantity gives a small ledger's mug an entry that says 99, not 4.
func (r *rig) plantWrongQuantity() {
	e := mug("e3", 1).at(someDay.AddDate(0, 0, 1))
	input := r.expect(e)[0]
	r.produce(r.kgo, input)
	r.commit(naming(input, r.forged(e, 3, 99)), r.stockRecord("MUG", 3, 99))
}

func TestDriftInTheStockTopicIsFoundAndRepaired(t *testing.T) {
	for problem, plant := range map[string]func(*rig) *kgo.Record{
		"wrong":   func(r *rig) *kgo.Record { return r.stockRecord("MUG", 2, 99) },
		"missing": func(r *rig) *kgo.Record { return r.stockRecord("MUG", 0, 0) },
		"behind":  func(r *rig) *kgo.Record { return r.stockRecord("MUG", 1, 4) },
		"phantom": func(r *rig) *kgo.Record { return r.stockRecord("GHOST", 1, 5) },
	} {
		t.Run(problem, func(t *testing.T) {
			r := smallLedger(t)
			r.produce(r.manual(), plant(r))
			r.process()
			e := r.replay(3)
			require.True(t, e.DryRun && e.ReconciliationPassed && e.ProjectionChanged && !e.Published)
			require.Len(t, e.Changes, 1)
			require.Equal(t, [2]string{"stock_topic", problem}, [2]string{e.Changes[0].Copy, e.Changes[0].Problem})
			require.True(t, r.replay(0, "--publish").Published)
			r.exact()
			r.clean()
		})
	}
}

func (r *rig) corrections() (n int) {
	r.entries(r.name.Table(), func(_ *kgo.Record, e entry) {
		if e.Kind == "correction" {
			n++
		}
	})
	return n
}

func TestTwoOperatorsRepairUnderLoadWithTheEffectOfOne(t *testing.T) {
	r := smallLedger(t)
	r.plantWrongQuantity()
	require.Regexp(t, `table +acme +MUG +wrong +99 \(seq 3\) +4 \(seq 3\)`, r.run(3, "replay").out)

	// With no processor both commands wait in the loop topic, and sales go on.
	_, first := r.launch("", "replay", "--publish", "--timeout", "1s")
	require.False(t, r.replay(3, "--publish", "--timeout", "1s").Published)
	report := first().out
	require.Contains(t, report, "nothing was published, because no processor was running")
	require.Contains(t, report, "Start a processor with `stockledger process")
	r.send(mug("e4", 10), mug("e5", -2))
	stop := r.keepLoading(20)
	r.process()
	eventually(t, "the repair is made", func() bool { return r.corrections() > 0 })
	r.send(mug("e6", 100))
	again := r.replay(0, "--publish")
	require.False(t, again.ProjectionChanged)
	stop()
	r.exact()
	require.Equal(t, 1, r.corrections())
}

func TestARepairOfATimeWindowLeavesTheFullStock(t *testing.T) {
	r := smallLedger(t)
	r.plantWrongQuantity()
	r.process()
	stop := r.keepLoading(20)
	r.send(mug("e4", 10))
	e := r.replay(0, "--seller", "acme", "--from", "2026-03-05", "--to", "2026-03-05",
		"--publish", "--view", r.view().url)
	require.Equal(t, replay.Repaired, e.Verdict)
	require.EqualValues(t, 1, e.EventsRead)
	stop()
	r.exact()
	require.EqualValues(t, 14, r.stock["acme:MUG"])
}

// corruptView restarts the server with other rows in its store.
func (r *rig) corruptView(rows ...*kgo.Record) {
	r.whileViewIsStopped(func(dir *store.Dir) {
		for _, row := range rows {
			stock, err := codec.DecodeStock(row.Value)
			require.NoError(r.t, err)
			r.changeViewStore(dir, row.Partition, func(s *history.Store) {
				require.NoError(r.t, s.SetLevel(string(row.Key), stock.Level(), s.Checkpoint().Position-1))
			})
		}
	})
}

func (r *rig) viewFolder() string { return filepath.Join(r.server.dir, "serve", string(r.name)) }

func (r *rig) whileViewIsStopped(change func(*store.Dir)) {
	r.view().stop()
	dir, err := store.OpenDir(r.viewFolder(), slog.Default())
	require.NoError(r.t, err)
	change(dir)
	require.NoError(r.t, dir.Close())
	r.server = r.start("serve", r.server.dir).ready()
}

func (r *rig) changeViewStore(dir *store.Dir, partition int32, change func(*history.Store)) {
	found, _ := filepath.Glob(fmt.Sprintf("%s/stores/%s-*-%d", r.viewFolder(), r.name.Table(), partition))
	s, err := history.Open(dir, filepath.Base(found[0]), store.Budget{Memory: store.MinMemory, Partitions: 2})
	require.NoError(r.t, err)
	change(s)
	s.Close()
	require.NoError(r.t, s.Err())
}

// foldBehindTotals gives a store the locations and holds of a false entry, and leaves its key's totals alone.
func foldBehindTotals(t *testing.T, s *history.Store, sku string, entry ledger.Entry) {
	key, checkpoint := ledger.Key("acme", sku), s.Checkpoint()
	level, err := s.Level(key)
	require.NoError(t, err)
	entry.Kind, entry.SellerID, entry.SKU, entry.EventID, entry.Seq = ledger.Applied, "acme", sku, "false", level.Seq+1
	logged := ledger.Logged{Entry: entry, RecordKey: []byte(key), Offset: checkpoint.Position, Transactional: true}
	require.NoError(t, s.Fold(ledger.Fold{Partitions: 1}, []changelog.Entry{{Logged: logged}}, checkpoint))
	require.NoError(t, s.SetLevel(key, level, checkpoint.Position-1))
}

func TestAViewWithRightTotalsAndWrongLocationsOrHoldsHasDrifted(t *testing.T) {
	r := newFlow(t, 1)
	r.process()
	r.produce(r.kgo, restockOf("CUP", 5), operationVia(0, "MUG", "in", `"deltaQuantity":5,"locationId":"LHR"`),
		restockOf("TEA", 5), operationVia(0, "TEA", "cart", `"holdQuantity":2`))
	r.drained()
	r.clean()

	r.whileViewIsStopped(func(dir *store.Dir) {
		r.changeViewStore(dir, 0, func(s *history.Store) {
			foldBehindTotals(t, s, "TEA", ledger.Entry{HoldID: "false", HeldDelta: 1})
			transfer := ledger.Entry{ToDeltaQuantity: 2}
			transfer.LocationID, transfer.ToLocationID = "LHR", "MAN"
			foldBehindTotals(t, s, "MUG", transfer)
		})
	})
	view := "--view=" + r.server.url
	problems := map[string]string{}
	for _, change := range r.replay(3, view).Changes {
		problems[change.SKU] = change.Problem
	}
	require.Equal(t, map[string]string{"TEA": "wrong_details", "MUG": "wrong_details"}, problems)
	require.Equal(t, replay.Repaired, r.replay(0, view, "--publish").Verdict)
	require.NotContains(t, r.ok("stock", "acme", "MUG", "--locations"), "MAN")
}

func TestDriftInAViewIsFoundAndReset(t *testing.T) {
	r := smallLedger(t)
	r.corruptView(r.stockRecord("MUG", 2, 99), r.stockRecord("GHOST", 1, 5))
	view := "--view=" + r.server.url
	require.Equal(t, replay.Clean, r.replay(0).Verdict, "only the view is wrong")
	e := r.replay(3, view)
	changes := []string{e.Changes[0].SKU, e.Changes[0].Problem, e.Changes[1].SKU, e.Changes[1].Problem}
	require.Equal(t, []string{"GHOST", "phantom", "MUG", "wrong"}, changes)

	r.process()
	stop := r.keepLoading(20)
	require.True(t, r.replay(0, view, "--publish").Published)
	require.True(t, r.replay(0, view, "--publish", "--reset").Published)
	stop()
	r.exact()
}

func TestAResetKeepsOneWholeCopy(t *testing.T) {
	r := smallLedger(t)
	p := r.proxy()
	r.server = r.start("serve", t.TempDir(), p.flag()).ready()
	partition := r.owner(mug("", 0))
	held, release := p.hold(func(req kmsg.Request, _ bool) bool {
		fetch, ok := req.(*kmsg.FetchRequest)
		return ok && fetch.MinBytes == 0 // a scan, not the view's own following
	})
	ended := make(chan response)
	go func() {
		ended <- r.server.call(http.MethodPost, fmt.Sprintf("/v1/view/partitions/%d/reset", partition), "")
	}()
	eventually(t, "the rebuild is under way", held)
	require.EqualValues(t, 3, get[client.StockAnswer](r.server, "/v1/stock/acme/MUG").Quantity)
	r.server.kill()
	<-ended
	release(false)
	r.server = r.start("serve", r.server.dir).ready()
	r.exact()

	// A kill inside the swap: the new copy is complete, and the old one half removed.
	r.server.stop()
	pattern := fmt.Sprintf("%s/serve/%s/stores/%s-*-%d", r.server.dir, r.name, r.name.Table(), partition)
	found, _ := filepath.Glob(pattern)
	require.NoError(t, os.Rename(found[0], found[0]+".built"))
	require.NoError(t, os.Mkdir(found[0], 0o700))
	r.server = r.start("serve", r.server.dir).ready()
	r.exact()
	require.NotContains(t, r.server.log(), "rebuilding")
}

func TestScheduledReplaysRaiseAndClearDrift(t *testing.T) {
	r := smallLedger(t)
	r.server = r.start("serve", t.TempDir(), "--replay-every", "1s").ready()
	eventually(t, "a replay is clean", func() bool {
		return r.server.metric("replay_last_clean_timestamp_seconds") > 0
	})
	r.produce(r.manual(), r.stockRecord("MUG", 2, 99))
	eventually(t, "drift shows", func() bool { return r.server.metric("replay_drift_rows") == 1 })
	require.Contains(t, r.ok("status"), "1 drifted row")
	r.process()
	r.replay(0, "--publish")
	eventually(t, "drift clears", func() bool { return r.server.metric("replay_drift_rows") == 0 })
	require.EqualValues(t, 1, r.server.metric(`replay_evidence_total{verdict="repaired"}`))
}
