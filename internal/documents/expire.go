package documents

import (
	"context"
	"errors"
	"slices"

	"github.com/bits-and-blooms/bloom/v3"

	"github.com/stockledger/stockledger/internal/store"
)

// Expire removes, from the lists and from the disk, every document that has no
// record left in a topic whose partitions now start at these offsets.
func (s *Store) Expire(ctx context.Context, starts []int64) error {
	s.changing.Lock()
	defer s.changing.Unlock()
	if slices.Equal(starts, s.starts) {
		return nil
	}
	e := expiry{store: s, starts: starts, repeated: bloom.New(s.keys.Cap(), filterHashes)}
	if err := e.run(ctx); err != nil {
		return err
	}
	// A deleted row stays in LevelDB's files until they are compacted.
	for _, kind := range []byte{blockRow, keyRow, repeatRow, postingRow} {
		if err := errors.Join(s.db.Compact(ctx, kind), ctx.Err()); err != nil {
			return err
		}
	}
	s.starts = slices.Clone(starts)
	return s.db.WriteJournaled(func(w *store.Write) {
		for p, start := range starts {
			w.Put(store.MetaRow, startKey(p), store.AppendNumbers(nil, start))
		}
	})
}

// An expiry is one pass over all rows. If it is cut short, the next one finishes its work.
type expiry struct {
	store  *Store
	starts []int64
	// repeated has every document with a repeat that is still in the topic, and so spares most others a look-up.
	repeated *bloom.BloomFilter
}

// A sifter returns what is left of a row, which is empty if nothing is, and whether that is a change.
type sifter func(key, value []byte) (left []byte, changed bool)

func (e *expiry) run(ctx context.Context) error {
	// The repeats go first, so that those which are left keep their documents.
	if err := e.sift(ctx, repeatRow, e.siftRepeat); err != nil {
		return err
	}
	if err := e.sift(ctx, keyRow, e.siftKey); err != nil {
		return err
	}
	ofPosting := func(key []byte) record { return posting(key).address().record }
	if err := e.sift(ctx, postingRow, e.pageSifter(ofPosting)); err != nil {
		return err
	}
	return e.sift(ctx, blockRow, e.pageSifter(func(key []byte) record { return record(key) }))
}

func (e *expiry) isDeleted(r record) bool { return r.offset() < e.starts[r.partition()] }

// hasExpired keeps a document that it cannot look up. The store's Err then has the failure.
func (e *expiry) hasExpired(document record) bool {
	if !e.isDeleted(document) {
		return false
	}
	if !e.repeated.Test(document[:]) {
		return true
	}
	repeat, err := e.store.db.Get(store.RowKey(repeatRow, document[:]))
	return repeat == nil && err == nil
}

func (e *expiry) siftRepeat(document, repeat []byte) (left []byte, changed bool) {
	if e.isDeleted(record(repeat)) {
		return nil, true
	}
	e.repeated.Add(document)
	return repeat, false
}

func (e *expiry) siftKey(_, address []byte) (left []byte, changed bool) {
	at, _ := cutAddress(address)
	if e.hasExpired(at.record) {
		return nil, true
	}
	return address, false
}

// pageSifter sifts rows that documents share. documentOf says whose each part is.
func (e *expiry) pageSifter(documentOf func(key []byte) record) sifter {
	var page, kept store.Page
	return func(_, packed []byte) (left []byte, changed bool) {
		page, _ = e.store.unpack(page, packed) // a failure changes nothing, and is in the store's Err
		kept = kept[:0]
		for key, value := range page.All() {
			if !e.hasExpired(documentOf(key)) {
				kept = kept.Add(key, value)
			}
		}
		switch len(kept) {
		case len(page):
			return packed, false
		case 0:
			return nil, true
		}
		return pack(nil, kept), true
	}
}

// changeBytesPerWrite bounds the memory of an expiry.
const changeBytesPerWrite = 256 << 10

// sift rewrites or deletes the rows of one kind.
func (e *expiry) sift(ctx context.Context, kind byte, whatIsLeft sifter) error {
	db := e.store.db
	var changes store.Page
	writeChanges := func(w *store.Write) {
		for key, left := range changes.All() {
			if len(left) == 0 {
				left = nil
			}
			w.Put(kind, key, left)
		}
		changes = changes[:0]
	}
	err := db.Scan(ctx, []byte{kind}, nil, func(key, value []byte) bool {
		left, changed := whatIsLeft(key, value)
		if changed {
			changes = changes.Add(key, left)
		}
		return len(changes) < changeBytesPerWrite || db.WriteJournaled(writeChanges) == nil
	})
	if err := errors.Join(err, db.Err()); err != nil {
		return err
	}
	return db.WriteJournaled(writeChanges)
}
