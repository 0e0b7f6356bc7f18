package replay

import (
	"encoding/binary"

	"github.com/stockledger/stockledger/ledger"
)

// A location is a partition and an offset in one number.
type location uint64

const offsetBits = 48

func locate(partition int32, offset int64) location {
	return location(partition)<<offsetBits | location(offset)&(1<<offsetBits-1)
}

// canLocate reports whether a source could be a record's.
func canLocate(s ledger.Source) bool {
	l := locate(s.Partition, s.Offset)
	return l.partition() == s.Partition && l.offset() == s.Offset
}

func (l location) partition() int32 { return int32(l >> offsetBits) }
func (l location) offset() int64    { return int64(l & (1<<offsetBits - 1)) }

// A mark is what the join needs of an entry or of an input event.
type mark struct {
	id ledger.ID
	// content and core are hashes of the event's content, with and without its
	// optional fields. Only an upgraded flow needs core.
	content, core uint32
	source        location
	// at is an entry's location in the changelog.
	at    location
	flags markFlags
}

type markFlags uint16

const (
	isEntry markFlags = 1 << iota
	// byFormat1: the event was read by format 1.
	byFormat1

	// These are an entry's.
	counted
	refused
	// takesID: it is neither a conflict nor a correction.
	takesID
	outsideTransaction
	// noSource: it should name an input record, and does not.
	noSource
	// needsSource: the audit should find the input record that it names.
	needsSource
	sourceFound
	// ofRealEvent: it is the first entry of an event that the input holds, at its source or elsewhere.
	ofRealEvent
	// faulted: a check has named it.
	faulted

	// unprocessed is an input event's: the group has not passed it, so it needs no outcome.
	unprocessed
)

func (m *mark) is(flag markFlags) bool { return m.flags&flag != 0 }

func (m *mark) set(flag markFlags, on bool) {
	if on {
		m.flags |= flag
	}
}

func (in *inspection) newMark(key []byte, e *ledger.Event, source ledger.Source) mark {
	content := e.Content()
	m := mark{id: ledger.NewID(string(key), e.EventID), source: locate(source.Partition, source.Offset)}
	m.content = uint32(content.Hash())
	if in.flow.Upgrade != nil {
		m.core = uint32(content.Core().Hash())
	}
	return m
}

// isOf reports whether an entry records an input event with its id. As in
// ledger.Seen.IsRepeatedBy, format 1 may have overlooked an optional field.
func (m *mark) isOf(input *mark) bool {
	return m.content == input.content || m.is(byFormat1) && !input.is(byFormat1) && m.core != 0 && m.core == input.core
}

const markBytes = 16 + 4 + 4 + 8 + 8 + 2

func (m *mark) appendTo(b []byte) []byte {
	b = append(b, m.id[:]...)
	b = binary.LittleEndian.AppendUint32(b, m.content)
	b = binary.LittleEndian.AppendUint32(b, m.core)
	b = binary.LittleEndian.AppendUint64(b, uint64(m.source))
	b = binary.LittleEndian.AppendUint64(b, uint64(m.at))
	return binary.LittleEndian.AppendUint16(b, uint16(m.flags))
}

func readMark(b []byte) mark {
	return mark{
		id:      ledger.ID(b),
		content: binary.LittleEndian.Uint32(b[16:]),
		core:    binary.LittleEndian.Uint32(b[20:]),
		source:  location(binary.LittleEndian.Uint64(b[24:])),
		at:      location(binary.LittleEndian.Uint64(b[32:])),
		flags:   markFlags(binary.LittleEndian.Uint16(b[40:])),
	}
}
