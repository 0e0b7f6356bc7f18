package processor

import (
	"sync"

	"github.com/stockledger/stockledger/internal/engine"
	"github.com/stockledger/stockledger/internal/gokaio"
	"github.com/stockledger/stockledger/internal/items"
	"github.com/stockledger/stockledger/internal/store"
	"github.com/stockledger/stockledger/ledger"
)

// undecided is the items of a batch that screening has left for the engine. Only a few
// batches are at that stage at a time, so they hand this memory on while it is still in the CPU's cache.
type undecided struct {
	// messages are the items that go through Goka. The last is always a tick.
	messages gokaio.Messages
	// orderItems are decided just before that tick.
	orderItems store.Page
	// keys and ids are those of the messages, for warming the store.
	keys [][]byte
	ids  []ledger.ID
	// hasParked says that the engine has kept an item, whose texts point into the messages.
	hasParked bool
}

var spareUndecided = sync.Pool{New: func() any { return new(undecided) }}

// addOrderItem adds an item for an order's owner. That has no level and makes no entry, so it passes Goka by.
func (u *undecided) addOrderItem(key []byte, item *engine.Item) {
	u.orderItems = u.orderItems.Add(key, items.Append(make([]byte, 0, 512), item))
}

func (u *undecided) recycle() {
	if u.hasParked {
		return
	}
	u.messages.Reset()
	clear(u.keys)
	*u = undecided{messages: u.messages, orderItems: u.orderItems[:0], keys: u.keys[:0], ids: u.ids[:0]}
	spareUndecided.Put(u)
}
