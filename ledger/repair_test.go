package ledger_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/stockledger/stockledger/ledger"
)

// sevenTooMany is the repair of a fourth entry that says 17 where the sum is 10.
var sevenTooMany = ledger.Repair{ReplayID: "r1", Seq: 4, Sum: 10, Recorded: 17}

func TestARepairOfTheLastEntryRestatesItsSum(t *testing.T) {
	before := ledger.Level{Quantity: 99, Seq: 4}
	entry, after, corrected := sevenTooMany.Correct("a%3Ab:MUG", before, ledger.Restatements{}, noon)
	require.True(t, corrected)
	require.Equal(t, levelAtNoon(10, 5), after)
	require.Equal(t, ledger.Entry{
		V:          1,
		Kind:       ledger.Correction,
		Seq:        5,
		Quantity:   10,
		Event:      ledger.Event{SellerID: "a:b", SKU: "MUG", EventTime: noon},
		AcceptedAt: noon,
		Source:     ledger.NoSource,
		ReplayID:   "r1",
	}, entry)
}

func TestARepairAllowsForLaterEntries(t *testing.T) {
	cases := []struct {
		name          string
		misstatedSeq  int64
		before, after int64
	}{
		{name: "the owner shares the error", before: 15, after: 8},
		{name: "the owner saw only an earlier error", misstatedSeq: 3, before: 15, after: 8},
		{name: "the owner's fold saw the error", misstatedSeq: 4, before: 8, after: 8},
		{name: "the owner's fold saw it carried on", misstatedSeq: 6, before: 8, after: 8},
	}
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			known := ledger.Restatements{Misstated: c.misstatedSeq}
			entry, level, corrected := sevenTooMany.Correct("acme:MUG", levelAtNoon(c.before, 6), known, noon)
			require.True(t, corrected)
			require.Equal(t, c.after, entry.Quantity)
			require.Equal(t, levelAtNoon(c.after, 7), level)
		})
	}
}

func TestARepairRestatesWhatIsHeldOnlyIfItNamesThat(t *testing.T) {
	heldAfter := func(repair ledger.Repair, before ledger.Level) int64 {
		entry, level, _ := repair.Correct("acme:MUG", before, ledger.Restatements{}, noon)
		require.Equal(t, entry.Held, level.Held)
		return level.Held
	}
	threeTooMany := sevenTooMany
	threeTooMany.Held = &ledger.HeldRepair{Sum: 2, Recorded: 5}
	require.EqualValues(t, 2, heldAfter(threeTooMany, ledger.Level{Held: 99, Seq: 4}))
	require.EqualValues(t, 6, heldAfter(threeTooMany, ledger.Level{Held: 9, Seq: 6}))
	require.EqualValues(t, 5, heldAfter(sevenTooMany, ledger.Level{Held: 5, Seq: 4}))
}

func TestCopiesOfARepairActOnce(t *testing.T) {
	entry, level, corrected := sevenTooMany.Correct("acme:MUG", levelAtNoon(15, 6), ledger.Restatements{}, noon)
	require.True(t, corrected)

	_, again, corrected := sevenTooMany.Correct("acme:MUG", level, ledger.Restatements{Corrected: entry.Seq}, noon)
	require.False(t, corrected)
	require.Equal(t, level, again)
}

func TestACorrectionCanItselfBeRepaired(t *testing.T) {
	known := ledger.Restatements{Corrected: sevenTooMany.Seq}
	_, level, corrected := sevenTooMany.Correct("acme:MUG", levelAtNoon(17, 4), known, noon)
	require.True(t, corrected)
	require.Equal(t, levelAtNoon(10, 5), level)
}

func TestARepairOfAnEntryThatTheKeyLacksDoesNothing(t *testing.T) {
	before := levelAtNoon(15, 6)
	for _, seq := range []int64{0, 7} {
		repair := ledger.Repair{Seq: seq, Sum: 10, Recorded: 17}
		_, after, corrected := repair.Correct("acme:MUG", before, ledger.Restatements{}, noon)
		require.False(t, corrected, "seq %d", seq)
		require.Equal(t, before, after)
	}
}
