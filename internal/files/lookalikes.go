package files

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/ledger"
)

var deltaQuantity = codec.FieldOf(ledger.FieldDeltaQuantity)

// unmistakable are the optional fields whose names mean the same in any program's export.
var unmistakable = []codec.Field{
	deltaQuantity, locationID, codec.FieldOf(ledger.FieldReference), codec.SchemaVersion,
}

// lookalikes returns the optional fields that are found only by a loose spelling, in a column that may mean
// something else: an export's "Min Quantity" is a reorder level, and its "Origin" a country.
func (r *Reader) lookalikes(h *Header) (fields []codec.Field) {
	isFoundUnmapped := func(f codec.Field) bool { return h.columns[f] >= 0 && !r.decoder.IsMapped(f) }
	hasOwnDelta := isFoundUnmapped(deltaQuantity)
	isMadeForUs := hasOwnDelta || isFoundUnmapped(codec.EventTime) && !r.mapsAnOperation()
	for f := range codec.FieldCount {
		if !isFoundUnmapped(f) || f.Declared().Required || slices.Contains(unmistakable, f) {
			continue
		}
		name := cleanCell(h.names[h.columns[f]])
		isIdentifier := name == strings.ToLower(name) && !strings.Contains(name, " ")
		// Beside an adjustment, another operation's cell makes the row bad. These would change it in silence.
		changesAdjustment := slices.Contains(ledger.Adjust.Fields(), f.Declared())
		if name == f.String() || isMadeForUs && isIdentifier || hasOwnDelta && !changesAdjustment {
			continue
		}
		fields = append(fields, f)
	}
	return fields
}

func (r *Reader) mapsAnOperation() bool {
	for f := range codec.FieldCount {
		if isOperation(f) && r.decoder.IsMapped(f) {
			return true
		}
	}
	return false
}

func (r *Reader) refuseLookalikes(h *Header) error {
	var refusals []error
	for _, f := range r.lookalikes(h) {
		name := cleanCell(h.names[h.columns[f]])
		const doubt = "line %d: the column %q may not mean what %s does: read it with %s, or leave it unread with %s"
		read, unread := FieldFlag(f.Declared(), name), FieldFlag(f.Declared(), "")
		refusals = append(refusals, fmt.Errorf(doubt, h.line, name, f, read, unread))
	}
	return errors.Join(refusals...)
}
