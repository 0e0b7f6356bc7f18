package store

import (
	"iter"

	"github.com/syndtr/goleveldb/leveldb/iterator"
	"github.com/tidwall/btree"
)

// A rowSource gives rows in the order of their keys. A nil value is a deleted row.
type rowSource interface {
	next() (key string, value []byte, found bool)
}

type changedRows struct {
	rows  btree.MapIter[string, []byte]
	found bool
}

func newChangedRows(rows *btree.Map[string, []byte], start string) *changedRows {
	c := &changedRows{rows: rows.Iter()}
	c.found = c.rows.Seek(start)
	return c
}

func (c *changedRows) next() (key string, value []byte, found bool) {
	if !c.found {
		return "", nil, false
	}
	key, value = c.rows.Key(), c.rows.Value()
	c.found = c.rows.Next()
	return key, value, true
}

type diskRows struct{ rows iterator.Iterator }

func (d diskRows) next() (key string, value []byte, found bool) {
	if !d.rows.Next() {
		return "", nil, false
	}
	return string(d.rows.Key()[1:]), d.rows.Value(), true
}

// A sourceHead is a source and the row that it has given last.
type sourceHead struct {
	source rowSource
	key    string
	value  []byte
	found  bool
}

func (h *sourceHead) advance() { h.key, h.value, h.found = h.source.next() }

// mergeRows yields the rows below limit that are not deleted. Of those with one key, it takes the first source's.
func mergeRows(sources []rowSource, limit string) iter.Seq2[string, []byte] {
	return func(yield func(string, []byte) bool) {
		heads := make([]sourceHead, len(sources))
		for i := range heads {
			heads[i].source = sources[i]
			heads[i].advance()
		}
		for {
			least := leastOf(heads)
			if !least.found || limit != "" && least.key >= limit {
				return
			}
			if least.value != nil && !yield(least.key, least.value) {
				return
			}
			for i := range heads {
				if heads[i].found && heads[i].key == least.key {
					heads[i].advance()
				}
			}
		}
	}
}

func leastOf(heads []sourceHead) (least sourceHead) {
	for _, head := range heads {
		if head.found && (!least.found || head.key < least.key) {
			least = head
		}
	}
	return least
}
