package replay

import (
	"cmp"

	"github.com/stockledger/stockledger/ledger"
)

type conflictKey struct {
	source  location
	id      ledger.ID
	content uint32
}

// An explanationKey finds the rejection or the forwarded copy of a record. It has
// an id only where the source is shared.
type explanationKey struct {
	source location
	id     ledger.ID
}

// isSharedSource reports whether several events may have one source: the elements of
// a record, or the records to which a cut has given one offset.
func (in *inspection) isSharedSource(source location) bool {
	return in.flow.PresentDecoder().HasEach() || in.audit.past.isInCut(source)
}

func (j *joiner) joinBySource(m *mark) error {
	switch {
	case m.is(isEntry):
		j.holders.entries = append(j.holders.entries, joinedEntry{mark: *m})
		key := conflictKey{source: m.source, id: m.id, content: m.content}
		j.conflicts[key] = cmp.Or(j.conflicts[key], j.holders.count())
	case m.is(isRejection | isPending):
		j.explanations[explanationKey{source: m.source}] |= m.flags
		j.explanations[explanationKey{source: m.source, id: m.id}] |= m.flags
	default:
		return j.explain(m)
	}
	return nil
}

// explain finds the outcome of an input record that did not take its id.
func (j *joiner) explain(input *mark) error {
	if i := j.conflicts[conflictKey{source: input.source, id: input.id, content: input.content}]; i > 0 {
		conflict := &j.holders.entries[i-1]
		conflict.set(ofRealEvent, true)
		j.matched(conflict, input)
		return nil
	}
	key := explanationKey{source: input.source}
	isForwarded := j.explanations[key]&isPending != 0
	if j.isSharedSource(input.source) {
		key.id = input.id
	}
	switch {
	case input.is(unprocessed):
	case j.explanations[key]&isRejection != 0:
		j.counts.rejected++
	case input.is(isRepeat):
		j.counts.duplicates++
	case isForwarded && !input.is(notAnEvent):
		j.counts.pending++
	case input.is(cannotCount) && input.is(rejectionMayBeGone):
		j.counts.rejected++
		j.counts.goneRejections++
	default:
		if err := j.audit.unreadable.check(input.source); err != nil {
			return err
		}
		j.failInput(input.source, !input.is(notAnEvent))
	}
	return nil
}
