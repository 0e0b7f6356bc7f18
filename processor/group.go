package processor

import (
	"context"
	"errors"
	"time"

	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/intake"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/internal/refusal"
)

func groupOf(f *flow.Flow, memberName string, sessionTimeout time.Duration) kafka.Group {
	return kafka.Group{
		Name:             f.Name.Group(),
		MemberName:       memberName,
		Input:            f.Input,
		Loop:             f.Name.Loop(),
		SessionTimeout:   sessionTimeout,
		RebalanceTimeout: max(sessionTimeout, 2*drainTimeout),
		MetadataAge:      flow.VerifyEvery,
	}
}

// A groupMember runs a session for each assignment, until its context ends.
type groupMember struct {
	processor  *Processor
	ctx        context.Context
	fail       context.CancelCauseFunc
	started    func()
	absent     absentTopics
	translator *intake.Translator
}

func (m *groupMember) join(f *flow.Flow) error {
	config := &m.processor.config
	err := groupOf(f, config.Name, config.SessionTimeout).Join(m.ctx, config.Kafka, m)
	switch {
	case errors.Is(err, kafka.ErrBadSessionTimeout):
		return refusal.New(
			"Choose one within the broker's group.min.session.timeout.ms and group.max.session.timeout.ms",
			"the broker refuses this Config.SessionTimeout")
	case errors.Is(err, kafka.ErrOtherProtocol):
		return refusal.New("Stop that consumer, or give it a group of its own",
			"a consumer that is not a stockledger processor is in the flow's group")
	}
	return err
}

// Assigned implements kafka.Assignee.
func (m *groupMember) Assigned(member kafka.Member, partitions []int32) {
	s := m.processor.newSession(m.ctx, m.processor.flow.Load(), partitions)
	s.member, s.absent, s.translator, s.started = member, m.absent, m.translator, m.sessionStarted
	m.processor.session.Store(s)
	go func() {
		defer close(s.done)
		if err := s.run(); err != nil {
			m.fail(err)
		}
		isLeaving := m.ctx.Err() != nil
		if isLeaving && !errors.Is(context.Cause(m.ctx), errImportedAgain) { // the import stores later positions
			s.storeLastPositions()
		}
	}()
}

func (m *groupMember) sessionStarted() {
	m.processor.cutOff.Store(false)
	m.started()
}

// Revoked implements kafka.Assignee.
func (m *groupMember) Revoked() {
	if s := m.processor.session.Load(); s != nil {
		s.stop()
	}
}
