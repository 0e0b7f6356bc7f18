package gokaio

import (
	"context"
	"hash"

	"github.com/lovoo/goka/storage"

	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/internal/refusal"
	"github.com/stockledger/stockledger/internal/store"
	"github.com/stockledger/stockledger/ledger"
)

// StoreCopy is a store as a Copy. Goka reads its rows as stock records.
type StoreCopy struct{ *store.Store }

// Get implements Copy.
func (c StoreCopy) Get(key string) ([]byte, error) {
	level, err := c.Level(key)
	if level.Seq == 0 {
		return nil, err
	}
	stock := level.Stock(ledger.SplitKey(key))
	return codec.AppendStock(nil, &stock), nil
}

// List implements Copy.
func (c StoreCopy) List(start, limit string) (storage.Iterator, error) {
	levels, err := store.List([]*store.Store{c.Store}, start, limit)
	return stockIterator{levels}, err
}

type stockIterator struct{ *store.Levels }

func (it stockIterator) Value() ([]byte, error) {
	stock := it.Stock()
	return codec.AppendStock(nil, &stock), nil
}

// CheckBehind refuses a copy that has records which its topic lacks. The
// position must have been read before the call.
func CheckBehind(ctx context.Context, cl *kafka.Client, topic string, positions map[int32]int64) error {
	var last int32
	for p := range positions {
		last = max(last, p)
	}
	ends, err := cl.Offsets(ctx, topic, last+1, kafka.End)
	if err != nil {
		return err
	}
	for p, position := range positions {
		if position > ends[p] {
			return refusal.New(refusal.HistoryDamaged, "the local copy of %s partition %d has reached offset %d, but Kafka's ends at %d", topic, p, position, ends[p])
		}
	}
	return nil
}

// hasher makes Goka look for a key where Java's partitioner puts it.
type hasher struct {
	hash.Hash32 // for the methods that Goka never calls
	key         []byte
}

func newHasher() hash.Hash32 { return new(hasher) }

func (h *hasher) Write(b []byte) (int, error) {
	h.key = append(h.key, b...)
	return len(b), nil
}

func (h *hasher) Sum32() uint32 { return ledger.Hash(h.key) }
