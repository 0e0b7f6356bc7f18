package codec_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/ledger"
)

func eventWith(fields string) []byte {
	return []byte(`{"eventId":"e1","sellerId":"acme","sku":"MUG","eventTime":"2026-03-04T09:15:00Z",` + fields + `}`)
}

func TestAnOptionOfAnotherOperationIsInvalid(t *testing.T) {
	for fields, detail := range map[string]string{
		`"deltaQuantity":-1,"expectedSeq":9`:     "expectedSeq does not go with deltaQuantity",
		`"deltaQuantity":1,"to_location_id":"X"`: "toLocationId does not go with deltaQuantity",
		`"reverses":"e0","minQuantity":0`:        "minQuantity does not go with reverses",
	} {
		_, fault := codec.Plain.Decode(eventWith(fields), codec.Headers{})
		require.Equal(t, &ledger.Fault{Reason: ledger.Invalid, Detail: detail}, fault)
	}
}

func TestABlankOrConstantOptionOfAnotherOperationIsPassedOver(t *testing.T) {
	decoder, err := codec.LatestRules.NewDecoder(codec.Mapping{Set: map[string]string{"minQuantity": "0"}})
	require.NoError(t, err)
	count := eventWith(`"countedQuantity":1,"toLocationId":"","holdSeconds":null`)
	event, fault := decoder.Decode(count, codec.Headers{})
	require.Nil(t, fault)
	require.Nil(t, event.MinQuantity)
}
