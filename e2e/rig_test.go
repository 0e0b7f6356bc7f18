package e2e

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/stockledger/stockledger/cluster"
	"github.com/stockledger/stockledger/internal/broker"
	"github.com/stockledger/stockledger/internal/clock"
	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/internal/progress"
)

// A rig is one flow under test, and the model of what it was sent.
type rig struct {
	t       *testing.T
	name    flow.Name
	input   string
	brokers string
	// program is the binary that commands run, and env is given to each.
	program string
	env     []string
	client  *kafka.Client
	kgo     *kgo.Client
	admin   *kadm.Client
	server  *daemon
	// strays are the positions of changelog records that no fold may count.
	strays []string
	// loading is true while keepLoading sends traffic.
	loading atomic.Bool

	mu sync.Mutex
	model
}

// newRig returns a flow that is not created yet.
func newRig(t *testing.T) *rig {
	t.Parallel()
	if realBrokers != "" {
		return rigOn(t, realBrokers)
	}
	return rigOn(t, embeddedBroker(t))
}

// newFlow returns a flow that init has created.
func newFlow(t *testing.T, partitions int) *rig {
	r := newRig(t)
	r.init(partitions)
	return r
}

func embeddedBroker(t *testing.T) string {
	b, err := broker.Start(t.Context(), t.TempDir(), "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, b.Close()) })
	return b.Address()
}

// unconnectedRig returns a rig that has no broker yet.
func unconnectedRig(t *testing.T, name string) *rig {
	r := &rig{t: t, program: binary, model: newModel(seeded(t))}
	r.rename(name)
	return r
}

func rigOn(t *testing.T, brokers string) *rig {
	r := unconnectedRig(t, "t"+strings.ToLower(rand.Text()[:10]))
	r.connect(brokers)
	return r
}

func (r *rig) rename(name string) {
	r.name = flow.Name(name)
	r.input = r.name.DefaultInput()
}

func (r *rig) connect(brokers string) {
	client, err := kafka.Connect(r.t.Context(), cluster.Config{Brokers: strings.Split(brokers, ",")})
	require.NoError(r.t, err)
	r.t.Cleanup(client.Close)
	r.brokers, r.client = brokers, client
	r.kgo = r.producer()
	r.admin = kadm.NewClient(r.kgo)
}

func (r *rig) init(partitions int, args ...string) {
	r.ok(append([]string{"init", "--partitions", strconv.Itoa(partitions)}, args...)...)
}

// producer returns a client that partitions as Java's does, unless told otherwise.
func (r *rig) producer(options ...kgo.Opt) *kgo.Client {
	defaults := []kgo.Opt{kgo.ProducerLinger(0), kgo.MaxBufferedRecords(1 << 20), kgo.UnknownTopicRetries(20)}
	cl, err := kafka.NewFranzClient(r.client.Config, append(defaults, options...)...)
	require.NoError(r.t, err)
	r.t.Cleanup(cl.Close)
	return cl
}

func (r *rig) manual(options ...kgo.Opt) *kgo.Client {
	return r.producer(append(options, kgo.RecordPartitioner(kgo.ManualPartitioner()))...)
}

func (r *rig) produce(cl *kgo.Client, records ...*kgo.Record) {
	r.t.Helper()
	require.NoError(r.t, r.tryProduce(r.t.Context(), cl, records))
}

func (r *rig) tryProduce(ctx context.Context, cl *kgo.Client, records []*kgo.Record) error {
	for _, record := range records {
		if record.Topic == "" {
			record.Topic = r.input
		}
	}
	return cl.ProduceSync(ctx, records...).FirstErr()
}

// send produces events that count.
func (r *rig) send(events ...event) {
	r.t.Helper()
	r.produce(r.kgo, r.expect(events...)...)
}

// expect puts events in the model, and returns their records.
func (r *rig) expect(events ...event) []*kgo.Record {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, e := range events {
		r.apply(e)
	}
	return records(events...)
}

// traffic returns made-up events with duplicates, which are then in the model.
func (r *rig) traffic(n int) []*kgo.Record {
	r.mu.Lock()
	events := r.generate(n)
	r.mu.Unlock()
	return append(r.expect(events...), r.tradeRecords(n)...)
}

func (r *rig) load(n int) {
	r.t.Helper()
	r.produce(r.kgo, r.traffic(n)...)
}

// keepLoading sends traffic, a third of it to the wrong partition, until stopped.
func (r *rig) keepLoading(perTick int) (stop func()) {
	ctx, cancel := context.WithCancel(r.t.Context())
	careless := r.producer(kgo.RecordPartitioner(kgo.RoundRobinPartitioner()))
	var running sync.WaitGroup
	var err error
	r.loading.Store(true)
	running.Go(func() {
		defer r.loading.Store(false)
		producers := []*kgo.Client{r.kgo, r.kgo, careless}
		for i := 0; err == nil && clock.Sleep(ctx, tick); i++ {
			err = r.tryProduce(r.t.Context(), producers[i%len(producers)], r.traffic(perTick))
		}
	})
	return func() {
		cancel()
		running.Wait()
		require.NoError(r.t, err)
	}
}

func (r *rig) createTopic(name string, partitions int32, settings ...string) {
	configs := map[string]*string{}
	for pair := range slices.Chunk(settings, 2) {
		configs[pair[0]] = &pair[1]
	}
	eventually(r.t, name+" is created", func() bool { // a topic of that name may still be going
		_, err := r.admin.CreateTopic(r.t.Context(), partitions, 1, configs, name)
		return err == nil
	})
	eventually(r.t, name+" has leaders", func() bool {
		_, err := r.client.Spans(r.t.Context(), name, kafka.End)
		return err == nil
	})
}

func (r *rig) deleteTopic(name string) {
	_, err := r.admin.DeleteTopic(r.t.Context(), name)
	require.NoError(r.t, err)
	eventually(r.t, name+" is gone", func() bool {
		_, err := r.client.Topic(r.t.Context(), name)
		return kafka.Missing(err)
	})
}

func (r *rig) configure(topic, setting, value string) {
	_, err := r.admin.AlterTopicConfigs(r.t.Context(), []kadm.AlterConfig{{Name: setting, Value: &value}}, topic)
	require.NoError(r.t, err)
	eventually(r.t, setting+" has changed", func() bool { return r.hasSetting(topic, setting, value) })
}

func (r *rig) hasSetting(topic, setting, value string) bool {
	described, err := r.admin.DescribeTopicConfigs(r.t.Context(), topic)
	matches := func(c kadm.Config) bool { return c.Key == setting && c.MaybeValue() == value }
	return err == nil && slices.ContainsFunc(described[0].Configs, matches)
}

func (r *rig) deleteHead(topic string, partition int32, before int64) {
	var offsets kadm.Offsets
	offsets.AddOffset(topic, partition, before, -1)
	deleted, err := r.admin.DeleteRecords(r.t.Context(), offsets)
	require.NoError(r.t, err)
	require.NoError(r.t, deleted.Error())
}

func (r *rig) spans(topic string) []kafka.Span {
	spans, err := r.client.Spans(r.t.Context(), topic, kafka.End)
	require.NoError(r.t, err)
	return spans
}

// committed is the sum of the group's offsets in the input.
func (r *rig) committed() (sum int64) {
	commits, err := r.client.Committed(r.t.Context(), r.name.Group(), r.input, int32(len(r.spans(r.input))))
	require.NoError(r.t, err)
	for _, c := range commits {
		sum += max(c.Offset, 0)
	}
	return sum
}

// commitEnds moves a group with no members to the end of the input.
func (r *rig) commitEnds(group string) {
	var commits []kafka.Commit
	for _, s := range r.spans(r.input) {
		commits = append(commits, kafka.Commit{Topic: s.Topic, Partition: s.Partition, Offset: s.To})
	}
	eventually(r.t, "the offsets are stored", func() bool {
		return r.client.Commit(r.t.Context(), kafka.Member{Group: group, Generation: -1}, commits) == nil
	})
}

// awaitOwners waits until the group is that many processors, each with work.
func (r *rig) awaitOwners(n int) {
	r.t.Helper()
	eventually(r.t, strconv.Itoa(n)+" processors own the partitions", func() bool {
		members, err := progress.Members(r.t.Context(), r.client, r.name)
		idle := func(m progress.Member) bool { return len(m.Partitions) == 0 }
		return err == nil && len(members) == n && !slices.ContainsFunc(members, idle)
	})
}

// drained waits until the group has passed everything in the input and the loop.
func (r *rig) drained() {
	r.t.Helper()
	require.False(r.t, r.loading.Load(), "under traffic, the offsets reach the end only by luck")
	var lastSeen string
	defer func() {
		if r.t.Failed() {
			r.t.Log(lastSeen)
		}
	}()
	for _, topic := range []string{r.input, r.name.Loop()} {
		eventually(r.t, topic+" is processed", func() bool {
			spans, err := r.client.Spans(r.t.Context(), topic, kafka.End)
			commits, errCommits := r.client.Committed(r.t.Context(), r.name.Group(), topic, int32(len(spans)))
			lastSeen = fmt.Sprintf("the topic had %v (%v), and the group %+v (%v)", spans, err, commits, errCommits)
			behind := func(s kafka.Span) bool { return max(commits[s.Partition].Offset, s.From) < s.To }
			return err == nil && errCommits == nil && !slices.ContainsFunc(spans, behind)
		})
	}
}

func (r *rig) read(topic string, visit func(*kgo.Record)) {
	r.t.Helper()
	require.NoError(r.t, r.client.ReadAll(r.t.Context(), topic, kafka.End, func(record *kafka.Record) error {
		visit((*kgo.Record)(record))
		return nil
	}))
}
