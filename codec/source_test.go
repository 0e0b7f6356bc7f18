package codec_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/ledger"
)

// mapped returns a mapping from flags such as "sku=code", with the seller acme.
func mapped(fields ...string) codec.Mapping {
	m := codec.Mapping{Fields: map[string]string{}, Set: map[string]string{"sellerId": "acme"}}
	for _, field := range fields {
		name, source, _ := strings.Cut(field, "=")
		m.Fields[name] = source
	}
	return m
}

// outcomesOf puts each of a record's events into words: "ID SKU QUANTITY", "ignored", or its fault.
func outcomesOf(decoder *codec.Decoder, value string, h codec.Headers) (outcomes []string) {
	var e ledger.Event
	for fault := range decoder.Events(&e, []byte(value), h) {
		switch {
		case fault == codec.Ignored:
			outcomes = append(outcomes, "ignored")
		case fault != nil:
			outcomes = append(outcomes, fmt.Sprintf("%s: %s", fault.Reason, fault.Detail))
		default:
			outcomes = append(outcomes, fmt.Sprintf("%s %s %d", e.EventID, e.SKU, e.DeltaQuantity))
		}
	}
	return outcomes
}

// requireOutcomes wants each outcome to contain its text.
func requireOutcomes(t *testing.T, m codec.Mapping, value string, want ...string) {
	t.Helper()
	got := outcomesOf(newDecoder(t, codec.LatestRules, m), value, codec.Headers{})
	require.Len(t, got, len(want), "%s gives %q", value, got)
	for i := range want {
		require.Contains(t, got[i], want[i], value)
	}
}

func TestJoinedSourcesNeverGiveOneTextForOtherParts(t *testing.T) {
	m := mapped("eventId=order+line")
	for members, want := range map[string]string{
		`"order":"A7","line":1`:            "A7:1 MUG 4",
		`"order":" A7 ","line":"1"`:        "A7:1 MUG 4",
		`"order":"a:b","line":"c"`:         "a%3Ab:c MUG 4",
		`"order":"a","line":"b:c"`:         "a:b:c MUG 4",
		`"order+line":"whole","line":1`:    "whole MUG 4",
		`"order":"A7"`:                     `eventId lacks its part "line"`,
		`"order":5.5E+12,"line":1`:         "not plain digits",
		`"order":{"a":1},"line":1`:         "is not text",
		`"order":"A","order":"B","line":1`: "given twice",
	} {
		requireOutcomes(t, m, withMembers(members), want)
	}
}

func TestADateIsJoinedWithItsTime(t *testing.T) {
	m := mapped("eventTime=day+clock")
	m.Timezone = "Europe/Paris"
	decoder := newDecoder(t, codec.LatestRules, m)
	require.Equal(t, mug, decode(t, decoder, withMembers(`"day":"2026-03-04","clock":"10:15"`)))
	requireOutcomes(t, m, withMembers(`"day":"2026-03-04"`), `eventTime (read from "day+clock") is missing`)
}

func TestScalingIsExact(t *testing.T) {
	for kg, want := range map[string]string{
		`1.005`:               "e1 MUG -1005",
		`"0.29"`:              "e1 MUG -290",
		`9007199254740.993`:   "e1 MUG -9007199254740993",
		`0.0005`:              `"0.0005" times 1000 is not a whole number`,
		`9223372036854775807`: "does not fit in 64 bits",
		`"D6A="`:              "Kafka Connect's Decimal",
		`null`:                "is missing",
	} {
		requireOutcomes(t, mapped("deltaQuantity=-kg*1000"), withMembers(`"kg":`+kg), want)
	}
	requireOutcomes(t, mapped("deltaQuantity=kg*1000"), withMembers(`"kg*1000":7`), "e1 MUG 7")
	requireOutcomes(t, mapped("deltaQuantity=grams*0.001"), withMembers(`"grams":3000`), "e1 MUG 3")
}

func TestConditionsPassOverOtherRecords(t *testing.T) {
	m := codec.Mapping{Where: []string{"type=Sale", "type=Return", "test!=true", "shop.id=7"}}
	for members, want := range map[string]string{
		`"type":"Sale","shop":{"id":7}`:                 "e1 MUG 4",
		`"type":"Return","shop":{"id":7.0},"test":null`: "e1 MUG 4",
		`"type":"Sale","shop":{"id":7},"test":true`:     "ignored",
		`"type":"sale","shop":{"id":7}`:                 "ignored",
		`"shop":{"id":7}`:                               "ignored",
	} {
		requireOutcomes(t, m, withMembers(members), want)
	}
	requireOutcomes(t, m, `{"type":`, "malformed")
}

func TestAnEnvelopeOrAHeaderCanMeetACondition(t *testing.T) {
	m := codec.Mapping{Where: []string{"type=Sale"}}
	const cloudEvent = `{"specversion":"1.0","type":%q,"data":%s}`
	requireOutcomes(t, m, fmt.Sprintf(cloudEvent, "Sale", withMembers(`"type":"retail"`)), "e1 MUG 4")
	requireOutcomes(t, m, fmt.Sprintf(cloudEvent, "Quote", plain), "ignored")
	header := func(name string) []byte { return map[string][]byte{"ce_type": []byte("Sale")}[name] }
	got := outcomesOf(newDecoder(t, codec.LatestRules, m), plain, codec.Headers{Named: header})
	require.Equal(t, []string{"e1 MUG 4"}, got)
}

func TestTheMappingDoesNotFilterOurOwnEvents(t *testing.T) {
	decoder := newDecoder(t, codec.LatestRules, codec.Mapping{Each: "lines", Where: []string{"type=Sale"}})
	require.Equal(t, []string{"e1 MUG 4"}, outcomesOf(decoder, plain, codec.Headers{Plain: true}))
}

func orderWith(lines string) string {
	return `{"id":81,"at":"2026-03-04T09:15:00Z","status":"paid","quantity":99,"lines":[` + lines + `]}`
}

func eachLine(id string) codec.Mapping {
	m := mapped("eventId="+id, "deltaQuantity=-quantity", "eventTime=at")
	m.Each = "lines"
	return m
}

func TestEachElementIsAnEventOfItsOwn(t *testing.T) {
	m := eachLine("$.id+id")
	m.Where = []string{"status=paid"}
	requireOutcomes(t, m, orderWith(`{"id":1,"sku":"MUG","quantity":2},{"id":2,"sku":"MUG","quantity":2},
		{"id":3,"sku":"CUP","quantity":1,"status":"void"},{"id":4,"sku":"JUG"},7,{"id":6,"SKU":"TEA","quantity":1}`),
		"81:1 MUG -2", "81:2 MUG -2", "ignored",
		`element 4 of "lines": deltaQuantity (read from "quantity") is missing`, `element 5 of "lines"`, "81:6 TEA -1")
	requireOutcomes(t, m, orderWith(``), "ignored")
	requireOutcomes(t, m, `{"status":"draft"}`, "ignored")
	requireOutcomes(t, m, `{"status":"paid"}`, `has no array "lines"`)
	requireOutcomes(t, m, orderWith(strings.Repeat(`{},`, codec.MaxElements)+`{}`), "too_large")
}

func TestAnElementWithANullTakesItsRecordsLocation(t *testing.T) {
	value := orderWith(`{"id":1,"sku":"MUG","quantity":2,"location_id":null}`)
	value = strings.Replace(value, "{", `{"locationId":"LHR",`, 1)
	require.Equal(t, "LHR", decode(t, newDecoder(t, codec.LatestRules, eachLine("id")), value).LocationID)
}

func TestTwoElementsDoNotMergeUnderOneID(t *testing.T) {
	const twice = `{"sku":"MUG","quantity":2},{"sku":"MUG","quantity":2}`
	requireOutcomes(t, eachLine("$.id"), orderWith(twice), "81 MUG -2", `the eventId "81" of element 1`)

	m := eachLine("")
	m.DeriveIDs = true
	decoder := newDecoder(t, codec.LatestRules, m)
	sale := mug
	sale.DeltaQuantity = -2
	want := []string{codec.DeriveID(&sale, 1) + " MUG -2", codec.DeriveID(&sale, 2) + " MUG -2"}
	for range 2 {
		require.Equal(t, want, outcomesOf(decoder, orderWith(twice), codec.Headers{}))
	}
}

func TestABadElementKeepsOnlyWhatWasReadOfIt(t *testing.T) {
	value := orderWith(`{"id":1,"sku":"MUG","quantity":"two","engraving":"private"}`)
	_, fault := newDecoder(t, codec.LatestRules, eachLine("id")).Decode([]byte(value), codec.Headers{})
	require.Equal(t, 1, fault.Element)
	require.JSONEq(t, `{"id":1,"sku":"MUG","quantity":"two","at":"2026-03-04T09:15:00Z"}`, string(fault.Excerpt))
}

func FuzzMapping(f *testing.F) {
	f.Add(orderWith(`{"id":1,"sku":"MUG","kg":2.5},{"id":2,"sku":"MUG","kg":1}`))
	f.Add(changeOf("u", level("MUG", 1), level("CUP", 2), 5))
	f.Add(connectSale(`"9934"`))
	each := mapped("eventId=$.id+id", "deltaQuantity=-kg*1000", "eventTime=at")
	each.Each, each.Where = "lines", []string{"status!=void"}
	var decoders []*codec.Decoder
	for _, rules := range []codec.Rules{format2, upgraded} {
		for _, m := range []codec.Mapping{each, levelsMapping, movementsMapping} {
			decoder, err := rules.NewDecoder(m)
			require.NoError(f, err)
			decoders = append(decoders, decoder)
		}
	}
	f.Fuzz(func(t *testing.T, value string) {
		for _, decoder := range decoders {
			var event ledger.Event
			for fault := range decoder.Events(&event, []byte(value), codec.Headers{IsProtobuf: len(value)%2 == 0}) {
				if fault == nil {
					require.Equal(t, event, decodeBy(t, upgraded, string(codec.AppendEvent(nil, &event))))
				}
			}
			decoder.Excerpt([]byte(value), codec.Headers{})
		}
	})
}
