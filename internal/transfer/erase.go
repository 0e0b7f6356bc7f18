package transfer

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/go-faster/jx"

	"github.com/stockledger/stockledger/internal/archive"
	"github.com/stockledger/stockledger/internal/checkpoint"
	"github.com/stockledger/stockledger/internal/chronicle"
	"github.com/stockledger/stockledger/internal/erasure"
	"github.com/stockledger/stockledger/internal/evidence"
	"github.com/stockledger/stockledger/internal/refusal"
	"github.com/stockledger/stockledger/ledger"
)

// chooseErased settles whom the export leaves out. That cannot change once it has files.
func (e *exporter) chooseErased() error {
	before := e.source.flow.Erased()
	asked := before
	for _, sellerID := range e.ExcludeSellers {
		asked = asked.With(e.source.flow.Rules().Canonical(sellerID))
	}
	e.next.Erased = asked
	if e.folder.Run > 0 {
		e.next.Erased = e.folder.Erased
	}
	if len(asked.Without(e.next.Erased)) > 0 {
		const wayOut = "Export to a new folder, and then delete this one"
		return refusal.New(wayOut, "%s already has the seller that is to be left out", e.Dir)
	}
	e.erasing = e.next.Erased.Without(before)
	return nil
}

// checkErasedFound refuses a name that was mistyped, which would leave the seller in the export.
func (e *exporter) checkErasedFound() error {
	for _, sellerID := range e.ExcludeSellers {
		sellerID = e.source.flow.Rules().Canonical(sellerID)
		if e.folder.Run == 0 && e.erasing.Has(sellerID) && !e.sellersFound[sellerID] {
			return refusal.New("Check its spelling and case", "the ledger has nothing of a seller %q", sellerID)
		}
	}
	return nil
}

func (e *exporter) noteErased(sellerID string) {
	if !e.sellersFound[sellerID] {
		e.sellersFound[strings.Clone(sellerID)] = true // the name shares a record's memory
	}
}

// addReceipts lets the checkpoints so far be verified without the erased sellers' entries, and keeps
// set aside what was. That takes a reading of the whole history, unless an earlier run has done it all.
func (e *exporter) addReceipts(ctx context.Context) error {
	if len(e.erasing) == 0 {
		return nil
	}
	exported := newDossier()
	if err := errors.Join(exported.addExport(e.folder.Export), e.dossier.addExport(e.folder.Export)); err != nil {
		return err
	}
	cashier := checkpoint.NewCashier(&e.dossier.Stored, e.erasing, e.source.flow.Erased())
	if !cashier.HasWork() && !e.dossier.hasSetAsideBeyond(exported) {
		return nil
	}
	tally, err := chronicle.NewTally(e.memory())
	if err != nil {
		return err
	}
	defer tally.Close()
	walk := &chronicle.Walk{Tally: tally, Stray: e.checkStray, HasNoCause: e.dossier.isSetAside}
	walk.Take = func(r *chronicle.Record) error { return errors.Join(cashier.Add(r), e.setAsideAgain(r)) }
	if err := e.history.walk(ctx, e.Config, "hashing what is erased", walk, fromStart()); err != nil {
		return err
	}
	for _, receipt := range cashier.Receipts() {
		value, _ := json.Marshal(receipt) // it has only texts and numbers
		if err := e.addEvidence(receipt.ID, value); err != nil {
			return err
		}
	}
	return nil
}

func (e *exporter) addEvidence(id string, value []byte) error {
	return e.run.Add(archive.Log{Kind: archive.Evidence}, document{Key: id, Value: value}.line())
}

// rejectionWithoutErased returns a rejection, or nil if it is of an erased seller.
// Any other loses its key if that may have such a seller's name.
func (e *exporter) rejectionWithoutErased(value []byte) []byte {
	if len(e.erasing) == 0 {
		return value
	}
	var r ledger.Rejection
	isJunk := json.Unmarshal(value, &r) != nil
	switch {
	case isJunk && e.erasing.AreNamedIn(value), !isJunk && e.isOfErased(&r):
		return nil
	case isJunk || !e.erasing.MayBeInKey(r.Key, r.KeyTruncated):
		return value
	}
	r.Key, r.KeyTruncated = nil, false
	value, _ = json.Marshal(r) // it has been read from JSON
	return value
}

func (e *exporter) isOfErased(r *ledger.Rejection) bool {
	switch {
	case e.erasing.Has(r.SellerID):
		e.noteErased(r.SellerID)
		return true
	case r.SellerID != "":
		return false
	}
	return slices.ContainsFunc([][]byte{r.Key, r.Original, []byte(r.Detail)}, e.erasing.AreNamedIn)
}

// withoutErased returns a record of the evidence topic, or nil if it is a report that names an erased seller.
// An operator's decision stays, without its reason. So does the end of a revert that names one
// only in its examples, without those: its beginning alone would pass for a revert that was killed.
func withoutErased(value []byte, erased erasure.Sellers) []byte {
	var head struct{ Type, Reason string }
	if len(erased) == 0 {
		return value
	}
	_ = json.Unmarshal(value, &head) // junk is treated like a report
	haveNoNames := []string{
		evidence.TypeCheckpoint, evidence.TypeErasure, evidence.TypeImport, evidence.TypeLost, evidence.TypeRemade,
	}
	switch {
	case slices.Contains(haveNoNames, head.Type) || !namesAny(jx.DecodeBytes(value), erased):
		return value
	case head.Type == evidence.TypeRevert:
		value = withoutExamples(value)
		if namesAny(jx.DecodeBytes(value), erased) {
			return nil
		}
		return value
	case head.Type != evidence.TypeSetAside && head.Type != evidence.TypeSettlement:
		return nil
	}
	var fields map[string]json.RawMessage
	_ = json.Unmarshal(value, &fields) // it has been read as an object
	fields["reason"] = json.RawMessage(`"(erased)"`)
	value, _ = json.Marshal(fields)
	return value
}

// withoutExamples empties the examples in a revert's report.
func withoutExamples(report []byte) []byte {
	var fields map[string]json.RawMessage
	var groups []map[string]json.RawMessage
	if json.Unmarshal(report, &fields) != nil || json.Unmarshal(fields["groups"], &groups) != nil {
		return report
	}
	for _, group := range groups {
		if group != nil {
			group["examples"] = json.RawMessage("[]")
		}
	}
	fields["groups"], _ = json.Marshal(groups) // all of it was read from JSON
	report, _ = json.Marshal(fields)
	return report
}

// namesAny looks at the texts in a JSON value, where a seller may also be spelled as in a ledger key.
func namesAny(j *jx.Decoder, erased erasure.Sellers) (found bool) {
	inside := func(j *jx.Decoder) error {
		found = namesAny(j, erased) || found
		return nil
	}
	switch j.Next() {
	case jx.Object:
		_ = j.ObjBytes(func(j *jx.Decoder, _ []byte) error { return inside(j) })
	case jx.Array:
		_ = j.Arr(inside)
	case jx.String:
		text, _ := j.Str()
		sellerOfKey, _ := ledger.SplitKey(text)
		found = erased.AreNamedIn([]byte(text)) || erased.Has(sellerOfKey)
	default:
		_ = j.Skip()
	}
	return found
}
