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
	"github.com/stockledger/stockledger/internal/changelog"
	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/ledger"
)

// An Opening identifies a flow's opening stock.
type Opening struct {
	Keys   int64  `json:"keys"`
	Digest string `json:"digest"`
	// At is Setup.OpeningAt.
	At time.Time `json:"at,omitzero"`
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

// writeOpening gives a new flow the ids from before its starting point and its opening
// stock, whichever it has, and then the record that lets processors start.
func writeOpening(ctx context.Context, f *flow.Flow, setup Setup) error {
	options := kafka.WriterOptions{TransactionalID: string(f.Name) + "-init", Timeout: 15 * time.Minute}
	w, err := kafka.Fence(ctx, f.Client.Config, options)
	if err != nil {
		return err
	}
	defer w.Close()
	// An earlier init is shut out now, and may have finished just before.
	f, err = f.Latest(ctx)
	if err != nil {
		return err
	}
	if f.KnowsEarlierIDs {
		if err := copyEarlierIDs(ctx, f, w, setup.Progress); err != nil {
			return fmt.Errorf("read the ids from before the starting point: %w; run the same init again", err)
		}
	}
	if f.Opened {
		return nil
	}
	lacking, err := lacksOpeningStock(ctx, f)
	if err != nil {
		return err
	}
	if !lacking {
		return w.Transact(ctx, []kafka.Record{f.OpenedRecord()})
	}
	began := time.Now()
	err = writeOpeningStock(ctx, f, w, setup.Opening)
	if err != nil && ctx.Err() == nil && time.Since(began) > w.Timeout() {
		const problem = "%w; the opening stock is one transaction, and that took longer than the %s allowed: " +
			"raise the brokers' transaction.max.timeout.ms, and run the same init again"
		return fmt.Errorf(problem, err, w.Timeout())
	}
	return err
}

var errOpeningFound = errors.New("the changelog holds opening stock")

// lacksOpeningStock asks the changelog, because the record that opened the flow may
// have been overwritten and compacted away.
func lacksOpeningStock(ctx context.Context, f *flow.Flow) (bool, error) {
	if f.Opening == (flow.Opening{}) {
		return false, nil
	}
	var entry ledger.Logged
	err := f.Client.ReadAll(ctx, f.Name.Table(), kafka.End, func(r *kafka.Record) error {
		if r.Transactional() && changelog.Decode(r, &entry) == nil && entry.EventID == ledger.OpeningID {
			return errOpeningFound
		}
		return nil
	})
	if errors.Is(err, errOpeningFound) {
		return false, nil
	}
	return true, err
}

// writeOpeningStock writes it all in one transaction, together with the record that opens the flow.
func writeOpeningStock(
	ctx context.Context, f *flow.Flow, w *kafka.Writer, opening iter.Seq2[ledger.Stock, error],
) error {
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
	unnamed := ledger.Opening{SellerID: opening.SellerID, SKU: opening.SKU, Quantity: opening.Quantity}
	entry := ledger.OpeningEntry(unnamed, ledger.Level{}, f.Format(), f.CreatedAt, f.CreatedAt)
	stock := ledger.Level{}.After(&entry).Stock(entry.SellerID, entry.SKU)
	key := []byte(entry.Key())
	owner := ledger.Owner(key, f.Partitions)
	return append(records,
		kafka.Record{Topic: f.Name.Table(), Partition: owner, Key: key, Value: codec.AppendEntry(nil, &entry)},
		kafka.Record{Topic: f.Name.Stock(), Partition: owner, Key: key, Value: codec.AppendStock(nil, &stock)},
	)
}
