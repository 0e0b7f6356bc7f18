package view

import (
	"context"
	"slices"
	"time"

	"github.com/stockledger/stockledger/internal/documents"
	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/history"
	"github.com/stockledger/stockledger/ledger"
)

// A Sent is an event as the flow reads it, and where Kafka has put it.
type Sent struct {
	Event  *ledger.Event
	Source ledger.Source
}

// An Outcome is what became of one sent event. It is zero if that is not known yet.
type Outcome struct {
	Outcome ledger.Outcome
	// Reason says why the event was rejected or, in a duplicate, why its first copy was.
	Reason ledger.Reason
	// Detail explains the Reason. It is empty if the view does not have that rejection in time.
	Detail string
	// Entry is the event's own or its first copy's. Some rejections have none.
	Entry *ledger.Entry
}

// entriesOnlyFor is how long only entries are looked for. Nearly every outcome has one,
// and a search of the rejections costs far more.
const entriesOnlyFor = 100 * time.Millisecond

// AwaitOutcomes returns the outcome of each event once all have one, or ctx has ended.
// It asks nothing about the processors, so only an event's own key can hold it up.
func (v *View) AwaitOutcomes(ctx context.Context, sent []Sent) []Outcome {
	entriesOnly, cancel := context.WithTimeout(ctx, entriesOnlyFor)
	defer cancel()
	outcomes := make([]Outcome, len(sent))
	searches := make([]outcomeSearch, len(sent))
	for i := range sent {
		searches[i] = outcomeSearch{view: v, Sent: sent[i], key: sent[i].Event.Key()}
		searches[i].await(ctx, entriesOnly)
	}
	detailed, cancel := context.WithTimeout(context.WithoutCancel(ctx), detailsWithin)
	defer cancel()
	for i := range searches {
		searches[i].addDetail(detailed)
		outcomes[i] = searches[i].found
	}
	return outcomes
}

// detailsWithin is all the time that one call spends on details, which no entry has.
const detailsWithin = 250 * time.Millisecond

// An outcomeSearch looks for one event's outcome. A copy that cannot be read counts
// as one that lacks it, so the search goes on once that copy is back.
type outcomeSearch struct {
	Sent
	view  *View
	key   string
	found Outcome
	// isImported says that the entry found is an earlier flow's, whose source is in another input.
	isImported bool
	// These are where the key's partitions stood when they were last searched in vain.
	entriesSearched, rejectionsSearched int64
}

// await looks only for entries until entriesOnly ends.
func (s *outcomeSearch) await(ctx, entriesOnly context.Context) {
	if s.view.isErased(s.Event.SellerID) { // its rejection has no names to search by
		s.found = Outcome{Outcome: ledger.Rejected, Reason: ledger.Erased, Detail: erasedDetail}
		return
	}
	// Each wait looks once even if its time is over, so a pending event hides no later one's entry.
	err := s.view.changed.Await(entriesOnly, s.findEntry)
	if err != nil && ctx.Err() == nil {
		_ = s.view.changed.Await(ctx, func() bool { return s.findEntry() || s.findRejection(ctx) })
	}
}

const erasedDetail = "the seller has been erased from this ledger"

// addDetail explains a refused entry by its rejection. The two are committed together,
// but come by different topics, so the rejection of an event's own entry is waited for.
func (s *outcomeSearch) addDetail(ctx context.Context) {
	v, entry := s.view, s.found.Entry
	if s.found.Reason == "" || entry == nil || ctx.Err() != nil || v.Check(AllRejections) != nil {
		return
	}
	s.rejectionsSearched = 0
	_ = v.changed.Await(ctx, func() bool {
		if s.hasNewRejections() {
			s.found.Detail = v.rejectionAt(ctx, s.Event, entry.Source, s.isImported).Detail
		}
		return s.found.Detail != "" || !s.isOwn(entry, s.isImported)
	})
}

// isOwn reports whether an entry with the event's content was written for this very record.
func (s *outcomeSearch) isOwn(entry *ledger.Entry, isImported bool) bool {
	return entry.Source == s.Source && !isImported
}

// findEntry looks for the event's own entry, or for one that leaves the rule no choice about it.
func (s *outcomeSearch) findEntry() bool {
	var entry *ledger.Entry
	c := s.view.copies.Load()
	if c == nil {
		return false
	}
	owner := c.owner(s.key)
	_ = owner.query(func(store *history.Store) (err error) {
		position := store.Checkpoint().Position
		if position != s.entriesSearched {
			entry, err = s.entryIn(store, c.flow(), owner.number)
			s.entriesSearched = position
		}
		return err
	})
	if entry == nil {
		return false
	}
	s.found = Outcome{Outcome: outcomeOf(entry, s.isOwn(entry, s.isImported)), Reason: entry.Reason, Entry: entry}
	return true
}

// entryIn returns the event's own entry, or else that of an event which it repeats, or else
// that of a conflict with its content.
func (s *outcomeSearch) entryIn(store *history.Store, f *flow.Flow, partition int32) (found *ledger.Entry, err error) {
	content, format := s.Event.Content(), f.Format()
	consider := func(entry *ledger.Entry, offset int64) (more bool) {
		isImported := f.WasImported(f.Name.Table(), partition, offset)
		isCopy := entry.Content() == content || !entry.IsConflict() && entry.Seen().IsRepeatedBy(content, format)
		isOwn := isCopy && s.isOwn(entry, isImported)
		if isOwn || isCopy && (found == nil || found.IsConflict()) {
			found, s.isImported = entry, isImported
		}
		return !isOwn
	}
	// The search is short, and must also be made once the wait is over.
	ctx := context.Background()
	err = store.EntriesWithID(ctx, s.key, s.Event.EventID, &s.Event.LocationID, consider)
	if found == nil && err == nil && s.Event.LocationID != "" { // format 1 read no location in the first copy
		err = store.EntriesWithID(ctx, s.key, s.Event.EventID, new(""), consider)
	}
	return found, err
}

// outcomeOf is the outcome of a record, given the entry for its content.
func outcomeOf(entry *ledger.Entry, isOwn bool) ledger.Outcome {
	switch {
	case entry.IsConflict():
		return ledger.Rejected
	case !isOwn:
		return ledger.Duplicate
	case entry.Kind == ledger.Refused:
		return ledger.Rejected
	}
	return ledger.Accepted
}

// reasonsWithoutEntry are those that an event can be rejected for without an entry.
var reasonsWithoutEntry = []ledger.Reason{
	ledger.Conflict, ledger.TooOld, ledger.Malformed, ledger.Invalid, ledger.UnsupportedVersion, ledger.TooLarge,
}

// findRejection looks for a rejection of this very record that may have no entry.
func (s *outcomeSearch) findRejection(ctx context.Context) bool {
	if !s.hasNewRejections() {
		return false
	}
	rejection := s.view.rejectionAt(ctx, s.Event, s.Source, false)
	reason := rejection.Reason
	if !slices.Contains(reasonsWithoutEntry, reason) {
		return false
	}
	s.found = Outcome{Outcome: ledger.Rejected, Reason: reason, Detail: rejection.Detail}
	isRecordedConflict := reason == ledger.Conflict && s.view.format().RecordsConflicts()
	if isRecordedConflict || s.Event.CountedQuantity != nil { // these may have an entry, which comes by another topic
		_ = s.view.CatchUp(ctx, StockOf(s.Event.SellerID, s.Event.SKU))
		s.findEntry()
	}
	return true
}

func (s *outcomeSearch) hasNewRejections() bool {
	c := s.view.copies.Load()
	if c == nil || c.rejections == nil {
		return false
	}
	before := s.rejectionsSearched
	_ = c.rejections.read(func(store *documents.Store) error {
		s.rejectionsSearched = store.Position(c.owner(s.key).number)
		return nil
	})
	return s.rejectionsSearched != before
}

// rejectionAt returns the rejection of the very record at a source, or the zero one. isImported
// says that the source is in an earlier flow's input.
func (v *View) rejectionAt(
	ctx context.Context, e *ledger.Event, source ledger.Source, isImported bool,
) ledger.Rejection {
	query := RejectionQuery{
		SellerID: e.SellerID, SKU: e.SKU, EventID: e.EventID, ofOneEvent: true, imported: &isImported,
	}
	for rejection, err := range v.allRejections(ctx, query) {
		// A key's records from one partition are decided in order, so the rest are older still.
		isOlder := rejection.Source.Partition == source.Partition && rejection.Source.Offset < source.Offset
		if err != nil || isOlder {
			break
		}
		if rejection.Source == source {
			return rejection
		}
	}
	return ledger.Rejection{}
}

func (v *View) isErased(sellerID string) bool {
	c := v.copies.Load()
	return c != nil && c.flow().Erased().Has(sellerID)
}

// format is zero until the view has found its flow.
func (v *View) format() ledger.Format {
	if c := v.copies.Load(); c != nil {
		return c.flow().Format()
	}
	return 0
}
