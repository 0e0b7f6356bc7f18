package view

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/stockledger/stockledger/ledger"
)

func TestALongOrderHistoryKeepsItsBeginningAndItsEnd(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	order := f.grant(f.place("long", 60))
	f.holdMug("long", "long", hour(21))
	for n := range DefaultLimit {
		f.act(order, ledger.ExtendOrder)
		extension := eventOf(mug, fmt.Sprint("extend:long:", n), 0, hour(2))
		extension.Extends, extension.OrderID = "long", "long"
		expiresAt := hour(21).Add(time.Duration(n) * time.Second)
		f.record(ledger.Effect{HoldID: "long", ExpiresAt: expiresAt}.Decision(), extension)
	}
	config := Config{DataDir: t.TempDir()}
	for _, where := range []string{"in memory", "on disk"} {
		v := f.open(config)
		h, err := v.OrderHistory(f.ctx, "long")
		require.NoError(t, err, where)
		require.True(t, h.More)
		records, entries := h.Records, h.Lines[0].Entries
		require.Len(t, records, DefaultLimit)
		require.Len(t, entries, DefaultLimit)
		require.Equal(t, order.Lines, records[0].Lines)
		require.Equal(t, order.Seq, records[DefaultLimit-1].Seq)
		require.EqualValues(t, 1, entries[0].Seq)
		require.Equal(t, f.levels[mug].Seq, entries[DefaultLimit-1].Seq)
		require.NoError(t, v.Close())
	}
}
