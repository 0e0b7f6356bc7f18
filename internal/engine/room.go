package engine

import (
	"slices"

	"github.com/stockledger/stockledger/ledger"
)

// maxAdmitted bounds the parked items that are in memory.
const maxAdmitted = 2048

// A room holds the parked items. Each first waits in its lane's queue, until the input
// before it is settled. It is then admitted to its key's turn, where lanes are merged by
// their arrival times, and a key that has to wait longer holds up no other.
type room struct {
	newQueue func() Queue
	lanes    []*parkedLane
	// counts has the number of parked items under each tag.
	counts map[tag]int32

	turns map[string]*turn
	// runnable are the turns whose first item has not been tried since anything changed.
	runnable []*turn
	// admitted counts the items that the lanes have in memory.
	admitted int
}

type parked struct {
	key string
	Item
	admittedMillis int64
	finished       bool
}

type parkedLane struct {
	Lane
	// admitted are the lane's first items, up from one that is not finished. Then come head, if any, and the queue.
	admitted []*parked
	head     *parked
	queue    Queue
	queued   int
}

// A turn is one key's admitted items.
type turn struct {
	key     string
	items   []*parked
	blocked bool
	// listed says that it is in the room's runnable.
	listed bool
}

func newRoom(newQueue func() Queue) room {
	return room{newQueue: newQueue, counts: map[tag]int32{}, turns: map[string]*turn{}}
}

func (r *room) isEmpty() bool { return len(r.counts) == 0 }

func (r *room) has(key string) bool { return !r.isEmpty() && r.counts[keyTag(key)] > 0 }

func (r *room) hasInLane(key string, lane Lane) bool {
	return !r.isEmpty() && r.counts[laneTag(key, lane)] > 0
}

// isAhead reports whether something that is parked must be decided before an item: one of
// its lane, or one that may end the same hold.
func (r *room) isAhead(key string, item *Item) bool {
	if r.isEmpty() {
		return false
	}
	name, namesOne := item.NamedHold()
	return r.hasInLane(key, item.Arrival.Lane) || namesOne && r.namesHold(key, name)
}

func (r *room) namesHold(key string, name ledger.HoldName) bool {
	return !r.isEmpty() && r.counts[holdTag(key, name)] > 0
}

func (r *room) park(key string, item *Item) error {
	for _, t := range tagsOf(key, item) {
		r.counts[t]++
	}
	lane := r.lane(item.Arrival.Lane)
	lane.queued++
	// Even a lane's first item goes through its queue, which copies it.
	if err := lane.queue.Push(key, item); err != nil || lane.head != nil {
		return err
	}
	return lane.advance()
}

func (r *room) lane(name Lane) *parkedLane {
	i := slices.IndexFunc(r.lanes, func(lane *parkedLane) bool { return lane.Lane == name })
	if i < 0 {
		i = len(r.lanes)
		r.lanes = append(r.lanes, &parkedLane{Lane: name, queue: r.newQueue()})
	}
	return r.lanes[i]
}

// admit takes items from the lanes in the order of their arrival, up to the first that was read after a time.
func (r *room) admit(readByMillis, nowMillis int64) error {
	for r.admitted < maxAdmitted {
		lane := r.earliestLane()
		if lane == nil || lane.head.Arrival.ReadMillis > readByMillis {
			return nil
		}
		item := lane.head
		item.admittedMillis = nowMillis
		lane.admitted = append(lane.admitted, item)
		r.admitted++
		r.addToTurn(item)
		if err := lane.advance(); err != nil {
			return err
		}
	}
	return nil
}

func (r *room) earliestLane() (earliest *parkedLane) {
	for _, lane := range r.lanes {
		if lane.head != nil && (earliest == nil || lane.head.Arrival.Micros < earliest.head.Arrival.Micros) {
			earliest = lane
		}
	}
	return earliest
}

func (lane *parkedLane) advance() (err error) {
	if lane.queued == 0 {
		lane.head = nil
		return nil
	}
	lane.queued--
	lane.head = new(parked)
	lane.head.key, err = lane.queue.Pop(&lane.head.Item)
	return err
}

// addToTurn puts an item before later ones of other lanes, which may be waiting for its order.
func (r *room) addToTurn(item *parked) {
	t := r.turns[item.key]
	if t == nil {
		t = &turn{key: item.key}
		r.turns[item.key] = t
	}
	at := len(t.items)
	for i := at - 1; i >= 0 && !item.mustFollow(t.items[i]); i-- {
		if item.Arrival.Micros < t.items[i].Arrival.Micros {
			at = i
		}
	}
	t.items = slices.Insert(t.items, at, item)
	if at == 0 {
		r.list(t)
	}
}

// mustFollow keeps a lane's events in order. Lines go by their orders' arrival alone.
func (p *parked) mustFollow(other *parked) bool {
	isInTurn := p.Kind != Prepare || other.Arrival.Micros <= p.Arrival.Micros
	return p.Arrival.Lane == other.Arrival.Lane && isInTurn
}

func (r *room) list(t *turn) {
	t.blocked = false
	if !t.listed {
		t.listed = true
		r.runnable = append(r.runnable, t)
	}
}

// resumes returns a Resume for each of the next items that may be decided.
func (r *room) resumes(limit int) (due []Item) {
	for len(r.runnable) > 0 && len(due) < limit {
		t := r.runnable[0]
		r.runnable, t.listed = r.runnable[1:], false
		for range min(len(t.items), limit-len(due)) {
			due = append(due, dueItem(Resume, t.key))
		}
	}
	return due
}

// first returns a key's next item, or nil if it has none that may be tried.
func (r *room) first(key string) *parked {
	t := r.turns[key]
	if t == nil || t.blocked {
		return nil
	}
	return t.items[0]
}

func (r *room) block(key string) { r.turns[key].blocked = true }

func (r *room) unblock(key string) {
	if t := r.turns[key]; t != nil {
		r.list(t)
	}
}

// unblockAll goes by the lanes, because the order of a map would keep a simulation from being repeated.
func (r *room) unblockAll() {
	for _, lane := range r.lanes {
		for _, item := range lane.admitted {
			r.unblock(item.key)
		}
	}
}

func (r *room) finishFirst(key string) {
	t := r.turns[key]
	item := t.items[0]
	t.items = t.items[1:]
	if len(t.items) == 0 {
		delete(r.turns, key)
	} else {
		r.list(t)
	}
	for _, t := range tagsOf(key, &item.Item) {
		r.counts[t]--
		if r.counts[t] == 0 {
			delete(r.counts, t)
		}
	}
	item.finished = true
	lane := r.lane(item.Arrival.Lane)
	for len(lane.admitted) > 0 && lane.admitted[0].finished {
		lane.admitted = lane.admitted[1:]
		r.admitted--
	}
}

// firstPlaces returns those of the first parked records in the input and in the loop topic.
func (r *room) firstPlaces() (input, loop *Place) {
	for _, lane := range r.lanes {
		item := lane.head
		if len(lane.admitted) > 0 {
			item = lane.admitted[0]
		}
		if item == nil || lane.Lane == expiryLane {
			continue
		}
		first := &input
		if item.Place.InLoop {
			first = &loop
		}
		if *first == nil || item.Place.Offset < (*first).Offset {
			*first = new(item.Place)
		}
	}
	return input, loop
}
