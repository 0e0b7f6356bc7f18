package gokaio

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/internal/engine"
	"github.com/stockledger/stockledger/internal/items"
	"github.com/stockledger/stockledger/internal/store"
	"github.com/stockledger/stockledger/ledger"
)

var noon = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)

func TestItemsSurviveTheirCodec(t *testing.T) {
	longest := strings.Repeat("é", ledger.MaxTextBytes/2)
	full := ledger.Event{
		EventID: longest, DeltaQuantity: math.MinInt64, EventTime: noon.Add(123456789), Reference: longest,
	}
	// A pooled item is used again, so the full one comes first: nothing of it may show in the others.
	for _, item := range []engine.Item{
		{Kind: engine.Forwarded, Delivery: ledger.Delivery{
			Event: full.NotBelow(0), ID: ledger.NewID("acme:MUG", longest), Format: ledger.Format1,
			Source: ledger.Source{Partition: math.MaxInt32, Offset: math.MaxInt64}, BeforeUpgrade: true,
		}, Place: engine.Place{InLoop: true, Offset: 7, Epoch: 2, StampMillis: -1}, Arrival: engine.Arrival{
			Lane: engine.Lane{Partition: -1, OfOrders: true}, Micros: 5, ReadMillis: noon.UnixMilli(),
		}},
		{Kind: engine.Event, Delivery: ledger.Delivery{
			Event: ledger.Event{EventID: "e1", EventTime: noon}, Format: ledger.Format2,
		}},
		{Kind: engine.Repair, Repair: ledger.Repair{ReplayID: "r1", Seq: 3, Sum: -7, Recorded: 9}},
		{Kind: engine.Tick, Time: engine.TickTime{HorizonMillis: noon.UnixMilli(), SettledMillis: 2, MaxDue: 3}},
		{Kind: engine.Overdue, Hold: ledger.HoldName{ID: "h", Scope: ledger.Scope{LocationID: "l", Origin: "o"}}},
		{Kind: engine.Tick, Time: engine.TickTime{HasStall: true}},
		{Kind: engine.Resume},
		{Kind: engine.Tick},
	} {
		encoded, err := itemCodec{}.Encode(&item)
		require.NoError(t, err)
		decoded, err := itemCodec{}.Decode(encoded)
		require.NoError(t, err)
		require.Equal(t, item, decoded.(*decodedItem).Item)
		spareItems.Put(decoded)
	}
}

func TestMessagesKeepTheirValuesAsTheyGrow(t *testing.T) {
	var m Messages
	for range 2 {
		m.Reset()
		for i := range int64(1000) {
			m.Add("events", 0, i, nil, &engine.Item{Kind: engine.Tick, Time: engine.TickTime{HorizonMillis: i}})
		}
		require.Equal(t, 1000, m.Len())
		for _, message := range m.list {
			var item engine.Item
			items.Read(message.Value, &item, new(engine.OrderStep))
			require.Equal(t, message.Offset, item.Time.HorizonMillis)
		}
	}
}

func TestTheTableWritesAnEntryAndReadsALevel(t *testing.T) {
	u := new(update)
	u.After = ledger.Level{Quantity: -3, Held: 2, Seq: 2, UpdatedMillis: 5, HasLocations: true}
	for _, kind := range []ledger.Kind{ledger.Applied, ledger.Refused, ledger.Correction} {
		u.Entry = &ledger.Entry{V: ledger.EntryVersion, Kind: kind, Seq: 2, Quantity: -3, AcceptedAt: noon}
		encoded, err := tableCodec{}.Encode(u)
		require.NoError(t, err)
		require.Equal(t, codec.AppendEntry(nil, u.Entry), encoded)
	}
	level, err := tableCodec{}.Decode(store.AppendLevel(nil, u.After))
	require.NoError(t, err)
	require.Equal(t, u.After, level.(*levelRow).level())
}

func TestStockSurvivesItsCodec(t *testing.T) {
	stock := ledger.Stock{SellerID: "a:%b", SKU: "c:%3A", Quantity: -5, Held: 2, Available: -7, Seq: 9, UpdatedAt: noon}
	encoded, err := stockCodec{}.Encode(stock)
	require.NoError(t, err)
	decoded, err := stockCodec{}.Decode(encoded)
	require.NoError(t, err)
	require.Equal(t, stock, decoded)
}

func TestGokaFindsAKeyWhereTheLedgerPutsIt(t *testing.T) {
	for i := range 100 {
		key := fmt.Append(nil, "acme:", i)
		hash := newHasher()
		_, err := hash.Write(key)
		require.NoError(t, err)
		require.Equal(t, ledger.Owner(key, 7), int32(hash.Sum32())%7)
	}
}
