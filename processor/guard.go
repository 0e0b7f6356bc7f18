package processor

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/stockledger/stockledger/internal/changelog"
	"github.com/stockledger/stockledger/internal/clock"
	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/internal/refusal"
)

// A change is a reason to start again that is no failure.
type change string

func (c change) Error() string { return string(c) }

const (
	errUpgraded      change = "the flow has been upgraded"
	errTopicsChanged change = "a topic of the flow has gone, or is back"
	errImportedAgain change = "an import has taken the flow up again"
	errReread        change = "the loop topic has lost records, so the input has to be read again"
)

// absentTopics are the stock and rejected topics, while they cannot be written. What
// they hold can be made again, so the ledger goes on without them.
type absentTopics map[string]bool

// checkTopics refuses a flow whose history or input is at risk. It returns the defects that stop nothing.
func checkTopics(ctx context.Context, f *flow.Flow) (absentTopics, []flow.Defect, error) {
	defects, err := f.Defects(ctx)
	absent := absentTopics{}
	for _, defect := range defects {
		switch defect.Topic {
		case f.Name.Evidence():
		case f.Name.Stock(), f.Name.Rejected():
			if defect.Kind != flow.UnsafeSetting {
				absent[defect.Topic] = true
			}
		default:
			return nil, nil, defect.Err
		}
	}
	return absent, defects, err
}

func (absent absentTopics) checkStillAbsent(ctx context.Context, f *flow.Flow) error {
	for name := range absent {
		topic, err := f.Client.Topic(ctx, name)
		switch {
		case err == nil && topic.Partitions == f.Partitions:
			return errTopicsChanged
		case err != nil && !kafka.Missing(err):
			return err
		}
	}
	return nil
}

// guard repeats the checks of the start until one refuses, a store fails or the flow changes.
func (p *Processor) guard(ctx context.Context, absent absentTopics) error {
	for clock.Sleep(ctx, flow.VerifyEvery) {
		checkpoints, err := p.stores.checkpoints(p.name)
		if err != nil {
			return err
		}
		err = p.verify(ctx, absent, checkpoints)
		if _, isChange := errors.AsType[change](err); isChange || refusal.Is(err) {
			return err
		}
		p.cutOff.Store(err != nil)
		if err != nil && ctx.Err() == nil {
			p.log.Warn("waiting for Kafka", "error", err)
		}
	}
	return nil
}

func (p *Processor) verify(ctx context.Context, absent absentTopics, checkpoints storeCheckpoints) error {
	f := p.flow.Load()
	absentNow, _, err := checkTopics(ctx, f)
	if err != nil {
		return err
	}
	if !maps.Equal(absent, absentNow) {
		return errTopicsChanged
	}
	for topic, ofTopic := range checkpoints {
		if err := changelog.CheckEnds(ctx, f.Client, topic, ofTopic); err != nil {
			return err
		}
	}
	latest, err := flow.Load(ctx, f.Client, p.name)
	if err != nil {
		return err
	}
	if wasImportedAgain(f, latest) {
		return errImportedAgain
	}
	p.mendFlowTopic(ctx, latest)
	if s := p.session.Load(); s != nil {
		return s.checkUpToDate(ctx, latest)
	}
	return nil
}

// checkUpToDate returns a change if a partition goes by facts that no longer hold.
func (s *session) checkUpToDate(ctx context.Context, latest *flow.Flow) error {
	// A take-over notices an upgrade. This is for a session that has had none since.
	if s.flow.Format() < latest.Format() {
		return errUpgraded
	}
	positions := s.offsets.positions()
	progress, err := latest.Progress(ctx)
	missedAnOrder := func(position flow.Position) bool { return position.Rereads != len(progress.Rereads) }
	if err == nil && s.ctx.Err() == nil && slices.ContainsFunc(positions, missedAnOrder) {
		return errReread
	}
	return err
}
