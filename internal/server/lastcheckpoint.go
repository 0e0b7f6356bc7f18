package server

import (
	"sync/atomic"

	"github.com/stockledger/stockledger/client"
	"github.com/stockledger/stockledger/internal/checkpoint"
)

// lastCheckpoint is the newest checkpoint in the evidence topic. One goroutine adds to it, and any may read.
type lastCheckpoint struct {
	summary atomic.Pointer[client.CheckpointSummary]
}

// add takes in a record of any type. It goes by the time of signing, so that a copy of an old record changes nothing.
func (l *lastCheckpoint) add(value []byte) {
	signed := checkpoint.Decode(value)
	if signed == nil {
		return
	}
	if last := l.summary.Load(); last != nil && signed.TakenAt.Before(last.SignedAt) {
		return
	}
	l.summary.Store(&client.CheckpointSummary{ID: signed.ID, SignedAt: signed.TakenAt, Entries: signed.Entries()})
}
