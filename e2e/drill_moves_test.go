package e2e

import (
	"fmt"
	"path/filepath"

	"github.com/stretchr/testify/require"

	"github.com/stockledger/stockledger/internal/flow"
)

// These drills end on a new flow, which must have the old one's ledger.

// repairPhantoms leaves stock that was never there in the topics, and its repair behind it.
func (d *drill) repairPhantoms() {
	d.produce(d.manual(), d.stockRecord("GHOST", 1, 5))
	d.replay(0, "--publish")
	d.drained()
	last := d.lastEntryOfMugs()
	falseEntry := naming(d.sales[len(d.sales)-1], d.forged(mug("forged", 1000), last.Seq+1, last.Quantity+1000))
	d.commit(falseEntry)
	d.ok("set-aside", position(falseEntry), "--reason", "forged", "--execute")
	d.replay(0, "--publish")
	d.exact()
}

func (d *drill) historyDamaged() {
	d.repairPhantoms()
	backup := filepath.Join(d.dir, "backup")
	d.exportTo(backup)
	backedUp := d.valuesByKey(d.name.Table())
	cut := d.spans(d.name.Table())[d.owner(restock)]

	d.sell(20)
	lateRestock := mug("late restock", 3)
	d.sendDirectly(lateRestock)
	d.sellGuarded("after the backup", 4, "applied")
	d.exact()
	whole := d.valuesByKey(d.name.Table())
	mirror := d.mirrorOn(embeddedBroker(d.t), "east.")
	mirror.copy(everyRecord)

	d.stopProcessors()
	d.server.stop()
	d.cluster.cutTail(cut.Topic, cut.Partition, cut.To)
	d.sell(20)
	d.startProcessors()
	for _, processor := range d.processors {
		processor.refuses("#history-damaged")
	}
	require.Contains(d.t, d.run(1, "export", d.t.TempDir()).err, "#history-damaged")

	d.fill("DATA_DIR", d.server.dir)
	d.fill("MIRROR_BROKERS", mirror.target.brokers)
	d.fill("BACKUP", backup)
	d.follow("History damaged", func() {
		d.fill("EXPORT", "from-folder")
		d.next("--from-data-dir")
		d.fill("EXPORT", "from-mirror")
		d.next("--brokers")
		d.next("stockledger verify")
		d.fill("EXPORT", "remains")
		d.next("--accept-loss")
	})
	for _, each := range []struct {
		export  string
		history map[string][]string
	}{{"from-folder", whole}, {"from-mirror", whole}, {backup, backedUp}, {"remains", backedUp}} {
		d.follow("Move to a new flow", func() {
			d.name = d.firstName
			d.fill("EXPORT", each.export)
			d.nextExits(1, "stockledger export")
			d.nextImport(0)
			d.carryOn(each.history, lateRestock)
		})
		d.endsExact()
	}
}

func (d *drill) newInput() {
	d.repairPhantoms()
	history := d.valuesByKey(d.name.Table())
	d.deleteTopic(d.input)
	d.createInput()
	d.kgo = d.producer()
	d.sell(20)
	d.follow("A process will not start", func() {
		for _, processor := range d.processors {
			processor.refuses("deleted or recreated", "#move-to-a-new-flow")
		}
	})
	d.follow("Move to a new flow", func() {
		d.fill("EXPORT", "export")
		d.next("stockledger export")
		require.Contains(d.t, d.nextImport(1), "--start-offsets")
		d.last += " --start-offsets earliest"
		d.again(0)
		d.carryOn(history)
	})
}

func (d *drill) flowRecordLost() {
	history := d.valuesByKey(d.name.Table())
	d.deleteTopic(d.name.FlowTopic())
	for _, processor := range d.processors {
		processor.exits(1)
	}
	d.sell(20)
	d.server.kill()
	d.follow("Move to a new flow", func() {
		export := d.t.TempDir()
		d.fill("EXPORT", export)
		d.nextExits(1, "stockledger export")
		d.exportTo(export, "--from-data-dir", d.server.dir)
		d.nextImport(0)
		d.carryOn(history)
	})
}

// nextImport chooses a name that the drill has not used yet.
func (d *drill) nextImport(status int) string {
	d.fill("NEW_FLOW", fmt.Sprint(d.firstName, len(d.followed)))
	d.fill("TOPIC", d.input)
	return d.nextExits(status, "stockledger import")
}

// carryOn runs the new flow, whose entries must begin with a history, byte for byte.
func (d *drill) carryOn(history map[string][]string, sentAfterTheCopy ...event) {
	d.stopProcessors()
	d.server.kill()
	d.name, d.server, d.processors = flow.Name(d.words["NEW_FLOW"]), nil, [2]*daemon{}
	d.startProcessors()
	for _, e := range sentAfterTheCopy {
		d.sendDirectly(e)
	}
	d.drained()
	require.Contains(d.t, d.next("stockledger replay"), "CLEAN")
	d.next("stockledger settle-losses")
	entries := d.valuesByKey(d.name.Table())
	for key, old := range history {
		require.Equal(d.t, old, entries[key][:min(len(old), len(entries[key]))], key)
	}
	d.sendAgain(d.sales[salesBeforeTakeOver:])
}
