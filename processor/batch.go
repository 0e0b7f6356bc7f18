package processor

import (
	"slices"
	"sync"
	"time"

	"github.com/stockledger/stockledger/internal/changelog"
	"github.com/stockledger/stockledger/internal/engine"
	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/intake"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/internal/store"
	"github.com/stockledger/stockledger/internal/traffic"
	"github.com/stockledger/stockledger/ledger"
)

// maxBatchRecords keeps a batch's memory, and the wait for its commit, small.
const maxBatchRecords = 256

// A batch is a run of one partition's records, and all that comes of them. It is
// fetched, screened, decided and committed, each by its own goroutine, and only
// one of them has it at a time.
type batch struct {
	kafka.Chunk
	// weight is its part of the session's memory budget.
	weight    int64
	fetchedAt time.Time
	// likelyOrders is what it has put in the session's window before it was decoded.
	likelyOrders int
	// control is set in a batch of no records that someone waits for.
	control *control
	// isDue says that it has no records, but only the due work, if any, and a tick.
	isDue bool
	due   []engine.Item

	// now is the acceptance time of its entries.
	now time.Time
	// undecided is set from screening until all is decided, and history from the first decision on.
	*undecided
	*history
	// isRecycled says that the memory of its Records has been given back.
	isRecycled bool

	// others are rejections, forwarded events and horizons.
	others []kafka.Record
	stock  []stockChange
	tally  traffic.Tally
	// orderStates counts the orders that have entered each state, and expiries the holds that have expired.
	orderStates map[ledger.OrderState]int
	expiries    int
	// endedOrders counts the orders, repeated and invalid ones too, that have their outcomes.
	endedOrders int
	// parked is as it stands at the end of this batch.
	parked parkedAt
	// cut and orderCut, if set, hold their store's rows up to the end of this batch.
	cut, orderCut *store.Cut
	// finished, if set, is closed once the batch is committed and its steps are sent.
	finished chan struct{}
}

// A history is what a batch adds to the changelog and to the orders topic.
type history struct {
	entries []kafka.Record
	// orders are the records for the orders topic, and steps follow their commit.
	orders []kafka.Record
	steps  intake.Outbox
	// entryBytes backs the keys and values of entries and orders.
	entryBytes []byte
}

var spareHistories = sync.Pool{New: func() any { return new(history) }}

func (h *history) recycle() {
	clear(h.entries)
	clear(h.orders)
	h.steps.Reset()
	h.entries, h.orders, h.entryBytes = h.entries[:0], h.orders[:0], h.entryBytes[:0]
	spareHistories.Put(h)
}

// A control asks for something to be done between two of a partition's batches.
type control struct {
	// horizonMillis is the least that the horizon is raised to.
	horizonMillis int64
	// writeStore asks for the store's rows to be written to disk.
	writeStore bool
	// committed is closed when all up to here is committed.
	committed chan struct{}
}

// A stockChange is a stock record to write; the zero level deletes it.
type stockChange struct {
	key   string
	level ledger.Level
}

var batches = sync.Pool{New: func() any {
	return &batch{tally: traffic.NewTally(), orderStates: map[ledger.OrderState]int{}}
}}

// recordWeight is about the memory that a record's work needs until it is committed.
const recordWeight = 900

// firstBatch returns as many of some records as make a batch, and about the memory that
// they need until they are committed. A record of steps counts as that many records.
func firstBatch(f *flow.Flow, records []*kafka.Record) (first []*kafka.Record, weight int64) {
	weight = recordWeight
	items := 0
	for _, r := range records {
		if items >= maxBatchRecords {
			break
		}
		count := intake.CountItems(f, r)
		items += count
		weight += int64(count*recordWeight + r.Size())
		first = records[:len(first)+1]
	}
	return first, weight
}

// isAwaited reports whether something waits for the batch's commit: a store's next cut, or a control's caller.
func (b *batch) isAwaited() bool {
	return b.cut != nil || b.orderCut != nil || b.control != nil || b.finished != nil
}

// checkpointAfter returns the one after the last of some written records, or zero if there are none.
func checkpointAfter(records []kafka.Record) changelog.Checkpoint {
	if len(records) == 0 {
		return changelog.Checkpoint{}
	}
	return changelog.After(&records[len(records)-1])
}

// reserve makes room for an entry for each message, in a few allocations.
func (b *batch) reserve() {
	const usualEntryBytes = 400
	n := b.messages.Len() - 1
	b.history = spareHistories.Get().(*history)
	b.entries = slices.Grow(b.entries, n)
	b.stock = slices.Grow(b.stock, n)
	b.entryBytes = slices.Grow(b.entryBytes, n*usualEntryBytes)
}

func (b *batch) addEntry(topic, key string, value []byte) {
	keyStart := len(b.entryBytes)
	b.entryBytes = append(b.entryBytes, key...)
	valueStart := len(b.entryBytes)
	b.entryBytes = append(b.entryBytes, value...)
	b.entries = append(b.entries, b.newRecord(topic, keyStart, valueStart))
}

// newRecord returns the record whose key and value are at the end of entryBytes.
func (b *batch) newRecord(topic string, keyStart, valueStart int) kafka.Record {
	return kafka.Record{
		Topic:     topic,
		Partition: b.Partition,
		Key:       b.entryBytes[keyStart:valueStart],
		Value:     b.entryBytes[valueStart:],
		Timestamp: b.now,
	}
}

// recycleDecided gives back what only the decisions needed.
func (b *batch) recycleDecided() {
	b.undecided.recycle()
	b.undecided = nil
	if len(b.others) == 0 { // those may share the records' memory
		kafka.Recycle(b.Records)
		b.isRecycled = true
	}
}

func (b *batch) recycle() {
	if !b.isRecycled {
		kafka.Recycle(b.Records)
	}
	b.history.recycle()
	b.tally.Reset()
	clear(b.orderStates)
	clear(b.others)
	clear(b.stock)
	*b = batch{orderStates: b.orderStates, others: b.others[:0], stock: b.stock[:0], tally: b.tally}
	batches.Put(b)
}
