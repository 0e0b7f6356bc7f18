package codec_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/ledger"
)

var (
	format1  = codec.Rules{Format: ledger.Format1}
	format2  = codec.Rules{Format: ledger.Format2}
	upgraded = codec.Rules{Format: ledger.Format2, Upgraded: true}
)

const snakeCase = `{"event_id":"e1","seller_id":"acme","SKU":"MUG",` +
	`"delta_quantity":4,"event_time":"2026-03-04T09:15:00Z"}`

func decodeBy(t *testing.T, rules codec.Rules, value string) ledger.Event {
	t.Helper()
	return decode(t, newDecoder(t, rules, codec.Mapping{}), value)
}

func faultBy(t *testing.T, rules codec.Rules, value string) (ledger.Event, *codec.Fault) {
	t.Helper()
	event, fault := newDecoder(t, rules, codec.Mapping{}).Decode([]byte(value), codec.Headers{})
	require.NotNil(t, fault, value)
	return event, fault
}

func TestOnlyFormat2ReadsOtherSpellingsOfAGuard(t *testing.T) {
	for _, name := range []string{"min_quantity", "min-quantity", "MinQuantity", "MIN_QUANTITY", "minquantity"} {
		value := withMembers(`"` + name + `":0`)
		require.Equal(t, mug, decodeBy(t, format1, value), name)
		require.Equal(t, mug.NotBelow(0), decodeBy(t, format2, value), name)
		require.Equal(t, mug.NotBelow(0), decodeBy(t, upgraded, value), name)
	}
}

func TestOnlyFormat2ReadsAnEventInSnakeCase(t *testing.T) {
	require.Equal(t, mug, decodeBy(t, format2, snakeCase))
	require.Equal(t, mug, decodeBy(t, upgraded, snakeCase))
	_, fault := faultBy(t, format1, snakeCase)
	require.Equal(t, "eventId is missing", fault.Detail)
}

func TestTwoSpellingsOfAFieldMustAgree(t *testing.T) {
	agreeing := []string{
		`"minQuantity":0,"min_quantity":0`,
		`"minQuantity":null,"min_quantity":0`,
		`"minQuantity":0,"min_quantity":null`,
	}
	for _, members := range agreeing {
		require.Equal(t, mug.NotBelow(0), decodeBy(t, format2, withMembers(members)), members)
	}
	for _, members := range []string{`"minQuantity":0,"min_quantity":1`, `"seller_id":"other"`} {
		_, fault := faultBy(t, format2, withMembers(members))
		require.Equal(t, ledger.Invalid, fault.Reason)
		require.Contains(t, fault.Detail, "given twice")
	}
}

func TestAMappedFieldIsReadOnlyUnderItsSource(t *testing.T) {
	decoder := newDecoder(t, format2, codec.Mapping{Fields: map[string]string{"minQuantity": "floorLevel"}})
	require.Equal(t, mug, decode(t, decoder, withMembers(`"min_quantity":1,"floor_level":2`)))
	require.Equal(t, mug.NotBelow(3), decode(t, decoder, withMembers(`"floorLevel":3`)))
}

func TestAnUpgradesUnreadFieldIsReadAsInFormat1(t *testing.T) {
	rules := upgraded
	rules.Unread = []string{"minQuantity"}
	require.Equal(t, mug, decodeBy(t, rules, withMembers(`"min_quantity":0`)))
	require.Equal(t, mug.NotBelow(0), decodeBy(t, rules, withMembers(`"minQuantity":0`)))
}

func TestAnUpgradeKeepsTheKeyIDAndTimeThatFormat1Reads(t *testing.T) {
	values := []string{
		withMembers(`"seller_id":"other"`),
		`{"specversion":"1.0","id":"e1","time":"2026-03-04T09:15:00Z","data":` +
			`{"event_id":"other","event_time":"2001-01-01","sellerId":"acme","sku":"MUG","deltaQuantity":4}}`,
		`{"delta_quantity":9,"payload":` + plain + `}`,
	}
	for _, value := range values {
		require.Equal(t, mug, decodeBy(t, format1, value), value)
		require.Equal(t, mug, decodeBy(t, upgraded, value), value)
	}
}

func TestAnUpgradeKeepsTheIDThatFormat1Derives(t *testing.T) {
	mapping := codec.Mapping{DeriveIDs: true}
	value := with(`"eventId":"e1"`, `"min_quantity":0`)
	before := decode(t, newDecoder(t, format1, mapping), value)
	require.Equal(t, before.NotBelow(0), decode(t, newDecoder(t, upgraded, mapping), value))

	inNewFlow := decode(t, newDecoder(t, format2, mapping), value)
	require.NotEqual(t, before.EventID, inNewFlow.EventID, "a new flow derives it from the guard too")
}

func TestAFaultThatFormat1OverlookedComesWithFormat1sEvent(t *testing.T) {
	value := withMembers(`"min_quantity":"many"`)
	event, fault := faultBy(t, upgraded, value)
	require.True(t, fault.ValidInFormat1)
	require.Equal(t, mug, event)

	_, fault = faultBy(t, format2, value)
	require.False(t, fault.ValidInFormat1, "a new flow has no earlier events to repeat")
}

func TestAnOutboxRowIsAnEnvelopeUnlessItHasAQuantity(t *testing.T) {
	require.Equal(t, mug, decodeBy(t, format2, `{"seller_id":"other","payload":`+plain+`}`))
	require.Equal(t, mug, decodeBy(t, format2, `{"payload":"own field",`+snakeCase[1:]))
}
