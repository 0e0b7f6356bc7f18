package replay

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"os/user"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/stockledger/stockledger/cluster"
	"github.com/stockledger/stockledger/internal/evidence"
	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/internal/refusal"
	"github.com/stockledger/stockledger/ledger"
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
	// TempDir takes 40 bytes for each entry and input record while the replay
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
	config.Wait = cmp.Or(config.Wait, DefaultWait)
	e := &Evidence{
		V: ledger.Version, Type: evidence.TypeReplay, ID: cmp.Or(config.ID, NewID()), Flow: string(f.Name), FlowID: f.ID,
		Request: request, DryRun: !request.Publish, RunBy: cmp.Or(config.RunBy, whoAmI()), StartedAt: time.Now().UTC(),
	}
	r := &run{config: config, flow: f, request: request, id: e.ID}
	found := newFindings(request.Views)
	if err = r.prepare(); err == nil {
		err = r.inspect(ctx, found, r.partitions, true)
	}
	found.report(e, r, err == nil)
	if err == nil && request.Publish {
		err = r.publish(ctx, e, found)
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
	config     Config
	flow       *flow.Flow
	request    Request
	id         string
	partitions []int32
	views      []View

	done, total atomic.Int64
}

func (r *run) prepare() (err error) {
	if r.partitions, err = r.request.partitions(r.flow.Partitions); err != nil {
		return err
	}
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
	if done := r.done.Add(offsets); r.config.OnProgress != nil {
		r.config.OnProgress(Progress{step, done, max(done, r.total.Load())})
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

// inspect reads the given partitions and their copies. Only the first, full
// inspection checks the ids and the input; later ones read repairs back.
func (r *run) inspect(ctx context.Context, found *findings, partitions []int32, full bool) (err error) {
	f := r.flow
	if err := f.VerifyTable(ctx); refusal.Is(err) {
		found.fail(CheckLogStart, Fault{Topic: f.Name.Table(), Detail: err.Error()})
		found.unread = true
		return nil
	} else if err != nil {
		return err
	}
	// The order matters: all that the offsets cover is inside the ends.
	var a *audit
	if full && !r.request.NoAudit {
		if a, err = r.fixOffsets(ctx); err != nil {
			return err
		}
	}
	table, err := f.Client.Spans(ctx, f.Name.Table(), kafka.End)
	if err != nil {
		return err
	}
	stock, err := f.Client.Spans(ctx, f.Name.Stock(), kafka.End)
	if err != nil {
		return err
	}
	spilled := a.size()
	r.total.Add(spilled)
	for _, p := range partitions {
		spilled += table[p].To - table[p].From
		r.total.Add(table[p].To - table[p].From + stock[p].To - stock[p].From)
	}
	var ids *spill
	if full {
		if ids, err = newSpill(r.config.TempDir, spilled); err != nil {
			return err
		}
		defer ids.close()
	}
	if err := a.readSideTopics(ctx); err != nil {
		return err
	}
	digests := make([][]byte, len(partitions))
	err = inParallel(ctx, len(partitions), func(ctx context.Context, i int) (err error) {
		p := partitions[i]
		digests[i], err = r.checkPartition(ctx, found, table[p], stock[p].From, ids)
		return err
	})
	if err != nil || !full {
		return err
	}
	sum := sha256.Sum256(slices.Concat(digests...))
	found.digest = hex.EncodeToString(sum[:])
	if err := a.readInput(ctx, found, ids); err != nil {
		return err
	}
	return r.join(ctx, found, ids, a)
}
