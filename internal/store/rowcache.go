package store

// A rowCache holds some of a table's rows as the disk has them.
type rowCache struct {
	rows         map[string][]byte
	bytes, limit int
	// complete says that it has every row, so a key that it lacks has none.
	complete bool
}

func (c *rowCache) reset(diskIsEmpty bool) {
	*c = rowCache{rows: map[string][]byte{}, limit: c.limit, complete: diskIsEmpty}
}

func (c *rowCache) get(key []byte) (value []byte, sure bool) {
	value, found := c.rows[string(key)]
	return value, found || c.complete
}

// set deletes the row if the value is nil.
func (c *rowCache) set(key string, value []byte) {
	c.remove(key)
	if value == nil {
		return
	}
	c.rows[key] = value
	c.bytes += len(key) + len(value) + rowOverheadBytes
	if c.bytes > c.limit {
		c.evictAQuarter()
	}
}

func (c *rowCache) remove(key string) {
	if value, found := c.rows[key]; found {
		delete(c.rows, key)
		c.bytes -= len(key) + len(value) + rowOverheadBytes
	}
}

// evictAQuarter relies on the random order of a map.
func (c *rowCache) evictAQuarter() {
	c.complete = false
	for key := range c.rows {
		c.remove(key)
		if c.bytes <= c.limit*3/4 {
			return
		}
	}
}
