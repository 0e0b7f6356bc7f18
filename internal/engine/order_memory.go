package engine

import (
	"cmp"
	"maps"
	"slices"

	"github.com/stockledger/stockledger/ledger"
)

// OrderMemory is what a partition remembers of its own orders. It includes the records
// of earlier steps, committed or not.
type OrderMemory interface {
	// Order has only its OrderID if it has no record.
	Order(orderID string) (ledger.Order, error)
	// Answer looks a request up by its ID, unless that is the one that placed its order.
	Answer(request ledger.ID) (answer Answer, found bool, err error)
	// LastArrivals must not be changed by the caller.
	LastArrivals() Arrivals
	// PendingOrders visits them by ArrivedAt, and HeldOrders by ExpiresAt, from one place in
	// that order up to and including a time.
	PendingOrders(from OrderPlace, toMicros int64, visit func(OrderPlace) (more bool)) error
	HeldOrders(from OrderPlace, toMillis int64, visit func(OrderPlace) (more bool)) error

	// Granted returns the lines of a pending order that are known to be held. No record has
	// them: they stay true until the order is decided, and are asked for again if they are lost.
	Granted(pending OrderPlace) (LineSet, error)
	SetGranted(pending OrderPlace, granted LineSet)
}

// Arrivals has the ArrivedAt of the last order from each input partition, in microseconds.
type Arrivals map[int32]int64

// Note allows for a record.
func (a Arrivals) Note(r *ledger.OrderRecord) {
	if r.Places() {
		a[r.Source.Partition] = max(a[r.Source.Partition], r.ArrivedAt.UnixMicro())
	}
}

// Latest is that of any partition, or zero.
func (a Arrivals) Latest() (micros int64) {
	for _, arrival := range a {
		micros = max(micros, arrival)
	}
	return micros
}

// An Answer is what is remembered of the record that answered a request.
type Answer struct {
	Source ledger.Source
	Reason ledger.Reason
}

// An OrderPlace is a place among orders that are sorted by some time, and then by their ids.
type OrderPlace struct {
	Time    int64
	OrderID string
}

// An OrderChange is a record that counts, with its order before it and afterwards.
type OrderChange struct {
	Record        ledger.OrderRecord
	Before, After ledger.Order
}

// Answered returns what must be remembered of the record's request, if anything.
func (c *OrderChange) Answered() (request ledger.ID, answer Answer, isAnswer bool) {
	if !c.Record.HasRequest() || c.Record.Places() {
		return request, answer, false
	}
	return c.Record.ID(), Answer{Source: c.Record.Source, Reason: c.Record.Reason}, true
}

// A LineSet is some of an order's lines, by their indexes.
type LineSet [(ledger.MaxOrderLines + 7) / 8]byte

// Add puts a line in the set.
func (s *LineSet) Add(index int) { s[index/8] |= 1 << (index % 8) }

// Has reports whether a line is in the set.
func (s LineSet) Has(index int) bool { return s[index/8]&(1<<(index%8)) != 0 }

// Union returns the lines that are in either set.
func (s LineSet) Union(other LineSet) LineSet {
	for i := range s {
		s[i] |= other[i]
	}
	return s
}

// Len counts the lines.
func (s LineSet) Len() (n int) {
	for _, bits := range s {
		for ; bits != 0; bits &= bits - 1 {
			n++
		}
	}
	return n
}

// MemoryOrders is an OrderMemory in maps, for simulations and tests.
type MemoryOrders struct {
	Orders   map[string]ledger.Order
	answers  map[ledger.ID]Answer
	granted  map[string]LineSet
	arrivals Arrivals
}

// NewMemoryOrders returns the memory of no order.
func NewMemoryOrders() *MemoryOrders {
	return &MemoryOrders{
		Orders: map[string]ledger.Order{}, answers: map[ledger.ID]Answer{}, granted: map[string]LineSet{},
		arrivals: Arrivals{},
	}
}

// Clone returns a copy that changes apart from the memory.
func (m *MemoryOrders) Clone() *MemoryOrders {
	return &MemoryOrders{
		Orders: maps.Clone(m.Orders), answers: maps.Clone(m.answers), granted: maps.Clone(m.granted),
		arrivals: maps.Clone(m.arrivals),
	}
}

// Put takes in a result's change.
func (m *MemoryOrders) Put(change *OrderChange) {
	m.Orders[change.After.OrderID] = change.After
	if request, answer, isAnswer := change.Answered(); isAnswer {
		m.answers[request] = answer
	}
	m.arrivals.Note(&change.Record)
}

// Fold takes in a record of the orders topic, unless it has flaws.
func (m *MemoryOrders) Fold(fold ledger.Fold, record *ledger.LoggedOrder) ledger.Flaws {
	change := OrderChange{Record: record.OrderRecord, Before: m.Orders[record.OrderID], After: m.Orders[record.OrderID]}
	flaws := fold.NextOrder(&change.After, record)
	if flaws == 0 {
		m.Put(&change)
	}
	return flaws
}

// Order implements OrderMemory.
func (m *MemoryOrders) Order(orderID string) (ledger.Order, error) {
	order := m.Orders[orderID]
	order.OrderID = orderID
	return order, nil
}

// Answer implements OrderMemory.
func (m *MemoryOrders) Answer(request ledger.ID) (Answer, bool, error) {
	answer, found := m.answers[request]
	return answer, found, nil
}

// LastArrivals implements OrderMemory.
func (m *MemoryOrders) LastArrivals() Arrivals { return m.arrivals }

// PendingOrders implements OrderMemory.
func (m *MemoryOrders) PendingOrders(from OrderPlace, toMicros int64, visit func(OrderPlace) bool) error {
	return m.visit(ledger.OrderPending, from, toMicros, visit)
}

// HeldOrders implements OrderMemory.
func (m *MemoryOrders) HeldOrders(from OrderPlace, toMillis int64, visit func(OrderPlace) bool) error {
	return m.visit(ledger.OrderHeld, from, toMillis, visit)
}

// PlaceOf returns an order's place among the pending orders, or else among those that are held.
func PlaceOf(order *ledger.Order) OrderPlace {
	if order.State == ledger.OrderPending {
		return OrderPlace{Time: order.ArrivedAt.UnixMicro(), OrderID: order.OrderID}
	}
	return OrderPlace{Time: order.ExpiresAt.UnixMilli(), OrderID: order.OrderID}
}

func (m *MemoryOrders) visit(state ledger.OrderState, from OrderPlace, to int64, visit func(OrderPlace) bool) error {
	var places []OrderPlace
	for _, order := range m.Orders {
		place := PlaceOf(&order)
		if order.State == state && comparePlaces(from, place) <= 0 && place.Time <= to {
			places = append(places, place)
		}
	}
	slices.SortFunc(places, comparePlaces)
	for _, place := range places {
		if !visit(place) {
			break
		}
	}
	return nil
}

func comparePlaces(a, b OrderPlace) int {
	return cmp.Or(cmp.Compare(a.Time, b.Time), cmp.Compare(a.OrderID, b.OrderID))
}

// Granted implements OrderMemory.
func (m *MemoryOrders) Granted(pending OrderPlace) (LineSet, error) {
	return m.granted[pending.OrderID], nil
}

// SetGranted implements OrderMemory.
func (m *MemoryOrders) SetGranted(pending OrderPlace, granted LineSet) {
	m.granted[pending.OrderID] = granted
}
