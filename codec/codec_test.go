package codec_test

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/ledger"
)

const plain = `{"eventId":"e1","sellerId":"acme","sku":"MUG","deltaQuantity":4,"eventTime":"2026-03-04T09:15:00Z"}`

var mug = ledger.Event{EventID: "e1", SellerID: "acme", SKU: "MUG", DeltaQuantity: 4, EventTime: time.Date(2026, 3, 4, 9, 15, 0, 0, time.UTC)}

func with(old, replacement string) string { return strings.Replace(plain, old, replacement, 1) }
func at(t string) string                  { return with(`"2026-03-04T09:15:00Z"`, t) }
func delta(d string) string               { return with(`:4,`, ":"+d+",") }

var spellings = []string{
	plain, " \n" + plain + "\r\n", "\ufeff" + plain,
	`{ "eventTime" : "2026-03-04T09:15:00Z", "x":{"sku":[1]}, "deltaQuantity" : 4 , "sku":"M\u0055G", "sellerId":"acme", "eventId":"e1" }`,
	with("{", `{"schemaVersion":1,"minQuantity":null,"payload":"own field",`),
	at(`"2026-03-04T09:15:00.000Z"`), at(`"2026-03-04T09:15:00.0000000+00:00"`), at(`"2026-03-04 10:15:00+01:00"`),
	at(`"2026-03-04T10:15:00+0100"`), at(`"2026-03-04 10:15:00+01"`), at(`"2026-03-04T10:15+01:00[Europe/Paris]"`),
	at(`"2026-03-04T09:15:00"`), at(`"2026-03-04 09:15:00 +0000 UTC"`), at(`"2026-03-04t09:15:00z"`),
	at(`1772615700`), at(`1772615700.000000000`), at(`1772615700000`), at(`1772615700000000`), at(`1772615700000000000`),
	at(`"1772615700000"`), at(`1.7726157E9`),
	delta(`"4"`), delta(`4.0`), delta(`"+4"`), delta(`0.4e1`),
}

var envelopes = []func(string) string{
	func(s string) string { return s },
	func(s string) string { return `{"schema":{"type":"struct"},"payload":` + s + `}` },
	func(s string) string { b, _ := json.Marshal(s); return string(b) },
	func(s string) string {
		return `{"specversion":"1.0","id":"other","time":"2001-01-01T00:00:00Z","data":` + s + `}`
	},
	func(s string) string {
		return `{"data_base64":"` + base64.StdEncoding.EncodeToString([]byte(s)) + `","specversion":"1.0"}`
	},
}

func TestEveryWireFormAndCombinationIsOneEvent(t *testing.T) {
	for _, spelling := range spellings {
		for i, inner := range envelopes {
			for j, outer := range envelopes {
				if i+j > 0 && strings.HasPrefix(spelling, "\ufeff") {
					continue
				}
				for _, frame := range []string{"", "\x00\x00\x00\x00\x2a"} {
					value := frame + outer(inner(spelling))
					got, fault := codec.Plain.Decode([]byte(value), codec.Headers{})
					require.Nil(t, fault, value)
					require.Equal(t, mug, got, value)
				}
			}
		}
	}
}

func TestCloudEventIDAndTimeStandIn(t *testing.T) {
	data := `{"sellerId":"acme","sku":"MUG","deltaQuantity":4}`
	got, fault := codec.Plain.Decode([]byte(`{"specversion":"1.0","id":"e1","time":"2026-03-04T09:15:00Z","data":`+data+`}`), codec.Headers{})
	require.Nil(t, fault)
	require.Equal(t, mug, got)
	got, fault = codec.Plain.Decode([]byte(data), codec.Headers{ID: []byte("e1"), Time: []byte("2026-03-04T09:15:00Z")})
	require.Nil(t, fault)
	require.Equal(t, mug, got)
}

func TestNumbersKeepEveryDigit(t *testing.T) {
	value := `{"eventId":123456789012345678901234,"sellerId":"a","sku":85123.0,"deltaQuantity":9007199254740993.0,"eventTime":1772615700.123456789}`
	got, fault := codec.Plain.Decode([]byte(value), codec.Headers{})
	require.Nil(t, fault)
	require.Equal(t, ledger.Event{
		EventID: "123456789012345678901234", SellerID: "a", SKU: "85123",
		DeltaQuantity: 9007199254740993, EventTime: mug.EventTime.Add(123456789),
	}, got)
}

var faults = []struct {
	value  string
	reason ledger.Reason
	detail string
}{
	{"", ledger.Malformed, "no value"},
	{"null", ledger.Malformed, "not a JSON object"},
	{"[" + plain + "]", ledger.Malformed, "array"},
	{plain[:40], ledger.Malformed, "not valid JSON"},
	{plain + plain, ledger.Malformed, "goes on"},
	{plain + `"`, ledger.Malformed, "goes on"},
	{plain + "}", ledger.Malformed, "goes on"},
	{"\x00\x00\x00\x00\x07\x04e1\x08acme", ledger.Malformed, "Avro or Protobuf"},
	{"\x0a\x02e1\x12\x04acme", ledger.Malformed, "Protobuf"},
	{"Obj\x01\x04", ledger.Malformed, "Avro"},
	{strings.Repeat(`{"payload":`, 9) + plain + strings.Repeat("}", 9), ledger.Malformed, "envelopes"},
	{with("{", `{"x":`+strings.Repeat("[", 100_000)), ledger.Malformed, "not valid JSON"},
	{with("{", `{"x":"`+strings.Repeat("a", ledger.MaxEventBytes)+`",`), ledger.TooLarge, "limit"},
	{with("{", `{"schemaVersion":2,`), ledger.UnsupportedVersion, "2"},
	{`{"schemaVersion":"2.1"}`, ledger.UnsupportedVersion, "2.1"},
	{with(`"e1"`, `""`), ledger.Invalid, "eventId is missing"},
	{with(`"e1"`, "\"e\xff\""), ledger.Invalid, "UTF-8"},
	{with(`"e1"`, `"e\ud800"`), ledger.Invalid, "UTF-8"},
	{with(`"e1"`, `"\\ufffd\udc00"`), ledger.Invalid, "UTF-8"},
	{with(`"e1"`, `1.2e21`), ledger.Invalid, "plain digits"},
	{with(`"MUG"`, strconv.Quote(strings.Repeat("é", 129))), ledger.Invalid, "258 bytes"},
	{with(`"MUG"`, `true`), ledger.Invalid, "not text"},
	{with("{", `{"sku":"CUP",`), ledger.Invalid, "twice"},
	{delta("4.5"), ledger.Invalid, "whole"},
	{delta(`"0x10"`), ledger.Invalid, "whole"},
	{delta("1e999999999"), ledger.Invalid, "whole"},
	{delta("9223372036854775808"), ledger.Invalid, "64 bits"},
	{delta("null"), ledger.Invalid, "deltaQuantity is missing"},
	{at(`"1989-12-31T23:59:59Z"`), ledger.Invalid, "years"},
	{at(`"2201-01-01"`), ledger.Invalid, "years"},
	{at(`20260304`), ledger.Invalid, "years"},
	{at(`"2026-02-30"`), ledger.Invalid, "not a time"},
	{at(`"03/04/2026"`), ledger.Invalid, "not a time"},
}

func TestFaultsNameTheirCause(t *testing.T) {
	for _, c := range faults {
		_, fault := codec.Plain.Decode([]byte(c.value), codec.Headers{})
		require.NotNil(t, fault, "%.80q", c.value)
		require.Equal(t, c.reason, fault.Reason, "%.80q: %s", c.value, fault)
		require.Contains(t, fault.Detail, c.detail, "%.80q", c.value)
	}
	got, _ := codec.Plain.Decode([]byte(with(`"e1"`, "null")), codec.Headers{})
	require.Equal(t, "acme:MUG", got.Key(), "what could be read is kept for the rejection")
}

func TestMapping(t *testing.T) {
	d, err := codec.NewDecoder(codec.Mapping{
		Fields:   map[string]string{"eventId": "id", "sku": "line.item.code", "deltaQuantity": "-line.sold", "eventTime": "at"},
		Set:      map[string]string{"sellerId": "acme"},
		Timezone: "Europe/Paris",
	})
	require.NoError(t, err)
	for _, value := range []string{
		`{"id":"e1","at":"2026-03-04 10:15:00","line":{"item":{"code":"MUG"},"sold":-4},"sellerId":"ignored"}`,
		`{"schema":null,"payload":{"id":"e1","at":"2026-03-04 10:15","line.item.code":"MUG","line.sold":-4}}`,
	} {
		got, fault := d.Decode([]byte(value), codec.Headers{})
		require.Nil(t, fault)
		require.Equal(t, mug, got)
	}
	got, fault := d.Decode([]byte(plain), codec.Headers{Plain: true})
	require.Nil(t, fault)
	require.Equal(t, mug, got)

	for want, m := range map[string]codec.Mapping{
		"unknown event field": {Fields: map[string]string{"qty": "x"}},
		"cannot be negated":   {Fields: map[string]string{"sku": "-x"}},
		"bad constant":        {Set: map[string]string{"deltaQuantity": "many"}},
		"time zone":           {Timezone: "Local"},
	} {
		_, err := codec.NewDecoder(m)
		require.ErrorContains(t, err, want)
	}
}

func TestDerivedIDFollowsItsDocumentedRecipe(t *testing.T) {
	want := sha256.Sum256([]byte("4:acme,3:MUG,1:4,13:1772615700000,0:,0:,1:2,"))
	require.Equal(t, fmt.Sprintf("%x", want), codec.DeriveID(&mug, 2))
}

func TestRecordsAreOrdinaryJSON(t *testing.T) {
	text := rapid.StringN(1, 40, 256)
	rapid.Check(t, func(t *rapid.T) {
		entry := ledger.Entry{
			V: 1, Kind: rapid.SampledFrom([]ledger.Kind{ledger.Applied, ledger.Refused, ledger.Correction}).Draw(t, "kind"),
			Seq: rapid.Int64Min(1).Draw(t, "seq"), Quantity: rapid.Int64().Draw(t, "quantity"),
			Event: ledger.Event{
				EventID: text.Draw(t, "id"), SellerID: text.Draw(t, "seller"), SKU: text.Draw(t, "sku"),
				DeltaQuantity: rapid.Int64().Draw(t, "delta"), MinQuantity: rapid.Ptr(rapid.Int64(), true).Draw(t, "min"),
				EventTime: mug.EventTime.Add(time.Duration(rapid.Int32().Draw(t, "time"))), Reference: rapid.String().Draw(t, "reference"),
			},
			AcceptedAt: mug.EventTime, Source: ledger.Source{Partition: 3, Offset: 9}, Reason: ledger.Overflow, ReplayID: "r",
		}
		var ours, standard ledger.Entry
		require.NoError(t, codec.DecodeEntry(codec.AppendEntry(nil, &entry), &ours))
		require.NoError(t, json.Unmarshal(codec.AppendEntry(nil, &entry), &standard))
		require.Equal(t, entry, ours)
		require.Equal(t, entry, standard)

		stock := ledger.Level{}.After(&entry).Stock(entry.SellerID, entry.SKU)
		got, err := codec.DecodeStock(codec.AppendStock(nil, &stock))
		require.NoError(t, err)
		require.Equal(t, stock, got)
	})
}

func TestStoredEntryKeepsOpeningAndUnknownOnesStopTheReader(t *testing.T) {
	const stored = `{"v":1,"kind":"applied","seq":2,"quantity":7,"eventId":"e1","sellerId":"acme","sku":"MUG","deltaQuantity":4,` +
		`"eventTime":"2026-03-04T09:15:00Z","acceptedAt":"2026-03-04T09:15:00.25Z","source":{"partition":3,"offset":9}}`
	var e ledger.Entry
	require.NoError(t, codec.DecodeEntry([]byte(stored), &e))
	require.Equal(t, stored, string(codec.AppendEntry(nil, &e)))
	for _, c := range [][3]string{{`"v":1`, `"v":2`, "version 2"}, {"applied", "merged", "merged"}, {`"quantity":7,`, "", "lacks"}} {
		require.ErrorContains(t, codec.DecodeEntry([]byte(strings.Replace(stored, c[0], c[1], 1)), &e), c[2])
	}
}

// Whatever decodes must survive being written in the plain form and read again.
func FuzzDecode(f *testing.F) {
	for _, spelling := range spellings {
		f.Add([]byte(spelling))
	}
	for _, envelope := range envelopes {
		f.Add([]byte(envelope(plain)))
	}
	for _, c := range faults {
		f.Add([]byte(c.value[:min(len(c.value), 400)]))
	}
	f.Fuzz(func(t *testing.T, value []byte) {
		event, fault := codec.Plain.Decode(value, codec.Headers{})
		if fault != nil {
			require.NotEmpty(t, fault.Detail)
			return
		}
		written := codec.AppendEvent(nil, &event)
		require.True(t, json.Valid(written))
		again, fault := codec.Plain.Decode(written, codec.Headers{})
		require.Nil(t, fault)
		require.Equal(t, event, again)
	})
}

func BenchmarkDecode(b *testing.B) {
	value := []byte(with("e1", "0b9f1c1e-5c0a-4a57-9d0e-3f6f2f1f7a11"))
	for b.Loop() {
		_, _ = codec.Plain.Decode(value, codec.Headers{})
	}
}
