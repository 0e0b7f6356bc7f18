package registry

import (
	"maps"
	"sync"
	"sync/atomic"
)

const (
	// maxCacheBytes bounds the cached schemas by the length of their texts.
	maxCacheBytes = 8 << 20
	// leastSchemaBytes is what even the shortest schema counts for, which bounds their number too.
	leastSchemaBytes = 4 << 10
)

// A cache holds compiled schemas, and drops the oldest when it is full. Every record
// reads it and a write is rare, so a write replaces the map and a read takes no lock.
type cache struct {
	schemas atomic.Pointer[map[schemaID]*schema]

	writing     sync.Mutex
	oldestFirst []schemaID
	bytes       int
}

func newCache() *cache {
	c := &cache{}
	c.schemas.Store(&map[schemaID]*schema{})
	return c
}

func (c *cache) get(id schemaID) *schema { return (*c.schemas.Load())[id] }

func (c *cache) add(id schemaID, added *schema) {
	c.writing.Lock()
	defer c.writing.Unlock()
	if c.get(id) != nil {
		return
	}
	schemas := maps.Clone(*c.schemas.Load())
	schemas[id] = added
	c.oldestFirst = append(c.oldestFirst, id)
	c.bytes += weight(added)
	for c.bytes > maxCacheBytes {
		oldest := c.oldestFirst[0]
		c.oldestFirst = c.oldestFirst[1:]
		c.bytes -= weight(schemas[oldest])
		delete(schemas, oldest)
	}
	c.schemas.Store(&schemas)
}

func weight(s *schema) int { return max(s.textBytes, leastSchemaBytes) }
