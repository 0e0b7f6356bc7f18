package ledger_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/stockledger/stockledger/ledger"
)

// Topics hold these keys, so they can never change.
var storedKeys = []struct{ sellerID, sku, key string }{
	{sellerID: "acme", sku: "MUG", key: "acme:MUG"},
	{sellerID: "s1", sku: "x:y", key: "s1:x:y"},
	{sellerID: "s1:x", sku: "y", key: "s1%3Ax:y"},
	{sellerID: "%3A", sku: "%25", key: "%253A:%25"},
	{sellerID: "%253A", sku: ":", key: "%25253A::"},
	{sellerID: "é", sku: "a/b c", key: "é:a/b c"},
}

func TestKeysKeepTheirStoredForm(t *testing.T) {
	for _, stored := range storedKeys {
		require.Equal(t, stored.key, ledger.Key(stored.sellerID, stored.sku))
	}
}

func TestHashIsKafkasMurmur2(t *testing.T) {
	// Java's Utils.murmur2 returns a signed number, whose top bit the partitioner clears.
	signedHashes := map[string]int32{
		"21":                         -973932308,
		"abc":                        479470107,
		"foobar":                     -790332482,
		"a-little-bit-long-string":   -985981536,
		"a-little-bit-longer-string": -1486304829,
	}
	for key, signed := range signedHashes {
		require.Equal(t, uint32(signed&math.MaxInt32), ledger.Hash([]byte(key)), key)
	}
	require.Equal(t, int32(8), ledger.Owner([]byte("seller-42:SKU-12345"), 12))
}

func FuzzAKeySplitsBackAndGoesToJavasPartition(f *testing.F) {
	for _, stored := range storedKeys {
		f.Add(stored.sellerID, stored.sku)
	}
	const partitions = 61
	java := kgo.StickyKeyPartitioner(nil).ForTopic("events")
	f.Fuzz(func(t *testing.T, sellerID, sku string) {
		key := ledger.Key(sellerID, sku)
		gotSellerID, gotSKU := ledger.SplitKey(key)
		require.Equal(t, sellerID, gotSellerID)
		require.Equal(t, sku, gotSKU)

		want := java.Partition(&kgo.Record{Key: []byte(key)}, partitions)
		require.EqualValues(t, want, ledger.Owner([]byte(key), partitions))
	})
}
