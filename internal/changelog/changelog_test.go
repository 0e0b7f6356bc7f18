package changelog

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/internal/broker/brokertest"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/internal/refusal"
	"github.com/stockledger/stockledger/ledger"
)

const (
	topic = "inventory-table"
	mug   = "acme:MUG"
)

var (
	noon       = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	strictFold = ledger.Fold{Partitions: 1}
)

// delivery returns the entry of a key's seq-th delivery of 10.
func delivery(seq int64) ledger.Entry {
	return ledger.Entry{
		V: ledger.EntryVersion, Kind: ledger.Applied, Operation: "adjust", Seq: seq, Quantity: 10 * seq,
		Event: ledger.Event{
			EventID: fmt.Sprint("e", seq), SellerID: "acme", SKU: "MUG", DeltaQuantity: 10, EventTime: noon,
		},
		AcceptedAt: noon, Source: ledger.Source{Offset: seq},
	}
}

func recordOf(e ledger.Entry) kafka.Record {
	return kafka.Record{Topic: topic, Key: []byte(e.Key()), Value: codec.AppendEntry(nil, &e)}
}

func startLog(t *testing.T) *kafka.Client {
	client, _ := brokertest.Start(t, kfake.SeedTopics(2, topic))
	return client
}

// commit writes records in one transaction, whose marker takes one more offset.
func commit(t *testing.T, client *kafka.Client, records ...kafka.Record) {
	t.Helper()
	w, err := kafka.Fence(t.Context(), client.Config, kafka.WriterOptions{TransactionalID: "w", Timeout: time.Minute})
	require.NoError(t, err)
	defer w.Close()
	require.NoError(t, w.Begin())
	w.Add(records)
	require.NoError(t, w.Commit(t.Context()))
}

// mapStore is a Store in memory.
type mapStore struct {
	levels     map[string]ledger.Level
	ids        []ledger.ID
	checkpoint Checkpoint
	err        error
}

func newMapStore() *mapStore { return &mapStore{levels: map[string]ledger.Level{}} }

func (s *mapStore) Fold(fold ledger.Fold, run []Entry, after Checkpoint) error {
	if s.err != nil {
		return s.err
	}
	for i := range run {
		e := &run[i]
		e.Folded = fold.Next(s.levels[e.Key()], &e.Logged)
		if e.Counted {
			s.levels[e.Key()] = e.Level
			s.ids = append(s.ids, e.ID)
		}
	}
	s.checkpoint = after
	return nil
}

func (s *mapStore) Advance(position int64) { s.checkpoint.Position = position }

// foldLog folds all of partition 0, and returns the store and the warnings.
func foldLog(t *testing.T, client *kafka.Client) (*mapStore, string) {
	t.Helper()
	var warnings bytes.Buffer
	reader := NewReader(slog.New(slog.NewTextHandler(&warnings, nil)))
	store := newMapStore()
	spans, err := client.Spans(t.Context(), topic, kafka.End)
	require.NoError(t, err)
	err = client.Scan(t.Context(), spans[0], func(chunk kafka.Chunk) error {
		return reader.Apply(store, strictFold, chunk)
	})
	require.NoError(t, err)
	return store, warnings.String()
}

func TestDecodeGivesTheEntryAndItsPlace(t *testing.T) {
	record := recordOf(delivery(3))
	record.Offset = 17
	logged := ledger.Logged{Transactional: true}
	logged.Reference, logged.Event = "of the last record", logged.NotBelow(5)

	require.NoError(t, Decode(&record, &logged))
	require.Equal(t, ledger.Logged{Entry: delivery(3), RecordKey: []byte(mug), Offset: 17}, logged)
}

func TestDecodeRefusesWhatIsNotAnEntryOfItsKey(t *testing.T) {
	value := string(recordOf(delivery(1)).Value)
	for name, record := range map[string]kafka.Record{
		"junk":            {Key: []byte(mug), Value: []byte("junk")},
		"tombstone":       {Key: []byte(mug)},
		"no key":          {Value: []byte(value)},
		"another key":     {Key: []byte("acme:CUP"), Value: []byte(value)},
		"unknown version": {Key: []byte(mug), Value: []byte(strings.Replace(value, `"v":1`, `"v":2`, 1))},
		"unknown kind":    {Key: []byte(mug), Value: []byte(strings.Replace(value, "applied", "moved", 1))},
	} {
		record.Offset = 4
		var logged ledger.Logged
		require.Error(t, Decode(&record, &logged), name)
		require.EqualValues(t, 4, logged.Offset, "%s: a replay names the record by this", name)
	}
}

func TestApplyFoldsMoreRecordsThanOneRun(t *testing.T) {
	client := startLog(t)
	const entries = 2*runLength + 1
	var records []kafka.Record
	var ids []ledger.ID
	for i := range int64(entries) {
		records = append(records, recordOf(delivery(i+1)))
		ids = append(ids, ledger.NewID(mug, delivery(i+1).EventID))
	}
	commit(t, client, records...)

	store, warnings := foldLog(t, client)
	require.EqualValues(t, 10*entries, store.levels[mug].Quantity)
	require.Equal(t, ids, store.ids)
	require.EqualValues(t, entries-1, store.checkpoint.LastOffset)
	require.EqualValues(t, entries+1, store.checkpoint.Position, "it has passed the marker")
	require.Empty(t, warnings)
}

func TestApplyPassesOverStraysWithOneWarning(t *testing.T) {
	client := startLog(t)
	junk := kafka.Record{Topic: topic, Key: []byte(mug), Value: []byte("junk")}
	tombstone := kafka.Record{Topic: topic, Key: []byte(mug)}
	// Nothing is wrong with this one, except that no transaction writes it.
	inSequence := delivery(2)
	inSequence.DeltaQuantity, inSequence.Quantity = 990, 1000
	commit(t, client, recordOf(delivery(1)))
	require.NoError(t, client.Publish(t.Context(), junk, tombstone, recordOf(delivery(1)), recordOf(inSequence)))
	commit(t, client, junk, recordOf(delivery(1)), recordOf(delivery(2)))
	require.NoError(t, client.Publish(t.Context(), tombstone))

	store, warnings := foldLog(t, client)
	require.Equal(t, ledger.Level{Quantity: 20, Seq: 2, UpdatedMillis: noon.UnixMilli()}, store.levels[mug])
	require.Len(t, store.ids, 2)
	require.Equal(t, 1, strings.Count(warnings, "stray record in"))
	require.Contains(t, warnings, "offset=2")
	require.EqualValues(t, 10, store.checkpoint.LastOffset, "a stray is a record that the store has read")
	require.NoError(t, store.checkpoint.Prove(t.Context(), client, topic, 0))
}

func TestApplyRefusesACompactedLog(t *testing.T) {
	store := newMapStore()
	chunk := kafka.Chunk{Topic: topic, Records: []*kafka.Record{new(recordOf(delivery(1)))}, Next: 9, Compacted: true}

	err := NewReader(slog.New(slog.DiscardHandler)).Apply(store, strictFold, chunk)
	require.True(t, refusal.Is(err), "%v", err)
	require.ErrorContains(t, err, "compaction")
	require.Zero(t, store.checkpoint)
}

func TestApplyDoesNotAdvanceAStoreThatFailed(t *testing.T) {
	store := newMapStore()
	store.err = errors.New("the disk is full")
	chunk := kafka.Chunk{Records: []*kafka.Record{new(recordOf(delivery(1)))}, Next: 2}

	require.ErrorIs(t, NewReader(slog.New(slog.DiscardHandler)).Apply(store, strictFold, chunk), store.err)
	require.Zero(t, store.checkpoint)
}
