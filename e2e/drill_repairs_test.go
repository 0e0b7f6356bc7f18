package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/stockledger/stockledger/internal/health"
	"github.com/stockledger/stockledger/internal/kafka"
)

// These drills are of troubles that leave stock wrong, or a topic damaged, until the operator acts.

func sale(id, placed, quantity string) *kgo.Record {
	const format = `{"line":%q,"placed":"2026-03-04 %s","item":{"code":"K1","qty":%s}}`
	return &kgo.Record{Key: []byte(id), Value: fmt.Appendf(nil, format, id, placed, quantity)}
}

func (d *drill) rejections() {
	d.expect(mug("retried", -2).of("K1"), mug("mistyped", -7).of("K1"), mug("unreadable", -3).of("K1"))
	d.produce(d.kgo,
		sale("retried", "10:15:00", "2"), sale("retried", "10:15:09", "2"),
		sale("mistyped", "10:15:00", "1"), sale("mistyped", "10:15:00", "7"),
		sale("unreadable", "10:15:00", `"three"`))
	require.Equal(d.t, map[string]int{"conflict": 2, "invalid": 1, "below_minimum": 1}, d.reasons())

	d.follow("Rejections", func() {
		listed := d.next("stockledger rejections --original")
		for _, shown := range []string{"retried", "mistyped", "three"} {
			require.Contains(d.t, listed, shown)
		}
		d.fill("SELLER", "acme")
		d.fill("SKU", "K1")
		d.fill("ID", "retried")
		require.Regexp(d.t, `\s-2\s`, d.next("stockledger history"), "only the time differs, so nothing is sent")
		d.fill("ID", "mistyped")
		require.Regexp(d.t, `\s-1\s`, d.again(0), "the difference is sent")

		stillWanted := mug("too many, again", -4).guarded()
		d.expect(stillWanted)
		d.guardedOutcomes[stillWanted.ID] = "applied"
		difference := mug("mistyped, the rest", -6).of("K1")
		d.writeEvents("corrected.jsonl", difference, mug("unreadable", -3).of("K1"), stillWanted)
		d.next("stockledger send corrected.jsonl")
	})
	d.sendAgain([]*kgo.Record{sale("unreadable", "10:15:00", "3")}) // as the mended producer might
}

// loseUnread has retention delete the whole input, with new sales that no processor has read.
func (d *drill) loseUnread(produce func()) {
	d.stopProcessors()
	produce()
	for _, span := range d.spans(d.input) {
		d.deleteHead(d.input, span.Partition, span.To)
	}
	d.startProcessors()
}

func (d *drill) inputLost() {
	d.loseUnread(func() {
		d.sell(20)
		d.produce(d.kgo, sale("never sent again", "10:15:00", "9"))
		d.expect(mug("never sent again", -9).of("K1"))
	})
	d.alarmed(health.InputLost)
	d.follow("Input lost", func() {
		require.Regexp(d.t, `Lost input.*`+d.input, d.next("stockledger status"))
		d.fill("TOPIC", d.input)
		d.next("retention.ms")
		d.sendAgain(slices.Concat(d.sales, d.guardedSales)) // the margin reaches back before the take-over
		d.drained()

		d.countShelves()
		differences := d.nextExits(3, "stockledger stock --compare")
		require.Regexp(d.t, fmt.Sprintf(`acme +K1 +%d +%d`, d.stock["acme:K1"]+9, d.stock["acme:K1"]), differences)
		require.Equal(d.t, 1, strings.Count(differences, "acme"))
		d.writeEvents("differences.jsonl", mug("count", -9).of("K1"))
		d.next("stockledger send differences.jsonl")
		d.next("stockledger settle-losses")
	})
}

func (d *drill) inputCut() {
	// The cut takes sales that were processed and sales that were not, and others take their offsets.
	cutAt := d.spans(d.input)[0].To - 3
	d.stopProcessors()
	d.sell(20)
	d.cluster.cutTail(d.input, 0, cutAt)
	d.sell(40)
	d.startProcessors()
	d.alarmed(health.InputLost)
	d.follow("Input cut", func() {
		require.Regexp(d.t, `Lost input.*`+d.input, d.next("stockledger status"))
		d.sendAgain(slices.Concat(d.sales, d.guardedSales))
		d.exact()
		d.next("stockledger replay")
		d.next("stockledger settle-losses")
	})

	loop := d.name.Loop()
	unread := mug("in the loop", 7).of("K2")
	cutAt = d.spans(loop)[d.owner(unread)].To / 2
	d.stopProcessors()
	d.ok("send", writeFile(d.t, "event.jsonl", unread.json()))
	d.cluster.cutTail(loop, d.owner(unread), cutAt)
	d.sell(40)
	d.startProcessors()
	eventually(d.t, "the status has the loss", func() bool { return d.status().LostInput[0].Topic == loop })
	d.follow("Input cut", func() {
		require.Regexp(d.t, `Lost input.*`+loop, d.next("stockledger status"))
		for _, e := range []event{restock, secondRestock, unread} {
			d.sendDirectly(e)
		}
		d.drained()
		d.next("stockledger replay")
		d.next("stockledger settle-losses")
	})
}

var replayID = regexp.MustCompile(`\d{8}-\d{6}-\w+`)

// followFailedReplay has a replay fail, and looks up the check that sends the operator to an entry.
func (d *drill) followFailedReplay(anchor string) (report string) {
	d.fill("ID", d.replay(4).ID)
	d.alarmed(health.ReconciliationFailed)
	d.follow("Reconciliation failed", func() { report = d.next("stockledger evidence ID") })
	require.Contains(d.t, report, anchor)
	return report
}

func (d *drill) inputSkipped() {
	d.stopProcessors()
	d.sell(20)
	commits, err := d.client.Committed(d.t.Context(), d.name.Group(), d.input, 3)
	require.NoError(d.t, err)
	for p, span := range d.spans(d.input) {
		commits[p].Offset = span.To // with its note, or the processors would not believe it
	}
	require.NoError(d.t, d.client.Commit(d.t.Context(), kafka.Member{Group: d.name.Group(), Generation: -1}, commits))
	d.startProcessors()
	d.sell(10)
	d.drained()
	d.followFailedReplay("#input-skipped")
	d.follow("Input skipped", func() {
		d.stopProcessors()
		d.next("stockledger rewind")
		d.startProcessors()
		d.drained()
		d.next("stockledger replay")
	})
}

func (d *drill) drift() {
	d.follow("No recent clean replay", func() {
		require.NotRegexp(d.t, replayID, d.next("stockledger evidence"))
		require.Contains(d.t, d.next("stockledger replay"), "CLEAN")
	})

	// One server drifts and is then gone for good. Another drifts, as does the stock topic.
	d.corruptView(d.stockRecord("GHOST", 1, 5))
	d.replay(3, "--view", d.server.url)
	d.alarmed(health.Drift)
	gone := d.server
	gone.stop()
	d.server = nil
	d.corruptView(d.stockRecord("PHANTOM", 1, 5))
	d.produce(d.manual(), d.stockRecord("MUG", 2, 99))
	d.replay(3, "--view", d.server.url)
	d.follow("Drift", func() {
		newestFirst := replayID.FindAllString(d.next("stockledger evidence"), -1)
		d.fill("ID", newestFirst[0])
		require.Regexp(d.t, `stock_topic +acme +MUG`, d.next("stockledger evidence ID"))
		require.Contains(d.t, d.next("--publish"), "REPAIRED")

		oneView := regexp.MustCompile(`views with drift: ([\w-]+)([^,\w-]|$)`)
		var named []string
		eventually(d.t, "only the server that is gone has drift", func() bool {
			named = oneView.FindStringSubmatch(d.ok("status"))
			return named != nil
		})
		d.fill("VIEW", named[1])
		d.next("--retire-view")
	})
}

func (d *drill) strayRecords() {
	// Junk elsewhere needs nothing.
	d.produce(d.manual(),
		&kgo.Record{Topic: d.name.Loop(), Value: []byte("junk")},
		&kgo.Record{Topic: d.name.FlowTopic(), Key: []byte("horizon/0"), Value: []byte("junk")})

	junk := &kgo.Record{Topic: d.name.Table(), Key: []byte("acme:MUG"), Value: []byte("junk")}
	d.produce(d.manual(), junk)
	d.setAside(junk)

	last := d.lastEntryOfMugs()
	falseEntry := naming(d.sales[len(d.sales)-1], d.forged(mug("forged", 1000), last.Seq+1, last.Quantity+1000))
	d.commit(falseEntry)
	d.setAside(falseEntry)
}

func (d *drill) setAside(stray *kgo.Record) {
	require.Contains(d.t, d.followFailedReplay("#stray-records"), fmt.Sprint(stray.Offset))
	d.follow("Stray records", func() {
		d.fill("PARTITION", stray.Partition)
		d.fill("OFFSET", stray.Offset)
		var shown struct{ Payload string }
		require.NoError(d.t, json.Unmarshal([]byte(d.next("kcat -C")), &shown))
		require.Equal(d.t, string(stray.Value), shown.Payload)
		d.next("stockledger set-aside")
		d.next("--execute")
		d.next("stockledger replay --publish")
	})
}

func (d *drill) lostTopics() {
	d.expect(mug("retried", -2).of("K1"))
	d.produce(d.kgo, sale("retried", "10:15:00", "2"), sale("retried", "10:15:09", "2"))
	d.produce(d.kgo, sale("unreadable", "10:15:00", `"three"`))
	rejected := d.reasons()
	remake := func() {
		d.stopProcessors()
		d.next("stockledger init")
		d.next("stockledger rewind")
		d.startProcessors()
		d.drained()
		d.next("stockledger replay --publish")
	}
	for _, topic := range []string{d.name.Stock(), d.name.Rejected(), d.name.Evidence()} {
		d.deleteTopic(topic)
	}
	d.alarmed(health.TopicMissing)
	d.sell(20)
	d.drained()
	eventually(d.t, "stock is still served", func() bool { return maps.Equal(d.stock, d.viewStock()) })
	d.follow("A topic is missing", remake)
	d.exact()
	eventually(d.t, "rejections are served", func() bool {
		return d.server.call(http.MethodGet, "/v1/rejections?fresh=true", "").status == http.StatusOK
	})
	require.Equal(d.t, rejected, d.reasons())

	_, err := d.admin.UpdatePartitions(d.t.Context(), 4, d.name.Loop())
	require.NoError(d.t, err)
	d.follow("A process will not start", func() {
		for _, processor := range d.processors {
			processor.refuses("has 4 partitions", "#a-topic-is-missing")
		}
		d.sell(20)
		d.deleteTopic(d.name.Loop())
		d.follow("A topic is missing", remake)
	})
	d.alarmed(health.InputLost)
	d.follow("Input cut", func() {
		d.next("stockledger status")
		d.sendDirectly(restock)
		d.sendDirectly(secondRestock)
		d.next("stockledger replay")
		d.next("stockledger settle-losses")
	})
}
