package e2e

import (
	"net/http"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/stockledger/stockledger/client"
)

// A kept disk gets enough traffic for two writes, so that the kills leave it
// empty at first, and then part of the way through the changelog.
func TestKillAtEveryStep(t *testing.T) {
	long(t)
	for _, disk := range []string{"kept", "wiped"} {
		t.Run("disk "+disk, func(t *testing.T) {
			r := newFlow(t, 4)
			p, dir := r.proxy(), t.TempDir()
			r.view()
			if disk == "kept" {
				r.crowd()
			} else {
				r.startTrading()
			}
			for _, step := range []faults{
				before(kmsg.Produce), after(kmsg.Produce),
				before(kmsg.EndTxn), after(kmsg.EndTxn),
				before(kmsg.OffsetCommit), after(kmsg.OffsetCommit),
			} {
				if disk == "wiped" {
					dir = t.TempDir()
				}
				d := r.processIn(dir, p.flag()).ready()
				if disk == "kept" {
					r.load(30_000)
					r.drained()
				}
				held, release := p.hold(step)
				r.load(1000)
				eventually(t, "the processor has reached the step", held)
				d.kill()
				release(false)
			}
			if disk == "kept" {
				tables, err := filepath.Glob(filepath.Join(dir, "*/*/stores/0/*.ldb"))
				require.NoError(t, err)
				require.NotEmpty(t, tables, "too little traffic to reach the disk between kills")
			}
			r.processIn(dir)
			r.exact()
			r.clean()
		})
	}
}

func TestInvariant2NothingUncommittedIsSeen(t *testing.T) {
	r := newFlow(t, 1)
	p := r.proxy()
	d := r.process(p.flag()).ready()
	r.view()
	held, release := p.hold(before(kmsg.EndTxn))
	r.send(mug("e1", 4))
	eventually(t, "the entry is written", held)
	p.heartbeats(3)
	require.Zero(t, d.outcomes("accepted"))
	r.view().answers(http.StatusNotFound, http.MethodGet, "/v1/stock/acme/MUG?fresh=true", "")

	// The stop gives up on the commit. If it wrote the id to disk, the event would be lost.
	d.stop()
	release(false)
	r.processIn(d.dir)
	r.exact()
}

func TestInvariant3OneFailedWriteFailsTheBatch(t *testing.T) {
	r := newFlow(t, 1)
	r.configure(r.name.Stock(), "max.message.bytes", "80")
	d := r.process().ready()
	r.load(50)
	eventually(t, "two commits have failed", func() bool { return d.metric("consumer_commit_failures_total") >= 2 })
	require.Positive(t, d.metric("consumer_retries_total"))
	require.Empty(t, r.viewStock())
	require.Zero(t, r.committed())

	r.configure(r.name.Stock(), "max.message.bytes", "1048588")
	r.exact()
	require.Empty(t, r.reasons(), "an infrastructure error is never a rejection")
}

func TestInvariant4ADuplicateWaitsForTheWriteInFrontOfIt(t *testing.T) {
	r := newFlow(t, 1)
	p := r.proxy()
	d := r.process(p.flag()).ready()
	r.send(mug("e1", 4))
	r.drained()
	held, release := p.hold(before(kmsg.Produce))
	r.send(mug("e2", 3))
	eventually(t, "the write is held back", held)
	r.send(mug("e1", 4))
	p.heartbeats(4)
	require.EqualValues(t, 1, r.committed())

	d.kill()
	release(false)
	r.processIn(d.dir)
	r.exact()
}

func TestInvariant5AFrozenOwnerIsFencedAndRejoins(t *testing.T) {
	r := newFlow(t, 2)
	r.startTrading()
	p := r.proxy()
	first := r.process(p.flag()).ready()
	r.load(500)
	r.drained()
	held, release := p.hold(before(kmsg.Produce))
	r.load(500)
	eventually(t, "it has decided a batch", held)
	first.signal(syscall.SIGSTOP)

	r.process().ready()
	r.load(500)
	r.drained()
	release(true)
	first.signal(syscall.SIGCONT)
	r.awaitOwners(2)
	r.load(500)
	r.exact()
	require.Positive(t, first.ready().outcomes("accepted"))
}

func TestInvariant8AStuckCommitStopsTheReader(t *testing.T) {
	r := newFlow(t, 1)
	const backlog = 100_000
	r.produce(r.producer(kgo.ProducerBatchCompression(kgo.NoCompression())), r.traffic(backlog)...)
	p := r.proxy()
	var furthest atomic.Int64
	held, release := p.hold(func(req kmsg.Request, answered bool) bool {
		if fetch, ok := req.(*kmsg.FetchRequest); ok {
			for _, topic := range fetch.Topics {
				furthest.Store(max(furthest.Load(), topic.Partitions[0].FetchOffset))
			}
		}
		return before(kmsg.EndTxn)(req, answered)
	})
	r.process(p.flag())
	eventually(t, "the commit is stuck", held)
	for last := int64(-1); last != furthest.Load(); {
		last = furthest.Load()
		p.heartbeats(6)
	}
	require.Less(t, furthest.Load(), int64(backlog/2))
	release(true)
	r.drained()
}

func TestHotKeyThroughLostResponsesAndMovingLeaders(t *testing.T) {
	t.Parallel()
	brokers, moveLeaders := realBrokers, func() {} // on Kafka, the soak moves them
	if brokers == "" {
		cluster := threeBrokers(t)
		brokers = strings.Join(cluster.ListenAddrs(), ",")
		moveLeaders = cluster.ShufflePartitionLeaders
	}
	r := rigOn(t, brokers)
	r.keys = r.keys[:1]
	r.init(2)
	r.startTrading()
	p := r.proxy()
	r.process(p.flag()).ready()
	r.view()
	var mu sync.Mutex
	lost, dice := 0, seeded(t)
	p.inject(func(req kmsg.Request, _ bool) bool {
		mu.Lock()
		defer mu.Unlock()
		key := kmsg.Key(req.Key())
		cut := (key == kmsg.Produce || key == kmsg.EndTxn || key == kmsg.OffsetCommit) && dice.IntN(12) == 0
		if cut {
			lost++
		}
		return cut
	})
	stop := r.keepLoading(20)
	for round := 1; round <= 5; round++ {
		eventually(t, "more has been lost", func() bool {
			mu.Lock()
			defer mu.Unlock()
			return lost >= 8*round
		})
		moveLeaders()
		p.setDown(false)
	}
	stop()
	p.inject(nil)
	r.exact()
}

func TestScaleOutAndInUnderLoad(t *testing.T) {
	r := newFlow(t, 6)
	r.startTrading()
	r.view()
	first := r.process().ready()
	stop := r.keepLoading(50)
	acceptMore(t, first)

	// The second is held in its recovery while the third joins.
	p := r.proxy()
	var fenced atomic.Bool
	held, release := p.hold(func(req kmsg.Request, answered bool) bool {
		fenced.CompareAndSwap(false, req.Key() == kmsg.InitProducerID.Int16())
		return fenced.Load() && before(kmsg.Fetch)(req, answered)
	})
	second := r.process(p.flag())
	eventually(t, "the second is recovering", held)
	third := r.process("--standby")
	eventually(t, "the second hears of the third", func() bool {
		return p.requests[kmsg.JoinGroup].Load() > 0 && len(r.status().Processors) == 3
	})
	release(true)
	r.awaitOwners(3)
	for _, d := range []*daemon{second, third} {
		eventually(t, "each does some of the work", func() bool { return d.outcomes("accepted") > 0 })
	}
	first.stop()
	second.stop()
	r.awaitOwners(1)
	stop()
	r.exact()

	third.stop()
	r.processIn(first.dir).ready()
	r.load(100)
	r.exact()
}

func (r *rig) status() client.Status { return get[client.Status](r.view(), "/v1/status") }

func TestAStandbyTakesOverWithoutRestoring(t *testing.T) {
	r := newFlow(t, 4)
	r.startTrading()
	p := r.proxy()
	owner, standby := r.process(), r.process(p.flag(), "--standby")
	r.awaitOwners(2)
	owner.ready()
	standby.ready()
	r.load(2000)
	r.drained()
	p.heartbeats(4)
	table, err := r.client.Topic(t.Context(), r.name.Table())
	require.NoError(t, err)
	var fromStart atomic.Bool
	p.inject(func(req kmsg.Request, _ bool) bool {
		if fetch, ok := req.(*kmsg.FetchRequest); ok {
			for _, topic := range fetch.Topics {
				fromStart.CompareAndSwap(false, topic.TopicID == table.ID && topic.Partitions[0].FetchOffset == 0)
			}
		}
		return false
	})
	require.Zero(t, owner.metric("consumer_commit_failures_total"), "a standby never fences")
	owner.kill()
	r.load(2000)
	r.exact()
	require.False(t, fromStart.Load(), "it read a changelog partition from its start")
}

func TestBrokersAwayAtTheStartAndForAMinute(t *testing.T) {
	r := newFlow(t, 2)
	p := r.proxy()
	p.setDown(true)
	d := r.process(p.flag())
	r.server = r.start("serve", t.TempDir(), p.flag())
	for _, each := range []*daemon{d, r.server} {
		each.says("cannot reach Kafka")
		each.answers(http.StatusOK, http.MethodGet, "/livez", "")
		each.answers(http.StatusServiceUnavailable, http.MethodGet, "/readyz", "")
	}
	p.setDown(false)
	r.server.ready()
	r.send(mug("e1", 4))
	r.exact()

	p.setDown(true)
	r.load(500)
	eventually(t, "the view is a minute stale", func() bool {
		answer := get[client.StockAnswer](r.server, "/v1/stock/acme/MUG")
		require.EqualValues(t, 4, answer.Quantity)
		return answer.Freshness.StaleSeconds > 60
	})
	d.answers(http.StatusServiceUnavailable, http.MethodGet, "/readyz", "")
	require.Greater(t, r.server.metric("view_staleness_seconds"), 60.0)
	p.setDown(false)
	r.exact()
}
