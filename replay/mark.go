package replay

import (
	"encoding/binary"
	"hash/maphash"

	"github.com/stockledger/stockledger/ledger"
)

// A mark is what the join needs of an entry, an input record, a rejection or a forwarded event.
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

type markFlags uint32

const (
	isEntry markFlags = 1 << iota
	isRejection
	// isPending: a forwarded event that its owner has not taken yet.
	isPending
	// byFormat1: the event was read by format 1.
	byFormat1
	// beforeStart: the event is from before the flow's starting point, or its entry says so.
	beforeStart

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
	// sourceCut: the record that it names has been cut off its log.
	sourceCut
	// ofRealEvent: it is the first entry of an event that the input holds, at its source or elsewhere.
	ofRealEvent
	// faulted: a check has named it.
	faulted

	// These are an input record's.
	notAnEvent
	// unprocessed: the group has not passed it, so it needs no outcome.
	unprocessed
	// isRepeat: the same event has an entry, at another source.
	isRepeat
	// cannotCount: if it were read now, it would be a duplicate or be rejected.
	cannotCount
	rejectionMayBeGone
)

func (m *mark) is(flag markFlags) bool { return m.flags&flag != 0 }

func (m *mark) set(flag markFlags, on bool) {
	if on {
		m.flags |= flag
	}
}

func (in *inspection) newMark(key []byte, e *ledger.Event, source location) mark {
	content := e.Content()
	m := mark{id: ledger.NewID(string(key), e.EventID), source: source}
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

// names reports whether an entry names an input event as its source.
func (m *mark) names(input *mark) bool {
	if m.source.offset() == unknownOffset {
		return m.source.log() == input.source.log() && m.source.inLoop() && !m.is(sourceFound)
	}
	return m.source == input.source && m.is(beforeStart) == input.is(beforeStart)
}

func hashOfID(m *mark) uint64     { return binary.LittleEndian.Uint64(m.id[:]) }
func hashOfSource(m *mark) uint64 { return maphash.Comparable(hashSeed, m.source) }

const markBytes = 16 + 4 + 4 + 8 + 8 + 4

func (m *mark) appendTo(b []byte) []byte {
	b = append(b, m.id[:]...)
	b = binary.LittleEndian.AppendUint32(b, m.content)
	b = binary.LittleEndian.AppendUint32(b, m.core)
	b = binary.LittleEndian.AppendUint64(b, uint64(m.source))
	b = binary.LittleEndian.AppendUint64(b, uint64(m.at))
	return binary.LittleEndian.AppendUint32(b, uint32(m.flags))
}

func readMark(b []byte) mark {
	return mark{
		id:      ledger.ID(b),
		content: binary.LittleEndian.Uint32(b[16:]),
		core:    binary.LittleEndian.Uint32(b[20:]),
		source:  location(binary.LittleEndian.Uint64(b[24:])),
		at:      location(binary.LittleEndian.Uint64(b[32:])),
		flags:   markFlags(binary.LittleEndian.Uint32(b[40:])),
	}
}
