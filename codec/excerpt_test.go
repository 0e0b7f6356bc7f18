package codec_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/ledger"
)

func TestAnExcerptAndItsFaultHoldNothingUnread(t *testing.T) {
	decoder, err := codec.NewDecoder(codec.Mapping{Fields: map[string]string{"deltaQuantity": "-item.qty"}})
	require.NoError(t, err)
	const private = `"customerEmail":"ann@example.com"`
	long := strings.Repeat("x", 300)
	for _, c := range []struct {
		value, want string
		truncated   bool
	}{
		{value: `{` + private + `,"item":{"qty":1.5,` + private + `}}`, want: `{"item.qty":1.5}`},
		{value: `{"eventId":{` + private + `},"sku":[{` + private + `}]}`, want: `{"eventId":{},"sku":[]}`},
		{value: `{"schemaVersion":{` + private + `}}`, want: `{"schemaVersion":{}}`},
		{value: `{"sku":"A","SKU":"B",` + private + `}`, want: `{"sku":"A","sku":"B"}`},
		{value: `{"sku":"A",` + private + `,"sku":"B"}`, want: `{"sku":"A"}`},
		{value: `{"specversion":"1.0","id":"e1","data":{` + private + `}}`, want: `{"eventId":"e1"}`},
		{value: `{"sku":"` + long + `y"}`, want: `{"sku":"` + long + `"}`, truncated: true},
		{value: `[{` + private + `}]`, truncated: true},
		{value: `{` + private + `} {}`, truncated: true},
		{value: `{` + private + strings.Repeat(" ", ledger.MaxEventBytes) + `}`, truncated: true},
		{value: `{"sku": oops`, want: `{"sku": oops`},
		{value: strings.Repeat("?", 2000), want: strings.Repeat("?", 1024), truncated: true},
	} {
		excerpt, truncated := decoder.Excerpt([]byte(c.value), codec.Headers{})
		require.Equal(t, c.want, string(excerpt))
		require.Equal(t, c.truncated, truncated, c.want)
		_, fault := decoder.Decode([]byte(c.value), codec.Headers{})
		require.NotContains(t, fault.Detail, "customer")
	}
}
