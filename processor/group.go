package processor

import (
	"context"
	"errors"

	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/internal/refusal"
)

// join keeps the processor in its group until ctx ends, and runs a session for
// each assignment.
func (p *Processor) join(ctx context.Context, f *flow.Flow, fail context.CancelCauseFunc, started func()) error {
	group := kafka.Group{Name: p.name.Group(), MemberName: p.config.Name, Input: f.Input, Loop: p.name.Loop(),
		SessionTimeout: p.config.SessionTimeout, RebalanceTimeout: max(p.config.SessionTimeout, 2*drainTimeout), MetadataAge: flow.VerifyEvery}
	return explainGroup(group.Join(ctx, p.config.Kafka, &membership{p, ctx, f, fail, started}))
}

type membership struct {
	*Processor
	ctx     context.Context
	flow    *flow.Flow
	fail    context.CancelCauseFunc
	started func()
}

func (m *membership) Assigned(member kafka.Member, partitions []int32) {
	s := newSession(m.ctx, m.Processor, m.flow, member, partitions)
	m.session.Store(s)
	go s.run(m.started, m.fail)
}

func (m *membership) Revoked() {
	if s := m.session.Load(); s != nil {
		s.stop()
	}
}

func explainGroup(err error) error {
	switch {
	case errors.Is(err, kafka.ErrBadSessionTimeout):
		return refusal.New("Choose one within the broker's group.min.session.timeout.ms and group.max.session.timeout.ms", "the broker refuses this --session-timeout")
	case errors.Is(err, kafka.ErrOtherProtocol):
		return refusal.New("Stop that consumer, or give it a group of its own", "a consumer that is not a stockledger processor is in the flow's group")
	}
	return err
}
