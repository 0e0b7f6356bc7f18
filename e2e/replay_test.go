package e2e

import (
	"crypto/sha256"
	byteorder "encoding/binary"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/stockledger/stockledger/replay"
)

// smallLedger returns a stopped flow in which the mug has two entries and stock 3.
func smallLedger(t *testing.T) *rig {
	r := newFlow(t, 2)
	d := r.process()
	r.load(200)
	r.send(mug("e1", 4), mug("e2", -1))
	r.drained()
	d.stop()
	return r
}

func check(e replay.Evidence, name string) replay.Check {
	return e.Checks[slices.IndexFunc(e.Checks, func(c replay.Check) bool { return c.Name == name })]
}

func TestDamageToTheHistoryFailsTheRightCheck(t *testing.T) {
	plant := func(e event, seq, quantity int64, change func(*kgo.Record)) func(*rig) *kgo.Record {
		return func(r *rig) *kgo.Record {
			record := r.forged(e, seq, quantity)
			change(record)
			r.produce(r.manual(), record)
			return record
		}
	}
	asIs := func(*kgo.Record) {}
	for name, c := range map[string]struct {
		damage func(*rig) *kgo.Record
		fails  []string
	}{
		"missing entry": {
			damage: plant(mug("e4", 1), 4, 4, asIs),
			fails:  []string{"seq"},
		},
		"repeated entry": {
			damage: plant(mug("e2", -1), 2, 3, asIs),
			fails:  []string{"seq", "applied_once"},
		},
		"id applied twice": {
			damage: plant(mug("e1", 4), 3, 7, asIs),
			fails:  []string{"applied_once"},
		},
		"undecodable": {
			damage: plant(mug("e3", 1), 3, 4, func(r *kgo.Record) { r.Value = r.Value[:40] }),
			fails:  []string{"entries_decode"},
		},
		"wrong partition": {
			damage: plant(mug("e1", 1).of("CUP"), 1, 1, func(r *kgo.Record) { r.Partition = 1 - r.Partition }),
			fails:  []string{"key_partition"},
		},
		"skipped input": {
			damage: func(r *rig) *kgo.Record {
				skipped := records(mug("e3", 1))
				r.produce(r.kgo, skipped...)
				r.commitEnds(r.name.Group())
				return skipped[0]
			},
			fails: []string{"input_audit"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := smallLedger(t)
			record := c.damage(r)
			e := r.replay(4, "--publish")
			require.Equal(t, c.fails, e.FailedChecks)
			require.False(t, e.ReconciliationPassed || e.Published)
			failed := check(e, c.fails[0])
			fault := failed.Faults[0]
			require.Equal(t, replay.Fault{
				Key:       string(record.Key),
				Topic:     record.Topic,
				Partition: record.Partition,
				Offset:    record.Offset,
				Detail:    fault.Detail,
			}, fault)
			require.Contains(t, r.run(4, "replay").out, failed.Runbook)
			r.read(r.name.Loop(), func(*kgo.Record) { t.Error("a repair was sent although reconciliation failed") })
		})
	}
	t.Run("deleted head", func(t *testing.T) {
		r := smallLedger(t)
		r.deleteHead(r.name.Table(), 1, 3)
		require.Contains(t, r.replay(4).FailedChecks, "log_start")
	})
}

func TestARewindRecoversSkippedInput(t *testing.T) {
	r := smallLedger(t)
	r.send(mug("e3", 1))
	r.commitEnds(r.name.Group())
	fault := check(r.replay(4), "input_audit").Faults[0]
	r.ok("rewind", "--to-offset", fmt.Sprintf("%d:%d", fault.Partition, fault.Offset), "--execute")
	r.process()
	r.exact()
	r.clean()
}

func TestScopes(t *testing.T) {
	r := newFlow(t, 4)
	r.process()
	other := mug("e1", 9)
	other.Seller = "acme2"
	r.send(
		mug("e1", 4),
		mug("e2", -1).at(someDay.AddDate(0, 0, 1)),
		mug("e1", 4),
		mug("e1", 2).of("CUP"),
		other,
		mug("e3", 1).at(time.Now()),
	)
	r.exact()
	firstOffsetOnly := "--seller acme --sku MUG --to-offset 0 --no-audit --partition " + fmt.Sprint(r.owner(mug("", 0)))
	type counts struct{ entries, keys, duplicates int64 }
	for scope, want := range map[string]counts{
		"":                                  {entries: 5, keys: 3, duplicates: 1},
		"--seller acme":                     {entries: 4, keys: 2, duplicates: 1},
		"--sku MUG":                         {entries: 4, keys: 2, duplicates: 1},
		"--seller acme --sku CUP":           {entries: 1, keys: 1, duplicates: 0},
		"--from 2026-03-05 --to 2026-03-05": {entries: 1, keys: 1, duplicates: 0},
		"--to 2026-03-04T09:15:00Z":         {entries: 3, keys: 3, duplicates: 1},
		"--from 2h":                         {entries: 1, keys: 1, duplicates: 0},
		firstOffsetOnly:                     {entries: 1, keys: 1, duplicates: 0},
	} {
		e := r.replay(0, strings.Fields(scope)...)
		require.Equal(t, want, counts{entries: e.EventsRead, keys: e.KeysChecked, duplicates: e.Duplicates}, scope)
	}
	require.Contains(t, r.run(1, "replay", "--seller", "ACME").out, "the scope matched nothing")
	require.Contains(t, r.run(2, "replay", "--from", "yesterday-ish").err, "is not a time")
	require.Contains(t, r.run(1, "replay", "--partition", "4").err, "partitions 0 to 3")
	require.Len(t, asJSON[[]replay.Evidence](r, 0, "evidence"), 10, "every run that reached the flow left evidence")
}

func TestHistoryHashFollowsItsDocumentedRecipe(t *testing.T) {
	r := smallLedger(t)
	var values [2][]byte
	r.read(r.name.Table(), func(record *kgo.Record) {
		withLength := byteorder.BigEndian.AppendUint32(values[record.Partition], uint32(len(record.Value)))
		values[record.Partition] = append(withLength, record.Value...)
	})
	first, second := sha256.Sum256(values[0]), sha256.Sum256(values[1])
	want := sha256.Sum256(append(first[:], second[:]...))
	require.Equal(t, hex.EncodeToString(want[:]), r.replay(0).HistorySHA256)
}

func TestAOneSKUReplayReadsOnlyItsPartition(t *testing.T) {
	r := smallLedger(t)
	flowTopic, err := r.client.Topic(t.Context(), r.name.FlowTopic())
	require.NoError(t, err)
	evidenceTopic, err := r.client.Topic(t.Context(), r.name.Evidence())
	require.NoError(t, err)
	p := r.proxy()
	var mu sync.Mutex
	read := map[int32]bool{}
	p.inject(func(req kmsg.Request, _ bool) bool {
		mu.Lock()
		defer mu.Unlock()
		fetch, ok := req.(*kmsg.FetchRequest)
		if ok && fetch.Topics[0].TopicID != flowTopic.ID && fetch.Topics[0].TopicID != evidenceTopic.ID {
			read[fetch.Topics[0].Partitions[0].Partition] = true
		}
		return false
	})
	r.replay(0, p.flag(), "--seller", "acme", "--sku", "MUG", "--no-audit")
	mu.Lock()
	defer mu.Unlock()
	require.Equal(t, map[int32]bool{r.owner(mug("", 0)): true}, read)
}

func TestAHundredLiveReplaysRaiseNoFalseAlarm(t *testing.T) {
	long(t)
	r := newFlow(t, 3)
	r.process().ready()
	r.load(100)
	r.drained()
	stop := r.keepLoading(2)
	var second *daemon
	for i := range 100 {
		switch i % 20 {
		case 0:
			second = r.process()
		case 10:
			second.stop()
		}
		config := replay.Config{Kafka: r.client.Config, Flow: string(r.name)}
		e, err := replay.Run(t.Context(), config, replay.Request{Views: []string{r.view().url}})
		require.NoError(t, err)
		require.Equal(t, replay.Clean, e.Verdict, "replay %d: %+v", i, e)
	}
	stop()
	r.exact()
}

func TestAnInterruptedReplayLeavesEvidenceAndUnstoredEvidenceIsAnError(t *testing.T) {
	r := smallLedger(t)
	p := r.proxy()
	held, release := p.hold(before(kmsg.OffsetFetch))
	cmd, wait := r.launch("", "replay", p.flag())
	eventually(t, "the replay is under way", held)
	require.NoError(t, cmd.Process.Signal(syscall.SIGINT))
	require.Equal(t, 1, wait().status)
	release(false)
	r.view()
	stored := asJSON[[]replay.Evidence](r, 0, "evidence")[0]
	require.Equal(t, replay.Incomplete, stored.Verdict)
	require.False(t, stored.ReconciliationPassed)
	require.Contains(t, r.ok("evidence", stored.ID), "interrupted")

	r.configure(r.name.Evidence(), "max.message.bytes", "80")
	require.Contains(t, r.run(1, "replay").err, "the evidence was not stored")
}

func (d *daemon) startReplay(body string) string {
	return d.answers(http.StatusAccepted, http.MethodPost, "/v1/replays", body).header.Get("Location")
}

func (d *daemon) awaitReplay(location string) (e replay.Evidence) {
	eventually(d.r.t, "the replay ends", func() bool {
		e = get[replay.Evidence](d, location)
		return e.Verdict != replay.Running
	})
	return e
}

func TestReplaysOverHTTP(t *testing.T) {
	r := smallLedger(t)
	p := r.proxy()
	s := r.start("serve", t.TempDir(), p.flag()).ready()
	_, release := p.hold(before(kmsg.OffsetFetch))
	first, second := s.startReplay(`{"sellerId":"acme"}`), s.startReplay("")
	third := s.answers(http.StatusTooManyRequests, http.MethodPost, "/v1/replays", "{}")
	require.NotEmpty(t, third.header.Get("Retry-After"))
	require.NotNil(t, get[replay.Evidence](s, first).Progress)
	release(true)
	require.EqualValues(t, 2, s.awaitReplay(first).EventsRead)
	e := s.awaitReplay(second)
	require.True(t, e.DryRun && e.Verdict == replay.Clean)
	require.Len(t, allPages[json.RawMessage](s, "/v1/replays?limit=1"), 2)
	s.answers(http.StatusUnprocessableEntity, http.MethodPost, "/v1/replays", `{"views":["http://127.0.0.1:1"]}`)
	s.answers(http.StatusNotFound, http.MethodGet, "/v1/replays/none", "")
}
