package flow

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestParseName(t *testing.T) {
	name, err := ParseName("")
	require.NoError(t, err)
	require.Equal(t, Default, name)

	for _, good := range []string{"a", "Shop_2-eu", strings.Repeat("a", 64)} {
		name, err := ParseName(good)
		require.NoError(t, err)
		require.EqualValues(t, good, name)
	}
	for _, bad := range []string{"2shop", "-shop", "shop.eu", "shop eu", "shop\n", "café", strings.Repeat("a", 65)} {
		_, err := ParseName(bad)
		require.ErrorContains(t, err, "bad flow name", "%q", bad)
	}
}

// Running flows depend on these names, so none of them can change.
func TestNamesInKafka(t *testing.T) {
	const name = Name("shop-eu")
	require.Equal(t, "shop-eu", name.Group())
	require.Equal(t, "shop-eu.events.v1", name.DefaultInput())
	require.Equal(t, "shop-eu.flow.v1", name.FlowTopic())
	require.Equal(t, "shop-eu-table", name.Table())
	require.Equal(t, "shop-eu-loop", name.Loop())
	require.Equal(t, "shop-eu.stock.v1", name.Stock())
	require.Equal(t, "shop-eu.rejected.v1", name.Rejected())
	require.Equal(t, "shop-eu.evidence.v1", name.Evidence())
	require.Equal(t, "shop-eu-3", name.TransactionalID(3))
	require.Equal(t, "shop_eu", name.Metrics())
}
