package codec_test

import (
	"encoding/base64"
	"encoding/json"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/ledger"
)

// plain is mug in the plain form.
const plain = `{"eventId":"e1","sellerId":"acme","sku":"MUG","deltaQuantity":4,"eventTime":"2026-03-04T09:15:00Z"}`

var mug = ledger.Event{
	EventID:       "e1",
	SellerID:      "acme",
	SKU:           "MUG",
	DeltaQuantity: 4,
	EventTime:     time.Date(2026, 3, 4, 9, 15, 0, 0, time.UTC),
}

const byteOrderMark = "\ufeff"

func with(old, replacement string) string { return strings.Replace(plain, old, replacement, 1) }
func withTime(token string) string        { return with(`"2026-03-04T09:15:00Z"`, token) }
func withDelta(token string) string       { return with(`:4,`, ":"+token+",") }
func withMembers(members string) string   { return with("{", "{"+members+",") }

func decode(t *testing.T, decoder *codec.Decoder, value string) ledger.Event {
	t.Helper()
	event, fault := decoder.Decode([]byte(value), codec.Headers{})
	require.Nil(t, fault, value)
	return event
}

// wireForms are the ways in which producers write mug.
var wireForms = []string{
	plain,
	" \n" + plain + "\r\n",
	byteOrderMark + plain,
	`{ "eventTime" : "2026-03-04T09:15:00Z", "x":{"sku":[1]}, "deltaQuantity" : 4 ,
		"sku":"M\u0055G", "sellerId":"acme", "eventId":"e1" }`,
	withMembers(`"schemaVersion":1,"minQuantity":null,"payload":"own field"`),
	withTime(`"2026-03-04T09:15:00.000Z"`),
	withTime(`"2026-03-04T09:15:00.0000000+00:00"`),
	withTime(`"2026-03-04 10:15:00+01:00"`),
	withTime(`"2026-03-04T10:15:00+0100"`),
	withTime(`"2026-03-04 10:15:00+01"`),
	withTime(`"2026-03-04T10:15+01:00[Europe/Paris]"`),
	withTime(`"2026-03-04T09:15:00"`),
	withTime(`"2026-03-04 09:15:00 +0000 UTC"`),
	withTime(`"2026-03-04t09:15:00z"`),
	withTime(`1772615700`),
	withTime(`1772615700.000000000`),
	withTime(`1772615700000`),
	withTime(`1772615700000000`),
	withTime(`1772615700000000000`),
	withTime(`"1772615700000"`),
	withTime(`1.7726157E9`),
	withDelta(`"4"`),
	withDelta(`4.0`),
	withDelta(`"+4"`),
	withDelta(`0.4e1`),
}

var envelopes = []func(value string) string{
	inNoEnvelope,
	inConnectEnvelope,
	inJSONString,
	inCloudEvent,
	inBase64CloudEvent,
}

func inNoEnvelope(value string) string { return value }

func inConnectEnvelope(value string) string {
	return `{"schema":{"type":"struct"},"payload":` + value + `}`
}

func inJSONString(value string) string {
	quoted, _ := json.Marshal(value)
	return string(quoted)
}

func inCloudEvent(value string) string {
	return `{"specversion":"1.0","id":"other","time":"2001-01-01T00:00:00Z","data":` + value + `}`
}

func inBase64CloudEvent(value string) string {
	return `{"data_base64":"` + base64.StdEncoding.EncodeToString([]byte(value)) + `","specversion":"1.0"}`
}

// inEnvelopes returns a value in every pair of envelopes.
func inEnvelopes(value string) (wrapped []string) {
	if strings.HasPrefix(value, byteOrderMark) { // it cannot stand inside JSON
		return []string{value}
	}
	for _, inner := range envelopes {
		for _, outer := range envelopes {
			wrapped = append(wrapped, outer(inner(value)))
		}
	}
	return wrapped
}

func TestEveryWireFormAndCombinationIsOneEvent(t *testing.T) {
	const registryHeader = "\x00\x00\x00\x00\x2a"
	for _, form := range wireForms {
		for _, value := range inEnvelopes(form) {
			require.Equal(t, mug, decode(t, codec.Plain, value), value)
			require.Equal(t, mug, decode(t, codec.Plain, registryHeader+value), value)
		}
	}
}

func TestCloudEventIDAndTimeStandIn(t *testing.T) {
	const data = `{"sellerId":"acme","sku":"MUG","deltaQuantity":4}`
	const structured = `{"specversion":"1.0","id":"e1","time":"2026-03-04T09:15:00Z","data":` + data + `}`
	require.Equal(t, mug, decode(t, codec.Plain, structured))

	headers := codec.Headers{ID: []byte("e1"), Time: []byte("2026-03-04T09:15:00Z")}
	event, fault := codec.Plain.Decode([]byte(data), headers)
	require.Nil(t, fault)
	require.Equal(t, mug, event)
}

func TestNumbersKeepEveryDigit(t *testing.T) {
	const value = `{"eventId":123456789012345678901234,"sellerId":"a","sku":85123.0,` +
		`"deltaQuantity":9007199254740993.0,"eventTime":1772615700.123456789}`
	require.Equal(t, ledger.Event{
		EventID:       "123456789012345678901234",
		SellerID:      "a",
		SKU:           "85123",
		DeltaQuantity: 9007199254740993,
		EventTime:     mug.EventTime.Add(123456789),
	}, decode(t, codec.Plain, value))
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
	{withDelta("4.5"), ledger.Invalid, "whole"},
	{withDelta(`"0x10"`), ledger.Invalid, "whole"},
	{withDelta("1e999999999"), ledger.Invalid, "whole"},
	{withDelta("9223372036854775808"), ledger.Invalid, "64 bits"},
	{withDelta("null"), ledger.Invalid, "deltaQuantity is missing"},
	{withTime(`"1989-12-31T23:59:59Z"`), ledger.Invalid, "years"},
	{withTime(`"2201-01-01"`), ledger.Invalid, "years"},
	{withTime(`20260304`), ledger.Invalid, "years"},
	{withTime(`"2026-02-30"`), ledger.Invalid, "not a time"},
	{withTime(`"03/04/2026"`), ledger.Invalid, "not a time"},
}

func TestFaultsNameTheirCause(t *testing.T) {
	for _, c := range faults {
		_, fault := codec.Plain.Decode([]byte(c.value), codec.Headers{})
		require.NotNil(t, fault, "%.80q", c.value)
		require.Equal(t, c.reason, fault.Reason, "%.80q: %s", c.value, fault)
		require.Contains(t, fault.Detail, c.detail, "%.80q", c.value)
	}
}

func TestAFaultKeepsTheKeyForItsRejection(t *testing.T) {
	event, fault := codec.Plain.Decode([]byte(with(`"e1"`, "null")), codec.Headers{})
	require.NotNil(t, fault)
	require.Equal(t, "acme:MUG", event.Key())
}

func TestAnEventIsWrittenInThePlainForm(t *testing.T) {
	require.Equal(t, "head "+plain, string(codec.AppendEvent([]byte("head "), &mug)))
}

// Whatever decodes must survive being written in the plain form and read again.
func FuzzDecode(f *testing.F) {
	for _, form := range wireForms {
		f.Add([]byte(form))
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
	var event ledger.Event
	for b.Loop() {
		_ = codec.Plain.DecodeInto(&event, value, codec.Headers{})
	}
}
