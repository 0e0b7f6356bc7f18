package replay

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/stockledger/stockledger/cluster"
	"github.com/stockledger/stockledger/internal/evidence"
	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/kafka"
)

// Kafka says how to reach a cluster: Brokers, and TLS and SASL if it needs them.
type Kafka = cluster.Config

// DefaultWait is how long a replay waits for a view or for a repair.
const DefaultWait = 30 * time.Second

// DefaultMemory is the bytes that a replay stays within.
const DefaultMemory = 512 << 20

// Config says where and how a replay runs. The zero Config suits the default
// flow on a local broker.
type Config struct {
	Kafka Kafka
	Flow  string
	// OpenView connects to one of the request's Views. The default uses its URL
	// with no token.
	OpenView func(url string) (View, error)
	// Wait is how long a view has to catch up, and how long repairs may go
	// without progress. The default is DefaultWait.
	Wait time.Duration
	// Memory is the bytes to stay within. The default is DefaultMemory. With less,
	// a partition that has many keys is read more than once.
	Memory int
	// TempDir takes about 60 bytes for each entry and input record while the replay
	// runs. The default is the system's.
	TempDir string
	// ID and RunBy go into the evidence. The defaults are a new id and user@host.
	ID, RunBy string
	// OnBegun is called once the evidence topic has the record that the replay has begun.
	OnBegun func()
	// OnProgress may be called from several goroutines at once.
	OnProgress func(Progress)
}

// NewID returns an id for a replay that starts now.
func NewID() string {
	return time.Now().UTC().Format("20060102-150405-") + strings.ToLower(rand.Text()[:6])
}

// Run replays a flow and stores the evidence, also if it fails or ctx ends. A
// failed check or drift is a verdict, not an error. The evidence is nil only if
// the request was bad or the flow could not be reached.
func Run(ctx context.Context, config Config, request Request) (*Evidence, error) {
	if err := request.Check(); err != nil {
		return nil, err
	}
	r, err := openRun(ctx, config, request)
	if err != nil {
		return nil, fmt.Errorf("nothing was checked, and no evidence was stored: %w", err)
	}
	defer r.flow.Client.Close()
	e := &Evidence{
		V: evidence.Version, Type: evidence.TypeReplay, ID: r.id, Flow: string(r.flow.Name), FlowID: r.flow.ID,
		Request: request, DryRun: !request.Publish, RunBy: r.config.RunBy, StartedAt: time.Now().UTC(),
	}
	err = r.replay(ctx, e)
	if ctx.Err() != nil && err != nil {
		err = errors.New("the replay was interrupted")
	}
	e.conclude(err)
	// Whoever interrupts a replay waits for this, so it does not outlast one election.
	storing, cancel := context.WithTimeout(context.WithoutCancel(ctx), kafka.ElectionTime)
	defer cancel()
	if storeErr := r.store(storing, e.ID, e); storeErr != nil {
		err = errors.Join(err, fmt.Errorf("the evidence was not stored: %w", storeErr))
		e.NotStored = true
		e.conclude(err)
	}
	return e, err
}

// replay puts what it finds in the evidence, however far it gets.
func (r *run) replay(ctx context.Context, e *Evidence) error {
	partitions, err := r.request.partitions(r.flow.Partitions)
	in := r.newInspection(partitions)
	if err == nil {
		err = r.begin(ctx, e)
	}
	if err == nil {
		stopHeartbeat := r.heartbeat.Start(ctx, r.flow, r.id)
		defer stopHeartbeat()
	}
	if err == nil && r.request.Publish {
		in.repairs, err = newRepairList(r.config.TempDir)
	}
	if in.repairs != nil {
		defer in.repairs.file.Discard()
	}
	if err == nil {
		err = in.checkAll(ctx)
	}
	if err == nil {
		e.FalseRecords, err = in.hashFalseRecords(ctx)
	}
	if err == nil {
		e.TookUp, err = in.takeUp(ctx)
	}
	if err == nil && !in.found.unread {
		e.UncomparedViews, err = r.uncomparedViews(ctx)
	}
	in.report(e, err == nil)
	e.hideErased(r.flow.Erased())
	if err != nil || !r.request.Publish {
		return err
	}
	return in.publish(ctx, e)
}

func (r *run) begin(ctx context.Context, e *Evidence) error {
	if err := r.openViews(); err != nil {
		return err
	}
	if err := r.checkRetiredViews(ctx); err != nil {
		return err
	}
	if err := r.announce(ctx, *e); err != nil {
		return fmt.Errorf("record that the replay has begun: %w", err)
	}
	if r.config.OnBegun != nil {
		r.config.OnBegun()
	}
	return nil
}

// A run is one replay's fixed facts.
type run struct {
	config  Config
	flow    *flow.Flow
	request Request
	id      string
	views   []*comparedView
	earlier earlierEvidence

	done, total atomic.Int64
	heartbeat   evidence.Heartbeat
}

// openRun connects to the flow. The caller closes its Client.
func openRun(ctx context.Context, config Config, request Request) (*run, error) {
	config.Wait = cmp.Or(config.Wait, DefaultWait)
	config.RunBy = shorten(cmp.Or(config.RunBy, evidence.WhoAmI()))
	config.Memory = cmp.Or(config.Memory, DefaultMemory)
	if config.Memory < 0 {
		return nil, errors.New("a replay's memory cannot be negative")
	}
	f, err := evidence.Open(ctx, config.Kafka, config.Flow, request.SellerID)
	if err != nil {
		return nil, err
	}
	r := &run{config: config, flow: f, request: request, id: cmp.Or(config.ID, NewID())}
	for i, url := range request.Views {
		r.views = append(r.views, &comparedView{url: url, copy: firstViewCopy + i})
	}
	return r, nil
}

func (r *run) openViews() (err error) {
	open := r.config.OpenView
	if open == nil {
		open = func(url string) (View, error) { return RemoteView(url, "", nil) }
	}
	for _, view := range r.views {
		view.View, err = open(view.url)
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *run) advance(step string, offsets int64) {
	done := r.done.Add(offsets)
	progress := Progress{Step: step, Done: done, Total: max(done, r.total.Load())}
	r.heartbeat.SetProgress(evidence.Progress(progress))
	if r.config.OnProgress != nil {
		r.config.OnProgress(progress)
	}
}
