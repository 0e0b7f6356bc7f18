package simulator_test

import "slices"

var removals = slices.Concat(invariantRemovals, operationRemovals, waitingRemovals, orderRemovals)

// invariantRemovals are named after the invariants in docs/design.md.
var invariantRemovals = []removal{
	{
		name: "1 an entry holds the new stock", file: "ledger/decide.go",
		guard: "«level.Quantity + decision.Change»", without: "level.Quantity",
	},
	{
		name: "1 an entry makes its id known", file: "ledger/scope.go",
		guard: "earlier, found, err := ids.Seen(«d.ID»,", without: "ID{}",
	},
	{
		name: "2 nothing is finished before its commit", file: "internal/engine/owner.go",
		guard: "return «t.Commit»()", without: "func() error { t.Finish(); return t.Commit() }",
	},
	{
		name: "3 a failed write fails the transaction", file: "internal/engine/owner.go",
		guard: "«t.Write»()", without: "func() (Written, error) { w, _ := t.Write(); return w, nil }",
	},
	{
		name: "3 a failure is final", file: "internal/engine/owner.go",
		guard: "«o.failure == nil» &&", without: "true",
	},
	{
		name: "4 a duplicate waits for the write in front of it", file: "internal/engine/owner.go",
		guard: "if «o.failure != nil» {", without: "o.failure != nil && !t.Empty()",
	},
	{
		name: "5 a new owner fences the old", file: "internal/engine/owner.go",
		guard: "«log.Fence»()", without: "func() error { return nil }",
	},
	{
		name: "5 an owner restores before it writes", file: "internal/engine/owner.go",
		guard: "«position != o.next»", without: "false",
	},
	{
		name: "7 a conflict is recorded", file: "ledger/decide.go",
		guard: "«!recorded»", without: "false",
	},
	{
		name: "7 a recorded conflict is not decided again", file: "ledger/decide.go", seed: 7,
		guard: "case «wasConflict»:", without: "false",
	},
	{
		name: "7 a forgotten id is not decided again", file: "ledger/decide.go",
		guard: "case «tooOld»:", without: "false",
	},
	{
		name: "7 the horizon never falls", file: "internal/engine/tick.go",
		guard: "«t.HorizonMillis > e.horizonMillis»", without: "t.HorizonMillis != 0",
	},
	{
		name: "9 an entry is written in a transaction", file: "ledger/fold.go",
		guard: "«!e.Transactional»", without: "false",
	},
	{
		name: "9 an entry follows its key's seq", file: "ledger/fold.go",
		guard: "«e.Seq != level.Seq+1»", without: "false",
	},
	{
		name: "9 an entry is on its key's partition", file: "ledger/fold.go",
		guard: "«Owner(e.RecordKey, f.Partitions) != f.Partition»", without: "false",
	},
	{
		name: "9 the stock is the sum", file: "ledger/fold.go",
		guard: "«l.Quantity + e.Change()»", without: "e.Quantity",
	},
	{
		name: "9 an owner notices another writer", file: "internal/engine/owner.go",
		guard: "«count != written.Entries»", without: "false",
	},
	{
		name: "9 a store proves its last record", file: "internal/engine/owner.go",
		guard: "«log.ProveStore»()", without: "func() error { return nil }",
	},
}

// operationRemovals are of the operations' rules.
var operationRemovals = []removal{
	{
		name: "locations tell ids apart", file: "ledger/scope.go",
		guard: "«overlap(s.LocationID, other.LocationID)»", without: "true",
	},
	{
		name: "an absent origin matches any", file: "ledger/scope.go",
		guard: "«overlap(s.Origin, other.Origin)»", without: "s.Origin == other.Origin",
	},
	{
		name: "another reference is a conflict", file: "ledger/seen.go", seed: 10,
		guard: "«!first.hasOtherReferenceThan(c)»", without: "true",
	},
	{
		name: "a guard allows for what is held", file: "ledger/move.go",
		guard: "after := «l.Available()»", without: "l.Quantity",
	},
	{
		name: "a count has seen earlier movements", file: "ledger/move.go",
		guard: "«m.nanos <= location.Counted.Nanos»", without: "false",
	},
	{
		name: "a count has seen earlier transfers to it", file: "ledger/move.go",
		guard: "«m.nanos <= destination.Counted.Nanos»", without: "false",
	},
	{
		name: "a late count keeps later movements", file: "ledger/count.go",
		guard: "change.add(«moved»)", without: "0",
	},
	{
		name: "an older count changes nothing", file: "ledger/count.go",
		guard: "«!e.CountMark().After(location.Counted)»", without: "false",
	},
	{
		name: "a hold is guarded", file: "ledger/hold.go",
		guard: "«cmp.Or(e.MinQuantity, keepNothingBack)»", without: "e.MinQuantity",
	},
	{
		name: "a release blocks its late hold", file: "ledger/hold.go", seed: 6,
		guard: "|| «hasEnded» {", without: "false",
	},
	{
		name: "a confirmation takes no more than was held", file: "ledger/confirm.go",
		guard: "«taken > hold.Quantity»", without: "false",
	},
	{
		name: "a confirmation frees the rest", file: "ledger/confirm.go",
		guard: "heldDelta: «-hold.Quantity»", without: "-taken",
	},
	{
		name: "an event is reversed once", file: "ledger/reverse.go",
		guard: "if «isReversed» {", without: "false",
	},
	{
		name: "a reversal has its target's time", file: "ledger/reverse.go",
		guard: "nanos: «target.EventNanos»", without: "e.EventTime.UnixNano()",
	},
}

// waitingRemovals are of the guards by which being late changes no outcome.
var waitingRemovals = []removal{
	{
		name: "a refusal waits for earlier input", file: "internal/engine/waiting.go",
		guard: "«item.Arrival.ReadMillis <= e.settledMillis+graceMillis»", without: "true",
	},
	{
		name: "a missing target is waited for", file: "internal/engine/waiting.go",
		guard: "«decision.Fault.Reason == ledger.NotFound»\n}", without: "false",
	},
	{
		name: "a key's later events wait in their lane", file: "internal/engine/waiting.go",
		guard: "«e.room.isAhead(key, item)»", without: "false",
	},
	{
		name: "a refusal waits for its key's parked events", file: "internal/engine/waiting.go", seed: 47,
		guard: "«e.room.has(key)»", without: "false",
	},
	{
		name: "offsets stay at a parked record", file: "internal/engine/room.go",
		guard: "return «input», loop", without: "nil",
	},
	{
		name: "the barrier follows forwarded events", file: "internal/barrier/barrier.go", seed: 10,
		guard: "r.trip <= «loopTrips»", without: "0",
	},
	{
		name: "an expiry waits for earlier input", file: "internal/engine/tick.go",
		guard: "e.expiry.find(e.memory, «t»)", without: "TickTime{SettledMillis: now.UnixMilli(), MaxDue: t.MaxDue}",
	},
	{
		name: "an expiry takes its turn among parked events", file: "internal/engine/expiry.go",
		guard: "«e.room.has(key)» &&", without: "false",
	},
	{
		name: "an extended hold does not expire", file: "internal/engine/expiry.go", seed: 24,
		guard: "«hold.DueMillis()*MicrosPerMilli != item.Arrival.Micros»", without: "false",
	},
	{
		name: "a new hold wakes the engine", file: "internal/engine/expiry.go",
		guard: "«dueMillis <= x.lookedToMillis»", without: "false",
	},
}

// orderRemovals are of the guards that keep an order whole, and on time.
var orderRemovals = []removal{
	{
		name: "11 an order waits for every vote", file: "internal/engine/order.go",
		guard: "«granted.Union(refused).Len() == len(order.Lines)»", without: "true",
	},
	{
		name: "11 a vote after the decision is ignored", file: "internal/engine/order.go",
		guard: "«order.State != ledger.OrderPending» || vote.Index", without: "false",
	},
	{
		name: "11 a repeated request is not answered again", file: "internal/engine/order.go",
		guard: "if «r.isRepeat» {", without: "false",
	},
	{
		name: "11 a new owner prepares its pending orders", file: "internal/engine/order.go",
		guard: "sweep.begin(«memory.LastArrivals().Latest()»)", without: "0",
	},
	{
		name: "11 an ended order stays so", file: "ledger/order_decide.go",
		guard: "case «state == OrderHeld» ||", without: "true",
	},
	{
		name: "11 a line ends only with its order", file: "internal/engine/expiry.go",
		guard: `if «hold.OrderID != ""» ||`, without: "false",
	},
	{
		name: "11 a refused order's late line is not held", file: "ledger/line.go", seed: 28,
		guard: "«to.State != OrderRefused»", without: "true",
	},
	{
		name: "11 an earlier extension is known", file: "ledger/line.go", seed: 22,
		guard: "if «known» ||", without: "false",
	},
	{
		name: "11 an overdue line asks for its settlement", file: "internal/engine/order.go",
		guard: "if «index < 0» {", without: "true",
	},
	{
		name: "a refusal waits for earlier orders", file: "internal/engine/undecided.go",
		guard: "case «u.count == maxUndecided» ||", without: "true",
	},
	{
		name: "an action waits for its order", file: "internal/engine/order.go",
		guard: "«r.Arrival.ReadMillis > e.settledMillis»", without: "false",
	},
	{
		name: "an extended order does not expire", file: "internal/engine/order_due.go", seed: 39,
		guard: "«order.ExpiresAt.UnixMilli() > o.expiry.passEndMillis»", without: "false",
	},
}
