package replay

import (
	"github.com/stockledger/stockledger/internal/erasure"
	"github.com/stockledger/stockledger/ledger"
)

const namesErasedSeller = "(this text named a seller who has been erased)"

// hideErased keeps erased sellers out of the evidence, which Kafka holds for ever. The history has
// nothing of theirs, but a stray or a drifted copy can. A fault still says where its record is.
func (e *Evidence) hideErased(erased erasure.Sellers) {
	for i := range e.Checks {
		for j := range e.Checks[i].Faults {
			e.Checks[i].Faults[j].hideErased(erased)
		}
	}
	for i := range e.SetAside {
		if aside := &e.SetAside[i]; erased.AreNamedIn([]byte(aside.Reason)) {
			aside.Reason = namesErasedSeller
		}
	}
	for i := range e.Changes {
		change := &e.Changes[i]
		if erased.AreNamedIn([]byte(change.SellerID)) {
			change.SellerID, change.SKU = ledger.ErasedLine.SellerID, ledger.ErasedLine.SKU
		}
	}
}

func (f *Fault) hideErased(erased erasure.Sellers) {
	sellerID, _ := ledger.SplitKey(f.Key)
	if erased.AreNamedIn([]byte(sellerID)) {
		f.Key = ledger.ErasedLine.Key()
	}
	if erased.AreNamedIn([]byte(f.Detail)) {
		f.Detail = namesErasedSeller
	}
}
