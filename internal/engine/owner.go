package engine

import (
	"errors"
	"fmt"
)

// A Changelog is an owner's partition of the changelog.
type Changelog interface {
	// Fence shuts out every earlier owner, and ends its open transaction.
	Fence() error
	// ProveStore fails unless the log still holds the last record that the local store folded.
	ProveStore() error
	// End returns the offset that the next record will get.
	End() (int64, error)
	// CountTransactional counts the records from one offset up to another that
	// were written in a transaction, whatever became of it.
	CountTransactional(from, to int64) (int, error)
}

// A Transaction is the results of some steps, on their way to Kafka.
type Transaction interface {
	// Empty reports whether there is nothing to write.
	Empty() bool
	// Write returns once the broker has every record. It fails if any one does.
	Write() (Written, error)
	Commit() error
	// Finish lets the store's disk, the counters and the input offsets follow.
	Finish()
}

// Written says where a transaction's entries are in the changelog.
type Written struct {
	Entries    int
	LastOffset int64
}

// Errors with which an owner gives its partition up. The next take-over recovers.
var (
	ErrNotRestored = errors.New("the store is not restored")
	ErrOtherWriter = errors.New("another transactional producer has written to the changelog")
	ErrOffsetsLost = errors.New("the broker gave an entry an offset that the changelog already had")
)

// An Owner is one partition's only writer, from its take-over until its first failure.
type Owner struct {
	log Changelog
	// next is the offset after the last record that the owner has folded or written.
	next int64
	// markers is 1 once the owner has committed entries: a marker follows them.
	markers int
	// failure, while it is set, keeps anything from being committed or finished.
	failure error
}

// TakeOver fences the partition's last owner. The store must then be restored up
// to RestoreTo, and Resume called.
func TakeOver(log Changelog) (*Owner, error) {
	if err := log.Fence(); err != nil {
		return nil, err
	}
	// Only now is the end final.
	end, err := log.End()
	if err != nil {
		return nil, err
	}
	if err := log.ProveStore(); err != nil {
		return nil, err
	}
	return &Owner{log: log, next: end, failure: ErrNotRestored}, nil
}

// RestoreTo is the offset that the store has to reach before Resume.
func (o *Owner) RestoreTo() int64 { return o.next }

// Resume lets the owner commit, if the store has reached RestoreTo.
func (o *Owner) Resume(position int64) error {
	if position != o.next {
		return fmt.Errorf("%w: it is at offset %d of %d", ErrNotRestored, position, o.next)
	}
	o.failure = nil
	return nil
}

// Commit writes, commits and finishes a transaction. They must come in the order
// of their steps. After one failure every later call fails: its steps were decided
// on top of the lost ones, and its offsets would pass them.
func (o *Owner) Commit(t Transaction) error {
	if o.failure == nil && !t.Empty() {
		o.failure = o.commit(t)
	}
	if o.failure != nil {
		return o.failure
	}
	t.Finish()
	return nil
}

func (o *Owner) commit(t Transaction) error {
	written, err := t.Write()
	if err != nil {
		return err
	}
	if err := o.CheckAlone(written); err != nil {
		return err
	}
	return t.Commit()
}

// CheckAlone fails if the changelog has gained a record that a fold may count,
// which the owner's decisions have not allowed for. Records outside a transaction
// never count, so they hold nobody up. Commit calls it; it is exported for the owner of
// a second log, which is written in the first one's transactions.
func (o *Owner) CheckAlone(written Written) error {
	if written.Entries == 0 {
		return nil
	}
	from, to := o.next, written.LastOffset+1
	own := int64(o.markers + written.Entries)
	o.next, o.markers = to, 1
	switch {
	case to-from == own:
		return nil
	case to-from < own:
		return ErrOffsetsLost
	}
	count, err := o.log.CountTransactional(from, to)
	if err == nil && count != written.Entries {
		return ErrOtherWriter
	}
	return err
}
