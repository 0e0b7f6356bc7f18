package store

import (
	"github.com/syndtr/goleveldb/leveldb/filter"
	"github.com/syndtr/goleveldb/leveldb/opt"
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

func (o Options) levelSlots() int  { return o.share(8) / levelSlotBytes }
func (o Options) filterBytes() int { return o.share(16) }

// cutBytes is also what a kill leaves to be restored, so it has a ceiling.
func (o Options) cutBytes() int {
	if o.Role == Answering { // LevelDB holds a copy or two of it
		return min(o.share(20), 16<<20)
	}
	return min(o.share(10), 16<<20)
}

func (o Options) tuning() *opt.Options {
	openFiles := max(32, 4096/int(o.Partitions))
	if o.Role == Answering {
		return tuning(o.cutBytes(), 16, o.share(8), openFiles)
	}
	// Lookups are rare beside writes, so the tables of eight cuts are merged at once.
	tableBytes := max(o.cutBytes()/8, 256<<10)
	return tuning(tableBytes, 8*(2*o.cutBytes()/tableBytes+1), o.share(16), openFiles)
}

// tuning merges new tables when there is a pile of them.
func tuning(tableBytes, pile, blockCache, openFiles int) *opt.Options {
	return &opt.Options{
		Strict:                       opt.StrictAll, // the default drops a damaged journal batch silently
		NoSync:                       true,          // see Dir.Bind
		WriteBuffer:                  tableBytes,
		BlockCacheCapacity:           blockCache,
		OpenFilesCacheCapacity:       openFiles,
		Filter:                       filter.NewBloomFilter(8),
		Compression:                  opt.NoCompression,
		CompactionL0Trigger:          pile,
		WriteL0SlowdownTrigger:       2 * pile,
		WriteL0PauseTrigger:          3 * pile,
		CompactionTotalSize:          pile * tableBytes / 4,
		DisableSeeksCompaction:       true,
		DisableLargeBatchTransaction: true,
	}
}
