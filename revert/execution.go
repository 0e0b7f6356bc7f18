package revert

import (
	"context"
	"errors"
	"fmt"
	"math/big"
	"time"

	"github.com/stockledger/stockledger/internal/clock"
	"github.com/stockledger/stockledger/internal/evidence"
	"github.com/stockledger/stockledger/internal/intake"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/internal/progress"
	"github.com/stockledger/stockledger/replay"
)

// An Execution is a revert that has stored its beginning, and has sent nothing yet.
type Execution struct {
	// Begun is the record of that beginning.
	Begun Report
	run   *run
}

// Begin is the quick first step of a Run with Execute, for a caller that does the rest in
// the background. It checks the request against the flow. The caller must call Finish once.
func Begin(ctx context.Context, config Config, request Request) (*Execution, error) {
	request.Execute = true
	r, err := openRun(ctx, config, request)
	if err != nil {
		return nil, err
	}
	r.report.ID = IDPrefix + replay.NewID()
	begun := *r.report
	begun.Type = TypeBegun
	begun.Added, begun.Removed, begun.MovedBack = new(big.Int), new(big.Int), new(big.Int) // the run adds to its own
	if err := r.store(ctx, evidence.BegunKey(begun.ID), &begun); err != nil {
		r.flow.Client.Close()
		return nil, err
	}
	return &Execution{Begun: begun, run: r}, nil
}

// Finish sends the reversals and stores the report, also if it fails or ctx ends. The report is never nil.
func (e *Execution) Finish(ctx context.Context) (*Report, error) {
	r := e.run
	defer r.flow.Client.Close()
	// The heartbeats go on while the end is stored, and a cancelled one could take that record with it.
	stopHeartbeat := r.heartbeat.Start(context.WithoutCancel(ctx), r.flow, r.report.ID)
	defer stopHeartbeat()

	err := r.execute(ctx)
	if err != nil && ctx.Err() != nil {
		const problem = "it was stopped before its end (%w). The reversals that it sent still count. " +
			"Run it again to do the rest"
		err = fmt.Errorf(problem, context.Cause(ctx))
	}
	if err != nil {
		r.report.Error = err.Error()
	}
	r.report.FinishedAt = time.Now().UTC()
	return r.report, errors.Join(err, r.storeEnd(ctx))
}

func (r *run) execute(ctx context.Context) (err error) {
	if err := r.awaitProcessor(ctx); err != nil {
		return err
	}
	if err := r.awaitBacklog(ctx); err != nil {
		return err
	}
	r.sender, err = intake.NewSender(r.flow)
	if err != nil {
		return err
	}
	defer r.sender.Close()
	return r.revertAll(ctx)
}

// absenceLimit gives a processor that is just starting the time to join its group.
const absenceLimit = 5 * time.Second

// awaitProcessor keeps reversals out of a flow that nobody processes, where they would count at some unknown time.
func (r *run) awaitProcessor(ctx context.Context) error {
	deadline := time.Now().Add(min(absenceLimit, r.config.Wait))
	for {
		var members []progress.Member
		err := kafka.OutlastElection(ctx, func() (err error) {
			members, err = progress.Members(ctx, r.flow.Client, r.flow.Name)
			return err
		})
		switch {
		case err != nil || len(members) > 0:
			return err
		case time.Now().After(deadline):
			return errors.New("nothing was sent: no processor is running. " +
				"Start one with `stockledger process`, and run this again")
		case !clock.Sleep(ctx, 100*time.Millisecond):
			return context.Cause(ctx)
		}
	}
}

// awaitBacklog keeps the bad events that still wait in Kafka from going unnoticed.
func (r *run) awaitBacklog(ctx context.Context) error {
	ctx, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	var lastLeft int64
	var lastProgress time.Time
	watch := func(left int64) {
		if left != lastLeft {
			lastLeft, lastProgress = left, time.Now()
		}
		if time.Since(lastProgress) > r.config.Wait {
			const problem = "nothing was sent: %d earlier records still wait, and no processor has taken one " +
				"for %s. Find out why with `stockledger status`, and run this again"
			giveUp(fmt.Errorf(problem, left, r.config.Wait))
		}
	}
	return progress.Await(ctx, r.flow, watch, r.flow.Input, r.flow.Name.Loop())
}
