package codec

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"strconv"

	"github.com/stockledger/stockledger/ledger"
)

// DeriveID returns the id of an event that has none. occurrence counts the
// identical rows of one file and location from 1, and is 1 for a record on a topic.
//
// This recipe is a stored format: a change would count old events again. That
// is why it names its fields, and does not follow ledger.Fields. It leaves out
// locationId and origin, so that a producer who starts to send them keeps its ids.
func DeriveID(e *ledger.Event, occurrence int64) string {
	minimum := ""
	if e.MinQuantity != nil {
		minimum = strconv.FormatInt(*e.MinQuantity, 10)
	}
	netstrings := make([]byte, 0, 256)
	for _, part := range [...]string{
		e.SellerID,
		e.SKU,
		strconv.FormatInt(e.DeltaQuantity, 10),
		strconv.FormatInt(e.EventTime.UnixMilli(), 10),
		minimum,
		e.Reference,
		strconv.FormatInt(occurrence, 10),
	} {
		netstrings = appendNetstring(netstrings, part)
	}
	for _, f := range derivedOperationFields {
		if f.IsSet(e) {
			netstrings = appendNetstring(appendNetstring(netstrings, f.Name), textOf(f, e))
		}
	}
	sum := sha256.Sum256(netstrings)
	return hex.EncodeToString(sum[:])
}

// derivedOperationFields follow the occurrence. An adjustment has none of them.
var derivedOperationFields = []*ledger.Field{
	ledger.FieldCountedQuantity, ledger.FieldExpectedSeq, ledger.FieldTransferQuantity, ledger.FieldToLocationID,
	ledger.FieldHoldQuantity, ledger.FieldExtends, ledger.FieldHoldSeconds, ledger.FieldConfirms,
	ledger.FieldConfirmQuantity, ledger.FieldReleases, ledger.FieldReverses,
}

func textOf(f *ledger.Field, e *ledger.Event) string {
	if f.IsNumber() {
		return strconv.FormatInt(f.GetNumber(e), 10)
	}
	return *f.Text(e)
}

func appendNetstring(dst []byte, text string) []byte {
	dst = strconv.AppendInt(dst, int64(len(text)), 10)
	return append(append(append(dst, ':'), text...), ',')
}

// DeriveID returns the id of the event that was built from r. In an upgraded
// flow it is the one that format 1 gives.
func (r *Raw) DeriveID(e *ledger.Event, occurrence int64) string {
	return DeriveID(cmp.Or(r.byFormat1, e), occurrence)
}
