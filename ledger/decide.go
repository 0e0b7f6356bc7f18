package ledger

import "time"

// A Delivery is one arrival of a valid event.
type Delivery struct {
	Event
	ID     ID
	Source Source
	// Format is the one that the event is read and decided by.
	Format Format
	// BeforeUpgrade says that format 1 had passed this very record when the flow
	// was upgraded, so it is being read again.
	BeforeUpgrade bool
	// BeforeStart says that the record lies before the flow's starting point. The
	// opening stock has counted it, so only its id is wanted.
	BeforeStart bool
}

// A Decision is the rule's answer.
type Decision struct {
	Outcome Outcome
	// Kind is the entry to write, or empty for none.
	Kind Kind
	Effect
	// Fault explains a rejection. A duplicate has one if this very record was refused.
	Fault *Fault
	// Redelivered says that a duplicate is the very record that has the entry.
	Redelivered bool
}

// Decide is the rule: it gives a delivery its outcome. Whatever depends on the
// key's state gets an entry, so that it is never decided again. The only errors
// are the state's.
func Decide(state *State, d *Delivery) (Decision, error) {
	if state.HorizonMillis != 0 {
		return decideIfNew(state, d)
	}
	_, isUsed, err := state.IDs.Seen(d.ID, Content{})
	switch {
	case err != nil:
		return Decision{}, err
	case !isUsed:
		return decideNew(state, d)
	}
	return decideIfNew(state, d)
}

// decideIfNew is for an id that has been used, or that may have been and is forgotten.
func decideIfNew(state *State, d *Delivery) (Decision, error) {
	content := d.Content()
	earlier, known, err := findEarlier(state.IDs, d, content, state.HorizonMillis != 0)
	if err != nil {
		return Decision{}, err
	}
	if known && earlier.IsRepeatedBy(content, d.Format) {
		return duplicateOf(earlier, d), nil
	}
	tooOld := content.TimeMillis <= state.HorizonMillis
	if known {
		return decideConflict(state, d, earlier.Content, tooOld)
	}
	if state.HorizonMillis == 0 {
		return decideNew(state, d)
	}

	// Some ids are forgotten, so an unknown one need not be new.
	_, wasConflict, err := state.IDs.Seen(d.ID.OfConflict(content), content)
	switch {
	case err != nil:
		return Decision{}, err
	case wasConflict:
		return rejected(Faultf(Conflict, "this id was known with other content when this event first came")), nil
	case tooOld:
		horizon := formatMillis(state.HorizonMillis)
		return rejected(Faultf(TooOld, "ids dated up to %s are forgotten, so this could be a repeat", horizon)), nil
	case d.BeforeUpgrade: // format 1 wrote no entry if it was a conflict
		const detail = "this record was passed before the upgrade, and its id may have been forgotten since"
		return rejected(Faultf(TooOld, detail)), nil
	}
	return decideNew(state, d)
}

// FindDuplicate is the part of Decide that needs only the ids. An id that is found
// stays known, so its answer is final if it finds a duplicate.
func FindDuplicate(ids IDs, d *Delivery) (decision Decision, found bool, err error) {
	content := d.Content()
	earlier, known, err := findEarlier(ids, d, content, false)
	if !known || !earlier.IsRepeatedBy(content, d.Format) {
		return Decision{}, false, err
	}
	return duplicateOf(earlier, d), true, err
}

func duplicateOf(earlier Seen, d *Delivery) Decision {
	decision := Decision{Outcome: Duplicate, Redelivered: earlier.Source == d.Source}
	if decision.Redelivered && earlier.Refusal != "" && earlier.Refusal != BeforeStart {
		// The first rejection may have gone with its topic.
		decision.Fault = Faultf(earlier.Refusal, "this event was refused at %s; its entry has the stock at that moment",
			formatMillis(earlier.AcceptedMillis))
	}
	return decision
}

func formatMillis(millis int64) string { return time.UnixMilli(millis).UTC().Format(time.RFC3339Nano) }

func rejected(fault *Fault) Decision { return Decision{Outcome: Rejected, Fault: fault} }

// decideConflict records each content once. Without the entry, the event would
// count when it is read again after the id's first event is forgotten.
func decideConflict(state *State, d *Delivery, first Content, tooOld bool) (Decision, error) {
	content := d.Content()
	decision := rejected(conflictWith(first, content))
	if tooOld || !d.Format.RecordsConflicts() {
		return decision, nil
	}
	_, recorded, err := state.IDs.Seen(d.ID.OfConflict(content), content)
	if !recorded {
		decision.Kind = Refused
	}
	return decision, err
}

// conflictWith tells a retry from another event, because a retry that is sent
// again under a new id counts twice.
func conflictWith(first, content Content) *Fault {
	const detail = "this id is known with %s; the event has %s"
	switch {
	case first.Fields != content.Fields || first.LocationID != content.LocationID:
		return Faultf(Conflict, detail, first, content)
	case first.hasOtherReferenceThan(content):
		return Faultf(Conflict, "this id is known with another reference")
	}
	const advice = ". Only the time differs: if this is a retry, do not send it again under a new id"
	return Faultf(Conflict, detail+advice, first, content)
}

var beforeStart = &Fault{Reason: BeforeStart, Detail: "the event lies before the flow's starting point"}

func decideNew(state *State, d *Delivery) (Decision, error) {
	if d.BeforeStart {
		return Decision{Outcome: Rejected, Kind: Refused, Fault: beforeStart}, nil
	}
	effect, err := OperationOf(&d.Event).Decide(state, &d.Event)
	return effect.Decision(), err
}

// Decision returns the decision that writes the effect's entry.
func (effect Effect) Decision() Decision {
	if effect.Refusal != nil {
		return Decision{Outcome: Rejected, Kind: Refused, Effect: effect, Fault: effect.Refusal}
	}
	return Decision{Outcome: Accepted, Kind: Applied, Effect: effect}
}

// Record fills in the entry of a decision that has a Kind, after the key's level.
func (decision *Decision) Record(e *Entry, d *Delivery, level Level, now time.Time) {
	*e = Entry{
		V:                 EntryVersion,
		Kind:              decision.Kind,
		Seq:               level.Seq + 1,
		Quantity:          level.Quantity + decision.Change,
		Held:              level.Held + decision.HeldDelta,
		Event:             d.Event,
		ToDeltaQuantity:   decision.ToChange,
		RequestedQuantity: decision.RequestedQuantity,
		HoldID:            decision.HoldID,
		HeldDelta:         decision.HeldDelta,
		ExpiresAt:         decision.ExpiresAt,
		AcceptedAt:        now,
		Source:            d.Source,
	}
	if decision.Kind == Applied {
		e.DeltaQuantity = decision.Change
		e.ToLocationID = decision.ToLocationID
	} else {
		e.Reason = decision.Fault.Reason
	}
	if !decision.EventTime.IsZero() {
		e.EventTime, e.RequestedTime = decision.EventTime, d.EventTime
	}
	if d.Format.NamesOperations() {
		e.Operation = OperationOf(&d.Event).Name
	}
}
