package replay

import (
	"context"
	"encoding/binary"
	"fmt"
	"strconv"
	"time"

	"github.com/stockledger/stockledger/ledger"
)

// checkHoldEffect checks all that an entry does to a hold and that needs no other entry.
func checkHoldEffect(e *appliedEntry) string {
	named, _ := e.NamedHold()
	var isRight bool
	switch e.operation {
	case ledger.Hold:
		isRight = e.HoldID == e.EventID && e.HeldDelta == *e.HoldQuantity && e.HeldDelta > 0
	case ledger.Extend:
		isRight = e.HoldID == named.ID && e.HeldDelta == 0
	case ledger.Confirm, ledger.Release:
		isRight = e.HoldID == named.ID && e.HeldDelta < 0
	case nil:
		isRight = e.HoldID != "" && e.HeldDelta < 0
	default:
		isRight = e.HoldID == "" && e.HeldDelta == 0
	}
	switch {
	case !isRight:
		return fmt.Sprintf("it changes hold %q by %d, which is not what its operation does", e.HoldID, e.HeldDelta)
	case e.operation == ledger.Confirm && e.Moved() < e.HeldDelta:
		return fmt.Sprintf("it takes %d from a hold of %d", -e.Moved(), -e.HeldDelta)
	case e.OrderID != "": // the order says when its lines expire
		return ""
	case e.operation == ledger.Hold || e.operation == ledger.Extend:
		return checkExpiresAt(e)
	}
	return ""
}

func checkExpiresAt(e *appliedEntry) string {
	seconds := int64(ledger.DefaultHoldSeconds)
	if e.HoldSeconds != nil {
		seconds = *e.HoldSeconds
	}
	if e.ExpiresAt.UnixMilli() == e.AcceptedAt.UnixMilli()+seconds*1000 {
		return ""
	}
	return fmt.Sprintf("its expiresAt is not %d seconds after its acceptance", seconds)
}

// A holdMark is what the join of a hold's entries needs of one of them.
type holdMark struct {
	hold      ledger.ID
	at        location
	heldDelta int64
	// expiresMillis is set if the entry gives the hold its time, and expiredMillis if it ends the hold by that time.
	expiresMillis, expiredMillis int64
}

const (
	holdMarkBytes = 16 + 4*8
	// openHoldBytes is the memory that the join needs for each open hold.
	openHoldBytes = 128
)

func (m *holdMark) appendTo(b []byte) []byte {
	b = append(b, m.hold[:]...)
	for _, number := range [...]int64{int64(m.at), m.heldDelta, m.expiresMillis, m.expiredMillis} {
		b = binary.LittleEndian.AppendUint64(b, uint64(number))
	}
	return b
}

func readHoldMark(b []byte) holdMark {
	number := func(i int) int64 { return int64(binary.LittleEndian.Uint64(b[16+8*i:])) }
	return holdMark{
		hold: ledger.ID(b), at: location(number(0)), heldDelta: number(1),
		expiresMillis: number(2), expiredMillis: number(3),
	}
}

// idOf returns an ID that stands for some texts under a key.
func idOf(key string, texts ...string) ledger.ID {
	joined := make([]byte, 0, 128)
	for _, text := range texts {
		joined = strconv.AppendInt(joined, int64(len(text)), 10)
		joined = append(append(joined, ':'), text...)
	}
	return ledger.NewID(key, string(joined))
}

// markHold spills the entry, because even one key can have more open holds than fit in memory.
func (h *history) markHold(e *appliedEntry) error {
	m := holdMark{
		hold: idOf(string(e.RecordKey), e.HoldID, e.LocationID, e.Origin, e.OrderID),
		at:   locate(h.span.Partition, e.Offset), heldDelta: e.HeldDelta,
	}
	switch {
	case e.OrderID != "":
	case e.operation == nil:
		m.expiredMillis = e.AcceptedAt.UnixMilli()
	case !e.ExpiresAt.IsZero():
		m.expiresMillis = e.ExpiresAt.UnixMilli()
	}
	load := 0
	if m.heldDelta > 0 {
		load = openHoldBytes
	}
	return h.byHold.add(hashOfID(m.hold), m.appendTo(make([]byte, 0, holdMarkBytes)), load)
}

// openHolds are those of one part of the spill, after the entries that have been read.
type openHolds map[ledger.ID]openHold

type openHold struct{ quantity, expiresMillis int64 }

// joinHolds follows each hold from its opening to its end. If none is at fault,
// what each key has held is the sum of its open holds, after every entry.
func (in *inspection) joinHolds(ctx context.Context) error {
	parts := in.spills.byHold.parts()
	return in.inParallel(ctx, len(parts), func(ctx context.Context, i int) error {
		open := openHolds{}
		return in.spills.byHold.each(parts[i], func(record []byte) error {
			m := readHoldMark(record)
			detail := open.check(&m)
			open.apply(&m)
			return in.failEntry(ctx, CheckHolds, m.at, detail)
		})
	})
}

func (open openHolds) check(m *holdMark) string {
	hold, isOpen := open[m.hold]
	opens, ends := m.heldDelta > 0, m.heldDelta < 0
	switch {
	case opens && isOpen:
		return "it opens a hold that is open already"
	case !opens && !isOpen:
		return "its hold is not open: it has ended, or was never made"
	case ends && -m.heldDelta != hold.quantity:
		return fmt.Sprintf("it frees %d of a hold of %d", -m.heldDelta, hold.quantity)
	case m.expiredMillis != 0 && m.expiredMillis < hold.expiresMillis:
		early := time.Duration(hold.expiresMillis-m.expiredMillis) * time.Millisecond
		return fmt.Sprintf("it expires a hold %s before its time", early)
	}
	return ""
}

// apply does what ledger.Apply does, also with an entry that is at fault, so that no later one is blamed for it.
func (open openHolds) apply(m *holdMark) {
	hold, isOpen := open[m.hold]
	switch {
	case m.heldDelta > 0:
		hold = openHold{}
	case !isOpen:
		return
	}
	hold.quantity += m.heldDelta
	if m.expiresMillis != 0 {
		hold.expiresMillis = m.expiresMillis
	}
	open[m.hold] = hold
	if hold.quantity <= 0 {
		delete(open, m.hold)
	}
}
