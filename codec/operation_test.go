package codec_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/ledger"
)

// asking returns mug in the plain form, with other members in place of its deltaQuantity.
func asking(members string) string { return with(`"deltaQuantity":4`, members) }

// mugWith returns mug without its deltaQuantity, after a change.
func mugWith(change func(*ledger.Event)) ledger.Event {
	e := mug
	e.DeltaQuantity = 0
	change(&e)
	return e
}

var operationForms = map[string]ledger.Event{
	`"countedQuantity":0,"expectedSeq":7,"locationId":"LHR","origin":"wms"`: mugWith(func(e *ledger.Event) {
		e.CountedQuantity, e.ExpectedSeq, e.LocationID, e.Origin = new(int64(0)), new(int64(7)), "LHR", "wms"
	}),
	`"transfer_quantity":"2","to_location_id":12,"minQuantity":0`: mugWith(func(e *ledger.Event) {
		e.TransferQuantity, e.ToLocationID, e.MinQuantity = new(int64(2)), "12", new(int64(0))
	}),
	`"holdQuantity":2,"holdSeconds":60,"deltaQuantity":null`: mugWith(func(e *ledger.Event) {
		e.HoldQuantity, e.HoldSeconds = new(int64(2)), new(int64(60))
	}),
	`"confirms":"h","confirmQuantity":1`: mugWith(func(e *ledger.Event) {
		e.Confirms, e.ConfirmQuantity = "h", new(int64(1))
	}),
	`"extends":"h","holdSeconds":5`:  mugWith(func(e *ledger.Event) { e.Extends, e.HoldSeconds = "h", new(int64(5)) }),
	`"releases":"h","confirms":""`:   mugWith(func(e *ledger.Event) { e.Releases = "h" }),
	`"reverses":"e0","orderId":"o1"`: mugWith(func(e *ledger.Event) { e.Reverses = "e0" }),
}

func TestEveryOperationIsReadAndWrittenBack(t *testing.T) {
	for members, want := range operationForms {
		require.Equal(t, want, decodeBy(t, format2, asking(members)), members)
		require.Equal(t, want, decodeBy(t, upgraded, asking(members)), members)
		require.Equal(t, want, decodeBy(t, format2, string(codec.AppendEvent(nil, &want))), members)
		require.Equal(t, want, decodeBy(t, format2, string(codec.AppendAllFields(nil, &want))), members)
	}
}

func TestAnOperationThatBreaksItsRulesIsInvalid(t *testing.T) {
	for members, cause := range map[string]string{
		`"deltaQuantity":0,"countedQuantity":3`:         "countedQuantity cannot be given together with deltaQuantity",
		`"confirms":"h","releases":"h"`:                 "an event has one operation",
		`"countedQuantity":-1`:                          "must be at least 0",
		`"countedQuantity":null`:                        "countedQuantity is missing",
		`"transferQuantity":1`:                          "toLocationId is missing",
		`"holdQuantity":1,"holdSeconds":2592001`:        "30 days",
		`"confirms":" "`:                                "confirms is missing",
		`"holdQuantity":1,"origin":"a","origin":"b"`:    "origin is given twice",
		`"deltaQuantity":1,"locationId":{"name":"LHR"}`: "is not text",
	} {
		_, fault := faultBy(t, format2, asking(members))
		require.Equal(t, ledger.Invalid, fault.Reason, members)
		require.Contains(t, fault.Detail, cause)
	}
}

func TestAMappingGivesAnyOperation(t *testing.T) {
	want := mugWith(func(e *ledger.Event) { e.CountedQuantity, e.LocationID = new(int64(9)), "LHR" })
	decoder := newDecoder(t, format2, codec.Mapping{
		Fields: map[string]string{"countedQuantity": "after.qty", "deltaQuantity": ""},
		Set:    map[string]string{"locationId": " LHR"},
	})
	require.Equal(t, want, decode(t, decoder, withMembers(`"after":{"qty":9}`)))
	_, fault := decoder.Decode([]byte(plain), codec.Headers{})
	require.Equal(t, `countedQuantity (read from "after.qty") is missing`, fault.Detail)
}

func TestASourceThatIsNamedLikeANewFieldIsReadOnlyAsMapped(t *testing.T) {
	mapping := codec.Mapping{Fields: map[string]string{"deltaQuantity": "counted_quantity"}}
	for _, rules := range []codec.Rules{format1, format2, upgraded} {
		require.Equal(t, mug, decode(t, newDecoder(t, rules, mapping), asking(`"counted_quantity":4`)))
	}
}

func TestFormat1ReadsNoNewFieldAndNamesTheUpgrade(t *testing.T) {
	require.Equal(t, mug, decodeBy(t, format1, withMembers(`"locationId":"LHR","origin":[],"countedQuantity":1`)))
	for members := range operationForms {
		_, fault := faultBy(t, format1, asking(members))
		require.Contains(t, fault.Detail, "stockledger upgrade", members)
	}
	_, err := format1.NewDecoder(codec.Mapping{Set: map[string]string{"locationId": "LHR"}})
	require.ErrorContains(t, err, "locationId needs a flow of format 2")
	_, err = format1.NewDecoder(codec.Mapping{Fields: map[string]string{"deltaQuantity": ""}})
	require.ErrorContains(t, err, "deltaQuantity has no source")
}

func TestAnUnrelatedNewFieldLeavesAnEarlierEventRecognisable(t *testing.T) {
	for _, members := range []string{
		`"countedQuantity":3`, `"origin":{"country":"CN"}`, `"location_id":1.5`, `"origin":"a","origin":"b"`,
	} {
		event, fault := faultBy(t, upgraded, withMembers(members))
		require.True(t, fault.ValidInFormat1, members)
		require.Equal(t, mug, event, members)
	}
	require.Equal(t, mug, decodeBy(t, upgraded, `{"extends":"base","payload":`+plain+`}`), "it is still an envelope")
}

func TestAnUnreadNewFieldIsStillReadWhereItIsMeant(t *testing.T) {
	rules := upgraded
	rules.Unread = []string{"countedQuantity"}
	require.Equal(t, mug, decodeBy(t, rules, withMembers(`"countedQuantity":3`)))

	count := mugWith(func(e *ledger.Event) { e.CountedQuantity = new(int64(3)) })
	mapped := newDecoder(t, rules, codec.Mapping{Fields: map[string]string{"countedQuantity": "qty"}})
	require.Equal(t, count, decode(t, mapped, asking(`"qty":3`)))
	sent, fault := mapped.Decode(codec.AppendEvent(nil, &count), codec.Headers{Plain: true})
	require.Nil(t, fault)
	require.Equal(t, count, sent)
}

func TestRereadRefusesWhatTheFlowWouldDrop(t *testing.T) {
	located, twoOperations := mug, mug
	located.LocationID = "LHR"
	twoOperations.Releases = "h"
	faults := func(rules codec.Rules) map[int]string {
		details := map[int]string{}
		note := func(index int, fault *codec.Fault) { details[index] = fault.Detail }
		newDecoder(t, rules, codec.Mapping{}).Reread([]ledger.Event{mug, located, twoOperations}, note)
		return details
	}
	require.Len(t, faults(format2), 1)
	require.Contains(t, faults(format2)[2], "one operation")
	require.Len(t, faults(format1), 2)
	require.Contains(t, faults(format1)[1], "stockledger upgrade")
}

func TestOnlyANewFlowRespellsNames(t *testing.T) {
	const padded = `{"eventId":" e1","sellerId":"acme\u00a0","sku":"CAFE\u0301\t","locationId":" ","reverses":"e0 ",` +
		`"eventTime":"2026-03-04T09:15:00Z","reference":" kept "}`
	want := mugWith(func(e *ledger.Event) { e.SKU, e.Reverses, e.Reference = "CAF\u00c9", "e0", " kept " })
	require.Equal(t, want, decodeBy(t, format2, padded))
	require.Equal(t, "CAFE\u0301\t", decodeBy(t, upgraded, padded).SKU)

	require.Equal(t, want.SKU, format2.Canonical("CAFE\u0301\t"))
	require.Equal(t, "MUG ", upgraded.Canonical("MUG "))
	require.Equal(t, "MUG ", format1.Canonical("MUG "))
}

func TestTheLimitOnANameHoldsForItsCanonicalSpelling(t *testing.T) {
	longest := strings.Repeat("x", ledger.MaxTextBytes)
	require.Equal(t, longest, decodeBy(t, format2, with("MUG", longest+"  ")).SKU)
	_, fault := faultBy(t, format2, with("MUG", strings.Repeat("\u0958", 80))) // NFC makes two characters of each
	require.Contains(t, fault.Detail, "sku has 480 bytes")
}

func TestACloudEventsSourceIsTheOriginOfItsOwnID(t *testing.T) {
	withoutID := with(`"eventId":"e1",`, "")
	structured := func(source, data string) string {
		return `{"specversion":"1.0","id":"e1","source":"` + source + `","data":` + data + `}`
	}
	require.Equal(t, "/till", decodeBy(t, format2, structured("/till", withoutID)).Origin)
	require.Equal(t, mug, decodeBy(t, format2, structured("/till", plain)), "the data has its own id")
	require.Equal(t, mug, decodeBy(t, format1, structured("/till", withoutID)))
	require.Equal(t, "own", decodeBy(t, format2, structured("/till", `{"origin":"own",`+withoutID[1:])).Origin)
	long := strings.Repeat("/till", 100)
	require.Equal(t, "sha256:"+hexSHA256(long), decodeBy(t, format2, structured(long, withoutID)).Origin)

	unread := newDecoder(t, format2, codec.Mapping{Fields: map[string]string{"origin": ""}})
	require.Equal(t, mug, decode(t, unread, structured("/till", withoutID)))

	binary, fault := codec.Plain.Decode([]byte(withoutID), codec.Headers{ID: []byte("e1"), Source: []byte("/till")})
	require.Nil(t, fault)
	require.Equal(t, "/till", binary.Origin)
}
