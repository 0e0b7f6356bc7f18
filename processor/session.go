package processor

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/stockledger/stockledger/internal/clock"
	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/gokaio"
	"github.com/stockledger/stockledger/internal/intake"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/internal/supervise"
)

// drainTimeout is how long a session that is stopping may take to commit what
// it has begun.
const drainTimeout = 5 * time.Second

// A lifetime is the two steps in which a session, or one of its partitions, stops.
type lifetime struct {
	// ctx ends when it must take no more input, and committing when it must also commit no more.
	ctx, committing context.Context
	end             context.CancelFunc
	abort           context.CancelCauseFunc
}

func newLifetime(ctx, committing context.Context) (l lifetime) {
	l.ctx, l.end = context.WithCancel(ctx)
	l.committing, l.abort = context.WithCancelCause(committing)
	return l
}

// fail ends it at once. Nothing is committed after it.
func (l *lifetime) fail(err error) {
	l.abort(err)
	l.end()
}

// check fails it for an error that its own stopping does not explain.
func (l *lifetime) check(err error) {
	if err != nil && l.ctx.Err() == nil {
		l.fail(err)
	}
}

var errFinished = errors.New("the work is over")

// outcome ends it, and returns what made it fail, if anything did.
func (l *lifetime) outcome() error {
	l.fail(errFinished)
	if err := context.Cause(l.committing); !errors.Is(err, errFinished) {
		return err
	}
	return nil
}

// A session owns a set of partitions for one generation of the group. Each runs by
// itself, and starts again by itself after a failure, so that one in trouble stops no other.
type session struct {
	lifetime
	config  *Config
	name    flow.Name
	log     *slog.Logger
	metrics *metrics
	stores  *stores
	upkeep  *upkeep

	member kafka.Member
	// flow is as it was before the session. A partition decides by what it reads after its take-over.
	flow *flow.Flow
	// absent has the topics that the session does without.
	absent     absentTopics
	translator *intake.Translator
	// partitions has the latest take-over of each one, or nil before the first.
	partitions map[int32]*atomic.Pointer[partition]

	budget      *budget
	orderWindow orderWindow
	pace        *rate.Limiter
	// input and loop are read apart, so that steps go on while the input waits for them.
	input, loop *kafka.Follower
	changelog   *gokaio.Source
	facts       factReader
	offsets     offsetCommitter
	// settledMillis is the latest settled time, and dueWeight the memory of all due work that is not committed.
	settledMillis, dueWeight atomic.Int64
	// hasStall says that the settled time leaves some partition out.
	hasStall atomic.Bool

	began time.Time
	// started is called once the session is known to have all the access that it needs.
	started func()
	done    chan struct{}
}

// newSession returns one that can only stand by, until it is given its part in the group.
func (p *Processor) newSession(ctx context.Context, f *flow.Flow, owned []int32) *session {
	s := &session{
		lifetime: newLifetime(ctx, context.WithoutCancel(ctx)),
		config:   &p.config, name: p.name, log: p.log, metrics: p.metrics, stores: p.stores, upkeep: &p.upkeep,
		flow: f, partitions: map[int32]*atomic.Pointer[partition]{},
		budget: newBudget(int64(p.config.Memory / 8)),
		pace:   newPace(len(owned)),
		facts:  newFactReader(),
		began:  time.Now(), done: make(chan struct{}),
	}
	s.orderWindow = orderWindow{size: p.config.Memory / memoryPerOrder, budget: s.budget}
	s.changelog = gokaio.NewSource(s.ctx, s.flow.Client)
	s.offsets = offsetCommitter{
		session: s, finished: map[int32]flow.Position{}, parked: map[int32]parkedAt{}, stored: map[int32]reported{},
	}
	for _, n := range owned {
		s.partitions[n] = new(atomic.Pointer[partition])
	}
	return s
}

// stop ends the session in order, and returns when it is over.
func (s *session) stop() {
	s.end()
	<-s.done
}

// run returns nil after an orderly stop.
func (s *session) run() (err error) {
	s.input, err = kafka.NewFollower(s.config.Kafka)
	if err != nil {
		s.fail(err)
		return err
	}
	defer s.input.Close()
	s.loop, err = kafka.NewFollower(s.config.Kafka)
	if err != nil {
		s.fail(err)
		return err
	}
	defer s.loop.Close()
	context.AfterFunc(s.ctx, func() {
		if clock.Sleep(s.committing, drainTimeout) {
			s.abort(fmt.Errorf("gave up on committing %s after the stop began", drainTimeout))
		}
	})
	var workers sync.WaitGroup
	for n := range s.partitions {
		workers.Go(func() { s.own(n) })
	}
	if s.config.Standby {
		workers.Go(s.standBy)
	}
	workers.Go(s.offsets.run)
	workers.Go(s.settle)
	workers.Go(s.keepPositions)
	workers.Go(s.trimLoop)
	workers.Go(s.logRestore)
	if len(s.partitions) == 0 {
		s.noteStart(s.flow)
	}
	workers.Wait()
	s.offsets.commit(s.committing)
	return s.outcome()
}

// own runs a partition until the session ends. Each new start begins with fencing and recovery.
func (s *session) own(number int32) {
	log := s.log.With("partition", number)
	err := supervise.Run(s.ctx, log, func(func()) error {
		if isRetry := s.partitions[number].Load() != nil; isRetry {
			// An owner that has lost the group must not fence the one that replaced it.
			s.check(s.flow.Client.CheckMember(s.ctx, s.member))
		}
		if s.ctx.Err() != nil {
			return nil
		}
		p := newPartition(s, number)
		s.partitions[number].Store(p)
		return p.run()
	}, s.metrics.retries.Inc)
	if err != nil {
		s.fail(err)
	}
}

// processing returns the partitions that are restored and have not failed since.
func (s *session) processing() (running []*partition) {
	for _, latest := range s.partitions {
		if p := latest.Load(); p != nil && p.processing.Load() && p.ctx.Err() == nil {
			running = append(running, p)
		}
	}
	return running
}

func (s *session) allProcessing() bool {
	return s.ctx.Err() == nil && len(s.processing()) == len(s.partitions)
}

// noteStart is called by each partition that has begun to process.
func (s *session) noteStart(f *flow.Flow) {
	s.started()
	if s.allProcessing() {
		s.log.Info("processing", "partitions", slices.Sorted(maps.Keys(s.partitions)),
			"recoveredIn", time.Since(s.began).Round(time.Millisecond).String(), "format", int(f.Format()))
	}
}
