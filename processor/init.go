package processor

import (
	"cmp"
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
	"github.com/stockledger/stockledger/internal/provision"
	"github.com/stockledger/stockledger/internal/refusal"
	"github.com/stockledger/stockledger/ledger"
)

// DefaultPartitions is the partition count of an input topic that Init creates.
const DefaultPartitions = 8

// OpeningID is the eventId of a key's opening stock.
const OpeningID = "opening-stock"

// Setup describes a flow for Init. The zero Setup is the default flow.
type Setup struct {
	Kafka      Kafka
	Flow       string
	InputTopic string
	// Partitions is used if the input topic has to be created.
	Partitions int32
	// Mapping says how every processor and replay decodes the input.
	Mapping codec.Mapping
	// Start is the first input that counts: "earliest" (the default), "latest",
	// a time, "group:NAME" or "PARTITION:OFFSET,…".
	Start string
	// Opening is the stock at that point, with each key once. It is read twice.
	Opening iter.Seq2[ledger.Stock, error]
}

// A Flow is what a flow's record fixes.
type Flow = flow.Record

// Init creates a flow, and its input topic if that is missing. It can be run
// again with the same setup, and then finishes what was interrupted.
func Init(ctx context.Context, setup Setup) (Flow, error) {
	spec, err := setup.spec()
	if err != nil {
		return Flow{}, err
	}
	client, err := kafka.Connect(ctx, setup.Kafka)
	if err != nil {
		return Flow{}, err
	}
	defer client.Close()
	f, err := flow.Load(ctx, client, spec.Name)
	if errors.Is(err, flow.ErrNoFlow) {
		f, err = provision.Create(ctx, client, spec)
	}
	if err != nil {
		return Flow{}, err
	}
	if differs := setup.differs(spec, f); differs != "" {
		return Flow{}, refusal.New("A flow's record never changes: repeat its init exactly, or use another --flow", "flow %s already exists with %s", spec.Name, differs)
	}
	if err := f.Verify(ctx); err != nil || f.Opened {
		return f.Record, err
	}
	return f.Record, writeOpening(ctx, f, setup.Opening)
}

func (s Setup) spec() (spec provision.Spec, err error) {
	spec = provision.Spec{Input: s.InputTopic, InputPartitions: cmp.Or(s.Partitions, DefaultPartitions), Start: s.Start, Mapping: s.Mapping}
	if spec.Name, err = flow.ParseName(s.Flow); err != nil {
		return spec, err
	}
	if s.Partitions < 0 {
		return spec, errors.New("a topic needs at least one partition")
	}
	if _, err = codec.NewDecoder(s.Mapping); err != nil || s.Opening == nil {
		return spec, err
	}
	spec.Opening, err = DescribeOpening(s.Opening)
	return spec, err
}

func (s Setup) differs(spec provision.Spec, f *flow.Flow) string {
	switch {
	case s.InputTopic != "" && s.InputTopic != f.Input:
		return "the input topic " + f.Input
	case !spec.Mapping.Equal(f.Mapping):
		return "another way of decoding events"
	case spec.Opening != f.Opening:
		return fmt.Sprintf("a different opening stock (%d keys)", f.Opening.Keys)
	case cmp.Or(spec.Start, "earliest") != cmp.Or(f.StartSpec, "earliest"):
		return fmt.Sprintf("the starting point %q", cmp.Or(f.StartSpec, "earliest"))
	}
	return ""
}

// DescribeOpening checks an opening stock and identifies it, whatever its order.
func DescribeOpening(opening iter.Seq2[ledger.Stock, error]) (flow.Opening, error) {
	var digest openingDigest
	keys := map[ledger.ID]struct{}{}
	for stock, err := range opening {
		if err != nil {
			return flow.Opening{}, err
		}
		key := ledger.Key(stock.SellerID, stock.SKU)
		if !codec.ValidText(stock.SellerID) || !codec.ValidText(stock.SKU) {
			return flow.Opening{}, fmt.Errorf("the opening stock has the key %.80q, which is not a valid seller and SKU", key)
		}
		if keys[ledger.NewID(key, "")] = struct{}{}; int64(len(keys)) == digest.keys {
			return flow.Opening{}, fmt.Errorf("the opening stock lists %q twice: give each seller and SKU one row", key)
		}
		digest.add(key, stock.Quantity)
	}
	if digest.keys == 0 {
		return flow.Opening{}, errors.New("the opening stock is empty")
	}
	return digest.opening(), nil
}

// An openingDigest is the sum of the SHA-256 of each key's quantity and name.
type openingDigest struct {
	keys     int64
	sum, row big.Int
}

func (d *openingDigest) add(key string, quantity int64) {
	hash := sha256.Sum256(append(binary.BigEndian.AppendUint64(nil, uint64(quantity)), key...))
	d.sum.Add(&d.sum, d.row.SetBytes(hash[:]))
	d.keys++
}

func (d *openingDigest) opening() flow.Opening {
	return flow.Opening{Keys: d.keys, Digest: hex.EncodeToString(d.sum.Bytes())}
}

// openingFlushRecords bounds how much of an opening stock is in memory.
const openingFlushRecords = 32 << 10

// writeOpening writes the whole opening stock in one transaction, together with
// the record that lets processors start.
func writeOpening(ctx context.Context, f *flow.Flow, opening iter.Seq2[ledger.Stock, error]) error {
	w, err := kafka.Fence(ctx, f.Client.Config, kafka.WriterOptions{TransactionalID: string(f.Name) + "-init", Timeout: 15 * time.Minute})
	if err != nil {
		return err
	}
	defer w.Close()
	// An earlier init is shut out now, and may have finished just before.
	if now, err := flow.Load(ctx, f.Client, f.Name); err != nil || now.Opened {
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
		event := ledger.Event{EventID: OpeningID, SellerID: stock.SellerID, SKU: stock.SKU, DeltaQuantity: stock.Quantity, EventTime: f.CreatedAt}
		decision := ledger.Decide(ledger.State{}, &event)
		entry := decision.Entry(ledger.Level{}, &event, ledger.NoSource, f.CreatedAt)
		stock, key := entry.Level().Stock(event.SellerID, event.SKU), []byte(event.Key())
		owner := ledger.Owner(key, f.Partitions)
		digest.add(string(key), stock.Quantity)
		records = append(records,
			kafka.Record{Topic: f.Name.Table(), Partition: owner, Key: key, Value: codec.AppendEntry(nil, &entry)},
			kafka.Record{Topic: f.Name.Stock(), Partition: owner, Key: key, Value: codec.AppendStock(nil, &stock)})
		if len(records) >= openingFlushRecords {
			w.Add(records)
			if err := w.Flush(ctx); err != nil {
				return err
			}
			records = records[:0]
		}
	}
	if digest.opening() != f.Opening {
		return errors.New("the opening stock changed while it was being read: run init again with the first one")
	}
	w.Add(append(records, f.OpenedRecord()))
	return w.Commit(ctx)
}
