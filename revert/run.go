// Package revert undoes an incident: it reverses the applied entries of a flow that match
// a filter. It sends an ordinary event for each, so nothing is erased from the history.
package revert

import (
	"cmp"
	"context"
	"errors"
	"math/big"
	"slices"
	"sync"
	"sync/atomic"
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
	// given are the request's offsets, or nil.
	given []cluster.Span
	// spans are the history that is read. Entries can match only in what is covered of each partition.
	spans   []kafka.Span
	covered map[int32]kafka.Span
	// sender is nil in a dry run.
	sender   *intake.Sender
	horizons map[int32]int64
	// undone are the false entries that `set-aside` has undone, each with an event of its own.
	undone []evidence.SetAside
	// undoneEarlier are those of earlier flows, by the hash of the entry.
	undoneEarlier map[string]*evidence.SetAside
	// undoingIDs has the ids of the events that undid either.
	undoingIDs map[string]bool

	matchedLater, skusToReverse atomic.Int64
	heartbeat                   evidence.Heartbeat

	mu                     sync.Mutex
	report                 *Report
	offsetsDone, allToRead int64
}

// Run reverses the entries that match a request or, unless it says Execute, only reports what
// that would do. It is safe to repeat. If it fails once it has begun, it returns the
// report of what it did as well as the error, and another Run does the rest.
func Run(ctx context.Context, config Config, request Request) (*Report, error) {
	if request.Execute {
		execution, err := Begin(ctx, config, request)
		if err != nil {
			return nil, err
		}
		return execution.Finish(ctx)
	}
	r, err := dryRun(ctx, config, request)
	if err != nil {
		return nil, err
	}
	return r.report, nil
}

func dryRun(ctx context.Context, config Config, request Request) (*run, error) {
	r, err := openRun(ctx, config, request)
	if err != nil {
		return nil, err
	}
	defer r.flow.Client.Close()
	snapshot, err := progress.TakeSnapshot(ctx, r.flow)
	if err != nil {
		return nil, err
	}
	r.report.Backlog, _ = snapshot.Lag() // a partition that is away can only add to it
	err = r.revertAll(ctx)
	r.report.FinishedAt = time.Now().UTC()
	return r, err
}

// openRun refuses a request that does not fit the flow. The caller closes the flow's Client.
func openRun(ctx context.Context, config Config, request Request) (*run, error) {
	if err := request.Check(); err != nil {
		return nil, err
	}
	f, err := evidence.Open(ctx, config.Kafka, config.Flow, request.SellerID)
	if err != nil {
		return nil, err
	}
	r := newRun(f, config, request)
	if err := r.checkFlow(ctx); err != nil {
		f.Client.Close()
		return nil, err
	}
	return r, nil
}

func newRun(f *flow.Flow, config Config, request Request) *run {
	config.Wait = cmp.Or(config.Wait, DefaultWait)
	config.Memory = cmp.Or(config.Memory, replay.DefaultMemory)
	filter := request.spelledBy(f.Rules())
	return &run{config: config, flow: f, filter: filter, given: request.Offsets, report: &Report{
		V: evidence.Version, Type: TypeEnded, Flow: string(f.Name), FlowID: f.ID,
		Filter: filter, Executed: request.Execute, Reason: request.Reason,
		RunBy: cmp.Or(config.RunBy, evidence.WhoAmI()), StartedAt: time.Now().UTC(),
		Offsets: []cluster.Span{}, Groups: []Group{}, Added: new(big.Int), Removed: new(big.Int),
		MovedBack: new(big.Int),
	}}
}

// ErrNeedsUpgrade refuses a flow of format 1.
var ErrNeedsUpgrade = errors.New("the flow has format 1, which has no reversals: run `stockledger upgrade` first")

func (r *run) checkFlow(ctx context.Context) error {
	if r.flow.Format() < ledger.FieldReverses.Since {
		return ErrNeedsUpgrade
	}
	if r.flow.Erased().Has(r.filter.SellerID) { // the request may have spelled it otherwise
		return evidence.ErrErasedSeller
	}
	if err := r.flow.VerifyTable(ctx); err != nil || r.given == nil {
		return err
	}
	return r.fixOffsets(ctx)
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

// prepare reads what the statuses depend on, and fixes the part of the history that is read.
func (r *run) prepare(ctx context.Context) (err error) {
	r.horizons, err = r.flow.Horizons(ctx)
	if err != nil {
		return err
	}
	if err := r.readUndone(ctx); err != nil {
		return err
	}
	return r.fixOffsets(ctx)
}

func (r *run) revertAll(ctx context.Context) error {
	if err := r.prepare(ctx); err != nil {
		return err
	}
	for _, span := range r.spans {
		r.allToRead += readsOfAPass * span.To
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(partitionsAtOnce)
	for _, span := range r.spans {
		group.Go(func() error { return r.revertKeys(ctx, span, whole) })
	}
	err := group.Wait()
	if err == nil && r.given != nil {
		r.report.MatchedLater = new(r.matchedLater.Load())
	}
	return err
}

// revertKeys deals with some of a partition's keys. It halves their share until what must be known of it
// fits in memory. Once a pass has run, it halves only by target, so that each key is counted once.
func (r *run) revertKeys(ctx context.Context, span kafka.Span, keys fraction) error {
	offsetsOfAShare := readsOfAPass * span.To
	keysToReverse, keysFit := map[uint64]bool{}, false
	pending := []fraction{whole}
	for len(pending) > 0 {
		s := r.newSurvey(span.Partition, share{keys: keys, targets: pending[0]})
		s.keysFit = keysFit
		pending = pending[1:]
		err := s.readFirst(ctx, span)
		switch {
		case errors.Is(err, errTooManyKeys):
			r.advance(0, s.next+offsetsOfAShare*int64(1-len(pending)))
			return r.revertHalves(ctx, span, keys)
		case errors.Is(err, errTooManyTargets):
			r.advance(0, s.next+offsetsOfAShare)
			first, second := s.share.targets.halves()
			pending = slices.Insert(pending, 0, first, second)
			continue
		case err != nil:
			return err
		}
		keysFit = true
		if err := newPass(s, keysToReverse).reverseMatches(ctx, span); err != nil {
			return err
		}
	}
	r.skusToReverse.Add(int64(len(keysToReverse)))
	return nil
}

func (r *run) revertHalves(ctx context.Context, span kafka.Span, keys fraction) error {
	first, second := keys.halves()
	if err := r.revertKeys(ctx, span, first); err != nil {
		return err
	}
	return r.revertKeys(ctx, span, second)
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
	r.heartbeat.SetProgress(evidence.Progress{Done: r.offsetsDone, Total: r.allToRead})
	if r.config.OnProgress != nil {
		r.config.OnProgress(r.offsetsDone, r.allToRead)
	}
}
