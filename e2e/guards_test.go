package e2e

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/stockledger/stockledger/internal/kafka"
)

func TestThreeFirstStartsMakeOneFlow(t *testing.T) {
	r := newRig(t)
	r.createTopic(r.input, 6)
	r.load(3000)
	var all []*daemon
	for range 3 {
		all = append(all, r.watch(r.daemonCommand("process", t.TempDir()), ""))
	}
	r.awaitOwners(3)
	for _, d := range all {
		d.listening().ready()
	}
	r.exact()
	r.clean()
}

func TestDeletedOrRewoundOffsetsChangeNoStock(t *testing.T) {
	r := newFlow(t, 4)
	d := r.process()
	r.load(2000)
	r.produce(r.kgo, &kgo.Record{Value: []byte("garbage")})
	r.exact()
	require.Contains(t, r.run(1, "rewind", "--to-earliest", "--execute").err, "stop them all first")

	for _, lose := range []func(){
		func() {
			require.Contains(t, r.run(0, "rewind", "--to-earliest").err, "Nothing was moved")
			r.ok("rewind", "--to-offset", "999999", "--execute")
			require.EqualValues(t, 2001, r.committed(), "a dry run and a move forward do nothing")
			r.ok("rewind", "--to-earliest", "--execute")
		},
		func() { r.ok("rewind", "--to-datetime", "1h", "--execute") },
		func() {
			_, err := r.admin.DeleteGroup(t.Context(), r.name.Group())
			require.NoError(t, err)
		},
	} {
		d.stop()
		lose()
		require.Zero(t, r.committed())
		d = r.processIn(d.dir)
		r.exact()
		require.Equal(t, 2000, d.outcomes("duplicate"))
		require.EqualValues(t, 2000, d.metric("consumer_duplicate_suppressed_total"))
		require.Zero(t, d.outcomes("accepted"))
	}
	require.Equal(t, map[string]int{"malformed": 1}, r.reasons(), "a rejection that is written again counts once")
	require.EqualValues(t, 1, r.clean().Rejected)
}

func TestInputLostToRetentionIsRecorded(t *testing.T) {
	r := newFlow(t, 1)
	d := r.process()
	r.send(mug("e1", 1))
	r.drained()
	d.stop()
	r.produce(r.kgo, records(mug("lost1", 10), mug("lost2", 100))...)
	r.send(mug("e2", 2))
	r.deleteHead(r.input, 0, 3)
	r.processIn(d.dir).says("deleted before they were processed")
	r.exact()
	require.EqualValues(t, 2, r.view().metric("lost_input_total"))
	require.False(t, r.status().Healthy)
	require.Equal(t, []kafka.Span{{Topic: r.input, From: 1, To: 3}}, r.clean().Lost)

	require.Contains(t, r.ok("settle-losses"), "offsets 1 to 2")
	r.run(2, "settle-losses", "--execute")
	require.False(t, r.status().Healthy)
	r.ok("settle-losses", "--reason", "counted again", "--execute")
	eventually(t, "the alarm ends", func() bool { return r.status().Healthy })
	require.Contains(t, r.ok("settle-losses"), "No loss is open")
}

func TestTopicsThatCanLoseRecordsAreRefused(t *testing.T) {
	for _, setting := range []struct{ name, value string }{
		{name: "cleanup.policy", value: "compact"},
		{name: "retention.ms", value: "86400000"},
		{name: "retention.bytes", value: "1000000"},
	} {
		t.Run(setting.name, func(t *testing.T) {
			r := newRig(t)
			r.createTopic(r.input, 2)
			r.createTopic(r.name.Table(), 2, "retention.ms", "-1", setting.name, setting.value)
			r.process().refuses(r.name.Table()+" has "+setting.name+"="+setting.value, "kafka-configs.sh")
		})
	}
	for name, c := range map[string]struct {
		change func(*rig)
		says   string
	}{
		"compacted while running": {
			change: func(r *rig) { r.configure(r.name.Table(), "cleanup.policy", "compact") },
			says:   "--add-config cleanup.policy=delete",
		},
		"compacted input": {
			change: func(r *rig) { r.configure(r.input, "cleanup.policy", "compact") },
			says:   "events.v1 has cleanup.policy=compact",
		},
		"loop retention": {
			change: func(r *rig) { r.configure(r.name.Loop(), "retention.ms", "3600000") },
			says:   "-loop has retention.ms",
		},
		"deleted head": {
			change: func(r *rig) { r.deleteHead(r.name.Table(), 0, 1) },
			says:   "has lost its first 1 records",
		},
		"deleted input": {
			change: func(r *rig) { r.deleteTopic(r.input) },
			says:   "move-to-a-new-flow",
		},
		"deleted loop topic": {
			change: func(r *rig) { r.deleteTopic(r.name.Loop()) },
			says:   "a-topic-is-missing",
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newFlow(t, 1)
			d := r.process()
			r.send(mug("e1", 1))
			r.exact()
			c.change(r)
			d.refuses(c.says)
			if name == "deleted head" { // the others leave the stock as it is
				r.server.refuses(c.says)
			}
			r.process().refuses(c.says)
		})
	}
}

func TestANewFlowNeedsItsInputAndItsOwnGroup(t *testing.T) {
	r := newRig(t)
	r.process().refuses("does not exist", "stockledger init")
	r.createTopic(r.input, 2)
	r.commitEnds(r.name.Group())
	r.process().refuses("is already in use", "--start-offsets group:")
}

func TestAddedInputPartitionsAreRead(t *testing.T) {
	for _, when := range []string{"stopped", "live"} {
		t.Run(when, func(t *testing.T) {
			r := newFlow(t, 4)
			d := r.process()
			r.load(1000)
			r.drained()
			if when == "stopped" {
				d.stop()
			}
			_, err := r.admin.UpdatePartitions(t.Context(), 6, r.input)
			require.NoError(t, err)
			eventually(t, "there are six partitions", func() bool { return len(r.spans(r.input)) == 6 })
			r.kgo = r.producer()
			r.load(1000)
			require.Positive(t, r.spans(r.input)[5].To)
			if when == "stopped" {
				d = r.processIn(d.dir)
			}
			r.exact()
			d.stop()
			r.process()
			r.load(1000)
			r.exact()
			r.clean()
		})
	}
}

func TestInvariant6ADiskThatMayBeTheLastCopyIsKept(t *testing.T) {
	recreate := func(entries int) func(*rig) {
		return func(r *rig) {
			r.deleteTopic(r.name.Table())
			r.createTopic(r.name.Table(), 1, "retention.ms", "-1")
			cl := r.manual()
			for i := range int64(entries) {
				r.produce(cl, r.forged(mug(fmt.Sprint(i), 1), i+1, i+1))
			}
		}
	}
	for name, change := range map[string]func(*rig){
		"changelog deleted": func(r *rig) { r.deleteTopic(r.name.Table()) },
		"recreated empty":   recreate(0),
		"recreated shorter": recreate(1),
		"recreated longer":  recreate(20),
		"a new cluster": func(r *rig) {
			r.connect(embeddedBroker(r.t))
			r.createTopic(r.input, 1)
		},
		"a new flow": func(r *rig) {
			r.connect(embeddedBroker(r.t))
			r.init(1)
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newFlow(t, 1)
			d := r.process()
			r.load(5)
			r.exact()
			d.stop()
			r.server.stop()
			disk, viewDisk := files(t, d.dir), files(t, r.server.dir)
			change(r)
			r.processIn(d.dir).refuses()
			r.start("serve", r.server.dir).refuses()
			require.Equal(t, disk, files(t, d.dir))
			require.Equal(t, viewDisk, files(t, r.server.dir))
		})
	}
}

func TestDedupeRetention(t *testing.T) {
	r := newFlow(t, 1)
	d := r.process("--dedupe-retention", "2s").ready()
	old := mug("old", 1).at(time.Now().Add(-time.Hour))
	future := mug("future", 10).at(time.Date(2099, 1, 1, 0, 0, 0, 0, time.UTC))
	r.send(old, future, old)
	eventually(t, "the old id is forgotten", func() bool { return d.metric("consumer_forgotten_ids_total") == 1 })
	require.Equal(t, 1, d.outcomes("duplicate"), "inside the window")

	r.send(old, future, mug("new", 100).at(time.Now()))
	r.produce(r.kgo, records(mug("unknown and late", 1000).at(old.Time))...)
	r.exact()
	require.Equal(t, map[string]int{"too_old": 2}, r.reasons())

	// The horizon outlives the setting, and the disk.
	for _, dir := range []string{d.dir, t.TempDir()} {
		d.stop()
		d = r.processIn(dir)
		r.send(old, future)
		r.exact()
	}
	r.clean()
}

func TestDedupeRetentionFreesDisk(t *testing.T) {
	r := newFlow(t, 2)
	size := func(dir string) (bytes int) {
		for _, text := range files(t, dir) {
			bytes += len(text)
		}
		return bytes
	}
	d := r.process()
	r.load(20_000)
	r.drained()
	d.stop()
	r.processIn(d.dir).ready().stop() // goleveldb keeps a table made from its journal until it is next opened
	full := size(d.dir)
	d = r.processIn(d.dir, "--dedupe-retention", "1s")
	eventually(t, "every id is forgotten", func() bool {
		return int(d.metric("consumer_forgotten_ids_total")) == len(r.seen)
	})
	d.stop()
	require.Less(t, size(d.dir), full/10)
}
