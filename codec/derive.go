package codec

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"strconv"

	"github.com/stockledger/stockledger/ledger"
)

// DeriveID returns the id of an event that has none. occurrence counts the
// identical rows of one file from 1, and is 1 for a record on a topic.
//
// This recipe is a stored format: a change would count old events again. That
// is why it names its fields, and does not follow ledger.Fields.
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
		netstrings = strconv.AppendInt(netstrings, int64(len(part)), 10)
		netstrings = append(netstrings, ':')
		netstrings = append(netstrings, part...)
		netstrings = append(netstrings, ',')
	}
	sum := sha256.Sum256(netstrings)
	return hex.EncodeToString(sum[:])
}

// DeriveID returns the id of the event that was built from r. In an upgraded
// flow it is the one that format 1 gives.
func (r *Raw) DeriveID(e *ledger.Event, occurrence int64) string {
	return DeriveID(cmp.Or(r.byFormat1, e), occurrence)
}
