package codec_test

import (
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/ledger"
)

// Changelogs hold entries of these forms for good.
const (
	format1Entry = `{"v":1,"kind":"applied","seq":2,"quantity":7,` + storedEvent
	format2Entry = `{"v":1,"kind":"applied","operation":"adjust","seq":2,"quantity":7,"held":0,` + storedEvent
	storedEvent  = `"eventId":"e1","sellerId":"acme","sku":"MUG","deltaQuantity":4,` +
		`"eventTime":"2026-03-04T09:15:00Z","acceptedAt":"2026-03-04T09:15:00.25Z",` +
		`"source":{"partition":3,"offset":9}}`
	storedCorrection = `{"v":1,"kind":"correction","seq":3,"quantity":0,"sellerId":"acme","sku":"MUG",` +
		`"deltaQuantity":0,"eventTime":"2026-03-04T09:15:00Z","acceptedAt":"2026-03-04T09:15:00Z",` +
		`"source":{"partition":-1,"offset":-1},"replayId":"r1"}`
)

func decodeEntry(t *testing.T, value string) (entry ledger.Entry) {
	t.Helper()
	require.NoError(t, codec.DecodeEntry([]byte(value), &entry), value)
	return entry
}

func changedEntry(old, replacement string) string {
	return strings.Replace(format2Entry, old, replacement, 1)
}

func TestEntriesOfBothFormatsDecodeAndDifferOnlyInTheOperation(t *testing.T) {
	want := ledger.Entry{
		V:          1,
		Kind:       ledger.Applied,
		Seq:        2,
		Quantity:   7,
		Event:      mug,
		AcceptedAt: mug.EventTime.Add(250 * time.Millisecond),
		Source:     ledger.Source{Partition: 3, Offset: 9},
	}
	require.Equal(t, want, decodeEntry(t, format1Entry))

	want.Operation = "adjust"
	require.Equal(t, want, decodeEntry(t, format2Entry))
}

func TestStoredEntriesAreWrittenBackByteForByte(t *testing.T) {
	for _, stored := range []string{format1Entry, format2Entry, storedCorrection} {
		entry := decodeEntry(t, stored)
		require.Equal(t, stored, string(codec.AppendEntry(nil, &entry)))
	}
}

func TestEveryEffectSurvivesEachFormOfAnEntry(t *testing.T) {
	at := mug.EventTime
	want := ledger.Entry{
		V: 1, Kind: ledger.Applied, Operation: "reverse", Seq: 2, Quantity: 7, Held: 1, Event: mug,
		ToDeltaQuantity: -3, RequestedQuantity: 5, RequestedTime: at.Add(1), HoldID: "h", HeldDelta: -2,
		ExpiresAt: at.Add(time.Hour), AcceptedAt: at.Add(time.Second), Source: ledger.NoSource,
	}
	want.Reverses, want.LocationID, want.ToLocationID, want.Origin, want.OrderID = "t", "A", "B", "till", "o"
	encoded := codec.AppendEntry(nil, &want)
	require.Equal(t, want, decodeEntry(t, string(encoded)))

	byTags, err := json.Marshal(want)
	require.NoError(t, err)
	require.JSONEq(t, string(byTags), string(encoded), "the HTTP API writes entries by their tags")

	var stored ledger.Entry
	ledger.ReadEntry(string(ledger.AppendEntry(nil, &want)), &stored)
	stored.SellerID, stored.SKU = want.SellerID, want.SKU
	require.Equal(t, want, stored)
}

func TestAnEntryWithAnUnknownOperationOrMemberStillDecodes(t *testing.T) {
	want := decodeEntry(t, format2Entry)
	want.Operation = "merge"
	require.Equal(t, want, decodeEntry(t, changedEntry(`"adjust"`, `"merge","later":{"seq":[9]}`)))
}

func TestDecodeEntryKeepsNothingOfTheEntryBefore(t *testing.T) {
	entry := decodeEntry(t, changedEntry(`"seq"`, `"minQuantity":0,"reason":"overflow","seq"`))
	require.NoError(t, codec.DecodeEntry([]byte(format1Entry), &entry))
	require.Equal(t, decodeEntry(t, format1Entry), entry)
}

func TestAnUnknownOrIncompleteEntryIsAnError(t *testing.T) {
	cases := []struct{ value, cause string }{
		{value: changedEntry(`"v":1`, `"v":2`), cause: "version 2"},
		{value: changedEntry("applied", "merged"), cause: `kind "merged"`},
		{value: changedEntry(`"v":1,`, ""), cause: "lacks one of"},
		{value: changedEntry(`"seq":2`, `"seq":0`), cause: "lacks one of"},
		{value: changedEntry(`"quantity":7,`, ""), cause: "lacks one of"},
		{value: changedEntry(`"deltaQuantity":4,`, `"minQuantity":4,`), cause: "lacks one of"},
		{value: changedEntry(`"eventId":"e1",`, ""), cause: "lacks its eventId"},
		{value: format2Entry[:40], cause: "not valid JSON"},
		{value: "", cause: "no value"},
	}
	for _, c := range cases {
		require.ErrorContains(t, codec.DecodeEntry([]byte(c.value), new(ledger.Entry)), c.cause, c.value)
	}
}

// randomText favours the characters that JSON has to escape.
func randomText(random *rand.Rand, minLength int) string {
	alphabet := []rune("aZ9 :/\"\\\n\x00\x1f\x7fé\u2028\ufffd😀")
	text := make([]rune, minLength+random.IntN(40))
	for i := range text {
		text[i] = alphabet[random.IntN(len(alphabet))]
	}
	return string(text)
}

func randomEntry(random *rand.Rand) ledger.Entry {
	kinds := []ledger.Kind{ledger.Applied, ledger.Refused, ledger.Correction}
	entry := ledger.Entry{
		V:         1,
		Kind:      kinds[random.IntN(len(kinds))],
		Operation: randomText(random, 0),
		Seq:       max(1, random.Int64()),
		Quantity:  int64(random.Uint64()),
		Event: ledger.Event{
			EventID:       randomText(random, 1),
			SellerID:      randomText(random, 1),
			SKU:           randomText(random, 1),
			DeltaQuantity: int64(random.Uint64()),
			EventTime:     mug.EventTime.Add(time.Duration(random.Int32())),
			Reference:     randomText(random, 0),
		},
		AcceptedAt: mug.EventTime.Add(time.Duration(random.IntN(200)) * time.Millisecond),
		Source:     ledger.Source{Partition: random.Int32(), Offset: random.Int64()},
		Reason:     ledger.Reasons[random.IntN(len(ledger.Reasons))],
		ReplayID:   randomText(random, 0),
	}
	if random.IntN(2) == 0 {
		entry.Event = entry.NotBelow(random.Int64N(3) - 1)
	}
	return entry
}

func TestEntriesAreOrdinaryJSON(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 300 {
		want := randomEntry(random)
		written := codec.AppendEntry(nil, &want)
		require.Equal(t, want, decodeEntry(t, string(written)))

		var standard ledger.Entry
		require.NoError(t, json.Unmarshal(written, &standard))
		require.Equal(t, want, standard)
	}
}
