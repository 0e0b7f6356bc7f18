package intake

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/stockledger/stockledger/internal/engine"
	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/ledger"
)

// These limits keep a rejection under 16 KiB, even if every byte of its texts needs an escape.
const (
	maxOriginalBytes = 4 << 10
	maxDetailBytes   = 512
	maxKeyBytes      = 256
)

// Reject returns the rejection of a record that was read as item.
func Reject(f *flow.Flow, r *kafka.Record, item *engine.Item, fault *ledger.Fault, now time.Time) kafka.Record {
	original, truncated := originalOf(f, r, item)
	rejection := ledger.Rejection{
		V:          ledger.RejectionVersion,
		Reason:     fault.Reason,
		Detail:     fault.Detail[:min(len(fault.Detail), maxDetailBytes)],
		Source:     item.Source,
		SellerID:   item.SellerID,
		SKU:        item.SKU,
		EventID:    item.EventID,
		RejectedAt: now,
		Original:   original[:min(len(original), maxOriginalBytes)],
		Truncated:  truncated || len(original) > maxOriginalBytes,
	}
	if item.Order != nil {
		rejection.SellerID, rejection.SKU, rejection.EventID = "", "", item.Order.OrderID
	}
	rejection.Key, rejection.KeyTruncated = inputKeyOf(f, r, item)
	if mayTellOfErased(f.Erased(), r, item, &rejection) {
		rejection = ledger.Rejection{
			V: rejection.V, Reason: fault.Reason, Detail: erasedDetail, Source: item.Source, RejectedAt: now,
		}
	}
	value, _ := json.Marshal(rejection) // it has nothing that JSON cannot hold
	key := rejectionKey(f, r, item, rejection.EventID)
	return kafka.Record{Topic: f.Name.Rejected(), Partition: r.Partition % f.Partitions, Key: key, Value: value}
}

// RecordAt returns a record with no key or value, which is all that Reject needs for an item with no fault.
func RecordAt(f *flow.Flow, partition int32, place engine.Place) *kafka.Record {
	r := &kafka.Record{Topic: f.Input, Partition: partition, Offset: place.Offset}
	r.Timestamp = time.UnixMilli(place.StampMillis)
	if place.InLoop {
		r.Topic = f.Name.Loop()
	}
	return r
}

// originalOf leaves out the fields that are not read, which may be private.
func originalOf(f *flow.Flow, r *kafka.Record, item *engine.Item) (original []byte, truncated bool) {
	switch {
	case item.Fault == nil:
		return appendPlain(nil, item), false
	case item.Order != nil: // it has the fields that could be read
		return appendPlain(nil, item), true
	case item.Fault.Element > 0:
		return item.Fault.Excerpt, false
	}
	decoder := f.Decoder(item.Source)
	return decoder.Excerpt(r.Value, headersOf(decoder, r))
}

// inputKeyOf returns the key of an input record that could not be read, which may be all that says whose it is.
// A record that could be read may have been forwarded or parked without its key.
func inputKeyOf(f *flow.Flow, r *kafka.Record, item *engine.Item) (key []byte, truncated bool) {
	key, truncated = r.Key[:min(len(r.Key), maxKeyBytes)], len(r.Key) > maxKeyBytes
	if item.Fault == nil || r.Topic != f.Input || f.Erased().MayBeInKey(key, truncated) {
		return nil, false
	}
	return key, truncated
}

// rejectionKey is the identity of the rejected record, so that a rejection which is
// written again counts once. orderID is as much of an order's id as the rejection keeps.
func rejectionKey(f *flow.Flow, r *kafka.Record, item *engine.Item, orderID string) []byte {
	switch source := item.Source; {
	case source == ledger.ImportedSource: // only the order itself can be refused so, and only once
		return fmt.Appendf(nil, "imported:%s", orderID)
	case source.Sent() && item.Order != nil: // an order is refused at a later record than its own
		return fmt.Appendf(nil, "%s:%d:%d:%s", f.Name.Loop(), r.Partition, source.Offset, orderID)
	case source.Sent(): // a loop topic that is made anew has the same offsets again
		return fmt.Appendf(nil, "%s:%d:%d:%d", r.Topic, r.Partition, r.Offset, r.Timestamp.UnixMilli())
	case source == ledger.NoSource:
		return fmt.Appendf(nil, "%s:%d:%d", r.Topic, r.Partition, r.Offset)
	}
	key := fmt.Appendf(nil, "%s:%d:%d", f.InputID, item.Source.Partition, item.Source.Offset)
	if f.PresentDecoder().HasEach() {
		key = appendElement(key, item)
	}
	return key
}

// appendElement tells apart the rejections of one record's elements. An event
// that was forwarded no longer has its number, but no other element has its identity.
func appendElement(key []byte, item *engine.Item) []byte {
	if item.Fault != nil {
		return fmt.Appendf(key, ":%d", item.Fault.Element)
	}
	return fmt.Appendf(key, ":%x", ledger.NewID(ledger.Key(item.LocationID, item.Origin), string(item.ID[:])))
}
