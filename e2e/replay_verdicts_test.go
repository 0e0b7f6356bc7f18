package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/stockledger/stockledger/client"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/replay"
)

func TestSkippedInputThatRetentionDeletesIsRecordedAsLost(t *testing.T) {
	r := smallLedger(t)
	var events []event
	for i := range 100 {
		events = append(events, mug(fmt.Sprint("skipped", i), 1))
	}
	skipped := records(events...)
	r.produce(r.kgo, skipped...)
	r.commitEnds(r.name.Group())
	require.EqualValues(t, 100, check(r.replay(4), "input_audit").Count)

	first := skipped[0]
	lost := kafka.Span{Topic: r.input, Partition: first.Partition, From: first.Offset, To: first.Offset + 100}
	r.deleteHead(r.input, lost.Partition, lost.To)
	require.Equal(t, []kafka.Span{lost}, r.replay(4).Lost)
	require.Contains(t, r.ok("replay"), "some input was lost")
	status := get[client.Status](r.view(), "/v1/status?fresh=true")
	require.Len(t, status.LostInput, 1)
	require.Equal(t, lost, status.LostInput[0].Span)
}

// driftRowsAfter returns the alarm of a server that has read a replay's evidence.
func (d *daemon) driftRowsAfter(e replay.Evidence) float64 {
	eventually(d.r.t, "the server has the evidence", func() bool {
		last := get[client.Status](d, "/v1/status?fresh=true").LastReplay
		return last != nil && last.ID == e.ID && last.Verdict == string(e.Verdict)
	})
	return d.metric("replay_drift_rows")
}

// withWrongMug returns an address of the server at which its mug's stock is 99, not 3.
func (d *daemon) withWrongMug() string {
	target, err := url.Parse(d.url)
	require.NoError(d.r.t, err)
	mugRow := regexp.MustCompile(`("sku":\s*"MUG",\s*"quantity":\s*)3`)
	front := httptest.NewServer(&httputil.ReverseProxy{
		Rewrite: func(req *httputil.ProxyRequest) {
			req.SetURL(target)
			req.Out.Header.Del("Accept-Encoding")
		},
		ModifyResponse: func(resp *http.Response) error {
			defer resp.Body.Close()
			body, err := io.ReadAll(resp.Body)
			resp.Body = io.NopCloser(bytes.NewReader(mugRow.ReplaceAll(body, []byte("${1}99"))))
			resp.Header.Del("Content-Length")
			return err
		},
	})
	d.r.t.Cleanup(front.Close)
	return front.URL
}

func TestDriftInOneServerEndsOnlyWithThatServer(t *testing.T) {
	r := smallLedger(t)
	other := r.start("serve", t.TempDir()).ready()
	first := r.view().withWrongMug()
	found := r.replay(3, "--view", first)
	require.EqualValues(t, 1, other.driftRowsAfter(found))
	elsewhere := other.awaitReplay(other.startReplay(`{"publish":true}`))
	require.EqualValues(t, 1, other.driftRowsAfter(elsewhere), "after a replay of the other")
	left := replay.UncomparedView{ViewID: check(found, "view "+first).ViewID, Name: first, ReplayID: found.ID}
	require.Equal(t, []replay.UncomparedView{left}, elsewhere.UncomparedViews)
	repair := "`stockledger replay --view " + first + " --publish --flow " + string(r.name) + "`"
	require.Contains(t, r.ok("evidence", elsewhere.ID), repair)

	// It comes back at another address, and is right.
	r.server.stop()
	r.server = r.start("serve", r.server.dir).ready()
	require.Zero(t, other.driftRowsAfter(r.server.awaitReplay(r.server.startReplay(""))))

	wrong := r.server.withWrongMug()
	id := check(r.replay(3, "--view", wrong), "view "+wrong).ViewID
	require.Contains(t, r.ok("status"), id)
	r.server.stop()
	mistyped := r.replay(1, "--retire-view", "mistyped")
	require.Contains(t, mistyped.Error, "needs no retiring")
	require.EqualValues(t, 1, other.driftRowsAfter(mistyped))
	require.Zero(t, other.driftRowsAfter(r.replay(0, "--retire-view", id)))
}

func TestAReplayIsIncompleteWhileAPartitionIsOffline(t *testing.T) {
	r, broker := onEmbedded(t)
	r.init(2)
	broker.takeOffline(r.name.Loop(), 1)
	e := r.replay(1, "--no-audit")
	require.Equal(t, replay.Incomplete, e.Verdict)
	require.Contains(t, e.Error, r.name.Loop()+" partition 1 is offline")
}

func TestAReplayThatIsInterruptedAfterSeeingDriftIsIncomplete(t *testing.T) {
	r := smallLedger(t)
	r.produce(r.manual(), r.stockRecord("MUG", 2, 99))
	input, err := r.client.Topic(t.Context(), r.input)
	require.NoError(t, err)
	p := r.proxy()
	var auditing atomic.Bool
	p.inject(func(req kmsg.Request, answered bool) bool {
		cut := fetchOf(input)(req, answered)
		auditing.CompareAndSwap(false, cut)
		return cut
	})
	cmd, wait := r.launch("", "replay", p.flag())
	eventually(t, "the replay has come to the audit", auditing.Load)
	require.NoError(t, cmd.Process.Signal(syscall.SIGINT))
	got := wait()
	require.NotContains(t, got.out, "sound")
	require.Regexp(t, `^INCOMPLETE: .* 1 row differs`, got.out)
	require.Equal(t, 1, got.status)
}

func fetchOf(topic kafka.Topic) faults {
	return func(req kmsg.Request, answered bool) bool {
		fetch, isFetch := req.(*kmsg.FetchRequest)
		return isFetch && !answered && len(fetch.Topics) > 0 &&
			(fetch.Topics[0].Topic == topic.Name || topic.HasID() && fetch.Topics[0].TopicID == topic.ID)
	}
}

func TestASKUWhoseOnlyEventWasRejectedIsEmpty(t *testing.T) {
	r := newFlow(t, 1)
	r.process()
	const invalid = `{"eventId":"e1","sellerId":"acme","sku":"CUP","deltaQuantity":1,"eventTime":"soon"}`
	r.produce(r.kgo, &kgo.Record{Value: []byte(invalid)})
	r.drained()
	e := r.replay(1, "--seller", "acme", "--sku", "CUP")
	require.EqualValues(t, 1, e.Rejected)
	require.Equal(t, replay.Empty, e.Verdict)
}

func TestAReplayOfAFrozenKafkaSaysThatItLeftNoEvidence(t *testing.T) {
	r := newFlow(t, 1)
	p := r.proxy()
	p.hold(func(kmsg.Request, bool) bool { return true })
	require.Contains(t, r.run(1, "replay", p.flag()).err, "no evidence was stored")
}

func TestAKilledReplayIsRunningUntilItHasGoneSilent(t *testing.T) {
	r := smallLedger(t)
	clean := r.clean()
	s := r.view()
	input, err := r.client.Topic(t.Context(), r.input)
	require.NoError(t, err)
	p := r.proxy()
	_, release := p.hold(fetchOf(input))
	cmd, wait := r.launch("", "replay", p.flag())
	newest := func() replay.Evidence { return get[client.Page[replay.Evidence]](s, "/v1/replays").Items[0] }
	eventually(t, "the server has heard how far the replay is", func() bool {
		e := newest()
		return e.Verdict == replay.Running && e.Progress.Total > 0
	})
	require.NoError(t, cmd.Process.Kill())
	wait()
	release(false)

	require.Equal(t, string(replay.Running), get[client.Status](s, "/v1/status").LastReplay.Verdict)
	require.Contains(t, r.ok("export", t.TempDir()), " 3 records of evidence", "two beginnings and a result")
	eventually(t, "the replay has gone silent", func() bool { return newest().Verdict == replay.Unfinished })

	listed := asJSON[[]replay.Evidence](r, 0, "evidence")
	require.Len(t, listed, 2)
	require.Equal(t, replay.Clean, listed[1].Verdict)
	require.Contains(t, r.ok("evidence", listed[0].ID), "has stored no result")
	require.Len(t, allPages[json.RawMessage](s, "/v1/replays?limit=1"), 2)
	s.driftRowsAfter(listed[0])
	require.EqualValues(t, clean.StartedAt.Unix(), s.metric("replay_last_clean_timestamp_seconds"))
}

func TestAURLThatLeadsToTwoServersIsRefused(t *testing.T) {
	r := smallLedger(t)
	servers := []string{r.view().url, r.start("serve", t.TempDir()).ready().url}
	var requests atomic.Int32
	balancer := httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(req *httputil.ProxyRequest) {
		target, _ := url.Parse(servers[requests.Add(1)%2]) // the rig has made it
		req.SetURL(target)
	}})
	defer balancer.Close()
	require.Contains(t, r.replay(1, "--view", balancer.URL).Error, "more than one server")
}

// Kafka names a dead broker as leader until its session has timed out, and then elects another.
func TestAReplayOutlastsTheLossOfABroker(t *testing.T) {
	const sessionTimeout = 13 * time.Second
	t.Parallel()
	cluster := threeBrokers(t)
	r := rigOn(t, strings.Join(cluster.ListenAddrs(), ","))
	r.init(3)
	d := r.process()
	r.load(200)
	r.drained()
	d.stop()
	table, err := r.client.Topic(t.Context(), r.name.Table())
	require.NoError(t, err)
	dead, nobodyListens := table.Replicas[0].Leader, int32(freePorts(t, 1))

	// Each replay loses the broker at another step.
	var replays []func() result
	for _, step := range []faults{before(kmsg.OffsetFetch), fetchOf(table)} {
		p := r.proxy()
		var diedAt atomic.Pointer[time.Time]
		p.editMetadata(func(_ string, resp *kmsg.MetadataResponse) {
			if died := diedAt.Load(); died == nil || time.Since(*died) > sessionTimeout {
				return
			}
			for i := range resp.Brokers {
				if resp.Brokers[i].NodeID == dead {
					resp.Brokers[i].Port = nobodyListens
				}
			}
		})
		die := sync.OnceFunc(func() {
			diedAt.Store(new(time.Now()))
			p.setDown(true)
			p.setDown(false)
		})
		p.inject(func(req kmsg.Request, answered bool) bool {
			if step(req, answered) {
				die()
			}
			return false
		})
		_, wait := r.launch("", "replay", p.flag())
		replays = append(replays, func() result {
			got := wait()
			require.NotNil(t, diedAt.Load())
			return got
		})
	}
	for _, wait := range replays {
		got := wait()
		require.Equal(t, 0, got.status, "%s\n%s", got.out, got.err)
	}
}

func TestAHugeKeyInTheStockTopicIsRepairedWithoutBlockingItsPartition(t *testing.T) {
	r := smallLedger(t)
	r.process()
	key := make([]byte, 500_000)
	random := seeded(t)
	for i := range key {
		key[i] = byte(random.Uint32()) // so that no compression makes it fit
	}
	stray := r.stockRecord("MUG", 1, 1)
	stray.Key = key
	r.produce(r.manual(), stray)
	for _, topic := range []string{r.name.Stock(), r.name.Loop(), r.name.Evidence()} {
		r.configure(topic, "max.message.bytes", fmt.Sprint(512<<10))
	}
	require.Equal(t, replay.Repaired, r.replay(0, "--publish", "--timeout", "10s").Verdict)
	r.send(mug("e3", 1))
	r.exact()
}
