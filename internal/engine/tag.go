package engine

import (
	"hash/maphash"

	"github.com/stockledger/stockledger/ledger"
)

// A tag stands for a key, or for a lane or a hold of one, in a few bytes. Two that are
// the same by chance can only make something wait for longer.
type tag uint64

var tagSeed = maphash.MakeSeed()

func keyTag(key string) tag { return tag(maphash.String(tagSeed, key)) }

func laneTag(key string, lane Lane) tag {
	type keyedLane struct {
		key  string
		lane Lane
	}
	return tag(maphash.Comparable(tagSeed, keyedLane{key: key, lane: lane}))
}

func holdTag(key string, name ledger.HoldName) tag {
	return tag(maphash.Comparable(tagSeed, ledger.KeyedHold{Key: key, HoldName: name}))
}

// tagsOf returns all that an item counts under while it is parked.
func tagsOf(key string, item *Item) []tag {
	tags := append(make([]tag, 0, 3), keyTag(key), laneTag(key, item.Arrival.Lane))
	if name, namesOne := item.NamedHold(); namesOne {
		tags = append(tags, holdTag(key, name))
	}
	return tags
}
