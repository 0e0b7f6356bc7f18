package codec_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/ledger"
)

func decodeProtobuf(members string) (ledger.Event, *codec.Fault) {
	value := with(`"deltaQuantity":4`, members)
	return codec.Plain.Decode([]byte(value), codec.Headers{Translated: true, IsProtobuf: true})
}

func TestAZeroThatProtobufLeftOutLosesNoGuardAndNoCount(t *testing.T) {
	sale, count := mug, mug
	sale.DeltaQuantity = -4
	count.DeltaQuantity, count.CountedQuantity = 0, new(int64(0))
	guardedCount := count
	guardedCount.ExpectedSeq = new(int64(0))
	for members, want := range map[string]ledger.Event{
		`"delta_quantity":-4,"min_quantity":0E0`:                                            sale.NotBelow(0),
		`"delta_quantity":4,"min_quantity":0E0`:                                             mug,
		`"delta_quantity":4,"counted_quantity":0E0,"hold_seconds":0E0,"schema_version":0E0`: mug,
		`"counted_quantity":0E0,"min_quantity":0E0`:                                         count,
		`"counted_quantity":0E0,"expected_seq":0E0`:                                         guardedCount,
	} {
		event, fault := decodeProtobuf(members)
		require.Nil(t, fault, members)
		require.Equal(t, want, event, members)
	}
}

func TestAZeroThatCouldBeEitherOfTwoOperationsIsRejected(t *testing.T) {
	for _, other := range []string{`"delta_quantity":0E0`, `"delta_quantity":null`, `"reverses":""`} {
		_, fault := decodeProtobuf(`"counted_quantity":0E0,` + other)
		require.ErrorContains(t, fault, "may be 0 or absent", other)
	}
}

func TestALocationThatIsANumberCanBeZero(t *testing.T) {
	event, fault := decodeProtobuf(`"delta_quantity":4,"location_id":0E0,"to_location_id":0E0`)
	require.Nil(t, fault)
	require.Equal(t, "0", event.LocationID)
}

func TestAnOrderInProtobufHasZerosAndSymbols(t *testing.T) {
	const order = `{"order_id":"o1","event_time":"2026-03-04","hold_seconds":0E0,"action":%q,"lines":[%s]}`
	for value, want := range map[string]ledger.OrderAction{
		fmt.Sprintf(order, "ACTION_UNSPECIFIED", `{"seller_id":"acme","sku":"MUG","quantity":1}`): ledger.PlaceOrder,
		fmt.Sprintf(order, "ORDER_ACTION_CONFIRM", ""):                                            ledger.ConfirmOrder,
	} {
		var request ledger.OrderRequest
		_, fault := codec.Plain.DecodeOrder(&request, []byte(value), codec.Headers{Translated: true, IsProtobuf: true})
		require.Nil(t, fault)
		require.Equal(t, "o1", request.OrderID)
		require.Equal(t, want, request.Action)
	}
}
