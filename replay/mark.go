package replay

import (
	"encoding/binary"
	"hash/maphash"

	"github.com/stockledger/stockledger/ledger"
)

// A mark is what the join needs of an entry, an input record, a rejection or a forwarded event.
type mark struct {
	id ledger.ID
	// content and core are hashes of the event's time and operation, with and without
	// its optional fields. Only an upgraded flow needs core.
	content, core uint32
	// reference is a hash, or zero if the event has none.
	reference uint32
	// movement is from hashMovement, in an entry that is reversible and in a reversal.
	movement uint32
	scope    scopeHash
	source   location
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
	// isReversal: a reversal's entry, under the id of its target.
	isReversal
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
	// imported: it is an earlier flow's, and so is the record that it names.
	imported
	// foundFalse: it is imported, and that flow's audit found it false.
	foundFalse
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
	// reversible: it is an applied adjustment, confirmation or transfer.
	reversible
	reversed
	// hasFurther: it is the first of several with its id.
	hasFurther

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
	m := mark{id: e.ID(string(key)), source: source, scope: hashScope(content.Scope)}
	m.reference = uint32(content.Reference)
	m.content = uint32(ledger.Content{TimeMillis: content.TimeMillis, Fields: content.Fields}.Hash())
	if in.flow.Upgrade != nil {
		m.core = uint32(content.Core().Hash())
	}
	return m
}

func hashScope(scope ledger.Scope) scopeHash {
	return scopeHash{location: hashText(scope.LocationID), origin: hashText(scope.Origin)}
}

func hashText(text string) uint64 {
	if text == "" {
		return 0
	}
	return maphash.String(hashSeed, text) | 1
}

// isRepeatedBy is ledger.Seen.IsRepeatedBy, for an entry and a later event that claims its id.
func (m *mark) isRepeatedBy(later *mark) bool {
	sameOperation := m.content == later.content
	switch {
	case later.is(byFormat1):
		return sameOperation
	case m.is(byFormat1): // it may have overlooked an optional field
		return sameOperation || m.core != 0 && m.core == later.core
	}
	return sameOperation && m.scope.location == later.scope.location && overlap(m.reference, later.reference)
}

// isExactly reports whether an entry that an input event repeats has also just that event's origin and reference.
func (m *mark) isExactly(input *mark) bool {
	return m.is(byFormat1) || m.scope == input.scope && m.reference == input.reference
}

// names reports whether an entry names an input event as its source.
func (m *mark) names(input *mark) bool {
	if m.is(imported) {
		return false
	}
	if m.source.offset() == unknownOffset {
		return m.source.log() == input.source.log() && m.source.inLoop() && !m.is(sourceFound)
	}
	return m.source == input.source && m.is(beforeStart) == input.is(beforeStart)
}

const (
	// A mark is written without its scope if it has none.
	markBytes  = 16 + 5*4 + 2*8
	scopeBytes = 2 * 8
	// keptMarkBytes is the memory that a join needs for each mark that it keeps. One that
	// has a scope may share its id, and is then in several lists as well.
	keptMarkBytes  = 224
	keptScopeBytes = 320
)

func (m *mark) load() int {
	switch {
	case !m.is(isEntry | isRejection | isPending):
		return 0
	case m.scope == scopeHash{}:
		return keptMarkBytes
	}
	return keptMarkBytes + keptScopeBytes
}

func (w *spillWriter) addByID(m *mark) error { return w.addMark(hashOfID(m.id), m) }

func (w *spillWriter) addBySource(m *mark) error {
	return w.addMark(maphash.Comparable(hashSeed, m.source), m)
}

func (w *spillWriter) addMark(hash uint64, m *mark) error {
	return w.add(hash, m.appendTo(make([]byte, 0, markBytes+scopeBytes)), m.load())
}

func (s *spill) eachMark(part spillPart, visit func(*mark) error) error {
	var m mark
	return s.each(part, func(record []byte) error {
		m = readMark(record)
		return visit(&m)
	})
}

func (m *mark) appendTo(b []byte) []byte {
	b = append(b, m.id[:]...)
	b = binary.LittleEndian.AppendUint32(b, m.content)
	b = binary.LittleEndian.AppendUint32(b, m.core)
	b = binary.LittleEndian.AppendUint32(b, m.reference)
	b = binary.LittleEndian.AppendUint32(b, m.movement)
	b = binary.LittleEndian.AppendUint32(b, uint32(m.flags))
	b = binary.LittleEndian.AppendUint64(b, uint64(m.source))
	b = binary.LittleEndian.AppendUint64(b, uint64(m.at))
	if m.scope == (scopeHash{}) {
		return b
	}
	b = binary.LittleEndian.AppendUint64(b, m.scope.location)
	return binary.LittleEndian.AppendUint64(b, m.scope.origin)
}

func readMark(b []byte) mark {
	m := mark{
		id:        ledger.ID(b),
		content:   binary.LittleEndian.Uint32(b[16:]),
		core:      binary.LittleEndian.Uint32(b[20:]),
		reference: binary.LittleEndian.Uint32(b[24:]),
		movement:  binary.LittleEndian.Uint32(b[28:]),
		flags:     markFlags(binary.LittleEndian.Uint32(b[32:])),
		source:    location(binary.LittleEndian.Uint64(b[36:])),
		at:        location(binary.LittleEndian.Uint64(b[44:])),
	}
	if scope := b[markBytes:]; len(scope) > 0 {
		m.scope = scopeHash{location: binary.LittleEndian.Uint64(scope), origin: binary.LittleEndian.Uint64(scope[8:])}
	}
	return m
}
