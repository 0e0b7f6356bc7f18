package replay

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/stockledger/stockledger/cluster"
	"github.com/stockledger/stockledger/internal/evidence"
	"github.com/stockledger/stockledger/internal/intake"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/ledger"
)

// A SetAside is an operator's word that the faults in a span of the changelog, or
// of the orders topic, have been looked into. Replays list it, and no longer fail on them.
type SetAside struct {
	V    int    `json:"v"`
	Type string `json:"type"`
	ID   string `json:"id"`
	cluster.Span
	// Counted says that it also covers entries that count in the stock. Each was
	// undone by the event UndoneBy, or was kept if that is empty.
	Counted  bool   `json:"counted,omitempty"`
	UndoneBy string `json:"undoneBy,omitempty"`
	// Records has a hash of each record at fault that counts, which finds it again after
	// an import. A replay's evidence leaves them out.
	Records []string `json:"recordsSha256,omitempty"`
	// StrayRecords has that of each stray which can be read and is no copy.
	// A mirror cannot tell those from real records.
	StrayRecords []string `json:"straysSha256,omitempty"`

	Reason string    `json:"reason"`
	RunBy  string    `json:"runBy"`
	At     time.Time `json:"setAsideAt"`
}

// A SetAsideRequest asks for changelog records that replays fail on to be set aside.
type SetAsideRequest struct {
	// Spans name the records; their topic is ignored. Sound entries in a span are not affected.
	Spans []cluster.Span
	// Orders says that the spans are in the orders topic. What counts there is always kept.
	Orders bool
	// Reason is kept in the evidence.
	Reason string
	// Keep leaves a false entry that counts in the stock as it is. Otherwise an event
	// undoes it. An entry that the audit does not show to be false is always kept.
	Keep bool
	// Execute stores the evidence; otherwise it is only worked out.
	Execute bool
}

// A SetAsidePlan says what setting one span aside does.
type SetAsidePlan struct {
	SetAside
	// Strays is how many of the span's records change nothing, and Entries how
	// many are at fault but count in the stock.
	Strays  int64 `json:"strays"`
	Entries int64 `json:"entries"`
	// Fault is what is wrong with the first of them.
	Fault string `json:"fault"`
	// Key and Change say what undoing an entry does to the stock.
	Key    string `json:"key,omitempty"`
	Change int64  `json:"change,omitempty"`
	// Already says that just this was done before.
	Already bool `json:"already"`

	// firstFault is an offset, and firstFalse that of the first entry that should not count, if hasFalse.
	firstFault, firstFalse int64
	hasFalse               bool
	// named has the records at fault, each of which several checks may name.
	named offsetSet
	// counted has those of them that count.
	counted offsetSet
	// undo has the events that undo the entry. The first is UndoneBy.
	undo []ledger.Event
}

// Check returns what is wrong with the request, whatever the flow.
func (r *SetAsideRequest) Check() error {
	if len(r.Spans) == 0 {
		return errors.New("name at least one record to set aside")
	}
	if err := evidence.CheckReason(r.Reason); err != nil && r.Execute {
		return err
	}
	for _, span := range r.Spans {
		if span.Partition < 0 || span.From < 0 || span.To <= span.From {
			return errors.New("a range of offsets is negative or ends before it starts")
		}
	}
	return nil
}

// SetRecordsAside replays the spans' partitions, and sets aside the records in
// them that it finds at fault. It refuses a span that has none. It is safe to repeat.
func SetRecordsAside(ctx context.Context, config Config, request SetAsideRequest) ([]SetAsidePlan, error) {
	if err := request.Check(); err != nil {
		return nil, err
	}
	r, err := openRun(ctx, config, Request{})
	if err != nil {
		return nil, err
	}
	defer r.flow.Client.Close()
	plans, err := r.planSetAside(ctx, request)
	if err != nil || !request.Execute {
		return plans, err
	}
	for i := range plans {
		plan := &plans[i]
		if plan.Already {
			continue
		}
		if err := r.undo(ctx, plan); err != nil {
			return nil, err
		}
		store := func() error { return evidence.Store(ctx, r.flow, plan.ID, evidence.SetAside(plan.SetAside)) }
		if err := kafka.OutlastElection(ctx, store); err != nil {
			return nil, fmt.Errorf("the evidence was not stored: %w", err)
		}
	}
	return plans, nil
}

func (r *run) planSetAside(ctx context.Context, request SetAsideRequest) ([]SetAsidePlan, error) {
	topic := r.flow.Name.Table()
	if request.Orders {
		topic = r.flow.Name.Orders()
	}
	if request.Orders && !r.flow.Format().HasOrders() {
		return nil, intake.ErrNoOrders
	}
	logs, err := r.spans(ctx, topic)
	if err != nil {
		return nil, err
	}
	var plans []SetAsidePlan
	for _, span := range request.Spans {
		if !request.Orders { // an order's lines can be on any partition
			r.request.Partitions = append(r.request.Partitions, span.Partition)
		}
		span.Topic = topic
		if int(span.Partition) < len(logs) { // what comes later has not been looked into
			span.To = max(span.From+1, min(span.To, logs[span.Partition].To))
		}
		plans = append(plans, SetAsidePlan{named: offsetSet{}, counted: offsetSet{}, SetAside: SetAside{
			V: evidence.Version, Type: evidence.TypeSetAside, Span: span,
			Reason: request.Reason, RunBy: r.config.RunBy, At: time.Now().UTC(),
		}})
	}
	if err := r.findFaults(ctx, plans); err != nil {
		return nil, err
	}
	earlier, err := r.allSetAside(ctx)
	if err != nil {
		return nil, err
	}
	for at, aside := range r.earlier.setAsideAt {
		moved := *aside
		moved.Span = widen(kafka.Span{}, r.historyTopic(at), at)
		earlier = append(earlier, moved)
	}
	for i := range plans {
		if err := r.completePlan(ctx, &plans[i], request.Keep || request.Orders); err != nil {
			return nil, err
		}
		if err := r.hashCounted(ctx, &plans[i]); err != nil {
			return nil, err
		}
		if err := r.hashStrays(ctx, &plans[i]); err != nil {
			return nil, err
		}
		if err := plans[i].compareWith(earlier); err != nil {
			return nil, err
		}
	}
	return plans, nil
}

func (r *run) findFaults(ctx context.Context, plans []SetAsidePlan) error {
	partitions, err := r.request.partitions(r.flow.Partitions)
	if err != nil {
		return err
	}
	in := r.newInspection(partitions)
	var mu sync.Mutex
	in.onRecordFault = func(fault recordFault) {
		mu.Lock()
		defer mu.Unlock()
		for i := range plans {
			if r.isIn(plans[i].Span, fault.at) {
				plans[i].add(fault)
			}
		}
	}
	in.onFalseEntry = func(at location) {
		mu.Lock()
		defer mu.Unlock()
		for i := range plans {
			if r.isIn(plans[i].Span, at) {
				plans[i].addFalseEntry(at)
			}
		}
	}
	if err := in.checkAll(ctx); err != nil {
		return err
	}
	if lost := in.found.results[in.check(CheckLogStart)]; lost.Count > 0 {
		return fmt.Errorf("nothing can be set aside in a changelog that has lost records: %s; see %s",
			lost.Faults[0].Detail, historyRunbook)
	}
	return nil
}

func (p *SetAsidePlan) add(fault recordFault) {
	offset := fault.at.offset()
	if p.named.has(offset) {
		return
	}
	p.named.add(offset)
	if p.Fault == "" || offset < p.firstFault {
		p.Fault, p.firstFault = fault.detail, offset
	}
	if fault.counted {
		p.counted.add(offset)
		p.Entries++
	} else {
		p.Strays++
	}
}

func (p *SetAsidePlan) addFalseEntry(at location) {
	if !p.hasFalse || at.offset() < p.firstFalse {
		p.hasFalse, p.firstFalse = true, at.offset()
	}
}

func (r *run) completePlan(ctx context.Context, plan *SetAsidePlan, keep bool) error {
	plan.Counted = plan.Entries > 0
	plan.ID = evidence.SetAsideID(r.flow, plan.Span)
	switch {
	case plan.Fault == "":
		return fmt.Errorf("a replay finds no fault %s, so there is nothing to set aside", describe(plan.Span))
	case !plan.Counted:
		return nil
	case keep || !plan.hasFalse:
		plan.ID += evidence.KeptSuffix
		return nil
	case plan.To-plan.From > 1:
		const problem = "the false entry at %d:%d counts in the stock: name it by itself to undo it, " +
			"or use SetAsideRequest.Keep"
		return fmt.Errorf(problem, plan.Partition, plan.firstFalse)
	}
	events, change, err := r.planUndo(ctx, locate(plan.Partition, plan.From))
	if len(events) == 0 {
		plan.ID += evidence.KeptSuffix
		return err
	}
	plan.ID += evidence.UndoneSuffix
	events[0].EventID = plan.ID
	for i := 1; i < len(events); i++ {
		events[i].EventID = fmt.Sprintf("%s-%d", plan.ID, i+1)
	}
	plan.Key, plan.Change, plan.UndoneBy, plan.undo = events[0].Key(), change, plan.ID, events
	return nil
}

// compareWith notes a repeat, and refuses to call an entry kept that has been undone.
func (p *SetAsidePlan) compareWith(earlier []evidence.SetAside) error {
	for _, aside := range earlier {
		switch {
		case aside.ID == p.ID:
			p.Already = true
		case aside.UndoneBy != "" && aside.Span == p.Span:
			return fmt.Errorf("the entry %s has already been undone, by the event %s", describe(p.Span), aside.UndoneBy)
		}
	}
	return nil
}

func describe(span cluster.Span) string {
	if span.To-span.From == 1 {
		return fmt.Sprintf("at partition %d offset %d", span.Partition, span.From)
	}
	return fmt.Sprintf("in partition %d from offset %d to %d", span.Partition, span.From, span.To-1)
}
