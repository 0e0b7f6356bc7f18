package store

import (
	"math/rand/v2"

	"github.com/syndtr/goleveldb/leveldb/filter"
	"github.com/syndtr/goleveldb/leveldb/opt"
)

// DefaultMemory is the memory that a process aims to stay within.
const DefaultMemory = 512 << 20

// MinMemory is the least that a process can be asked to stay within.
const MinMemory = 32 << 20

// MaxCutBytes bounds the rows that a store holds before it writes them, which is
// also what a kill leaves to be restored.
const MaxCutBytes = 16 << 20

// Staggered returns between a half and all of a cut's size. Under even traffic the stores of
// all partitions would otherwise be written at the same moment, and hold up every answer.
func Staggered(cutBytes int) int { return cutBytes - rand.N(cutBytes/2) }

// A Budget is a process's memory, which the stores of all partitions share.
type Budget struct {
	Memory     int
	Partitions int32
}

// Share is one store's part of 1/divisor of the process's memory.
func (b Budget) Share(divisor int) int { return max(b.Memory/divisor/int(b.Partitions), 64<<10) }

// OpenFiles is one store's part of the files that a process keeps open.
func (b Budget) OpenFiles() int { return max(32, 4096/int(b.Partitions)) }

// Tuning sizes one database.
type Tuning struct {
	// TableBytes is the size of a new table. New tables are merged when there are MergeAt of them.
	TableBytes, MergeAt int
	BlockCacheBytes     int
	OpenFiles           int
}

func (t Tuning) options() *opt.Options {
	return &opt.Options{
		Strict:                       opt.StrictAll, // the default drops a damaged journal batch silently
		NoSync:                       true,          // see Dir.Bind
		WriteBuffer:                  t.TableBytes,
		BlockCacheCapacity:           t.BlockCacheBytes,
		OpenFilesCacheCapacity:       t.OpenFiles,
		Filter:                       filter.NewBloomFilter(8),
		Compression:                  opt.NoCompression,
		CompactionL0Trigger:          t.MergeAt,
		WriteL0SlowdownTrigger:       2 * t.MergeAt,
		WriteL0PauseTrigger:          3 * t.MergeAt,
		CompactionTotalSize:          t.MergeAt * t.TableBytes / 4,
		DisableSeeksCompaction:       true,
		DisableLargeBatchTransaction: true,
	}
}
