package revert

import (
	"context"
	"errors"

	"github.com/stockledger/stockledger/internal/changelog"
	"github.com/stockledger/stockledger/internal/evidence"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/internal/refusal"
	"github.com/stockledger/stockledger/ledger"
)

const (
	// rowBytes is about the memory of one row in a survey's maps, without a key's text.
	rowBytes = 96
	// hashBytes is about that of one key in a pass's keysToReverse.
	hashBytes = 24
)

var (
	errTooManyKeys    = errors.New("the share's keys do not fit in memory")
	errTooManyTargets = errors.New("the share's reversals do not fit in memory")
)

// A survey is what the history of a share says about its entries, which an entry cannot say
// itself: whether it counts, whether it was reversed later, and whether a count has seen it.
type survey struct {
	*run
	partition int32
	share     share
	// keysFit says that another share of the same keys has been read to its end.
	keysFit bool
	fold    ledger.Fold
	// next is the first offset that has not been read.
	next int64

	levels   map[string]ledger.Level
	keyBytes int
	// countedNanos is the time of each location's latest count, by ledger.IDOfLocation.
	countedNanos map[ledger.ID]int64
	// strays are the offsets of records that look like matching entries, and do not count.
	strays    map[int64]bool
	reversals map[targetID]reversalState
	// importedUndone are the offsets of the entries that `set-aside` undid in an earlier flow.
	importedUndone map[int64]bool
	// matches runs from the first matching entry to the last.
	matches kafka.Span
}

// A reversalState is what came of the reversals of one event.
type reversalState struct {
	// refusal is empty if one was applied.
	refusal ledger.Reason
	// targetMatches is set once a pass has met the event itself.
	targetMatches bool
}

func (r *run) newSurvey(partition int32, share share) *survey {
	return &survey{
		run: r, partition: partition, share: share, fold: r.flow.Fold(partition),
		levels: map[string]ledger.Level{}, countedNanos: map[ledger.ID]int64{},
		strays: map[int64]bool{}, reversals: map[targetID]reversalState{}, importedUndone: map[int64]bool{},
	}
}

// readFirst reads the history up to the end of a span.
func (s *survey) readFirst(ctx context.Context, span kafka.Span) error {
	if span.From > 0 {
		return refusal.New(refusal.HistoryDamaged,
			"%s partition %d has lost its records before offset %d", span.Topic, span.Partition, span.From)
	}
	s.matches = kafka.Span{Topic: span.Topic, Partition: span.Partition}
	return s.scan(ctx, span, s.surveyEntry, func(next int64) error {
		s.advance(next-s.next, 0)
		s.next = next
		return s.checkMemory()
	})
}

func (s *survey) surveyEntry(e *ledger.Logged) error {
	counted := s.foldEntry(e)
	if counted {
		s.noteCount(e)
		s.noteReversal(e)
	}
	switch {
	case !s.filter.matchesEntry(&e.Entry):
	case counted:
		if s.matches.To == 0 {
			s.matches.From = e.Offset
		}
		s.matches.To = e.Offset + 1
	case s.share.hasTarget(targetOf(&e.Entry)):
		s.strays[e.Offset] = true
	}
	return nil
}

// scan visits the entries of the keys that are in the share and match the filter.
// After each chunk of records it calls afterChunk with the next offset.
func (s *survey) scan(
	ctx context.Context, span kafka.Span, visit func(*ledger.Logged) error, afterChunk func(next int64) error,
) error {
	var e ledger.Logged
	return s.flow.Client.Scan(ctx, span, func(chunk kafka.Chunk) error {
		if chunk.Compacted {
			const problem = "%s partition %d has lost records to compaction, near offset %d"
			return refusal.New(refusal.HistoryDamaged, problem, span.Topic, span.Partition, chunk.Next)
		}
		for _, record := range chunk.Records {
			isWanted := s.share.hasKey(record.Key) && s.filter.matchesKey(string(record.Key))
			if !isWanted || changelog.Decode(record, &e) != nil {
				continue
			}
			s.noteIfUndoneEarlier(record)
			if err := visit(&e); err != nil {
				return err
			}
		}
		return afterChunk(chunk.Next)
	})
}

func (s *survey) noteIfUndoneEarlier(r *kafka.Record) {
	canBe := len(s.undoneEarlier) > 0 && s.flow.WasImported(r.Topic, r.Partition, r.Offset)
	if canBe && s.undoneEarlier[evidence.RecordHash(r.Value)] != nil {
		s.importedUndone[r.Offset] = true
	}
}

// foldEntry reports whether an entry counts.
func (s *survey) foldEntry(e *ledger.Logged) bool {
	level, isKnown := s.levels[string(e.RecordKey)]
	folded := s.fold.Next(level, e)
	if !folded.Counted {
		return false
	}
	if !isKnown {
		s.keyBytes += len(e.RecordKey) + hashBytes
	}
	s.levels[string(e.RecordKey)] = folded.Level
	return true
}

func (s *survey) noteCount(e *ledger.Logged) {
	if e.IsCount() {
		location := ledger.IDOfLocation(string(e.RecordKey), e.LocationID)
		s.countedNanos[location] = max(s.countedNanos[location], e.EventTime.UnixNano())
	}
}

// noteReversal passes over another sender's refused reversal, which stands in nobody's way.
// A refused one of ours does, since it would be a duplicate if it were sent again.
func (s *survey) noteReversal(e *ledger.Logged) {
	if e.Reverses == "" {
		return
	}
	target := targetOf(&e.Entry)
	if !s.share.hasTarget(target) {
		return
	}
	_, isNoted := s.reversals[target]
	if e.Kind == ledger.Applied || !isNoted && e.EventID == target.reversalID() {
		s.reversals[target] = reversalState{refusal: e.Reason}
	}
}

// effectOfReversing returns what an entry's reversal adds to the stock, and what it moves
// between locations, after the counts so far.
func (s *survey) effectOfReversing(e *ledger.Logged) (change, movedBack int64) {
	locationsChanged := 0
	e.EachMovement(string(e.RecordKey), func(location ledger.KeyedLocation, nanos, quantity int64) {
		if nanos > s.countedNanos[ledger.IDOfLocation(location.Key, location.LocationID)] {
			change -= quantity
			locationsChanged++
		}
	})
	if locationsChanged == 2 {
		movedBack = -e.Moved()
	}
	return change, movedBack
}

// bytesByKey is the memory that fewer keys would save. One key's cannot be halved.
func (s *survey) bytesByKey() int {
	if len(s.levels) <= 1 {
		return 0
	}
	return s.keyBytes + rowBytes*(len(s.levels)+len(s.countedNanos))
}

func (s *survey) bytesByTarget() int { return rowBytes * (len(s.reversals) + len(s.strays)) }

// checkMemory leaves half of the memory for batches, fetches and the garbage collector.
func (s *survey) checkMemory() error {
	const leastBytes = 16 * rowBytes
	limit := max(leastBytes, s.config.Memory/2/min(partitionsAtOnce, len(s.spans)))
	isHalvable := s.share.keys.of*s.share.targets.of < mostShares
	switch {
	case !isHalvable || s.bytesByKey()+s.bytesByTarget() <= limit:
		return nil
	case s.bytesByTarget() >= s.bytesByKey():
		return errTooManyTargets
	case !s.keysFit:
		return errTooManyKeys
	}
	return nil
}

// mostShares ends the halving of what no hash tells apart, such as copies of one stray.
const mostShares = 1 << 12
