package replay

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/user"
	"runtime"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/stockledger/stockledger/cluster"
	"github.com/stockledger/stockledger/internal/evidence"
	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/kafka"
)

// Kafka says how to reach a cluster: Brokers, and TLS and SASL if it needs them.
type Kafka = cluster.Config

// DefaultWait is how long a replay waits for a view or for a repair.
const DefaultWait = 30 * time.Second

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
	// TempDir takes 42 bytes for each entry and input record while the replay
	// runs. The default is the system's.
	TempDir string
	// ID and RunBy go into the evidence. The defaults are a new id and user@host.
	ID, RunBy string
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
	f, err := flow.Open(ctx, config.Kafka, config.Flow)
	if err != nil {
		return nil, err
	}
	defer f.Client.Close()
	r := newRun(config, f, request)
	e := &Evidence{
		V: evidence.Version, Type: evidence.TypeReplay, ID: r.id, Flow: string(f.Name), FlowID: f.ID,
		Request: request, DryRun: !request.Publish, RunBy: r.config.RunBy, StartedAt: time.Now().UTC(),
	}
	partitions, err := request.partitions(f.Partitions)
	in := r.newInspection(partitions)
	if err == nil {
		err = r.openViews()
	}
	if err == nil {
		err = in.checkAll(ctx)
	}
	in.report(e, err == nil)
	if err == nil && request.Publish {
		err = in.publish(ctx, e)
	}
	if ctx.Err() != nil && err != nil {
		err = errors.New("the replay was interrupted")
	}
	e.conclude(err)
	storeErr := evidence.Store(context.WithoutCancel(ctx), f, e.ID, e)
	if storeErr != nil {
		err = errors.Join(err, fmt.Errorf("the evidence was not stored: %w", storeErr))
	}
	return e, err
}

func whoAmI() string {
	host, _ := os.Hostname()
	if me, err := user.Current(); err == nil {
		return me.Username + "@" + host
	}
	return host
}

func (e *Evidence) conclude(err error) {
	e.DurationSeconds = time.Since(e.StartedAt).Round(time.Millisecond).Seconds()
	if err != nil {
		e.Error = err.Error()
	}
	switch {
	case len(e.FailedChecks) > 0:
		e.Verdict = Failed
	case e.ProjectionChanged && !e.Published:
		e.Verdict = Drift
	case err != nil:
		e.Verdict = Incomplete
	case e.ProjectionChanged:
		e.Verdict = Repaired
	case e.KeysChecked+e.Rejected+e.Pending == 0:
		e.Verdict = Empty
	default:
		e.Verdict = Clean
	}
}

// A run is one replay's fixed facts.
type run struct {
	config  Config
	flow    *flow.Flow
	request Request
	id      string
	views   []View

	done, total atomic.Int64
}

func newRun(config Config, f *flow.Flow, request Request) *run {
	config.Wait = cmp.Or(config.Wait, DefaultWait)
	config.RunBy = cmp.Or(config.RunBy, whoAmI())
	return &run{config: config, flow: f, request: request, id: cmp.Or(config.ID, NewID())}
}

func (r *run) openViews() error {
	open := r.config.OpenView
	if open == nil {
		open = func(url string) (View, error) { return RemoteView(url, "", nil) }
	}
	for _, url := range r.request.Views {
		view, err := open(url)
		if err != nil {
			return err
		}
		r.views = append(r.views, view)
	}
	return nil
}

func (r *run) advance(step string, offsets int64) {
	done := r.done.Add(offsets)
	if r.config.OnProgress != nil {
		r.config.OnProgress(Progress{Step: step, Done: done, Total: max(done, r.total.Load())})
	}
}

// scan visits a span's records and counts them as progress.
func (r *run) scan(ctx context.Context, step string, span kafka.Span, visit func(kafka.Chunk) error) error {
	return r.flow.Client.Scan(ctx, span, func(chunk kafka.Chunk) error {
		r.advance(step, chunk.Next-span.From)
		span.From = chunk.Next
		return visit(chunk)
	})
}

// inParallel runs n jobs on a few cores; each holds one partition's keys.
func inParallel(ctx context.Context, n int, job func(ctx context.Context, i int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(min(runtime.GOMAXPROCS(0)+1, 4))
	for i := range n {
		group.Go(func() error { return job(ctx, i) })
	}
	return group.Wait()
}
