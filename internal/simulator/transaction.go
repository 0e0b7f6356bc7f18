package simulator

import (
	"fmt"
	"slices"
	"time"

	"github.com/stockledger/stockledger/internal/engine"
)

// A transaction is an engine.Transaction in which anything may go wrong.
type transaction struct {
	*owner
	batches []*batch
	// last is the changelog record of its last entry, if it has one.
	last *logRecord
	// hasCrashed says that the process died after the commit, in Finish.
	hasCrashed bool
}

func (t *transaction) steps(yield func(*step) bool) {
	for _, b := range t.batches {
		for i := range b.steps {
			if !yield(&b.steps[i]) {
				return
			}
		}
	}
}

func (t *transaction) Empty() bool {
	for s := range t.steps {
		if s.result.Entry != nil || s.result.Order != nil || s.result.Rejection != nil || s.result.Forward {
			return false
		}
	}
	return !slices.ContainsFunc(t.batches, func(b *batch) bool { return b.horizonMillis != 0 })
}

func (t *transaction) Write() (written engine.Written, err error) {
	w, p := t.world, t.partition
	for s := range t.steps {
		if s.result.Entry == nil {
			continue
		}
		w.meanwhile()
		switch {
		case t.epoch != p.epoch:
			return written, errFenced
		case w.fault(crashInWrite, 60):
			return written, errCrashed
		case w.fault(failedWrite, 60): // the other records still arrive
			err = errLost
			continue
		}
		t.last = w.append(p, *s.result.Entry, true, open)
		p.open = append(p.open, t.last)
		written.Entries++
		written.LastOffset = t.last.Offset
	}
	return written, err
}

func (t *transaction) Commit() error {
	w, p := t.world, t.partition
	w.meanwhile()
	switch {
	case t.epoch != p.epoch:
		return errFenced
	case w.fault(crashBeforeCommit, 25):
		return errCrashed
	case w.fault(lostCommit, 25):
		return errLost
	case p.owner != nil && p.owner != t.owner:
		w.violate(fmt.Errorf("an owner of partition %d committed after it was replaced", t.number))
	}
	w.endTransaction(p, visible)
	t.publish()
	switch {
	case w.fault(crashAfterCommit, 25):
		return errCrashed
	case w.fault(lostAnswer, 25):
		return errLost
	}
	return nil
}

// publish shows the committed records to their readers, of which one is the model.
func (t *transaction) publish() {
	w := t.world
	for _, b := range t.batches {
		for i := range b.steps {
			switch s := &b.steps[i]; {
			case s.result.Forward:
				forwarded, owner := s.delivery, w.partitions[s.item.Owner]
				if forwarded.item.Kind == engine.Event {
					forwarded.item.Kind = engine.Forwarded
				}
				owner.loop = append(owner.loop, forwarded)
			case !s.result.Parked:
				w.observe(t.partition, s)
			}
		}
		if b.horizonMillis != 0 { // compaction keeps only the last record
			t.partition.horizonMillis = b.horizonMillis
			w.model.Forget(t.number, time.UnixMilli(b.horizonMillis))
		}
	}
}

func (t *transaction) Finish() {
	if t.Empty() && t.partition.owner == t.owner { // duplicates, which no commit has shown to the model
		t.publish()
	}
	for s := range t.steps {
		if len(s.result.Steps) > 0 && t.world.fault(crashInSteps, 60) {
			t.hasCrashed = true
			return
		}
		t.world.sendSteps(s.result.Steps)
	}
	for s := range t.steps {
		if s.result.Order != nil {
			t.finished.orders++
		}
		if s.result.Entry != nil {
			t.committed.Put(s.result.Entry, s.result.Level)
		}
	}
	if t.last != nil {
		t.committed.checkpoint = t.last.after()
	}
	for _, b := range t.batches {
		t.finished.read, t.finished.restart = b.end.read, b.end.restart
		if b.cutoffMillis != 0 {
			t.forget(b.cutoffMillis)
		}
	}
}

// forget goes by the horizon in Kafka, unless another owner has raised that since.
func (t *transaction) forget(cutoffMillis int64) {
	if t.partition.owner != t.owner {
		return
	}
	t.staged.Forget(t.partition.horizonMillis, cutoffMillis)
	if t.committed.Forget(t.partition.horizonMillis, cutoffMillis) > 0 {
		t.world.faults[forgottenIDs]++
	}
}
