package intake

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/internal/engine"
	"github.com/stockledger/stockledger/internal/erasure"
	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/ledger"
)

func newFlowWithout(t *testing.T, sellerID string) *flow.Flow {
	t.Helper()
	f := newFlow(t, ledger.Format2, codec.Mapping{})
	f.Lineage = &flow.Lineage{Erased: erasure.Sellers{}.With(sellerID)}
	return f
}

// rejectionOf returns the rejection of a record that must not get past the screen.
func rejectionOf(t *testing.T, f *flow.Flow, r *kafka.Record) (key string, rejection ledger.Rejection) {
	t.Helper()
	var item engine.Item
	ReadFirst(f, r, &item)
	result, final, err := engine.New(r.Partition, nil, 0, engine.NewMemoryQueue).Screen(&item)
	require.NoError(t, err)
	require.True(t, final)
	require.Equal(t, ledger.Rejected, result.Outcome)
	written := Reject(f, r, &item, result.Rejection, noon)
	require.NoError(t, json.Unmarshal(written.Value, &rejection))
	return string(written.Key), rejection
}

func TestARejectionKeepsNothingOfAnErasedSeller(t *testing.T) {
	f := newFlowWithout(t, "acme")
	const dated = `,"eventTime":"2026-03-01T12:00:00Z"}`
	for value, reason := range map[string]ledger.Reason{
		`{"eventId":"e1","sellerId":"acme","sku":"MUG","deltaQuantity":1` + dated:           ledger.Erased,
		`{"eventId":"e1","sellerId":"\u0061cme","sku":"MUG","deltaQuantity":1` + dated:      ledger.Erased,
		`{"eventId":"e1","sellerId":"acme","sku":"MUG","deltaQuantity":"many"` + dated:      ledger.Erased,
		`{"eventId":"e1","sku":"\u0061cme/MUG","deltaQuantity":1` + dated:                   ledger.Invalid,
		`{"eventId":"e1","sellerId":"acme","sku":"MU`:                                       ledger.Malformed,
		`{"orderId":"o1","lines":[{"sellerId":"acme","sku":"MUG","quantity":0}]` + dated:    ledger.Invalid,
		`{"orderId":"o1","lines":[{"sellerId":"\u0061cme","sku":"MUG","quantity":1}]` + `}`: ledger.Invalid,
	} {
		_, got := rejectionOf(t, f, inputRecord([]byte(value)))
		require.Equal(t, ledger.Rejection{
			V: ledger.RejectionVersion, Reason: reason, Detail: erasedDetail,
			Source: ledger.Source{Partition: 6, Offset: 41}, RejectedAt: noon,
		}, got, value)
	}

	_, other := rejectionOf(t, f, inputRecord([]byte(`{"eventId":"e1","sellerId":"acmeline","sku":"MUG"}`)))
	require.Equal(t, "acmeline", other.SellerID)
	require.NotEmpty(t, other.Original)
}

func TestARejectionKeepsNoKeyWithAnErasedSellersName(t *testing.T) {
	f := newFlowWithout(t, "acme")
	endsInHalfAName := strings.Repeat("x", maxKeyBytes-3) + "acme"
	for key, want := range map[string]string{
		"acme:MUG": "", "%61cme:MUG": "", "\x00HacmeMUG": "", endsInHalfAName: "", "bolt:NUT": "bolt:NUT",
	} {
		r := inputRecord([]byte("junk"))
		r.Key = []byte(key)
		_, rejection := rejectionOf(t, f, r)
		require.Equal(t, want, string(rejection.Key))
	}
}

func TestTheLoopTopicGetsNoErasedSellersName(t *testing.T) {
	f := newFlowWithout(t, "acme")
	sent := SentRecord(f, &engine.Item{Delivery: ledger.Delivery{Event: sale}})
	require.Equal(t, mugOwner, sent.Partition)
	require.NotContains(t, string(sent.Key)+string(sent.Value), "acme")
	sent.Offset = 7
	_, rejection := rejectionOf(t, f, &sent)
	require.Equal(t, ledger.Erased, rejection.Reason)
	require.Equal(t, ledger.SentAt(7), rejection.Source)

	kept := ledger.OrderLine{SellerID: "bolt", SKU: "NUT", Quantity: 1}
	order := &ledger.OrderRequest{
		OrderID: "o1", EventTime: noon, Lines: []ledger.OrderLine{{SellerID: "acme", SKU: "MUG", Quantity: 2}, kept},
	}
	key, item := read(f, inputRecord(codec.AppendOrder(nil, order)))
	for _, r := range []kafka.Record{Forward(f, &item, []byte(key)), SentRecord(f, &engine.Item{Order: order})} {
		require.NotContains(t, string(r.Value), "acme")
		_, item := read(f, &r)
		require.Nil(t, item.Fault)
		require.Equal(t, []ledger.OrderLine{kept, ledger.ErasedLine}, item.Order.Lines)
	}
}

func TestEachImportedOrderHasItsOwnRejection(t *testing.T) {
	f := newFlowWithout(t, "acme")
	keyOf := func(orderID string) string {
		item := engine.Item{Order: &ledger.OrderRequest{OrderID: orderID}}
		item.Source = ledger.ImportedSource
		return string(Reject(f, RecordAt(f, 0, item.Place), &item, erasedFault, noon).Key)
	}
	require.NotEqual(t, keyOf("o1"), keyOf("o2"))
}
