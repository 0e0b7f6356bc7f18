package codec_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/stockledger/stockledger/codec"
)

var tillMapping = codec.Mapping{
	Fields: map[string]string{
		"eventId":       "id",
		"sku":           "line.item.code",
		"deltaQuantity": "-line.sold",
		"eventTime":     "at",
	},
	Set:      map[string]string{"sellerId": "acme"},
	Timezone: "Europe/Paris",
}

func newDecoder(t *testing.T, rules codec.Rules, mapping codec.Mapping) *codec.Decoder {
	t.Helper()
	decoder, err := rules.NewDecoder(mapping)
	require.NoError(t, err)
	return decoder
}

func TestAMappingReadsNestedAndFlattenedPaths(t *testing.T) {
	decoder := newDecoder(t, codec.LatestRules, tillMapping)
	values := []string{
		`{"id":"e1","at":"2026-03-04 10:15:00","line":{"item":{"code":"MUG"},"sold":-4},"sellerId":"ignored"}`,
		`{"schema":null,"payload":{"id":"e1","at":"2026-03-04 10:15","line.item.code":"MUG","line.sold":-4}}`,
	}
	for _, value := range values {
		require.Equal(t, mug, decode(t, decoder, value))
	}
}

func TestOurOwnEventsAreReadWithoutTheMapping(t *testing.T) {
	decoder := newDecoder(t, codec.LatestRules, tillMapping)
	event, fault := decoder.Decode([]byte(plain), codec.Headers{Plain: true})
	require.Nil(t, fault)
	require.Equal(t, mug, event)
}

func TestAnEmptySourceLeavesAnOptionalFieldUnread(t *testing.T) {
	mapping := codec.Mapping{Fields: map[string]string{"minQuantity": "", "schemaVersion": ""}}
	decoder := newDecoder(t, codec.LatestRules, mapping)
	for _, members := range []string{`"minQuantity":0`, `"min_quantity":"many"`, `"schemaVersion":7`, `"":3`} {
		require.Equal(t, mug, decode(t, decoder, withMembers(members)), members)
	}
}

func TestPlainEventsKeepOnlyAMappingsZoneDerivedIDsAndUnreadFields(t *testing.T) {
	mapping := codec.Mapping{
		Fields:    map[string]string{"sku": "code", "minQuantity": ""},
		Set:       map[string]string{"sellerId": "acme"},
		DeriveIDs: true,
		Timezone:  "Europe/Paris",
	}
	want := codec.Mapping{Fields: map[string]string{"minQuantity": ""}, DeriveIDs: true, Timezone: "Europe/Paris"}
	require.Equal(t, want, mapping.ForPlainEvents())
	require.Contains(t, mapping.Fields, "sku", "the mapping itself is unchanged")
}

func TestABadMappingIsRefusedWithItsCause(t *testing.T) {
	mappings := map[string]codec.Mapping{
		"unknown event field":       {Fields: map[string]string{"qty": "x"}},
		"sku cannot be negated":     {Fields: map[string]string{"sku": "-x"}},
		"sku has no source":         {Fields: map[string]string{"sku": ""}},
		"minQuantity has no source": {Fields: map[string]string{"minQuantity": "-"}},
		"both a source and a":       {Fields: map[string]string{"sku": "x"}, Set: map[string]string{"sku": "y"}},
		"bad constant":              {Set: map[string]string{"deltaQuantity": "many"}},
		"unknown time zone":         {Timezone: "Local"},
	}
	for cause, mapping := range mappings {
		_, err := codec.NewDecoder(mapping)
		require.ErrorContains(t, err, cause)
	}
}
