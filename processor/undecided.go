package processor

import (
	"sync"

	"github.com/stockledger/stockledger/internal/engine"
	"github.com/stockledger/stockledger/internal/gokaio"
	"github.com/stockledger/stockledger/internal/items"
	"github.com/stockledger/stockledger/ledger"
)

// undecided is the items of a batch that screening has left for the engine. Only a few
// batches are at that stage at a time, so they hand this memory on while it is still in the CPU's cache.
type undecided struct {
	// messages are the items that go through Goka. The last is always a tick.
	messages gokaio.Messages
	// orderItems pass Goka by: they are for an order's owner, have no level and make no entry.
	orderItems []orderItem
	// orderBytes backs the latest of them. It is never written over, since the engine keeps some of their texts.
	orderBytes []byte
	// messagesTaken and orderItemsTaken count those that have been given to the engine.
	messagesTaken, orderItemsTaken int
	// keys and ids are those of the messages, for warming the store.
	keys [][]byte
	ids  []ledger.ID
}

var spareUndecided = sync.Pool{New: func() any { return new(undecided) }}

type orderItem struct {
	key, encoded []byte
	// messagesBefore counts those that were read before it.
	messagesBefore int
}

func (u *undecided) addOrderItem(key []byte, item *engine.Item) {
	const chunkBytes, usualItemBytes = 4 << 10, 256
	if cap(u.orderBytes)-len(u.orderBytes) < usualItemBytes { // growing it would copy the earlier items
		u.orderBytes = make([]byte, 0, chunkBytes)
	}
	keyStart := len(u.orderBytes)
	u.orderBytes = append(u.orderBytes, key...)
	itemStart := len(u.orderBytes)
	u.orderBytes = items.Append(u.orderBytes, item)
	u.orderItems = append(u.orderItems, orderItem{
		key: u.orderBytes[keyStart:itemStart], encoded: u.orderBytes[itemStart:], messagesBefore: u.messages.Len(),
	})
}

// takeMessage counts Goka's next message, and returns the order items that have to be decided before it.
// The engine needs all in the order in which they were read, or the offsets could pass one that it has parked.
func (u *undecided) takeMessage() []orderItem {
	first := u.orderItemsTaken
	for u.orderItemsTaken < len(u.orderItems) && u.orderItems[u.orderItemsTaken].messagesBefore <= u.messagesTaken {
		u.orderItemsTaken++
	}
	u.messagesTaken++
	return u.orderItems[first:u.orderItemsTaken]
}

func (u *undecided) recycle() {
	u.messages.Reset()
	clear(u.orderItems)
	clear(u.keys)
	*u = undecided{
		messages: u.messages, orderItems: u.orderItems[:0], orderBytes: u.orderBytes, keys: u.keys[:0], ids: u.ids[:0],
	}
	spareUndecided.Put(u)
}
