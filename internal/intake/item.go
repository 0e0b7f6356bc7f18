package intake

import (
	"encoding/json"
	"iter"
	"slices"
	"strings"

	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/internal/engine"
	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/ledger"
)

// Decode reads the one event in a forwarded copy of a record, or in a record of a flow without Mapping.Each.
func Decode(decoder *codec.Decoder, r *kafka.Record, e *ledger.Event) *ledger.Fault {
	if fault := translationFault(r); fault != nil {
		*e = ledger.Event{}
		return fault
	}
	return decoder.DecodeInto(e, r.Value, headersOf(decoder, r))
}

// Events reads each event of an input record into e, as codec.Decoder.Events does.
func Events(decoder *codec.Decoder, r *kafka.Record, e *ledger.Event) iter.Seq[*ledger.Fault] {
	return func(yield func(*ledger.Fault) bool) { eachEvent(decoder, r, e, yield) }
}

func eachEvent(decoder *codec.Decoder, r *kafka.Record, e *ledger.Event, yield func(*ledger.Fault) bool) {
	if fault := translationFault(r); fault != nil {
		*e = ledger.Event{}
		yield(fault)
		return
	}
	decoder.Events(e, r.Value, headersOf(decoder, r))(yield)
}

func headersOf(decoder *codec.Decoder, r *kafka.Record) codec.Headers {
	h := codec.Headers{Offset: r.Offset}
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
		case outboxIDHeader:
			h.OutboxID = header.Value
		case translatedHeader:
			h.Translated, h.IsProtobuf = true, string(header.Value) == protobufForm
		}
	}
	if decoder.HasConditions() {
		h.Named = func(name string) []byte { return lastHeader(r, name) }
	}
	return h
}

func lastHeader(r *kafka.Record, key string) []byte {
	for i := len(r.Headers) - 1; i >= 0; i-- {
		if r.Headers[i].Key == key {
			return r.Headers[i].Value
		}
	}
	return nil
}

// Read makes an item of each event in a record of the input or the loop topic, and yields its key, which
// may share the record's memory. It yields at least once, and only the input has more than one event in a
// record. An input record must have been through a Translator. See IsSteps for the records that it is not for.
func Read(f *flow.Flow, r *kafka.Record, item *engine.Item) iter.Seq[[]byte] {
	return func(yield func(key []byte) bool) { readItems(f, r, item, yield) }
}

// ReadFirst is Read for a caller that needs only a record's first item.
func ReadFirst(f *flow.Flow, r *kafka.Record, item *engine.Item) (key []byte) {
	for key = range Read(f, r, item) {
		break
	}
	return key
}

func readItems(f *flow.Flow, r *kafka.Record, item *engine.Item, yield func(key []byte) bool) {
	if r.Topic != f.Input {
		yield(ReadLoop(f, r, item))
		return
	}
	decoder := f.Decoder(ledger.Source{Partition: r.Partition, Offset: r.Offset})
	eachEvent(decoder, r, &item.Event, func(fault *ledger.Fault) bool { return yield(Complete(f, r, item, fault)) })
}

// Complete makes a whole item of one whose Event has been read by Events, and returns its key.
func Complete(f *flow.Flow, r *kafka.Record, item *engine.Item, fault *ledger.Fault) (key []byte) {
	event := item.Event
	begin(f, r, item)
	item.Event, item.Fault = event, fault
	key = identify(f, r, item, ledger.Source{Partition: r.Partition, Offset: r.Offset})
	return findOwner(f, item, key)
}

// ReadLoop is Read for a record of the loop topic.
func ReadLoop(f *flow.Flow, r *kafka.Record, item *engine.Item) (key []byte) {
	begin(f, r, item)
	if isRepair(r) {
		return findOwner(f, item, readRepair(r, item))
	}
	return findOwner(f, item, readForwarded(f, r, item))
}

func begin(f *flow.Flow, r *kafka.Record, item *engine.Item) {
	*item = engine.Item{Place: placeOf(f, r)}
	item.Arrival.Micros = item.Place.StampMillis * engine.MicrosPerMilli
}

// findOwner first takes the erased sellers out, and returns the key that is left.
func findOwner(f *flow.Flow, item *engine.Item, key []byte) []byte {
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

// identify gives an item that has its event or its fault a source and an id, or finds that it is an order.
func identify(f *flow.Flow, r *kafka.Record, item *engine.Item, source ledger.Source) (key []byte) {
	decoder := f.Decoder(source)
	item.Source = source
	item.Arrival.Lane = engine.Lane{Partition: source.Partition}
	item.Format = decoder.Format()
	item.BeforeUpgrade = f.PassedBeforeUpgrade(source)
	if item.Fault == codec.Ignored {
		item.Kind = engine.Ignored
		return nil
	}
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
	isOrder, fault := decoder.DecodeOrder(request, r.Value, headersOf(decoder, r))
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
	item.Fault = Decode(f.Decoder(source), r, &item.Event)
	key = identify(f, r, item, source)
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
			item.Fault = &ledger.Fault{Reason: knownReason(ledger.Reason(reason)), Detail: detail, ValidInFormat1: true}
		}
	}
	if f.Upgrade != nil {
		allowForUpgrade(f, r, item)
	}
	return key
}

// knownReason trusts no reason that this release does not know: reasons label metrics.
func knownReason(reason ledger.Reason) ledger.Reason {
	if !slices.Contains(ledger.Reasons, reason) {
		return ledger.Invalid
	}
	return reason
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
	if headersOf(f.PresentDecoder(), r).Plain && !item.Source.Sent() { // it has only the fields that format 1 read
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
