package history

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stockledger/stockledger/ledger"
)

// addSKUs folds two entries for each of some new SKUs, whose keys come in no order.
func (r *trial) addSKUs(count int) {
	for range count {
		sku := fmt.Sprintf("SKU-%d-%d", len(r.bySKU)%7, len(r.bySKU))
		r.appendToLog(r.nextEntry(sku, ledger.Applied, 1))
		r.appendToLog(r.nextEntry(sku, ledger.Applied, 1))
	}
	r.restore()
}

// scanKeys returns the SKUs that a scan is given, sorted, and how many visits that took.
func (r *trial) scanKeys(scan KeyScan, wantsLater bool) (skus []string, visits int) {
	seen := map[string]bool{}
	scan.Visit = func(key []byte) bool {
		_, sku := ledger.SplitKey(string(key))
		seen[sku] = true
		visits++
		return wantsLater
	}
	require.NoError(r.t, r.store.ScanKeys(r.t.Context(), scan))
	return slices.Sorted(maps.Keys(seen)), visits
}

func TestEveryKeyIsListedInMemoryOnDiskAndAfterAKill(t *testing.T) {
	r := newTrial(t)
	sync := func() { require.NoError(t, r.store.Sync()) }
	killAndRestore := func() {
		r.killAndOpen()
		r.restore()
	}
	for _, count := range []int{1, 900, 3, 700} {
		for step, interrupt := range []func(){func() {}, sync, r.reopen, killAndRestore} {
			r.addSKUs(count)
			interrupt()
			skus, _ := r.scanKeys(KeyScan{}, true)
			require.Equal(t, slices.Sorted(maps.Keys(r.bySKU)), skus, "%d more, step %d", count, step)
		}
	}
}

func TestAScanOfKeysReadsLittleMoreThanItNeeds(t *testing.T) {
	r := newTrial(t)
	const count = 2100
	r.addSKUs(count)
	r.reopen()

	skus, visits := r.scanKeys(KeyScan{}, true)
	assert.Len(t, skus, count)
	assert.Less(t, visits, count*5/4, "a key with two entries is listed once")

	skus, _ = r.scanKeys(KeyScan{Start: "acme:SKU-3-3"}, false)
	assert.Equal(t, []string{"SKU-3-3"}, skus)

	skus, _ = r.scanKeys(KeyScan{Prefix: "acme:SKU-3-"}, true)
	assert.Len(t, skus, count/7)

	ended, cancel := context.WithCancel(t.Context())
	cancel()
	assert.ErrorIs(t, r.store.ScanKeys(ended, KeyScan{}), context.Canceled)
}

func TestSmallCutsShareAPageOfTheKeyListAndFullPagesLeaveMemory(t *testing.T) {
	r := newTrial(t)
	for range 20 {
		r.addSKUs(1)
		require.NoError(t, r.store.Sync())
	}
	assert.Equal(t, 1, r.store.keys.recentPages().end())

	r.addSKUs(2000)
	require.NoError(t, r.store.Sync())
	assert.Len(t, r.store.keys.recentPages().pages, 1)
}
