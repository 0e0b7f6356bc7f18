package ledger_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/stockledger/stockledger/ledger"
)

const strictFrom = 100

var (
	mugFold  = ledger.Fold{Partition: ledger.Owner([]byte("acme:MUG"), 12), Partitions: 12, StrictFrom: strictFrom}
	mugLevel = ledger.Level{Quantity: 10, Seq: 4, UpdatedMillis: 1}
)

// soundEntry returns an entry that follows mugLevel and adds 5.
func soundEntry(offset int64) *ledger.Logged {
	return &ledger.Logged{
		Entry:         ledger.Entry{Kind: ledger.Applied, Seq: 5, Quantity: 15, Event: adjustment(5), AcceptedAt: noon},
		RecordKey:     []byte("acme:MUG"),
		Offset:        offset,
		Transactional: true,
	}
}

func levelAtNoon(quantity, seq int64) ledger.Level {
	return ledger.Level{Quantity: quantity, Seq: seq, UpdatedMillis: noon.UnixMilli()}
}

func TestOnlyAnAppliedEntryMovesTheStock(t *testing.T) {
	quantities := map[ledger.Kind]int64{ledger.Applied: 15, ledger.Refused: 10, ledger.Correction: 10}
	for kind, quantity := range quantities {
		entry := soundEntry(strictFrom)
		entry.Kind = kind
		entry.Quantity = quantity
		want := ledger.Folded{Before: mugLevel, Level: levelAtNoon(quantity, 5), Counted: true}
		require.Equal(t, want, mugFold.Next(mugLevel, entry), kind)
	}
}

func TestAnEntryOutsideATransactionIsAStrayInEveryFormat(t *testing.T) {
	for _, offset := range []int64{strictFrom - 1, strictFrom} {
		entry := soundEntry(offset)
		entry.Transactional = false
		want := ledger.Folded{Before: mugLevel, Level: mugLevel, Flaws: ledger.OutsideTransaction}
		require.Equal(t, want, mugFold.Next(mugLevel, entry))
	}
}

func TestAnEntryThatOverflowsIsAStrayInEveryFormat(t *testing.T) {
	for _, offset := range []int64{strictFrom - 1, strictFrom} {
		entry := soundEntry(offset)
		entry.DeltaQuantity = math.MaxInt64
		want := ledger.Folded{Before: mugLevel, Level: mugLevel, Flaws: ledger.Overflows}
		require.Equal(t, want, mugFold.Next(mugLevel, entry))
	}
}

func TestAKeyCannotStartOnAnotherPartition(t *testing.T) {
	otherFold := mugFold
	otherFold.Partition++
	for _, offset := range []int64{strictFrom - 1, strictFrom} {
		entry := soundEntry(offset)
		entry.Seq = 1
		entry.Quantity = 5
		require.True(t, mugFold.Next(ledger.Level{}, entry).Counted)
		require.Equal(t, ledger.Folded{Flaws: ledger.WrongPartition}, otherFold.Next(ledger.Level{}, entry))
	}
}

func TestAnEntryOutOfSequenceCountsOnlyBeforeStrictFrom(t *testing.T) {
	for _, seq := range []int64{1, 4, 6} {
		entry := soundEntry(strictFrom)
		entry.Seq = seq
		stray := ledger.Folded{Before: mugLevel, Level: mugLevel, Flaws: ledger.OutOfSequence}
		require.Equal(t, stray, mugFold.Next(mugLevel, entry))

		entry.Offset = strictFrom - 1
		tolerated := stray
		tolerated.Level, tolerated.Counted = levelAtNoon(15, seq), true
		require.Equal(t, tolerated, mugFold.Next(mugLevel, entry))
	}
}

func TestAToleratedFlawDoesNotExcuseAnother(t *testing.T) {
	entry := soundEntry(strictFrom - 1)
	entry.Seq = 9
	entry.Transactional = false
	want := ledger.Folded{Before: mugLevel, Level: mugLevel, Flaws: ledger.OutOfSequence | ledger.OutsideTransaction}
	require.Equal(t, want, mugFold.Next(mugLevel, entry))
}

func TestAMisstatedEntryCountsByItsChange(t *testing.T) {
	entry := soundEntry(strictFrom)
	entry.Quantity = 999
	folded := mugFold.Next(mugLevel, entry)
	want := ledger.Folded{Before: mugLevel, Level: levelAtNoon(15, 5), Flaws: ledger.Misstated, Counted: true}
	require.Equal(t, want, folded)
	require.True(t, folded.Flaws.Has(ledger.Misstated))
	require.False(t, folded.Flaws.Has(ledger.OutOfSequence))
}

func TestStockIsALevelWithItsNames(t *testing.T) {
	stock := levelAtNoon(-3, 7).Stock("acme", "MUG")
	want := ledger.Stock{SellerID: "acme", SKU: "MUG", Quantity: -3, Available: -3, Seq: 7, UpdatedAt: noon}
	require.Equal(t, want, stock)
	require.Equal(t, levelAtNoon(-3, 7), stock.Level())
}
