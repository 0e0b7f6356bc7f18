// Package items writes the engine's items as bytes, for Goka's messages and for parked
// items. No topic holds this form. It leaves out the key, and what only screening needs.
package items

import (
	"github.com/stockledger/stockledger/internal/engine"
	"github.com/stockledger/stockledger/internal/steps"
	"github.com/stockledger/stockledger/internal/store"
	"github.com/stockledger/stockledger/ledger"
)

// Append appends an item.
func Append(dst []byte, item *engine.Item) []byte {
	dst = append(dst, byte(item.Kind))
	switch item.Kind {
	case engine.Tick:
		dst = append(dst, byteOf(item.Time.HasStall))
		return store.AppendNumbers(dst, item.Time.HorizonMillis, item.Time.SettledMillis, int64(item.Time.MaxDue))
	case engine.Repair:
		dst = store.AppendNumbers(dst, item.Repair.Seq, item.Repair.Sum, item.Repair.Recorded)
		if held := item.Repair.Held; held != nil {
			dst = store.AppendNumbers(dst, 1, held.Sum, held.Recorded)
		} else {
			dst = store.AppendNumbers(dst, 0)
		}
		return store.AppendText(dst, item.Repair.ReplayID)
	case engine.Resume:
		return dst
	case engine.Overdue:
		dst = appendArrival(dst, item)
		dst = store.AppendText(store.AppendText(dst, item.Hold.ID), item.Hold.LocationID)
		return store.AppendText(store.AppendText(dst, item.Hold.Origin), item.Hold.OrderID)
	case engine.Order:
		return appendOrder(appendArrival(dst, item), item)
	case engine.Prepare, engine.Vote, engine.Settle, engine.Ask:
		return steps.Append(appendArrival(dst, item), item.Step)
	}
	return appendEvent(appendArrival(dst, item), item)
}

// Read undoes Append. The item's texts may share the value's memory, which must not change.
// If it is a step, that is put in the given place.
func Read(value store.Reader, item *engine.Item, step *engine.OrderStep) {
	*item = engine.Item{Kind: engine.Kind(value.Byte())}
	switch item.Kind {
	case engine.Tick:
		item.Time.HasStall = value.Byte() == 1
		item.Time.HorizonMillis = value.Number()
		item.Time.SettledMillis = value.Number()
		item.Time.MaxDue = int(value.Number())
	case engine.Repair:
		item.Repair.Seq = value.Number()
		item.Repair.Sum = value.Number()
		item.Repair.Recorded = value.Number()
		if hasHeld := value.Number() != 0; hasHeld {
			item.Repair.Held = &ledger.HeldRepair{Sum: value.Number(), Recorded: value.Number()}
		}
		item.Repair.ReplayID = value.Text()
	case engine.Resume:
	case engine.Overdue:
		readArrival(&value, item)
		item.Hold.ID = value.Text()
		item.Hold.LocationID = value.Text()
		item.Hold.Origin = value.Text()
		item.Hold.OrderID = value.Text()
	case engine.Order:
		readArrival(&value, item)
		readOrder(value, item)
	case engine.Prepare, engine.Vote, engine.Settle, engine.Ask:
		readArrival(&value, item)
		item.Step = step
		_, _ = steps.Read(store.SharedText(value), step) // it was checked when its record was read
	default:
		readArrival(&value, item)
		readEvent(value, item)
	}
}

func byteOf(flag bool) byte {
	if flag {
		return 1
	}
	return 0
}

func appendArrival(dst []byte, item *engine.Item) []byte {
	place, arrival := &item.Place, &item.Arrival
	dst = append(dst, byteOf(place.InLoop), byteOf(arrival.Lane.OfOrders))
	dst = store.AppendNumbers(dst, place.Offset, int64(place.Epoch), int64(arrival.Lane.Partition), arrival.ReadMillis)
	if arrival.Lane.OfOrders {
		dst = store.AppendNumbers(dst, int64(arrival.Lane.OrderOwner))
	}
	// The other times are usually close to this one.
	return store.AppendNumbers(dst, arrival.ReadMillis-place.StampMillis, arrival.ReadMillis*1000-arrival.Micros)
}

func readArrival(value *store.Reader, item *engine.Item) {
	place, arrival := &item.Place, &item.Arrival
	place.InLoop = value.Byte() == 1
	arrival.Lane.OfOrders = value.Byte() == 1
	place.Offset = value.Number()
	place.Epoch = int32(value.Number())
	arrival.Lane.Partition = int32(value.Number())
	arrival.ReadMillis = value.Number()
	if arrival.Lane.OfOrders {
		arrival.Lane.OrderOwner = int32(value.Number())
	}
	place.StampMillis = arrival.ReadMillis - value.Number()
	arrival.Micros = arrival.ReadMillis*1000 - value.Number()
}

func appendEvent(dst []byte, item *engine.Item) []byte {
	dst = append(dst, byte(item.Format), byteOf(item.BeforeUpgrade))
	dst = store.AppendNumbers(dst, int64(item.Source.Partition), item.Source.Offset)
	dst = append(dst, item.ID[:]...)
	dst = store.AppendText(dst, item.OrderID)
	return ledger.AppendFieldsBesideKey(dst, &item.Event, ledger.OperationOf(&item.Event).Fields())
}

func readEvent(value store.Reader, item *engine.Item) {
	item.Format = ledger.Format(value.Byte())
	item.BeforeUpgrade = value.Byte() == 1
	item.Source.Partition = int32(value.Number())
	item.Source.Offset = value.Number()
	item.ID = ledger.ID(value)
	value = value[len(item.ID):]
	item.OrderID = value.Text()
	ledger.ReadFields(store.SharedText(value), &item.Event)
}
