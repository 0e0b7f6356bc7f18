package codec_test

import (
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/ledger"
)

const storedStock = `{"sellerId":"acme","sku":"MUG","quantity":-7,"held":1,"available":-8,"seq":2,` +
	`"updatedAt":"2026-03-04T09:15:00Z"}`

func changedStock(old, replacement string) []byte {
	return []byte(strings.Replace(storedStock, old, replacement, 1))
}

func TestAStockRecordKeepsItsStoredFormAndMayGainMembers(t *testing.T) {
	want := ledger.Level{Quantity: -7, Held: 1, Seq: 2, UpdatedMillis: mug.EventTime.UnixMilli()}.Stock("acme", "MUG")
	require.Equal(t, storedStock, string(codec.AppendStock(nil, &want)))

	got, err := codec.DecodeStock(changedStock("{", `{"later":{"seq":[9]},`))
	require.NoError(t, err)
	require.Equal(t, want, got)
}

func TestAllOfAStockRecordOfFormat1IsAvailable(t *testing.T) {
	got, err := codec.DecodeStock(changedStock(`"held":1,"available":-8,`, ""))
	require.NoError(t, err)
	require.EqualValues(t, -7, got.Available)
}

func TestABrokenStockRecordIsAnError(t *testing.T) {
	cases := []struct {
		value []byte
		cause string
	}{
		{value: changedStock(`"sellerId":"acme",`, ""), cause: "lacks one of"},
		{value: changedStock(`"MUG"`, `""`), cause: "lacks one of"},
		{value: changedStock(`"seq":2`, `"seq":0`), cause: "lacks one of"},
		{value: changedStock("-7", `"many"`), cause: "not valid JSON"},
		{value: changedStock("}", ""), cause: "not valid JSON"},
	}
	for _, c := range cases {
		_, err := codec.DecodeStock(c.value)
		require.ErrorContains(t, err, c.cause, string(c.value))
	}
}

func TestStockRecordsAreOrdinaryJSON(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	for range 300 {
		entry := randomEntry(random)
		want := ledger.Level{}.After(&entry).Stock(entry.SellerID, entry.SKU)
		written := codec.AppendStock(nil, &want)

		ours, err := codec.DecodeStock(written)
		require.NoError(t, err)
		require.Equal(t, want, ours)

		var standard ledger.Stock
		require.NoError(t, json.Unmarshal(written, &standard))
		require.Equal(t, want, standard)
	}
}

func TestAStockRecordWithoutAQuantityIsAnError(t *testing.T) {
	_, err := codec.DecodeStock(changedStock(`"quantity":-7,`, ""))
	require.Error(t, err)
}
