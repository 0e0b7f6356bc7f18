package view

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/stockledger/stockledger/internal/documents"
	"github.com/stockledger/stockledger/ledger"
)

// A RejectionQuery selects rejections. The zero query selects all.
type RejectionQuery struct {
	SellerID, SKU string
	// EventID needs SellerID and SKU.
	EventID string
	Reason  ledger.Reason
	Paging
}

// term names the shortest list that holds all that the query selects.
func (q RejectionQuery) term() string {
	if q.SellerID != "" || q.SKU != "" {
		q.Reason = ""
	}
	return fmt.Sprintf("%q %q %q %q", q.SellerID, q.SKU, q.EventID, q.Reason)
}

func indexRejection(document *documents.Document) error {
	var r ledger.Rejection
	if json.Unmarshal(document.Value, &r) != nil || r.V != ledger.RejectionVersion {
		return fmt.Errorf("it is not a version %d rejection", ledger.RejectionVersion)
	}
	document.Time, document.Label = r.RejectedAt, string(r.Reason)
	for _, q := range []RejectionQuery{
		{},
		{Reason: r.Reason},
		{SellerID: r.SellerID},
		{SKU: r.SKU},
		{SellerID: r.SellerID, SKU: r.SKU},
		{SellerID: r.SellerID, SKU: r.SKU, EventID: r.EventID},
	} {
		document.Terms = append(document.Terms, q.term())
	}
	return nil
}

// Rejections returns a page of rejections, newest first and each once, and the
// next page's cursor.
func (v *View) Rejections(ctx context.Context, q RejectionQuery) ([]ledger.Rejection, string, error) {
	query := documents.Query{Term: q.term(), Label: string(q.Reason)}
	values, next, err := v.listDocuments(ctx, rejectionsOf, query, q.Paging)
	if err != nil {
		return nil, "", err
	}
	items := make([]ledger.Rejection, len(values))
	for i, value := range values {
		if err := json.Unmarshal(value, &items[i]); err != nil {
			return nil, "", err
		}
	}
	return items, next, nil
}
