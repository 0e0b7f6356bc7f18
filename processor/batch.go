package processor

import (
	"slices"
	"sync"
	"time"

	"github.com/IBM/sarama"

	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/intake"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/internal/store"
	"github.com/stockledger/stockledger/internal/traffic"
	"github.com/stockledger/stockledger/ledger"
)

// A batch is a run of one partition's records, and all that comes of them. It
// passes from the reader through Goka to the committer, and only one of them
// has it at a time.
type batch struct {
	kafka.Chunk
	weight  int64
	fetched time.Time
	// task, in a batch of no records, runs in turn with the partition's decisions.
	task      func(*batch)
	committed chan struct{}

	items    []item
	messages []sarama.ConsumerMessage
	decided  int
	now      time.Time
	entry    ledger.Entry // the one that Goka is being given

	// bytes backs the keys and values of entries and others.
	bytes   []byte
	entries []kafka.Record
	others  []kafka.Record
	stock   []stockChange
	cut     *store.Cut
	tally   traffic.Tally
}

// An item is one record, decoded.
type item struct {
	event  ledger.Event
	fault  *codec.Fault
	source ledger.Source
	key    []byte
	id     ledger.ID
	prior  ledger.Content
	owner  int32

	repair, known, redelivered, inGoka bool
}

// A stockChange is a stock record to write; the zero level deletes it.
type stockChange struct {
	key   string
	level ledger.Level
}

var batches = sync.Pool{New: func() any { return &batch{tally: traffic.NewTally()} }}

// maxBatchRecords keeps a batch's memory, and the wait for its commit, small.
const maxBatchRecords = 256

// weigh estimates the memory that records need until they are committed.
func weigh(records []*kafka.Record) int64 {
	const perRecord = 900
	weight := int64(perRecord * (len(records) + 1))
	for _, r := range records {
		weight += int64(len(r.Value))
	}
	return weight
}

func (b *batch) recycle() {
	kafka.Recycle(b.Records)
	clear(b.items)
	clear(b.messages)
	clear(b.entries)
	clear(b.others)
	clear(b.stock)
	b.tally.Reset()
	*b = batch{
		items: b.items[:0], messages: b.messages[:0], bytes: b.bytes[:0], entries: b.entries[:0], others: b.others[:0], stock: b.stock[:0],
		tally: b.tally,
	}
	batches.Put(b)
}

// prepare decodes the batch's records and looks up their ids.
//
// A record that may write an entry gets a Goka message under its ledger key,
// since that is the key that Goka writes under. So does the last record, or a
// batch of none. The rest are decided on the way to the next message.
func (p *partition) prepare(b *batch) (err error) {
	f, n := p.session.flow, len(b.Records)
	b.items = slices.Grow(b.items, n)[:n]
	b.messages = slices.Grow(b.messages, n+1)
	for i, r := range b.Records {
		b.decode(f, &b.items[i], r)
	}
	p.warm(b)
	size := 0
	for i, r := range b.Records {
		it := &b.items[i]
		decidable := it.fault == nil && !it.repair && it.owner == p.number
		if decidable {
			if err := it.lookUp(p.store); err != nil {
				return err
			}
		}
		if it.inGoka = it.repair || decidable && !it.known || i == n-1; it.inGoka {
			b.messages = append(b.messages, sarama.ConsumerMessage{Topic: b.Topic, Partition: b.Partition, Offset: r.Offset, Key: it.key})
			size += entryOverhead + len(it.key) + len(it.event.EventID) + len(it.event.Reference)
		}
	}
	if n == 0 {
		b.messages = append(b.messages, sarama.ConsumerMessage{Topic: b.Topic, Partition: b.Partition})
	}
	b.entries, b.stock = slices.Grow(b.entries, len(b.messages)), slices.Grow(b.stock, len(b.messages))
	b.bytes = slices.Grow(b.bytes, size)
	return nil
}

func (p *partition) warm(b *batch) {
	if p.store != nil {
		p.store.Warm(len(b.items), func(i int) ([]byte, ledger.ID) { return b.items[i].key, b.items[i].id })
	}
}

// entryOverhead is about the size of an entry without its texts.
const entryOverhead = 240

func (b *batch) decode(f *flow.Flow, it *item, r *kafka.Record) {
	it.source, it.key = ledger.Source{Partition: r.Partition, Offset: r.Offset}, r.Key
	if b.Topic != f.Input {
		var forwarded bool
		it.source, forwarded = intake.ForwardedFrom(r)
		if it.repair = intake.IsRepair(r); !it.repair && !forwarded {
			it.fault = &codec.Fault{Reason: ledger.Malformed, Detail: "this record in the loop topic was not written by stockledger"}
		}
	}
	if !it.repair && it.fault == nil {
		it.event, it.fault = intake.Decode(f, r)
		if key := ledger.AppendKey(make([]byte, 0, 96), it.event.SellerID, it.event.SKU); string(key) != string(r.Key) {
			it.key = b.keep(key)
		}
		it.id = ledger.NewID(string(it.key), it.event.EventID)
	}
	it.owner = ledger.Owner(it.key, f.Partitions)
}

// lookUp asks the store about the item's id. A yes is final, because whatever
// the store has is ahead of this batch. A no is only true of that moment.
func (it *item) lookUp(s *store.Store) error {
	seen, known, err := s.Seen(it.id, it.event.Content())
	it.prior, it.known, it.redelivered = seen.Content, known, seen.Source == it.source
	return err
}

// keep copies bytes into the batch's memory.
func (b *batch) keep(bytes []byte) []byte {
	start := len(b.bytes)
	b.bytes = append(b.bytes, bytes...)
	return b.bytes[start:len(b.bytes):len(b.bytes)]
}

func (b *batch) addEntry(topic string, partition int32, key string, value []byte) {
	b.entries = append(b.entries, kafka.Record{Topic: topic, Partition: partition, Key: b.items[b.decided].key, Value: value, Timestamp: b.now})
	b.stock = append(b.stock, stockChange{key, b.entry.Level()})
}
