package store

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/maphash"
	"strings"
	"sync"

	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/ledger"
)

// The first byte of a row's key says what the row is.
const (
	stockRow      = 's' // ledger key → level
	idRow         = 'i' // ID → what is known of that event
	pageRow       = 'p' // page number → ids in the order they were accepted
	correctionRow = 'c' // ledger key → seq of its last correction
	historyRow    = 'h' // key's hash, seq descending → entry
)

var (
	positionKey = []byte("#position")
	pagesKey    = []byte("#pages")
)

// A Role says what a store keeps besides stock.
type Role int

// The roles.
const (
	Deciding  Role = iota // a processor's: the ids that it has seen
	Answering             // a view's: every entry, by key and by id
)

// DefaultMemory is the memory that a process aims to stay within.
const DefaultMemory = 512 << 20

// MinMemory is the least that a process can be asked to stay within.
const MinMemory = 32 << 20

// Options size one of a process's stores.
type Options struct {
	Role Role
	// Memory is the whole process's, which the stores of all Partitions share.
	Memory     int
	Partitions int32
}

// share is one store's part of 1/divisor of the process's memory.
func (o Options) share(divisor int) int {
	return max(o.Memory/divisor/int(o.Partitions), 64<<10)
}

func (o Options) cacheBytes() int {
	if o.Role == Answering {
		return o.share(16)
	}
	return o.share(20)
}

// A Store is the fold of one changelog partition.
//
// New rows collect in memory and go to disk in bulk, in one write with the
// changelog position that they reach. Until then they are pinned and are
// consulted first.
type Store struct {
	db      database
	options Options
	seeds   [2]maphash.Seed
	ids     *idIndex // nil unless Deciding

	// writing serializes changes to the disk.
	writing sync.Mutex

	mu sync.Mutex
	// position is the changelog offset after the last committed entry folded.
	position int64
	// staged counts folded entries that Kafka has not committed. No row of
	// theirs may reach the disk.
	staged int
	levels map[keyHash]cachedLevel
	// filling takes new rows. sealed, if any, waits for its commit or is being
	// written. Cuts up to number written are on disk.
	filling, sealed, spare *Cut
	written                uint32
	err                    error
}

// A keyHash stands for a ledger key in memory, where strings would cost the
// garbage collector a pointer each. Its seeds are random and secret.
type keyHash [2]uint64

type cachedLevel struct {
	ledger.Level
	// cut is the last cut that changed the level, and at the row's place in it.
	cut, at uint32
}

const (
	levelBytes       = 24
	cachedLevelBytes = 64 // with the map's own overhead
)

// Open opens a store by name.
func (d *Dir) Open(name string, o Options) (*Store, error) {
	if err := d.finishSwap(name); err != nil {
		return nil, err
	}
	db, err := d.openDatabase(name, tuning(o.cutBytes(), o.cacheBytes(), max(32, 2048/int(o.Partitions))))
	if err != nil {
		return nil, err
	}
	s := &Store{db: db, options: o, seeds: [2]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()}}
	if o.Role == Deciding {
		s.ids = new(idIndex)
	}
	if err := s.reset(); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	if s.ids != nil {
		s.refilter()
	}
	return s, nil
}

// reset drops what is in memory, and stands at the disk's position.
func (s *Store) reset() (err error) {
	s.levels, s.staged, s.sealed, s.written = map[keyHash]cachedLevel{}, 0, nil, 0
	s.filling = s.newCut(1)
	if s.position, err = s.db.number(positionKey); err != nil || s.ids == nil {
		return err
	}
	s.ids.page, s.ids.ahead = nil, map[ledger.ID]ledger.Source{}
	s.ids.pages, err = s.db.number(pagesKey)
	return err
}

// Position is the changelog offset that the store needs next.
func (s *Store) Position() int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.position
}

// Err returns the first failure of the disk or of the data on it.
func (s *Store) Err() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.err
}

// fail remembers and returns err, if it is not nil.
func (s *Store) fail(err error) error {
	if err != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.err == nil {
			s.err = err
		}
	}
	return err
}

func (s *Store) hash(key string) keyHash {
	return keyHash{maphash.String(s.seeds[0], key), maphash.String(s.seeds[1], key)}
}

// Level returns a key's level, which is zero for a key with no entry.
func (s *Store) Level(key string) (ledger.Level, error) {
	h := s.hash(key)
	s.mu.Lock()
	cached, ok := s.levels[h]
	written := s.written
	s.mu.Unlock()
	if ok {
		return cached.Level, nil
	}
	value, err := s.db.get(rowKey(stockRow, key))
	if value == nil {
		return ledger.Level{}, s.fail(err)
	}
	level := readLevel(value)
	s.mu.Lock()
	defer s.mu.Unlock()
	// After a write, the key may have changed and left the cache again.
	if _, changed := s.levels[h]; !changed && s.written == written {
		s.cache(h, cachedLevel{Level: level})
	}
	return level, nil
}

func (s *Store) cache(h keyHash, level cachedLevel) {
	s.levels[h] = level
	limit := s.options.share(8) / cachedLevelBytes
	if len(s.levels) <= limit+s.filling.keys+s.sealed.keyCount() {
		return
	}
	evict := limit / 8
	for h, level := range s.levels {
		if level.cut <= s.written {
			delete(s.levels, h)
			if evict--; evict == 0 {
				return
			}
		}
	}
}

func (s *Store) setLevel(key string, level ledger.Level) {
	h, cut := s.hash(key), s.filling
	cut.makeRoom(s.options.cutBytes())
	cached := s.levels[h]
	if cached.cut != cut.number {
		cached.cut, cached.at = cut.number, cut.addLevel(key)
	}
	cached.Level = level
	putLevel(cut.bytes[cached.at:], level)
	s.cache(h, cached)
}

func (s *Store) fold(key string, id ledger.ID, e *ledger.Entry) {
	s.setLevel(key, e.Level())
	switch {
	case s.ids == nil:
		s.filling.addHistory(key, id, e)
	case e.Kind == ledger.Correction:
		s.filling.corrections[strings.Clone(key)] = e.Seq
	default:
		s.ids.add(s.filling, id, e)
	}
}

// Stage folds an entry that Kafka has not committed yet. Committed confirms
// it; otherwise Settle takes it back.
func (s *Store) Stage(key string, id ledger.ID, e *ledger.Entry) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.staged++
	s.fold(key, id, e)
}

// Apply folds committed changelog records.
func (s *Store) Apply(chunk kafka.Chunk) error {
	var e ledger.Entry
	return s.apply(chunk, func(key, value []byte) error {
		if err := codec.DecodeEntry(value, &e); err != nil {
			return err
		}
		if string(ledger.AppendKey(make([]byte, 0, 96), e.SellerID, e.SKU)) != string(key) {
			return fmt.Errorf("the entry is for %q but has the key %.80q", e.Key(), key)
		}
		s.fold(string(key), ledger.NewID(string(key), e.EventID), &e)
		return nil
	})
}

// ApplyStock folds records of the stock topic, where a nil value is a deletion.
func (s *Store) ApplyStock(chunk kafka.Chunk) error {
	return s.apply(chunk, func(key, value []byte) error {
		if value == nil {
			s.setLevel(string(key), ledger.Level{})
			return nil
		}
		stock, err := codec.DecodeStock(value)
		if err == nil {
			s.setLevel(string(key), stock.Level())
		}
		return err
	})
}

func (s *Store) apply(chunk kafka.Chunk, fold func(key, value []byte) error) error {
	for _, r := range chunk.Records {
		s.mu.Lock()
		err := fold(r.Key, r.Value)
		if err == nil {
			s.position = r.Offset + 1
		}
		full := s.full()
		s.mu.Unlock()
		if err != nil {
			return &Unreadable{r.Offset, err}
		}
		if full {
			if _, err := s.flush(); err != nil {
				return err
			}
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.position = max(s.position, chunk.Next)
	return nil
}

// Unreadable is a record that a store cannot fold.
type Unreadable struct {
	Offset int64
	Err    error
}

func (u *Unreadable) Error() string { return fmt.Sprintf("offset %d: %v", u.Offset, u.Err) }

// LastCorrection returns the seq of a key's last correction, or zero.
func (s *Store) LastCorrection(key string) (int64, error) {
	s.mu.Lock()
	seq := s.filling.corrections[key]
	if seq == 0 && s.sealed != nil {
		seq = s.sealed.corrections[key]
	}
	s.mu.Unlock()
	if seq != 0 {
		return seq, nil
	}
	seq, err := s.db.number(rowKey(correctionRow, key))
	return seq, s.fail(err)
}

// Settle takes back whatever is staged, by returning to the disk's position.
// The owner must have stopped staging and committing.
func (s *Store) Settle() error {
	s.mu.Lock()
	sealed := s.sealed
	inFlight := sealed != nil && sealed.committed
	s.mu.Unlock()
	if inFlight {
		_ = sealed.wait(context.Background())
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.err == nil && (s.staged > 0 || s.sealed != nil) {
		s.err = s.reset()
	}
	return s.err
}

// Close writes what is committed and closes the store.
func (s *Store) Close() error {
	var err error
	if s.Settle() == nil {
		err = s.Sync()
	}
	if s.ids != nil {
		s.ids.stopScan()
	}
	if closeErr := s.db.Close(); s.Err() == nil {
		err = s.db.explain(closeErr)
	}
	return err
}

func rowKey(kind byte, key string) []byte {
	return append(append(make([]byte, 0, 1+len(key)), kind), key...)
}

func putLevel(b []byte, l ledger.Level) {
	binary.LittleEndian.PutUint64(b, uint64(l.Quantity))
	binary.LittleEndian.PutUint64(b[8:], uint64(l.Seq))
	binary.LittleEndian.PutUint64(b[16:], uint64(l.UpdatedMillis))
}

func readLevel(b []byte) ledger.Level {
	return ledger.Level{
		Quantity:      int64(binary.LittleEndian.Uint64(b)),
		Seq:           int64(binary.LittleEndian.Uint64(b[8:])),
		UpdatedMillis: int64(binary.LittleEndian.Uint64(b[16:])),
	}
}
