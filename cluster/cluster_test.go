package cluster

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestASpanHasItsStartButNotItsEnd(t *testing.T) {
	span := Span{From: 3, To: 5}
	for offset, want := range map[int64]bool{2: false, 3: true, 4: true, 5: false} {
		require.Equal(t, want, span.Has(offset), "offset %d", offset)
	}
	require.False(t, Span{From: 3, To: 3}.Has(3))
}

// Spans are stored in evidence, which every later release must read.
func TestASpansJSONKeepsItsNamesAndZeros(t *testing.T) {
	encoded, err := json.Marshal(Span{Topic: "events", To: 5})
	require.NoError(t, err)
	require.JSONEq(t, `{"topic":"events","partition":0,"from":0,"to":5}`, string(encoded))
}
