// Package revert undoes an incident: it reverses the applied entries of a flow that match
// a filter. It sends an ordinary event for each, so nothing is erased from the history.
package revert

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/big"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/stockledger/stockledger/cluster"
	"github.com/stockledger/stockledger/internal/evidence"
	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/intake"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/internal/progress"
	"github.com/stockledger/stockledger/ledger"
	"github.com/stockledger/stockledger/replay"
)

// DefaultWait outlasts the minute for which a processor may keep one key's events waiting.
const DefaultWait = 90 * time.Second

// A Config says where a revert runs. Only Kafka is needed.
type Config struct {
	Kafka cluster.Config
	Flow  string
	// Wait is how long the processors may go without progress. The default is DefaultWait.
	Wait time.Duration
	// Memory is the bytes to stay within. The default is replay.DefaultMemory. With less, a
	// partition that has many keys or reversals is read more often.
	Memory int
	// RunBy goes into the evidence. The default is user@host.
	RunBy string
	// OnMatch is told of each matching entry once its status is final, one at a time.
	OnMatch func(Match)
	// OnProgress is told, one call at a time, how much of the reading is done, in offsets.
	OnProgress func(done, total int64)
}

// partitionsAtOnce lets some partitions be read while others wait for their outcomes.
const partitionsAtOnce = 4

// A run is one revert.
type run struct {
	config Config
	flow   *flow.Flow
	filter Filter
	// sender is nil in a dry run.
	sender   *intake.Sender
	horizons map[int32]int64
	// undone are the false entries that `set-aside` has undone, each with an event of its own.
	undone []evidence.SetAside
	// undoneEarlier are those of earlier flows, by the hash of the entry.
	undoneEarlier map[string]*evidence.SetAside
	// undoingIDs has the ids of the events that undid either.
	undoingIDs map[string]bool

	mu                     sync.Mutex
	report                 *Report
	offsetsDone, allToRead int64
}

// Run reverses the entries that match a request or, unless it says Execute, only reports what
// that would do. It is safe to repeat. If it fails once it has begun to send, it returns the
// report of what it did as well as the error, and another Run does the rest.
func Run(ctx context.Context, config Config, request Request) (*Report, error) {
	if err := request.Check(); err != nil {
		return nil, err
	}
	f, err := evidence.Open(ctx, config.Kafka, config.Flow, request.SellerID)
	if err != nil {
		return nil, err
	}
	defer f.Client.Close()
	r := newRun(f, config, request)
	if err := r.prepare(ctx); err != nil {
		return nil, err
	}
	if request.Execute {
		return r.execute(ctx)
	}
	if err := r.revertAll(ctx); err != nil {
		return nil, err
	}
	return r.report, nil
}

func newRun(f *flow.Flow, config Config, request Request) *run {
	config.Wait = cmp.Or(config.Wait, DefaultWait)
	config.Memory = cmp.Or(config.Memory, replay.DefaultMemory)
	filter := request.spelledBy(f.Rules())
	return &run{config: config, flow: f, filter: filter, report: &Report{
		V: evidence.Version, Type: TypeEnded, Flow: string(f.Name), FlowID: f.ID,
		Filter: filter, Executed: request.Execute, Reason: request.Reason,
		RunBy: cmp.Or(config.RunBy, evidence.WhoAmI()), StartedAt: time.Now().UTC(),
		Groups: []Group{}, Added: new(big.Int), Removed: new(big.Int),
		MovedBack: new(big.Int),
	}}
}

// prepare fixes the part of the history in which entries can match.
func (r *run) prepare(ctx context.Context) (err error) {
	if r.flow.Format() < ledger.FieldReverses.Since {
		const problem = "flow %s has format %d, which has no reversals: run `stockledger upgrade` first"
		return fmt.Errorf(problem, r.flow.Name, r.flow.Format())
	}
	if err := r.flow.VerifyTable(ctx); err != nil {
		return err
	}
	if err := r.allowForBacklog(ctx); err != nil {
		return err
	}
	r.horizons, err = r.flow.Horizons(ctx)
	if err != nil {
		return err
	}
	if err := r.readUndone(ctx); err != nil {
		return err
	}
	r.report.Offsets, err = r.flow.Client.Spans(ctx, r.flow.Name.Table(), kafka.End)
	if err == nil && r.filter.SellerID != "" && r.filter.SKU != "" {
		owner := ledger.Owner([]byte(ledger.Key(r.filter.SellerID, r.filter.SKU)), r.flow.Partitions)
		r.report.Offsets = r.report.Offsets[owner : owner+1]
	}
	return err
}

// allowForBacklog keeps the bad events that still wait in Kafka from going unnoticed.
// A dry run says how many records wait, and an executed revert waits for them.
func (r *run) allowForBacklog(ctx context.Context) error {
	if !r.report.Executed {
		snapshot, err := progress.TakeSnapshot(ctx, r.flow)
		r.report.Backlog, _ = snapshot.Lag() // a partition that is away can only add to it
		return err
	}
	ctx, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	var lastLeft int64
	var lastProgress time.Time
	watch := func(left int64) {
		if left != lastLeft {
			lastLeft, lastProgress = left, time.Now()
		}
		if time.Since(lastProgress) > r.config.Wait {
			const problem = "nothing was sent: %d earlier records still wait, and no processor has taken one for %s"
			giveUp(fmt.Errorf(problem, left, r.config.Wait))
		}
	}
	return progress.Await(ctx, r.flow, watch, r.flow.Input, r.flow.Name.Loop())
}

func (r *run) readUndone(ctx context.Context) error {
	own, err := evidence.SetAsides(ctx, r.flow)
	if err != nil {
		return err
	}
	imported, err := evidence.ImportedSetAsides(ctx, r.flow)
	if err != nil {
		return err
	}
	wasKept := func(aside evidence.SetAside) bool { return aside.UndoneBy == "" }
	own, imported = slices.DeleteFunc(own, wasKept), slices.DeleteFunc(imported, wasKept)
	r.undone, r.undoneEarlier, r.undoingIDs = own, evidence.ByRecordHash(imported), map[string]bool{}
	for _, aside := range slices.Concat(own, imported) {
		r.undoingIDs[aside.UndoneBy] = true
	}
	return nil
}

func (r *run) execute(ctx context.Context) (_ *Report, err error) {
	r.sender, err = intake.NewSender(r.flow)
	if err != nil {
		return nil, err
	}
	defer r.sender.Close()
	r.report.ID = IDPrefix + replay.NewID()
	if err := r.storeBeginning(ctx); err != nil {
		return nil, err
	}
	err = r.revertAll(ctx)
	if err != nil {
		r.report.Error = err.Error()
	}
	return r.report, errors.Join(err, r.storeEnd(ctx))
}

func (r *run) revertAll(ctx context.Context) error {
	for _, span := range r.report.Offsets {
		r.allToRead += readsOfAPass * span.To
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(partitionsAtOnce)
	for _, span := range r.report.Offsets {
		group.Go(func() error { return r.revertShare(ctx, span, wholePartition) })
	}
	err := group.Wait()
	r.report.FinishedAt = time.Now().UTC()
	return err
}

// revertShare halves a share of a partition until what must be known of it fits in memory.
func (r *run) revertShare(ctx context.Context, span kafka.Span, share share) error {
	s := r.newSurvey(span.Partition, share)
	err := s.readFirst(ctx, span)
	if err == nil {
		return newPass(s).reverseMatches(ctx, span)
	}
	if !errors.Is(err, errShareTooLarge) {
		return err
	}
	r.advance(0, readsOfAPass*span.To+s.next)
	first, second := s.halves()
	if err := r.revertShare(ctx, span, first); err != nil {
		return err
	}
	return r.revertShare(ctx, span, second)
}

func (r *run) record(match Match) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.report.add(match)
	if r.config.OnMatch != nil {
		r.config.OnMatch(match)
	}
}

// advance counts offsets that have been read, and further ones that will have to be.
func (r *run) advance(done, further int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.offsetsDone += done
	r.allToRead += further
	if r.config.OnProgress != nil {
		r.config.OnProgress(r.offsetsDone, r.allToRead)
	}
}
