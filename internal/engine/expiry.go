package engine

import (
	"math"
	"time"

	"github.com/stockledger/stockledger/ledger"
)

const (
	// lookAheadMillis bounds the search for the next hold that is due, which has to pass
	// over those that have ended.
	lookAheadMillis = 60_000
	// retryMillis is how soon a hold that was due, and stayed open, is due again.
	retryMillis = 5_000
)

// An expiry goes through the open holds in the order in which they are due, in passes
// that each end at a settled time.
type expiry struct {
	// next is the first place that no pass has been at.
	next          ledger.DuePlace
	passEndMillis int64
	inPass        bool

	// firstDueMillis, if not zero, is the earliest that a hold from next on can be due.
	// If it is zero, none is due up to lookedToMillis.
	firstDueMillis, lookedToMillis int64
	// retryFromMillis, if not zero, is where the first pass from retryAtMillis on begins.
	retryFromMillis, retryAtMillis int64
}

// A dueIndex is what an expiry goes through.
type dueIndex interface {
	DueHolds(from ledger.DuePlace, toMillis int64, visit func(key string, hold ledger.OpenHold) (more bool)) error
}

// noteEntry allows for an entry that opens or extends a hold.
func (x *expiry) noteEntry(e *ledger.Entry) {
	if e.HeldDelta >= 0 {
		x.note(e.Hold().DueMillis())
	}
}

func (x *expiry) note(dueMillis int64) {
	if dueMillis <= x.passEndMillis { // the clock has gone back
		x.retry(dueMillis, x.passEndMillis)
	}
	if dueMillis <= x.lookedToMillis {
		x.firstDueMillis = earliest(x.firstDueMillis, dueMillis)
	}
}

// earliest takes zero for never.
func earliest(a, b int64) int64 {
	if a == 0 || b == 0 {
		return max(a, b)
	}
	return min(a, b)
}

func (x *expiry) retry(dueMillis, atMillis int64) {
	x.retryFromMillis = earliest(x.retryFromMillis, dueMillis)
	x.retryAtMillis = earliest(x.retryAtMillis, atMillis)
}

// nextDue returns when there is next something to do.
func (x *expiry) nextDue(memory dueIndex, nowMillis int64) (int64, error) {
	if x.inPass {
		return 0, nil
	}
	if x.firstDueMillis == 0 && x.lookedToMillis < nowMillis+lookAheadMillis/2 {
		from := ledger.DuePlace{Millis: max(x.next.Millis, x.lookedToMillis)}
		x.lookedToMillis = nowMillis + lookAheadMillis
		err := memory.DueHolds(from, x.lookedToMillis, func(_ string, hold ledger.OpenHold) bool {
			x.firstDueMillis = hold.DueMillis()
			return false
		})
		if err != nil {
			return 0, err
		}
	}
	if next := earliest(x.firstDueMillis, x.retryAtMillis); next != 0 {
		return next, nil
	}
	return math.MaxInt64, nil
}

// find returns the next holds of the pass, or none if that is over. It then begins another.
func (x *expiry) find(memory dueIndex, t TickTime) (overdue []Item, err error) {
	if !x.inPass && !x.begin(t.SettledMillis) {
		return nil, nil
	}
	x.inPass = false
	err = memory.DueHolds(x.next, x.passEndMillis, func(key string, hold ledger.OpenHold) bool {
		if len(overdue) == t.MaxDue {
			x.next = ledger.DuePlace{Millis: hold.DueMillis()}
			x.next.KeyedHold = ledger.KeyedHold{Key: key, HoldName: hold.HoldName}
			x.inPass = true
			return false
		}
		overdue = append(overdue, overdueItem(key, hold))
		return true
	})
	if !x.inPass {
		x.next = ledger.DuePlace{Millis: x.passEndMillis + 1}
		x.firstDueMillis, x.lookedToMillis = 0, 0
	}
	return overdue, err
}

// begin reports whether the pass up to a settled time can have any hold.
func (x *expiry) begin(settledMillis int64) bool {
	if settledMillis == 0 || settledMillis == x.passEndMillis {
		return false
	}
	x.passEndMillis = settledMillis
	if x.retryAtMillis != 0 && x.retryAtMillis <= settledMillis {
		x.next = ledger.DuePlace{Millis: min(x.next.Millis, x.retryFromMillis)}
		x.retryFromMillis, x.retryAtMillis = 0, 0
		return true
	}
	return settledMillis > x.lookedToMillis || x.firstDueMillis != 0 && x.firstDueMillis <= settledMillis
}

func dueItem(kind Kind, key string) Item {
	item := Item{Kind: kind}
	item.SellerID, item.SKU = ledger.SplitKey(key)
	return item
}

func overdueItem(key string, hold ledger.OpenHold) Item {
	item := dueItem(Overdue, key)
	item.Hold = hold.HoldName
	item.Arrival = Arrival{Lane: expiryLane, Micros: hold.DueMillis() * MicrosPerMilli}
	return item
}

// expiryLane is that of the expiries which wait for their key's parked items. No partition has its number.
var expiryLane = Lane{Partition: math.MinInt32}

// expireOrPark gives an expiry its turn among the key's parked items, by the time at which
// it was due. So what it frees goes to no buyer who came before that.
func (e *Engine) expireOrPark(key string, item *Item, level ledger.Level, now time.Time) (Result, error) {
	if e.room.has(key) && item.Hold.OrderID == "" {
		return Result{Parked: true}, e.room.park(key, item)
	}
	return e.expire(key, item, level, now)
}

// expire ends a hold whose time is up, unless an event since the tick has ended or extended it.
func (e *Engine) expire(key string, item *Item, level ledger.Level, now time.Time) (result Result, err error) {
	hold, isOpen, err := e.memory.Details().Hold(key, item.Hold)
	if err != nil || !isOpen || hold.DueMillis()*MicrosPerMilli != item.Arrival.Micros {
		return Result{}, err
	}
	// A line ends only with its order, and a parked confirmation has come in time.
	if hold.OrderID != "" || e.room.namesHold(key, hold.HoldName) {
		e.expiry.retry(hold.DueMillis(), e.expiry.passEndMillis+retryMillis)
		return e.awaitOrder(key, hold), nil
	}
	ledger.RecordExpiry(&e.entry, key, hold, level, now)
	e.write(key, item, level, &result)
	return result, nil
}
