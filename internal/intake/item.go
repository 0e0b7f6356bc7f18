package intake

import (
	"encoding/json"

	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/internal/engine"
	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/ledger"
)

// Decode reads the event in an input record, or in a forwarded copy of one.
func Decode(decoder *codec.Decoder, r *kafka.Record, e *ledger.Event) *ledger.Fault {
	var h codec.Headers
	for _, header := range r.Headers {
		switch header.Key {
		case plainHeader:
			h.Plain = true
		case idHeader:
			h.ID = header.Value
		case timeHeader:
			h.Time = header.Value
		}
	}
	return decoder.DecodeInto(e, r.Value, h)
}

// Read makes an item of a record of the input or the loop topic, and returns its
// ledger key, which may share the record's memory.
func Read(f *flow.Flow, r *kafka.Record, item *engine.Item) (key []byte) {
	*item = engine.Item{}
	switch {
	case r.Topic == f.Input:
		key = readEvent(f, r, item, ledger.Source{Partition: r.Partition, Offset: r.Offset})
	case isRepair(r):
		key = readRepair(r, item)
	default:
		key = readForwarded(f, r, item)
	}
	item.Owner = ledger.Owner(key, f.Partitions)
	return key
}

func readEvent(f *flow.Flow, r *kafka.Record, item *engine.Item, source ledger.Source) (key []byte) {
	decoder := f.Decoder(source)
	item.Source = source
	item.Format = decoder.Format()
	item.BeforeUpgrade = f.PassedBeforeUpgrade(source)
	item.Fault = Decode(decoder, r, &item.Event)
	key = r.Key
	if string(ledger.AppendKey(make([]byte, 0, 96), item.SellerID, item.SKU)) != string(key) {
		key = ledger.AppendKey(make([]byte, 0, len(item.SellerID)+1+len(item.SKU)), item.SellerID, item.SKU)
	}
	item.ID = ledger.NewID(string(key), item.EventID)
	return key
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
	if f.PendingAtUpgrade(r.Partition, r.Offset) { // its source was passed, but it was never decided
		item.BeforeUpgrade = false
	}
	return key
}

func readRepair(r *kafka.Record, item *engine.Item) (key []byte) {
	item.Kind = engine.Repair
	item.Source = ledger.NoSource
	err := json.Unmarshal(r.Value, &item.Repair)
	if err != nil || item.Repair.V != ledger.RepairVersion || len(item.Repair.ReplayID) > ledger.MaxTextBytes {
		const detail = "this repair command is not one that this release can read"
		item.Fault = ledger.Faultf(ledger.UnsupportedVersion, detail)
	}
	return r.Key
}
