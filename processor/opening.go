package processor

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"time"

	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/internal/changelog"
	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/ledger"
)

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
	err = writeOpeningStock(ctx, f, w, setup.openingStock(f.Rules()))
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
		if r.Transactional() && changelog.Decode(r, &entry) == nil && entry.IsOpening() {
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
	ctx context.Context, f *flow.Flow, w *kafka.Writer, opening iter.Seq2[ledger.Opening, error],
) error {
	if err := w.Begin(); err != nil {
		return err
	}
	var digest openingDigest
	var records []kafka.Record
	levels := map[ledger.ID]ledger.Level{}
	for stock, err := range opening {
		if err != nil {
			return err
		}
		digest.add(stock)
		key := ledger.NewID(ledger.Key(stock.SellerID, stock.SKU), "")
		records, levels[key] = appendOpening(records, f, stock, levels[key])
		if len(records) < openingFlushRecords {
			continue
		}
		w.Add(records)
		if err := w.Flush(ctx); err != nil {
			return err
		}
		records = records[:0]
	}
	if digest.String() != f.Opening.Digest {
		return errors.New("the opening stock changed while it was being read: run init again with the first one")
	}
	w.Add(append(records, f.OpenedRecord()))
	return w.Commit(ctx)
}

// appendOpening appends a location's first entry and its key's stock record, and returns the key's new level.
func appendOpening(
	records []kafka.Record, f *flow.Flow, opening ledger.Opening, level ledger.Level,
) ([]kafka.Record, ledger.Level) {
	entry := ledger.OpeningEntry(opening, level, f.Format(), f.OpeningTime(), f.CreatedAt)
	level = level.After(&entry)
	stock := level.Stock(entry.SellerID, entry.SKU)
	key := []byte(entry.Key())
	owner := ledger.Owner(key, f.Partitions)
	return append(records,
		kafka.Record{Topic: f.Name.Table(), Partition: owner, Key: key, Value: codec.AppendEntry(nil, &entry)},
		kafka.Record{Topic: f.Name.Stock(), Partition: owner, Key: key, Value: codec.AppendStock(nil, &stock)},
	), level
}
