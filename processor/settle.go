package processor

import (
	"errors"
	"slices"
	"time"

	"github.com/stockledger/stockledger/internal/barrier"
	"github.com/stockledger/stockledger/internal/clock"
	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/kafka"
)

const (
	// settleEvery is how often the logs are sampled while some partition needs the settled time.
	settleEvery = 50 * time.Millisecond
	// idleTickEvery lets a partition with no traffic look ahead for holds that will be due.
	idleTickEvery = 5 * time.Second
	// describeEvery is how soon a sample has an added partition or a new leader.
	describeEvery = time.Second
)

// A settler gives a session's partitions the settled time. It asks Kafka nothing while none needs that.
type settler struct {
	session *session
	barrier barrier.Barrier

	input, loop kafka.Topic
	describedAt time.Time
	failing     bool
}

func (s *session) settle() {
	settler := &settler{session: s}
	var tickedAt time.Time
	for clock.Sleep(s.ctx, settleEvery) {
		running := s.processing()
		if slices.ContainsFunc(running, (*partition).isAwake) {
			settler.advance()
		}
		isTickTime := time.Since(tickedAt) > idleTickEvery
		if isTickTime {
			tickedAt = time.Now()
		}
		for _, p := range running {
			if isTickTime || p.isAwake() {
				p.askForTick()
			}
		}
	}
}

func (t *settler) advance() {
	s := t.session
	sample, err := t.sample()
	if err != nil && !t.failing && s.ctx.Err() == nil {
		s.log.Warn("could not see how far the input is read; refusals and expiries wait", "error", err)
	}
	t.failing = err != nil
	if err != nil {
		return
	}
	settled := t.barrier.Add(sample)
	s.hasStall.Store(t.barrier.HasStall())
	if !settled.IsZero() {
		s.settledMillis.Store(settled.UnixMilli())
	}
}

var errNoEnds = errors.New("no partition of the input answers")

func (t *settler) sample() (sample barrier.Sample, err error) {
	sample.At = time.Now()
	if err := t.describe(); err != nil {
		return sample, err
	}
	positions := t.session.offsets.readPositions()
	sample.Input, err = t.readOffsets(t.input, positions)
	if err != nil {
		return sample, err
	}
	sample.Loop, err = t.readOffsets(t.loop, positions)
	if err != nil {
		return sample, err
	}
	t.addEnds(t.input, sample.Input)
	t.addEnds(t.loop, sample.Loop)
	if !slices.ContainsFunc(sample.Input, func(log barrier.Log) bool { return log.End >= 0 }) {
		return sample, errNoEnds // that is an outage, and no partition's stall
	}
	return sample, nil
}

func (t *settler) describe() (err error) {
	if time.Since(t.describedAt) < describeEvery {
		return nil
	}
	s := t.session
	t.input, err = s.flow.Client.Topic(s.ctx, s.flow.Input)
	if err != nil {
		return err
	}
	t.loop, err = s.flow.Client.Topic(s.ctx, s.name.Loop())
	if err == nil {
		t.describedAt = time.Now()
	}
	return err
}

// readOffsets takes the session's own positions where it has them. The group's may be
// those of an earlier owner, whose parked records have to be read again.
func (t *settler) readOffsets(topic kafka.Topic, own map[int32]flow.Position) ([]barrier.Log, error) {
	s := t.session
	var commits []kafka.Commit
	logs := make([]barrier.Log, topic.Partitions)
	for n := range topic.Partitions {
		if position, isOwn := own[n]; isOwn {
			logs[n].Read = position.In(s.flow, topic.Name).Offset
			continue
		}
		if commits == nil {
			var err error
			commits, err = s.flow.Client.Committed(s.ctx, s.name.Group(), topic.Name, topic.Partitions)
			if err != nil {
				return nil, err
			}
		}
		logs[n].Read = flow.ReadOffset(commits[n])
	}
	return logs, nil
}

func (t *settler) addEnds(topic kafka.Topic, logs []barrier.Log) {
	s := t.session
	for n, end := range s.flow.Client.KnownOffsets(s.ctx, topic, kafka.End) {
		logs[n].End = end
	}
}
