package intake

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/internal/engine"
	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/ledger"
)

// Decode reads the event in an input record, or in a forwarded copy of one.
func Decode(decoder *codec.Decoder, r *kafka.Record, e *ledger.Event) *ledger.Fault {
	return decoder.DecodeInto(e, r.Value, headersOf(r))
}

func headersOf(r *kafka.Record) (h codec.Headers) {
	for _, header := range r.Headers {
		switch header.Key {
		case plainHeader:
			h.Plain = true
		case idHeader:
			h.ID = header.Value
		case timeHeader:
			h.Time = header.Value
		case originHeader:
			h.Source = header.Value
		}
	}
	return h
}

// Read makes an item of a record of the input or the loop topic, and returns its
// key, which may share the record's memory. See IsSteps for the records that it is not for.
func Read(f *flow.Flow, r *kafka.Record, item *engine.Item) (key []byte) {
	*item = engine.Item{Place: placeOf(f, r)}
	item.Arrival.Micros = item.Place.StampMillis * engine.MicrosPerMilli
	switch {
	case r.Topic == f.Input:
		key = readEvent(f, r, item, ledger.Source{Partition: r.Partition, Offset: r.Offset})
	case isRepair(r):
		key = readRepair(r, item)
	default:
		key = readForwarded(f, r, item)
	}
	if erased := f.Erased(); len(erased) > 0 {
		key = erase(erased, item, key)
	}
	if item.Kind == engine.Order {
		item.Owner = ledger.OrderOwner(item.Order.OrderID, f.Partitions)
	} else {
		item.Owner = ledger.Owner(key, f.Partitions)
	}
	return key
}

func placeOf(f *flow.Flow, r *kafka.Record) engine.Place {
	return engine.Place{
		InLoop: r.Topic != f.Input, Offset: r.Offset, Epoch: r.LeaderEpoch, StampMillis: r.Timestamp.UnixMilli(),
	}
}

func readEvent(f *flow.Flow, r *kafka.Record, item *engine.Item, source ledger.Source) (key []byte) {
	decoder := f.Decoder(source)
	item.Source = source
	item.Arrival.Lane = engine.Lane{Partition: source.Partition}
	item.Format = decoder.Format()
	item.BeforeUpgrade = f.PassedBeforeUpgrade(source)
	item.Fault = Decode(decoder, r, &item.Event)
	if item.Fault != nil && !item.Fault.ValidInFormat1 && readOrder(decoder, r, item) {
		return []byte(engine.OrderKey(item.Order.OrderID))
	}
	key = r.Key
	if string(ledger.AppendKey(make([]byte, 0, 96), item.SellerID, item.SKU)) != string(key) {
		key = ledger.AppendKey(make([]byte, 0, len(item.SellerID)+1+len(item.SKU)), item.SellerID, item.SKU)
	}
	item.ID = ledger.NewID(string(key), item.EventID)
	return key
}

// IsValidOrder reports whether a record that is no valid event would be decided as an order or an action.
func IsValidOrder(decoder *codec.Decoder, r *kafka.Record) bool {
	var item engine.Item
	return readOrder(decoder, r, &item) && item.Fault == nil
}

// readOrder reads a record that is no valid event as an order, and reports whether it is one.
func readOrder(decoder *codec.Decoder, r *kafka.Record, item *engine.Item) bool {
	request := new(ledger.OrderRequest)
	isOrder, fault := decoder.DecodeOrder(request, r.Value, headersOf(r))
	if isOrder {
		item.Kind, item.Order, item.Fault, item.Event = engine.Order, request, fault, ledger.Event{}
	}
	return isOrder
}

func readForwarded(f *flow.Flow, r *kafka.Record, item *engine.Item) (key []byte) {
	item.Kind = engine.Forwarded
	source, forwarded := ForwardedFrom(r)
	if !forwarded {
		item.Source = ledger.NoSource
		item.Fault = ledger.Faultf(ledger.Malformed, "this record in the loop topic was not written by stockledger")
		return r.Key
	}
	key = readEvent(f, r, item, source)
	if millis, isGiven := arrivalOf(r); isGiven {
		item.Arrival.Micros = millis * engine.MicrosPerMilli
	}
	if item.Kind == engine.Order {
		return key
	}
	for _, header := range r.Headers[1:] {
		switch header.Key {
		case earlierHeader:
			item.Kind = engine.Earlier
		case faultHeader:
			reason, detail, _ := strings.Cut(string(header.Value), ":")
			item.Fault = forwardedFault(ledger.Reason(reason), detail)
		}
	}
	if f.Upgrade != nil {
		allowForUpgrade(f, r, item)
	}
	return key
}

// forwardedFault trusts no reason that this release does not know: reasons label metrics.
func forwardedFault(reason ledger.Reason, detail string) *ledger.Fault {
	if !slices.Contains(ledger.Reasons, reason) {
		reason = ledger.Invalid
	}
	return &ledger.Fault{Reason: reason, Detail: detail, ValidInFormat1: true}
}

// allowForUpgrade marks a loop record that was written while the flow had format 1.
func allowForUpgrade(f *flow.Flow, r *kafka.Record, item *engine.Item) {
	switch {
	case f.PendingAtUpgrade(r.Partition, r.Offset): // it was never decided, even if its source was passed
		item.BeforeUpgrade = false
	case !f.LoopPassedBeforeUpgrade(r.Partition, r.Offset):
		return
	case item.Source.Sent():
		item.BeforeUpgrade = true
	}
	if headersOf(r).Plain && !item.Source.Sent() { // it has only the fields that format 1 read
		item.Format = ledger.Format1
	}
}

func readRepair(r *kafka.Record, item *engine.Item) (key []byte) {
	item.Kind = engine.Repair
	item.Source = ledger.NoSource
	err := json.Unmarshal(r.Value, &item.Repair)
	if err != nil || item.Repair.V != ledger.RepairVersion || len(item.Repair.ReplayID) > ledger.MaxTextBytes {
		const detail = "this repair command is not one that this release can read"
		item.Fault = ledger.Faultf(ledger.UnsupportedVersion, detail)
	}
	if len(r.Key) > ledger.MaxKeyBytes { // its stock record might be too large to write
		const detail = "this repair command has a key of %d bytes, which is longer than any ledger key"
		item.Fault = ledger.Faultf(ledger.Invalid, detail, len(r.Key))
	}
	return r.Key
}
