package protobuf

import (
	"slices"

	"github.com/stockledger/stockledger/internal/logical"
)

// appendMap appends a map as an object. Of several entries with one key, the last counts.
func (r *reader) appendMap(dst []byte, entry *message, entries slot) (_ []byte, err error) {
	lastFirst := make([]int32, 0, 8)
	keys := make(map[string]bool, 8)
	for i := entries.first; i != none; i = r.occurrences[i].next {
		lastFirst = append(lastFirst, i)
	}
	slices.Reverse(lastFirst)
	dst = append(dst, '{')
	for _, i := range lastFirst {
		dst, err = r.appendEntry(dst, entry, slot{first: i, last: i}, keys)
		if err != nil {
			return nil, err
		}
		if len(dst) > r.limit {
			return nil, logical.ErrTooLarge
		}
	}
	return closeWith(dst, '}'), nil
}

// appendEntry appends a member and a comma, unless keys has its key already.
func (r *reader) appendEntry(dst []byte, entry *message, part slot, keys map[string]bool) ([]byte, error) {
	slots, before, err := r.open(entry, part)
	if err != nil {
		return nil, err
	}
	defer r.close(before)
	key, value := entry.field(1), entry.field(2)
	start := len(dst)
	dst, err = r.appendField(dst, key, slots[key.index])
	if err != nil {
		return nil, err
	}
	if dst[start] != '"' {
		dst = append(slices.Insert(dst, start, '"'), '"')
	}
	if keys[string(dst[start:])] {
		return dst[:start], nil
	}
	keys[string(dst[start:])] = true
	dst, err = r.appendField(append(dst, ':'), value, slots[value.index])
	return append(dst, ','), err
}
