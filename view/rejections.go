package view

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/go-faster/jx"

	"github.com/stockledger/stockledger/internal/changelog"
	"github.com/stockledger/stockledger/internal/documents"
	"github.com/stockledger/stockledger/ledger"
)

// A RejectionQuery selects rejections. The zero query selects all. A rejected order
// is selected by the seller and SKU of any line that its Original has.
type RejectionQuery struct {
	SellerID, SKU string
	// EventID is that of an event or of an order.
	EventID string
	Reason  ledger.Reason
	// Unattributed selects the rejections that no SellerID does, because none could be read.
	Unattributed bool
	Paging
	// ofOneEvent asks for the very SellerID, SKU and EventID of a rejection, and so for no order by its lines.
	// That is quick however many SKUs have the id.
	ofOneEvent bool
	// imported, if set, selects either the rejections of earlier flows or this flow's own.
	imported *bool
}

// The terms that a rejection is listed under. Each costs time and disk, so the other filters go by its label.

func reasonTerm(reason ledger.Reason) string { return "r" + string(reason) }
func sellerTerm(sellerID string) string      { return "s" + sellerID }
func skuTerm(sku string) string              { return "k" + sku }
func idTerm(eventID string) string           { return "i" + eventID }

const unattributedTerm = "u"

func eventTerm(sellerID, sku, eventID string) string {
	return "e" + sellerID + "\xff" + sku + "\xff" + eventID // no UTF-8 text has that byte
}

// importedMark begins the label, and ends the key, of an earlier flow's rejection. No UTF-8 text has that byte.
const importedMark = "\xfe"

func rejectionLabel(reason ledger.Reason, sellerID string) string {
	return string(reason) + "\xff" + sellerID
}

// term names the shortest list that holds all that the query selects.
func (q RejectionQuery) term() string {
	switch {
	case q.ofOneEvent:
		return eventTerm(q.SellerID, q.SKU, q.EventID)
	case q.EventID != "":
		return idTerm(q.EventID)
	case q.SKU != "":
		return skuTerm(q.SKU)
	case q.SellerID != "":
		return sellerTerm(q.SellerID)
	case q.Unattributed:
		return unattributedTerm
	case q.Reason != "":
		return reasonTerm(q.Reason)
	}
	return ""
}

// mayMatch lets a label with no seller pass, since an order's sellers are only in its lines.
func (q RejectionQuery) mayMatch(label []byte) bool {
	label, isImported := bytes.CutPrefix(label, []byte(importedMark))
	if q.imported != nil && *q.imported != isImported {
		return false
	}
	reason, sellerID, _ := bytes.Cut(label, []byte{0xff})
	if q.Reason != "" && string(reason) != string(q.Reason) {
		return false
	}
	return len(sellerID) == 0 || !q.Unattributed && (q.SellerID == "" || string(sellerID) == q.SellerID)
}

// matchesSellerAndSKU settles what mayMatch leaves open.
func (q RejectionQuery) matchesSellerAndSKU(r *ledger.Rejection) bool {
	subjects := subjectsOf(r)
	if q.Unattributed && namesASeller(subjects) {
		return false
	}
	return slices.ContainsFunc(subjects, func(s subject) bool {
		return (q.SellerID == "" || s.sellerID == q.SellerID) && (q.SKU == "" || s.sku == q.SKU)
	})
}

func indexRejection(document *documents.Document) error {
	r, err := decodeRejectionHead(document.Record.Value)
	if err != nil || r.V != ledger.RejectionVersion {
		return fmt.Errorf("it is not a version %d rejection", ledger.RejectionVersion)
	}
	// An input that was cut short gives its offsets, and so the record's key, to other events.
	event := eventTerm(r.SellerID, r.SKU, r.EventID)
	document.Key += event
	document.Time, document.Label = r.RejectedAt, rejectionLabel(r.Reason, r.SellerID)
	if changelog.IsImported(document.Record) { // this flow's input may have another record at its source
		document.Key += importedMark
		document.Label = importedMark + document.Label
	}
	document.Terms = append(make([]string, 0, 5), reasonTerm(r.Reason))
	subjects := subjectsOf(&r)
	if !namesASeller(subjects) {
		document.Terms = append(document.Terms, unattributedTerm)
	}
	for _, s := range subjects {
		if s.sellerID != "" {
			document.Terms = append(document.Terms, sellerTerm(s.sellerID))
		}
		if s.sku != "" {
			document.Terms = append(document.Terms, skuTerm(s.sku))
		}
	}
	if r.EventID != "" {
		document.Terms = append(document.Terms, event, idTerm(r.EventID))
	}
	slices.Sort(document.Terms)
	document.Terms = slices.Compact(document.Terms)
	return nil
}

// decodeRejectionHead reads the fields that are indexed, several times as fast as encoding/json.
func decodeRejectionHead(value []byte) (r ledger.Rejection, err error) {
	err = jx.DecodeBytes(value).ObjBytes(func(j *jx.Decoder, key []byte) (err error) {
		var text []byte
		switch string(key) {
		case "v":
			r.V, err = j.Int()
		case "sellerId":
			r.SellerID, err = j.Str()
		case "sku":
			r.SKU, err = j.Str()
		case "eventId":
			r.EventID, err = j.Str()
		case "reason":
			text, err = j.StrBytes()
			r.Reason = ledger.Reason(text)
		case "original":
			if !mayBeOfOrder(&r) { // the fields that say so come first
				return j.Skip()
			}
			r.Original, err = j.Base64()
		case "rejectedAt":
			text, _ = j.StrBytes() // no text is no time either
			err = r.RejectedAt.UnmarshalText(text)
		default:
			err = j.Skip()
		}
		return err
	})
	return r, err
}

// Rejections returns a page of rejections, newest first and each once, and the
// next page's cursor.
func (v *View) Rejections(ctx context.Context, q RejectionQuery) ([]ledger.Rejection, string, error) {
	q.SellerID, q.SKU, q.EventID = v.Canonical(q.SellerID), v.Canonical(q.SKU), v.Canonical(q.EventID)
	for {
		items, next, err := v.readRejections(ctx, q)
		if err != nil || len(items) > 0 || next == "" {
			return items, next, err
		}
		q.Cursor = next
	}
}

// readRejections returns a page that may be short or empty, though more follow.
func (v *View) readRejections(ctx context.Context, q RejectionQuery) ([]ledger.Rejection, string, error) {
	query := documents.Query{Term: q.term(), Matches: q.mayMatch}
	values, next, err := v.listDocuments(ctx, rejectionsOf, query, q.Paging)
	if err != nil {
		return nil, "", err
	}
	items := make([]ledger.Rejection, 0, len(values))
	for _, value := range values {
		var r ledger.Rejection
		if json.Unmarshal(value, &r) != nil { // it is a stranger's record with a rejection's head
			continue
		}
		if q.matchesSellerAndSKU(&r) {
			items = append(items, r)
		}
	}
	return items, next, nil
}
