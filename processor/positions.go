package processor

import (
	"context"
	"time"

	"github.com/stockledger/stockledger/internal/clock"
	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/kafka"
)

const (
	// positionEvery bounds what is read again if the group's offsets are lost after a crash.
	// Every process reads the whole flow topic, so that is kept small.
	positionEvery = time.Hour
	// positionsCheckedEvery is how soon a new owner's position is stored.
	positionsCheckedEvery = 250 * time.Millisecond
	// lastPositionsTimeout keeps a processor's exit short when Kafka is away.
	lastPositionsTimeout = 2 * time.Second
)

// keepPositions stores each partition's position in the flow topic when it begins, and then now and again.
func (s *session) keepPositions() {
	stored := map[int32]flow.Position{}
	refreshedAt := time.Now()
	for clock.Sleep(s.ctx, positionsCheckedEvery) {
		refresh := time.Since(refreshedAt) > positionEvery
		var due []flow.Position
		for _, position := range s.offsets.positions() {
			last, isStored := stored[position.Partition]
			if !isStored || outdates(position, last) || refresh && position != last {
				due = append(due, position)
			}
		}
		if !s.storePositions(s.ctx, due) {
			clock.Sleep(s.ctx, flow.VerifyEvery)
			continue
		}
		for _, position := range due {
			stored[position.Partition] = position
		}
		if refresh {
			refreshedAt = time.Now()
		}
	}
}

// outdates reports whether an earlier position is more than just behind: it may be in a
// log that has lost records since.
func outdates(position, earlier flow.Position) bool {
	outdatesCursor := func(now, then kafka.Cursor) bool { return now.Offset < then.Offset || now.Epoch != then.Epoch }
	return outdatesCursor(position.Input, earlier.Input) || outdatesCursor(position.Loop, earlier.Loop) ||
		position.Passed != earlier.Passed || position.LoopID != earlier.LoopID || position.Rereads != earlier.Rereads
}

// storeLastPositions is for a processor that is leaving the group, whose offsets may then expire.
func (s *session) storeLastPositions() {
	ctx, cancel := context.WithTimeout(context.Background(), lastPositionsTimeout)
	defer cancel()
	s.storePositions(ctx, s.offsets.positions())
}

func (s *session) storePositions(ctx context.Context, positions []flow.Position) (stored bool) {
	if len(positions) == 0 {
		return true
	}
	err := s.flow.StorePositions(ctx, positions)
	if err != nil && ctx.Err() == nil {
		s.log.Warn("could not store the partitions' positions", "error", err)
	}
	return err == nil
}
