package codec_test

import (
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
		`"counted_quantity":0E0,"min_quantity":0E0,"reverses":""`:                           count,
		`"counted_quantity":0E0,"expected_seq":0E0`:                                         guardedCount,
	} {
		event, fault := decodeProtobuf(members)
		require.Nil(t, fault, members)
		require.Equal(t, want, event, members)
	}
}

func TestAZeroThatCouldBeEitherOfTwoOperationsIsRejected(t *testing.T) {
	_, fault := decodeProtobuf(`"delta_quantity":0E0,"counted_quantity":0E0`)
	require.ErrorContains(t, fault, "either deltaQuantity or countedQuantity is 0")
}
