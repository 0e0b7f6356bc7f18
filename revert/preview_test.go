package revert

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stockledger/stockledger/cluster"
	"github.com/stockledger/stockledger/ledger"
)

func TestOffsetsLeaveLaterEntriesAloneButAllowForThem(t *testing.T) {
	f := newFixture(t, 2)
	f.record(
		ledger.Event{EventID: "bad", DeltaQuantity: 1},
		ledger.Event{EventID: "bad-mended", DeltaQuantity: 20},
		ledger.Event{EventID: "bad-counted", SKU: "TEA", DeltaQuantity: 300},
	)
	preview, err := PreviewOf(t.Context(), f.config, Filter{IDPrefix: "bad"})
	require.NoError(t, err)
	f.record(
		ledger.Event{EventID: "mender", Reverses: "bad-mended"},
		ledger.Event{EventID: "count", SKU: "TEA", CountedQuantity: new(int64(8)), EventTime: noon.Add(time.Hour)},
		ledger.Event{EventID: "bad-later", DeltaQuantity: 4000},
	)

	for _, status := range []Status{ToReverse, Reversed} {
		request := Request{Filter: preview.Report.Filter, Offsets: preview.Report.Offsets, Execute: status == Reversed}
		report, err := Run(t.Context(), f.config, request)
		require.NoError(t, err)
		require.Equal(t, map[Status]int64{status: 2, AlreadyReversed: 1}, statusesIn(report))
		require.Equal(t, "1 1", fmt.Sprint(report.Removed, *report.MatchedLater))
		require.Equal(t, preview.Report.Offsets, report.Offsets)
	}
	require.Equal(t, map[string]int64{"acme:MUG@": 4000, "acme:TEA@": 8}, f.stock())
}

func TestOffsetsThatNoPreviewGaveAreRefusedBeforeAnythingIsStored(t *testing.T) {
	f := newFixture(t, 2)
	filter := Filter{SellerID: "acme"}
	offsets := f.run(filter, false).Offsets
	first, table := offsets[0], offsets[1].Topic
	for problem, wrong := range map[string][]cluster.Span{
		"needs partition 0":  {},
		"needs partition 1":  {first},
		"twice":              {first, first},
		`not "other-table"`:  {first, {Topic: "other-table", Partition: 1}},
		"has no partition 2": append(slices.Clone(offsets), cluster.Span{Topic: table, Partition: 2}),
		"ends at offset":     {first, {Topic: table, Partition: 1, To: offsets[1].To + 1000}},
	} {
		_, err := Run(t.Context(), f.config, Request{Filter: filter, Offsets: wrong, Execute: true})
		assert.ErrorIs(t, err, ErrOffsets, problem)
		assert.ErrorContains(t, err, problem)
	}
	past, err := Past(t.Context(), f.config)
	require.NoError(t, err)
	require.Empty(t, past)
}

func TestAPreviewListsTheFirstSKUsAndCountsEachOnceWhateverItsMemory(t *testing.T) {
	f := newFixture(t, 1)
	const skus = PreviewSKUs + 20
	var events []ledger.Event
	for i := range 40 { // these come first, so that the partition is cut by target before it is cut by key
		id := fmt.Sprint("undone-", i)
		events = append(events, ledger.Event{EventID: id, DeltaQuantity: 1})
		events = append(events, ledger.Event{EventID: "undo-" + id, Reverses: id})
	}
	for i := range 3 * skus {
		sku := fmt.Sprintf("SKU-%03d", skus-1-i%skus)
		events = append(events, ledger.Event{EventID: fmt.Sprint("e", i), SKU: sku, DeltaQuantity: 2})
	}
	f.record(events...)
	filter := Filter{SellerID: "acme"}
	preview, err := PreviewOf(t.Context(), f.config, filter)
	require.NoError(t, err)
	require.EqualValues(t, skus, preview.SKUCount)
	require.Len(t, preview.SKUs, PreviewSKUs)
	require.Equal(t, "{acme SKU-099 3 -6}", fmt.Sprint(preview.SKUs[PreviewSKUs-1]))
	require.Len(t, preview.Matches, PreviewMatches)
	require.Equal(t, ToReverse, preview.Matches[0].Status, "entries that are left take no room in the list")

	var done, total int64
	f.config.Memory = 1
	f.config.OnProgress = func(read, all int64) { done, total = read, all }
	inShares, err := PreviewOf(t.Context(), f.config, filter)
	require.NoError(t, err)
	require.Equal(t, total, done)
	inShares.Report = preview.Report
	require.Equal(t, preview, inShares)
}
