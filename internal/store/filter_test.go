package store

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/stockledger/stockledger/ledger"
)

func numberedIDs(key string, count int) (ids []ledger.ID) {
	for n := range count {
		ids = append(ids, ledger.NewID(key, strconv.Itoa(n)))
	}
	return ids
}

func completeFilter(bytes int, ids []ledger.ID) *Filter {
	filter := NewFilter(bytes)
	for _, id := range ids {
		filter.Add(id)
	}
	filter.Complete = true
	return filter
}

func countProvedNew(filter *Filter, ids []ledger.ID) (proved int) {
	for _, id := range ids {
		if filter.ProvesNew(id) {
			proved++
		}
	}
	return proved
}

func TestAFilterNeverCallsAnAddedIDNew(t *testing.T) {
	ids := numberedIDs("acme:MUG", 5000)
	for _, bytes := range []int{16, 1000, 64 << 10} {
		require.Zero(t, countProvedNew(completeFilter(bytes, ids), ids), "%d bytes", bytes)
	}
}

func TestAFilterWithTwoBytesAnIDProvesMostNewIDsNew(t *testing.T) {
	filter := completeFilter(20_000, numberedIDs("acme:MUG", 10_000))
	require.Greater(t, countProvedNew(filter, numberedIDs("acme:CUP", 10_000)), 9900)
}

func TestAnIncompleteFilterProvesNothing(t *testing.T) {
	require.Zero(t, countProvedNew(NewFilter(1000), numberedIDs("acme:MUG", 100)))
}
