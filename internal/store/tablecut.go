package store

import (
	"maps"
	"slices"
	"unsafe"

	"github.com/tidwall/btree"
)

// A TableCut is the rows of a table that changed between two writes. They are in a hash
// table, since most are only ever looked up, and are kept in order only while scans are frequent.
type TableCut struct {
	kind  byte
	rows  map[string]changedRow
	bytes int

	// ordered, if set, has the same rows.
	ordered          *btree.Map[string, []byte]
	changesSinceScan int
}

type changedRow struct {
	// value is nil if the row is deleted.
	value []byte
	// isNew says that no earlier cut has left a row under this key.
	isNew bool
}

// rowOverheadBytes is about what a row costs in memory besides its key and its value.
const rowOverheadBytes = 96

// copyRow copies a key and its value in one allocation.
func copyRow(key, value []byte) (string, []byte) {
	row := append(append(make([]byte, 0, len(key)+len(value)), key...), value...)
	return SharedText(row[:len(key)]), row[len(key):]
}

// SharedText returns bytes as a text, with no copy. They must not change while it is in use.
func SharedText(bytes []byte) string { return unsafe.String(unsafe.SliceData(bytes), len(bytes)) }

func (c *TableCut) put(key, value []byte, isNew bool) {
	if old, replaces := c.rows[string(key)]; replaces {
		isNew = old.isNew
		c.bytes -= len(key) + len(old.value) + rowOverheadBytes
	}
	c.bytes += len(key) + len(value) + rowOverheadBytes
	ownKey, ownValue := copyRow(key, value)
	if value == nil {
		ownValue = nil
	}
	c.rows[ownKey] = changedRow{value: ownValue, isNew: isNew}
	if c.keepsOrder() {
		c.ordered.Set(ownKey, ownValue)
	}
}

func (c *TableCut) delete(key []byte) {
	old := c.rows[string(key)]
	if !old.isNew {
		c.put(key, nil, false)
		return
	}
	c.bytes -= len(key) + len(old.value) + rowOverheadBytes
	delete(c.rows, string(key))
	if c.keepsOrder() {
		c.ordered.Delete(string(key))
	}
}

// keepsOrder counts a change. It gives the order up once keeping that has cost as much as making it anew.
func (c *TableCut) keepsOrder() bool {
	c.changesSinceScan++
	if c.changesSinceScan > len(c.rows) {
		c.ordered = nil
	}
	return c.ordered != nil
}

// inOrder returns the rows as they are now. A deleted one has a nil value.
func (c *TableCut) inOrder() *btree.Map[string, []byte] {
	c.changesSinceScan = 0
	if c.ordered == nil {
		c.ordered = new(btree.Map[string, []byte])
		for _, key := range c.sortedKeys() {
			c.ordered.Load(key, c.rows[key].value)
		}
	}
	return c.ordered.Copy()
}

func (c *TableCut) sortedKeys() []string {
	keys := slices.AppendSeq(make([]string, 0, len(c.rows)), maps.Keys(c.rows))
	slices.Sort(keys)
	return keys
}

// Put adds the rows of a sealed cut to a write.
func (c *TableCut) Put(w *Write) {
	for _, key := range slices.Backward(c.sortedKeys()) {
		w.Put(c.kind, []byte(key), c.rows[key].value)
	}
}
