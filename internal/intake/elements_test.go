package intake

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/internal/engine"
	"github.com/stockledger/stockledger/ledger"
)

func TestEachElementsRejectionHasAKeyOfItsOwn(t *testing.T) {
	f := newFlow(t, ledger.Format2, codec.Mapping{Each: "lines"})
	inLondon := sale
	inLondon.LocationID = "LHR"
	r := inputRecord(fmt.Appendf(nil, `{"lines":[{},{},%s,%s]}`,
		codec.AppendEvent(nil, &sale), codec.AppendEvent(nil, &inLondon)))
	refusal := &ledger.Fault{Reason: ledger.BelowMinimum}
	keys := map[string]bool{}
	var item engine.Item
	for key := range Read(f, r, &item) {
		rejection := Reject(f, r, &item, refusal, noon)
		keys[string(rejection.Key)] = true
		if item.Fault == nil {
			forwarded := Forward(f, &item, key)
			_, atOwner := read(f, &forwarded)
			require.Equal(t, rejection.Key, Reject(f, &forwarded, &atOwner, refusal, noon).Key)
		}
	}
	require.Len(t, keys, 4)
	require.GreaterOrEqual(t, CountItems(f, r), 4)
	require.Len(t, CopyEarlier(f, r), 2)
}
