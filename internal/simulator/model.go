package simulator

import (
	"fmt"
	"maps"
	"math/big"
	"slices"

	"github.com/stockledger/stockledger/internal/engine"
	"github.com/stockledger/stockledger/ledger"
)

// A model is the ledger as its documentation describes it. It shares no logic
// with the engine, never forgets an id, and sees only what is committed. It goes
// through the outcomes in their order, so it notices any that the order forbids.
type model struct {
	stock, seq map[string]int64
	// holders has the event that has each id now. entered has every event with an
	// entry, and says whether that is a conflict's.
	holders map[eventID]event
	entered map[event]entryKind
	// horizons are by partition.
	horizons map[int32]int64
	// decided has every input record with an outcome.
	decided map[ledger.Source]bool
	// refused has the reason of each input record that was refused for its key's stock.
	refused map[ledger.Source]string
	// nextSource is, for each key and input partition, the offset after its last entry's source.
	nextSource map[stream]int64
}

type eventID struct{ sku, id string }

type stream struct {
	sku       string
	partition int32
}

type entryKind int

const (
	noEntry entryKind = iota
	ownEntry
	conflictEntry
)

func newModel() *model {
	return &model{
		stock: map[string]int64{}, seq: map[string]int64{},
		holders: map[eventID]event{}, entered: map[event]entryKind{}, horizons: map[int32]int64{},
		decided: map[ledger.Source]bool{}, refused: map[ledger.Source]string{}, nextSource: map[stream]int64{},
	}
}

// An outcome is what a user can see of one decision.
type outcome struct {
	word     string
	hasEntry bool
}

func outcomeOf(r *engine.Result) outcome {
	if r.Outcome == ledger.Rejected {
		return outcome{word: string(r.Rejection.Reason), hasEntry: r.Entry != nil}
	}
	return outcome{word: string(r.Outcome), hasEntry: r.Entry != nil}
}

// allowed returns the outcomes that an event may have now. There is a choice only
// where an id may or may not have been forgotten.
func (m *model) allowed(e event, horizon int64) []outcome {
	mayBeForgotten := e.timeMillis <= horizon
	holder, held := m.holders[eventID{sku: e.sku, id: e.id}]
	switch entered := m.entered[e]; {
	case entered == ownEntry && mayBeForgotten:
		return []outcome{{word: "duplicate"}, {word: "too_old"}, {word: "conflict"}}
	case entered == ownEntry:
		return []outcome{{word: "duplicate"}}
	case mayBeForgotten && held:
		return []outcome{{word: "too_old"}, {word: "conflict"}}
	case mayBeForgotten:
		return []outcome{{word: "too_old"}}
	case entered == conflictEntry:
		return []outcome{{word: "conflict"}}
	case !held:
		return []outcome{m.outcomeIfNew(e)}
	case holder.timeMillis <= horizon:
		return []outcome{{word: "conflict", hasEntry: true}, m.outcomeIfNew(e)}
	}
	return []outcome{{word: "conflict", hasEntry: true}}
}

func (m *model) outcomeIfNew(e event) outcome {
	after := new(big.Int).Add(big.NewInt(m.stock[e.key()]), big.NewInt(e.delta))
	switch {
	case !after.IsInt64():
		return outcome{word: "overflow", hasEntry: true}
	case e.guarded && e.delta < 0 && after.Sign() < 0:
		return outcome{word: "below_minimum", hasEntry: true}
	}
	return outcome{word: "accepted", hasEntry: true}
}

// observe checks one committed decision of a partition, and takes it in.
func (m *model) observe(partition int32, d delivery, r *engine.Result) error {
	if d.earlier {
		return m.observeEarlier(partition, d, r)
	}
	e, got := d.event, outcomeOf(r)
	if allowed := m.allowed(e, m.horizons[partition]); !slices.Contains(allowed, got) {
		return fmt.Errorf("%+v from %+v ended as %+v, not one of %+v", e, d.source, got, allowed)
	}
	m.decided[d.source] = true
	if err := m.checkRejectedAgain(d, r, got); err != nil {
		return err
	}
	if !got.hasEntry {
		return nil
	}
	from := stream{sku: e.sku, partition: d.source.Partition}
	if d.source.Offset < m.nextSource[from] {
		return fmt.Errorf("%+v from %+v got an entry after a later record of its partition", e, d.source)
	}
	m.nextSource[from] = d.source.Offset + 1
	m.enter(e, got)
	return m.checkEntry(e, r)
}

// checkRejectedAgain requires that a duplicate has a rejection only if it is a refused record, read again.
func (m *model) checkRejectedAgain(d delivery, r *engine.Result, got outcome) error {
	if got.word == "below_minimum" || got.word == "overflow" {
		m.refused[d.source] = got.word
	}
	var reason string
	if r.Rejection != nil {
		reason = string(r.Rejection.Reason)
	}
	if got.word == "duplicate" && reason != m.refused[d.source] {
		return fmt.Errorf("%+v from %+v has the rejection %q, not %q", d.event, d.source, reason, m.refused[d.source])
	}
	return nil
}

// observeEarlier allows an entry wherever an input event would get one, and nothing else.
func (m *model) observeEarlier(partition int32, d delivery, r *engine.Result) error {
	sameEntry := func(o outcome) bool { return o.hasEntry == (r.Entry != nil) }
	allowed := m.allowed(d.event, m.horizons[partition])
	if r.Outcome != "" || r.Rejection != nil || !slices.ContainsFunc(allowed, sameEntry) {
		return fmt.Errorf("%+v from before the start ended as %+v", d.event, *r)
	}
	if r.Entry == nil {
		return nil
	}
	m.enter(d.event, outcome{word: string(r.Entry.Reason)})
	return m.checkEntry(d.event, r)
}

func (m *model) checkEntry(e event, r *engine.Result) error {
	key := e.key()
	if r.Entry.Seq != m.seq[key] || r.Entry.Quantity != m.stock[key] || r.Level.Quantity != m.stock[key] {
		return fmt.Errorf("%+v has the entry %+v and the stock record %+v, not seq %d and quantity %d",
			e, *r.Entry, r.Level, m.seq[key], m.stock[key])
	}
	return nil
}

func (m *model) enter(e event, o outcome) {
	m.seq[e.key()]++
	if o.word == "conflict" {
		m.entered[e] = conflictEntry
		return
	}
	m.entered[e] = ownEntry
	m.holders[eventID{sku: e.sku, id: e.id}] = e
	if o.word == "accepted" {
		m.stock[e.key()] += e.delta
	}
}

// checkLevels requires that a fold of all that is committed has exactly the model's keys.
func (m *model) checkLevels(levels map[string]ledger.Level) error {
	if len(levels) != len(m.seq) {
		return fmt.Errorf("the changelog folds to %d keys, not %d", len(levels), len(m.seq))
	}
	for _, key := range slices.Sorted(maps.Keys(levels)) {
		if got := levels[key]; got.Quantity != m.stock[key] || got.Seq != m.seq[key] {
			return fmt.Errorf("%s folds to %+v, not quantity %d at seq %d", key, got, m.stock[key], m.seq[key])
		}
	}
	return nil
}
