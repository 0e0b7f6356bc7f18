package processor

import (
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/internal/progress"
)

func TestOnlyWhatWasProcessedBothThenAndNowIsTrimmed(t *testing.T) {
	for name, c := range map[string]struct {
		then, now, start int64
		notOwned         bool
		trimTo           int64
	}{
		"the group has moved on":  {then: 10, now: 50, start: 2, trimTo: 10},
		"the group has gone back": {then: 10, now: 4, trimTo: 4},
		"it is trimmed already":   {then: 10, now: 50, start: 10},
		"no offset then":          {then: -1, now: 50},
		"no offset now":           {then: 10, now: -1},
		"another's partition":     {then: 10, now: 50, notOwned: true},
	} {
		s := &session{partitions: map[int32]*atomic.Pointer[partition]{1: {}}}
		if c.notOwned {
			clear(s.partitions)
		}
		positions := func(offset, start int64) []progress.Position {
			commit := kafka.Commit{Topic: "loop", Partition: 1, Offset: offset}
			return []progress.Position{{}, {Commit: commit, Start: start}}
		}
		var want []kafka.Span
		if c.trimTo > 0 {
			want = []kafka.Span{{Topic: "loop", Partition: 1, From: c.start, To: c.trimTo}}
		}
		require.Equal(t, want, s.processedHeads(positions(c.then, 0), positions(c.now, c.start)), name)
		require.Empty(t, s.processedHeads(nil, positions(c.now, c.start)), "the first round trims nothing")
	}
}
