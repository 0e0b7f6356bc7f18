package gokaio

import (
	"fmt"
	"log/slog"

	"github.com/lovoo/goka"
	"github.com/lovoo/goka/storage"

	"github.com/stockledger/stockledger/internal/store"
	"github.com/stockledger/stockledger/ledger"
)

// A StockCopy is a Copy whose stock can be read.
type StockCopy interface {
	Copy
	// Level is zero for a key with no stock record.
	Level(key string) (ledger.Level, error)
	// List takes keys from start up to, but not including, limit. An empty limit is no limit.
	List(start, limit string) (*store.List, error)
}

// NewView returns a Goka view of the table. If its copies are StockCopies, its
// keys are ledger keys and its values ledger.Stock; otherwise it only fills them.
func (t *Table) NewView(log *slog.Logger) (*goka.View, error) {
	return goka.NewView(nil, goka.Table(t.topic), stockCodec{},
		goka.WithViewStorageBuilder(t.newViewStorage),
		goka.WithViewCallback(t.update),
		goka.WithViewTopicManagerBuilder(t.newTopicManager),
		goka.WithViewConsumerSaramaBuilder(t.newConsumer),
		goka.WithViewHasher(newHasher),
		goka.WithViewLogger(logger{log}),
	)
}

func (t *Table) newViewStorage(_ string, partition int32) (storage.Storage, error) {
	p := &t.partitions[partition]
	if stock, ok := p.Copy.(StockCopy); ok {
		return stockStorage{tablePartition: p, stock: stock}, nil
	}
	return p, nil
}

// stockStorage gives Goka a copy's levels as stock records.
type stockStorage struct {
	*tablePartition
	stock StockCopy
}

func (s stockStorage) Get(key string) ([]byte, error) {
	level, err := s.stock.Level(key)
	if level.Seq == 0 {
		return nil, err
	}
	return appendStockValue(nil, key, level), nil
}

func (s stockStorage) Has(key string) (bool, error) {
	level, err := s.stock.Level(key)
	return level.Seq != 0, err
}

func (s stockStorage) Iterator() (storage.Iterator, error) { return s.IteratorWithRange(nil, nil) }

func (s stockStorage) IteratorWithRange(start, limit []byte) (storage.Iterator, error) {
	end := string(limit)
	if end == "" { // to Goka, start is then a prefix
		end = string(start) + "\xff"
	}
	list, err := s.stock.List(string(start), end)
	return stockIterator{list}, err
}

type stockIterator struct{ *store.List }

// UnreadableSeq is the Seq of a key whose latest stock record could not be read.
const UnreadableSeq = -1

func (it stockIterator) Value() ([]byte, error) {
	stock := it.Stock()
	if stock.Seq == UnreadableSeq {
		return nil, fmt.Errorf("the stock record of %q cannot be read", it.Key())
	}
	return stockCodec{}.Encode(stock)
}

// stockCodec is the codec of a view's values: a level, and then its key.
type stockCodec struct{}

func appendStockValue(dst []byte, key string, level ledger.Level) []byte {
	return append(store.AppendLevel(dst, level), key...)
}

func (stockCodec) Encode(value any) ([]byte, error) {
	stock := value.(ledger.Stock)
	return appendStockValue(nil, ledger.Key(stock.SellerID, stock.SKU), stock.Level()), nil
}

func (stockCodec) Decode(value []byte) (any, error) {
	return store.ReadLevel(value).Stock(ledger.SplitKey(string(value[store.LevelBytes:]))), nil
}
