package processor

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"iter"
	"math/big"
	"time"

	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/ledger"
)

// An Opening identifies a flow's opening stock.
type Opening struct {
	Keys   int64  `json:"keys"`
	Digest string `json:"digest"`
}

// DescribeOpening checks an opening stock and identifies it, whatever its order.
func DescribeOpening(opening iter.Seq2[ledger.Stock, error]) (Opening, error) {
	var digest openingDigest
	listed := map[ledger.ID]bool{}
	for stock, err := range opening {
		if err != nil {
			return Opening{}, err
		}
		key := ledger.Key(stock.SellerID, stock.SKU)
		if !codec.ValidText(stock.SellerID) || !codec.ValidText(stock.SKU) {
			const problem = "the opening stock has the key %.80q, which is not a valid seller and SKU"
			return Opening{}, fmt.Errorf(problem, key)
		}
		hash := ledger.NewID(key, "")
		if listed[hash] {
			return Opening{}, fmt.Errorf("the opening stock lists %q twice: give each seller and SKU one row", key)
		}
		listed[hash] = true
		digest.add(stock)
	}
	if digest.keys == 0 {
		return Opening{}, errors.New("the opening stock is empty")
	}
	return digest.opening(), nil
}

// An openingDigest is the sum of the SHA-256 of each key's quantity and name.
type openingDigest struct {
	keys     int64
	sum, row big.Int
}

func (d *openingDigest) add(stock ledger.Stock) {
	hashed := binary.BigEndian.AppendUint64(nil, uint64(stock.Quantity))
	hash := sha256.Sum256(ledger.AppendKey(hashed, stock.SellerID, stock.SKU))
	d.sum.Add(&d.sum, d.row.SetBytes(hash[:]))
	d.keys++
}

func (d *openingDigest) opening() Opening {
	return Opening{Keys: d.keys, Digest: hex.EncodeToString(d.sum.Bytes())}
}

// openingFlushRecords bounds how much of an opening stock is in memory.
const openingFlushRecords = 32 << 10

// writeOpening writes the whole opening stock in one transaction, together with
// the record that lets processors start.
func writeOpening(ctx context.Context, f *flow.Flow, opening iter.Seq2[ledger.Stock, error]) error {
	w, err := kafka.Fence(ctx, f.Client.Config, kafka.WriterOptions{
		TransactionalID:   string(f.Name) + "-init",
		Timeout:           15 * time.Minute,
		SmallRecordTopics: []string{f.Name.Table(), f.Name.Stock()},
	})
	if err != nil {
		return err
	}
	defer w.Close()
	// An earlier init is shut out now, and may have finished just before.
	if latest, err := f.Latest(ctx); err != nil || latest.Opened {
		return err
	}
	if err := w.Begin(); err != nil {
		return err
	}
	var digest openingDigest
	var records []kafka.Record
	for stock, err := range opening {
		if err != nil {
			return err
		}
		digest.add(stock)
		records = appendOpening(records, f, stock)
		if len(records) < openingFlushRecords {
			continue
		}
		w.Add(records)
		if err := w.Flush(ctx); err != nil {
			return err
		}
		records = records[:0]
	}
	if digest.opening() != Opening(f.Opening) {
		return errors.New("the opening stock changed while it was being read: run init again with the first one")
	}
	w.Add(append(records, f.OpenedRecord()))
	return w.Commit(ctx)
}

// appendOpening appends a key's first entry and its stock record.
func appendOpening(records []kafka.Record, f *flow.Flow, opening ledger.Stock) []kafka.Record {
	entry := ledger.OpeningEntry(opening, f.Format(), f.CreatedAt)
	stock := ledger.Level{}.After(&entry).Stock(entry.SellerID, entry.SKU)
	key := []byte(entry.Key())
	owner := ledger.Owner(key, f.Partitions)
	return append(records,
		kafka.Record{Topic: f.Name.Table(), Partition: owner, Key: key, Value: codec.AppendEntry(nil, &entry)},
		kafka.Record{Topic: f.Name.Stock(), Partition: owner, Key: key, Value: codec.AppendStock(nil, &stock)},
	)
}
