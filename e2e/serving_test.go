package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/stockledger/stockledger/client"
	"github.com/stockledger/stockledger/ledger"
)

// eventuallyAnswers waits until a GET gets a status.
func (d *daemon) eventuallyAnswers(status int, path string) (got response) {
	d.r.t.Helper()
	eventually(d.r.t, fmt.Sprint(path, " answers ", status), func() bool {
		require.True(d.r.t, d.running(), "the server ended")
		got = d.call(http.MethodGet, path, "")
		return got.status == status
	})
	return got
}

// eventOn returns an event of a SKU that a partition owns.
func (r *rig) eventOn(partition int32, id string, delta int64) event {
	for n := 0; ; n++ {
		if e := mug(id, delta).of(fmt.Sprint("K", n)); r.owner(e) == partition {
			return e
		}
	}
}

// commitOnly is commit for a topic that cannot be read to its end.
func (r *rig) commitOnly(record *kgo.Record) {
	owner := r.manual(kgo.TransactionalID(fmt.Sprint(r.name, "-", record.Partition)))
	require.NoError(r.t, owner.BeginTransaction())
	r.produce(owner, record)
	require.NoError(r.t, owner.EndTransaction(r.t.Context(), kgo.TryCommit))
}

func stockPath(e event) string { return "/v1/stock/" + e.Seller + "/" + e.SKU }

func TestAViewBehindAnOpenTransactionSaysHowStaleItIs(t *testing.T) {
	r := newFlow(t, 2)
	held, free := r.eventOn(0, "e1", 4), r.eventOn(1, "e1", 7)
	r.commit(r.forged(held, 1, 4))
	r.commit(r.forged(free, 1, 7))
	running := r.view()
	lastUpToDate := time.Now().Add(-time.Second)

	stranger := r.manual(kgo.TransactionalID(string(r.name)+"-stranger"), kgo.TransactionTimeout(5*time.Minute))
	require.NoError(t, stranger.BeginTransaction())
	r.produce(stranger, &kgo.Record{Topic: r.name.Table(), Value: []byte("never committed")})
	r.commitOnly(r.forged(r.eventOn(0, "e2", -3), 2, 1))
	committed := time.Now()
	startedBehind := r.start("serve", t.TempDir()).ready()

	for _, s := range []*daemon{running, startedBehind} {
		got := get[client.StockAnswer](s, stockPath(held)+"?fresh=true")
		require.EqualValues(t, 4, got.Quantity)
		require.WithinRange(t, got.Freshness.CurrentAsOf, lastUpToDate.Add(-time.Minute), committed)
		require.Greater(t, got.Freshness.StaleSeconds, 4.0)
		other := get[client.StockAnswer](s, stockPath(free)+"?fresh=true")
		require.True(t, other.Freshness.CurrentAsOf.After(committed), "another partition is not held up")
	}
	running.stop()
	restarted := r.start("serve", running.dir).ready()
	listed := get[client.Page[ledger.Stock]](restarted, "/v1/stock")
	require.WithinRange(t, listed.Freshness.CurrentAsOf, lastUpToDate, committed)

	require.NoError(t, stranger.EndTransaction(t.Context(), kgo.TryAbort))
	got := get[client.StockAnswer](restarted, stockPath(held)+"?fresh=true")
	require.EqualValues(t, 1, got.Quantity)
	require.True(t, got.Freshness.CurrentAsOf.After(committed))
}

func TestFreshReadsAreFreshUnderTraffic(t *testing.T) {
	r := newFlow(t, 2)
	r.process().ready()
	s := r.view()
	defer r.keepLoading(20)()
	for range 30 {
		asked := time.Now().Truncate(time.Millisecond)
		got := get[client.Page[ledger.Stock]](s, "/v1/stock?limit=1&fresh=true")
		require.False(t, got.Freshness.CurrentAsOf.Before(asked))
	}
}

func TestStockDoesNotWaitForRejectionsOrEvidence(t *testing.T) {
	r := newFlow(t, 1)
	r.process()
	r.send(mug("e1", 4))
	r.produce(r.kgo, &kgo.Record{Value: []byte("junk")})
	r.drained()
	r.ok("replay")
	slow := map[[16]byte]bool{}
	for _, name := range []string{r.name.Rejected(), r.name.Evidence()} {
		topic, err := r.client.Topic(t.Context(), name)
		require.NoError(t, err)
		slow[topic.ID] = true
	}
	p := r.proxy()
	_, release := p.hold(func(req kmsg.Request, _ bool) bool {
		fetch, ok := req.(*kmsg.FetchRequest)
		return ok && len(fetch.Topics) > 0 && slow[fetch.Topics[0].TopicID]
	})
	s := r.start("serve", t.TempDir(), p.flag()).ready()

	asked := time.Now().Truncate(time.Millisecond)
	got := get[client.StockAnswer](s, mugPath+"?fresh=true")
	require.EqualValues(t, 4, got.Quantity)
	require.False(t, got.Freshness.CurrentAsOf.Before(asked))
	for _, path := range []string{"/v1/rejections", "/v1/replays"} {
		refused := s.answers(http.StatusServiceUnavailable, http.MethodGet, path, "")
		require.NotEmpty(t, refused.header.Get("Retry-After"))
	}
	release(true)
	require.Contains(t, s.eventuallyAnswers(http.StatusOK, "/v1/rejections").body, "malformed")
	require.Contains(t, s.eventuallyAnswers(http.StatusOK, "/v1/replays").body, "verdict")
}

// holdsText reports whether any file under a folder does.
func holdsText(dir, text string) (found bool) {
	_ = filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error {
		content, _ := os.ReadFile(path) // a folder, or a table that has just been merged
		found = found || strings.Contains(string(content), text)
		return nil
	})
	return found
}

func TestRejectionsThatKafkaDeletesLeaveTheServer(t *testing.T) {
	r := newFlow(t, 1)
	s := r.view()
	reject := func(offset int64, detail string) {
		rejection := ledger.Rejection{V: 1, Reason: ledger.Invalid, Detail: detail, RejectedAt: time.Now()}
		value, err := json.Marshal(rejection)
		require.NoError(t, err)
		key := fmt.Append(nil, "input:0:", offset)
		r.produce(r.manual(), &kgo.Record{Topic: r.name.Rejected(), Key: key, Value: value})
	}
	details := func() (all []string) {
		for _, rejection := range allPages[ledger.Rejection](s, "/v1/rejections?reason=invalid") {
			all = append(all, rejection.Detail)
		}
		return all
	}
	reject(1, "ann@example.com")
	reject(2, "kept")
	reject(2, "written again")
	require.Equal(t, []string{"kept", "ann@example.com"}, details())
	require.True(t, holdsText(s.dir, "ann@example.com"))

	r.deleteHead(r.name.Rejected(), 0, 1)
	eventually(t, "the rejection has gone", func() bool { return len(details()) == 1 })
	require.Equal(t, []string{"kept"}, details())
	eventually(t, "it has left the disk", func() bool { return !holdsText(s.dir, "ann@example.com") })
}

func TestALookUpThatWaitsGivesThatEventsOwnOutcome(t *testing.T) {
	r := newFlow(t, 2)
	processor := r.process()
	r.send(mug("e1", 4))
	r.exact()
	s := r.server
	for n := range int64(4) {
		again := mug("e1", 100+n)
		if n%2 == 0 {
			s.answers(http.StatusAccepted, http.MethodPost, "/v1/events", again.json())
		} else { // by way of the loop topic
			r.produce(r.manual(), &kgo.Record{Partition: 1 - r.owner(again), Value: []byte(again.json())})
		}
		got := get[client.EventAnswer](s, mugPath+"/events/e1?wait=30s")
		require.Len(t, got.Rejections, int(n+1))
		require.Equal(t, ledger.Conflict, got.Rejections[0].Reason)
	}

	processor.stop()
	s.answers(http.StatusAccepted, http.MethodPost, "/v1/events", mug("e1", 9).json())
	s.answers(http.StatusAccepted, http.MethodPost, "/v1/events", mug("e2", 9).json())
	for id, status := range map[string]int{"e1": http.StatusServiceUnavailable, "e2": http.StatusNotFound} {
		got := s.answers(status, http.MethodGet, mugPath+"/events/"+id+"?wait=200ms", "")
		require.Contains(t, got.body, "the wait ran out")
	}
}

func TestATimeBeforeTheOpeningStockIsAnError(t *testing.T) {
	r := newRig(t)
	r.init(1, "--opening", writeFile(t, "opening.csv", "sellerId,sku,quantity\nacme,MUG,95\n"))
	r.process()
	lastWeek := time.Now().AddDate(0, 0, -7)
	r.send(mug("late", -4).at(lastWeek))
	r.drained()
	s := r.view()
	opened := get[client.EventAnswer](s, mugPath+"/events/opening-stock").Entry.EventTime

	begins := opened.Format(time.RFC3339Nano)
	require.Contains(t, r.run(2, "stock", "acme", "MUG", "--as-of", "2d").err, begins)
	for _, query := range []string{"?asOf=2d", "?knownAt=2d"} {
		require.Contains(t, s.answers(http.StatusUnprocessableEntity, http.MethodGet, mugPath+query, "").body, begins)
	}
	require.EqualValues(t, 91, get[client.StockAnswer](s, mugPath+"?asOf="+begins).Quantity)
	points := get[client.Page[ledger.Point]](s, mugPath+"/timeline").Items
	require.Equal(t, []ledger.Point{{Time: opened, Quantity: 91}}, points)
}

func TestAServerServesStockWhateverHappensToOtherTopics(t *testing.T) {
	r := newFlow(t, 1)
	processor := r.process()
	r.send(mug("e1", 4))
	r.produce(r.kgo, &kgo.Record{Value: []byte("junk")})
	require.Len(t, r.reasons(), 1)
	processor.stop()

	r.produce(r.manual(), &kgo.Record{Topic: r.name.FlowTopic(), Key: []byte("horizon/0"), Value: []byte("junk")})
	r.configure(r.name.Table(), "retention.ms", "86400000000")
	lost := []string{r.name.Rejected(), r.name.Evidence(), r.name.Stock(), r.name.Loop(), r.input}
	for _, topic := range lost {
		r.deleteTopic(topic)
	}
	servers := []*daemon{r.server, r.start("serve", t.TempDir()).ready()}
	r.commit(r.forged(mug("e2", 1), 2, 5))
	for _, s := range servers {
		for path, topic := range map[string]string{"/v1/rejections": lost[0], "/v1/replays": lost[1]} {
			eventually(t, path+" names its topic", func() bool {
				got := s.eventuallyAnswers(http.StatusServiceUnavailable, path)
				return strings.Contains(got.body, topic+" of flow") && strings.Contains(got.body, "a-topic-is-missing")
			})
		}
		require.EqualValues(t, 5, get[client.StockAnswer](s, mugPath+"?fresh=true").Quantity)
		require.Len(t, get[client.Page[ledger.Entry]](s, mugPath+"/history").Items, 2)
	}
	posted := r.server.answers(http.StatusServiceUnavailable, http.MethodPost, "/v1/events", mug("e3", 1).json())
	require.Contains(t, posted.body, r.input)

	for _, topic := range lost {
		r.createTopic(topic, 1)
	}
	rejection := []byte(`{"v":1,"reason":"invalid","rejectedAt":"2026-03-04T09:15:00Z"}`)
	r.produce(r.manual(), &kgo.Record{Topic: r.name.Rejected(), Key: []byte("new"), Value: rejection})
	for _, s := range servers {
		s.eventuallyAnswers(http.StatusOK, "/v1/replays")
		listed := s.eventuallyAnswers(http.StatusOK, "/v1/rejections?fresh=true").body
		require.Contains(t, listed, "invalid")
		require.NotContains(t, listed, "malformed")
		require.EqualValues(t, 5, get[client.StockAnswer](s, mugPath).Quantity)
	}
}

func TestAServerThatStartsBesideOfflinePartitionsServesTheOthers(t *testing.T) {
	r, brokers := onEmbedded(t)
	r.init(2)
	away, here := r.eventOn(0, "e1", 4), r.eventOn(1, "e1", 7)
	r.commit(r.forged(away, 1, 4))
	r.commit(r.forged(here, 1, 7))
	restock := r.forged(r.eventOn(1, "e2", 1), 2, 8)
	r.view().stop()
	changelogIsBack := brokers.takeOffline(r.name.Table(), 0)
	rejectionsAreBack := brokers.takeOffline(r.name.Rejected(), 1)

	servers := []*daemon{r.start("serve", r.server.dir).ready(), r.start("serve", t.TempDir()).ready()}
	r.commitOnly(restock)
	for _, s := range servers {
		require.EqualValues(t, 8, get[client.StockAnswer](s, stockPath(here)+"?fresh=true").Quantity)
		for _, path := range []string{stockPath(away), stockPath(away) + "/history", "/v1/stock"} {
			got := s.answers(http.StatusServiceUnavailable, http.MethodGet, path, "")
			require.Contains(t, got.body, "-table partition 0 is offline")
		}
	}
	changelogIsBack()
	rejectionsAreBack()
	for _, s := range servers {
		require.Contains(t, s.eventuallyAnswers(http.StatusOK, stockPath(away)).body, `"quantity":4`)
		s.eventuallyAnswers(http.StatusOK, "/v1/rejections")
	}
}

func TestAPosterThatHangsUpFailsNoOther(t *testing.T) {
	r := newFlow(t, 1)
	p := r.proxy()
	s := r.start("serve", t.TempDir(), p.flag()).ready()
	s.answers(http.StatusAccepted, http.MethodPost, "/v1/events", mug("e0", 1).json())
	// While Kafka takes nothing, the records of both posts wait in one partition's buffer.
	p.inject(before(kmsg.Produce))
	answered := make(chan response, 1)
	moreTries := func() {
		tries := &p.requests[kmsg.Produce]
		target := tries.Load() + 2
		eventually(t, "the server tries again", func() bool { return len(answered) > 0 || tries.Load() >= target })
	}
	ctx, hangUp := context.WithCancel(t.Context())
	defer hangUp()
	impatient, err := client.New(client.Config{Server: s.url})
	require.NoError(t, err)
	go func() {
		abandoned := ledger.Event{EventID: "e1", SellerID: "acme", SKU: "MUG", EventTime: someDay}
		_, err := impatient.PostEvents(ctx, abandoned)
		assert.ErrorIs(t, err, context.Canceled)
	}()
	moreTries()
	go func() { answered <- s.call(http.MethodPost, "/v1/events", mug("e2", 1).json()) }()
	moreTries()
	hangUp()
	moreTries()
	p.inject(nil)
	got := <-answered
	require.Equal(t, http.StatusAccepted, got.status, got.body)
}

func TestABatchOfNullIsAnError(t *testing.T) {
	s := newFlow(t, 1).view()
	got := s.answers(http.StatusUnprocessableEntity, http.MethodPost, "/v1/stock/batch", `{"keys":null}`)
	require.Contains(t, got.body, "body.keys")
}
