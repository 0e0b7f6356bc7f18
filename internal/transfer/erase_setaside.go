package transfer

import (
	"encoding/json"
	"time"

	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/internal/chronicle"
	"github.com/stockledger/stockledger/internal/evidence"
)

// A record is set aside by its hash, and an erasure changes that of an order's record. Without a
// second SetAside, a fault that an operator has looked into would come back in the new flow.

// hasSetAsideBeyond reports whether the dossier has set a record aside that another has not.
func (d *dossier) hasSetAsideBeyond(other *dossier) bool {
	for hash := range d.setAside {
		if !other.setAside[hash] {
			return true
		}
	}
	return false
}

// setAsideAgain is given a record as the source has it.
func (e *exporter) setAsideAgain(r *chronicle.Record) error {
	if r.IsEntry() || !e.dossier.isSetAside(r) {
		return nil
	}
	order := r.Order.OrderRecord
	if !order.Erase(e.erasing.Has) {
		return nil
	}
	hash := evidence.RecordHash(codec.AppendOrderRecord(nil, &order))
	if e.dossier.setAside[hash] {
		return nil
	}
	e.dossier.setAside[hash] = true
	aside := evidence.SetAside{
		V: evidence.Version, Type: evidence.TypeSetAside, ID: "set-aside-erased-" + hash,
		Counted: true, Records: []string{hash}, RunBy: evidence.WhoAmI(), At: time.Now().UTC(),
		Reason: "it was set aside before an erasure changed it",
	}
	value, _ := json.Marshal(aside) // its time has a year of four digits
	return e.addEvidence(aside.ID, value)
}
