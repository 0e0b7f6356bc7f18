package store

import (
	"encoding/binary"
	"hash/maphash"
	"sync"

	"github.com/stockledger/stockledger/internal/changelog"
	"github.com/stockledger/stockledger/ledger"
)

// stockRow is the kind of row that holds a ledger key's level.
const stockRow = 's'

// Levels is a store's table of levels. They are cached, and those that have
// changed are pinned in the cache until they are on disk. One goroutine at a time
// may change them, and any may read.
type Levels struct {
	db *DB
	// slots is the size that the cache may grow to.
	slots int

	mu    sync.Mutex
	cache *levelCache
	// changed holds the keys of the cut that is filling. Cuts up to number written are on disk.
	changed LevelCut
	written uint32
	// warmed only keeps the compiler from dropping the reads of warm.
	warmed uint32
}

// A LevelCut is the levels that changed between two writes.
type LevelCut struct {
	number uint32
	rows   RowLog
}

// NewLevels returns a database's levels, which it starts to load.
func NewLevels(db *DB, budget Budget) *Levels {
	l := &Levels{db: db, slots: budget.Share(8) / levelSlotBytes}
	l.Reset()
	return l
}

// Reset drops every change that is not on disk. No write may be under way.
func (l *Levels) Reset() {
	l.mu.Lock()
	defer l.mu.Unlock()
	cache := &levelCache{slots: make([]levelSlot, 256), limit: l.slots}
	l.cache, l.changed, l.written = cache, LevelCut{number: 1}, 0
	l.db.Load(stockRow, func(rows Page, last bool) bool { return l.load(cache, rows, last) })
}

// load puts rows of the disk in the cache. A level that is in it already is newer.
func (l *Levels) load(cache *levelCache, rows Page, last bool) (more bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for key, value := range rows.All() {
		// A level that has been evicted may have been newer than this row.
		if cache != l.cache || cache.evicted {
			return false
		}
		if slot, isNew := cache.add(hashKey(string(key)), l.written); isNew {
			slot.level = ReadLevel(value)
		}
	}
	cache.loaded = last
	return true
}

// Get returns a key's level, which is zero for a key with no entry.
func (l *Levels) Get(key string) (ledger.Level, error) {
	hash := hashKey(key)
	l.mu.Lock()
	level, sure := l.cached(hash)
	written := l.written
	l.mu.Unlock()
	if sure {
		return level, nil
	}
	level, err := l.fromDisk(key)
	if level.Seq == 0 {
		return level, err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.written == written { // after a write, the key may have changed and left the cache again
		if slot, isNew := l.cache.add(hash, l.written); isNew {
			slot.level = level
		}
	}
	return level, nil
}

func (l *Levels) cached(hash keyHash) (level ledger.Level, sure bool) {
	slot := l.cache.find(hash)
	return slot.level, slot.used() || l.cache.loaded && !l.cache.evicted
}

func (l *Levels) fromDisk(key string) (ledger.Level, error) {
	value, err := l.db.Get(RowKey(stockRow, key))
	if value == nil {
		return ledger.Level{}, err
	}
	return ReadLevel(value), nil
}

// Set changes a key's level. The zero level deletes the key.
func (l *Levels) Set(key string, level ledger.Level) {
	hash := hashKey(key)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.set(hash, key, level)
}

// set pins a level. The cut gets its key now, and its value when it is sealed.
func (l *Levels) set(hash keyHash, key string, level ledger.Level) {
	slot, _ := l.cache.add(hash, l.written)
	if slot.cut != l.changed.number {
		l.changed.rows.Add([]byte(key), make([]byte, LevelBytes))
	}
	slot.cut, slot.level = l.changed.number, level
}

// Fold folds a run of entries into the levels, and sets each one's Folded.
func (l *Levels) Fold(fold ledger.Fold, run []changelog.Entry) (err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for i := range run {
		l.warm(run[i].RecordKey)
	}
	for i := range run {
		e := &run[i]
		key := string(e.RecordKey)
		hash := hashKey(key)
		level, sure := l.cached(hash)
		if !sure {
			level, err = l.fromDisk(key)
		}
		if err != nil {
			return err
		}
		e.Folded = fold.Next(level, &e.Logged)
		if e.Counted {
			l.set(hash, key, e.Level)
		}
	}
	return nil
}

// Warm draws some keys' levels into the CPU's cache. Taken together, the waits
// for memory overlap; one at a time, they are much of an event's cost.
func (l *Levels) Warm(keys [][]byte) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, key := range keys {
		l.warm(key)
	}
}

func (l *Levels) warm(key []byte) {
	slots := l.cache.slots
	home := l.cache.home(maphash.Bytes(keySeeds[0], key))
	// A search often goes on into the next slots.
	for _, i := range [...]int{home, home + 1, home + 2} {
		l.warmed += slots[min(i, len(slots)-1)].cut
	}
}

// Unwritten returns the memory that the changes since the last Seal take, and
// whether there are so many that two such cuts could pin the whole cache.
func (l *Levels) Unwritten() (bytes int, crowded bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.changed.rows.Bytes(), l.changed.rows.Rows >= l.slots*3/8
}

// Seal returns the changes since the last Seal, with their values as they are now.
func (l *Levels) Seal() *LevelCut {
	l.mu.Lock()
	defer l.mu.Unlock()
	cut := l.changed
	for _, page := range cut.rows.Pages {
		for key, value := range page.All() {
			AppendLevel(value[:0], l.cache.find(hashKey(string(key))).level)
		}
	}
	l.changed = LevelCut{number: cut.number + 1}
	return &cut
}

// Put adds the cut's rows to a write.
func (c *LevelCut) Put(w *Write) {
	for row := range c.rows.Descending() {
		if ReadLevel(row.Value).Seq == 0 {
			row.Value = nil
		}
		w.Put(stockRow, row.Key, row.Value)
	}
}

// Written unpins the levels of a cut that is on disk.
func (l *Levels) Written(cut *LevelCut) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.written = cut.number
}

// LevelBytes is the size of a level in a row.
const LevelBytes = 33

// AppendLevel appends a level as a row holds it.
func AppendLevel(row []byte, l ledger.Level) []byte {
	row = binary.LittleEndian.AppendUint64(row, uint64(l.Quantity))
	row = binary.LittleEndian.AppendUint64(row, uint64(l.Seq))
	row = binary.LittleEndian.AppendUint64(row, uint64(l.UpdatedMillis))
	row = binary.LittleEndian.AppendUint64(row, uint64(l.Held))
	if l.HasLocations {
		return append(row, 1)
	}
	return append(row, 0)
}

// ReadLevel undoes AppendLevel.
func ReadLevel(row []byte) ledger.Level {
	return ledger.Level{
		Quantity:      int64(binary.LittleEndian.Uint64(row)),
		Seq:           int64(binary.LittleEndian.Uint64(row[8:])),
		UpdatedMillis: int64(binary.LittleEndian.Uint64(row[16:])),
		Held:          int64(binary.LittleEndian.Uint64(row[24:])),
		HasLocations:  row[32] == 1,
	}
}
