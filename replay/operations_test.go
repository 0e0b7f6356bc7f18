package replay

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/internal/broker/brokertest"
	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/internal/provision"
	"github.com/stockledger/stockledger/ledger"
)

// A shop is a fixture that decides by the real rule. It writes what it has decided at each flush.
type shop struct {
	*fixture
	book          *ledger.Book
	now           time.Time
	input, output []kafka.Record
	inputEnd      int64
}

func newShop(t *testing.T) *shop {
	t.Parallel()
	client, _ := brokertest.Start(t)
	f := newEmptyFixture(t, client, provision.Spec{Name: flow.Default, InputPartitions: 1})
	return &shop{fixture: f, book: ledger.NewBook(), now: hour(20)}
}

// newStockedShop has 10 mugs in LHR, counted at 2 o'clock, and 5 in JFK. Three in LHR are held by cart.
func newStockedShop(t *testing.T) *shop {
	s := newShop(t)
	s.send(countAt("LHR", "stocktake", 10, 2), adjustAt("JFK", "delivery", 5, 3), holdAt("LHR", "cart", 3))
	return s
}

func eventAt(locationID, id string, atHour int) ledger.Event {
	return ledger.Event{EventID: id, SellerID: "acme", SKU: "MUG", LocationID: locationID, EventTime: hour(atHour)}
}

func adjustAt(locationID, id string, quantity int64, atHour int) ledger.Event {
	e := eventAt(locationID, id, atHour)
	e.DeltaQuantity = quantity
	return e
}

func countAt(locationID, id string, quantity int64, atHour int) ledger.Event {
	e := eventAt(locationID, id, atHour)
	e.CountedQuantity = &quantity
	return e
}

func holdAt(locationID, id string, quantity int64) ledger.Event {
	e := eventAt(locationID, id, 5)
	e.HoldQuantity = &quantity
	return e
}

func transfer(from, to, id string, quantity int64, atHour int) ledger.Event {
	e := eventAt(from, id, atHour)
	e.ToLocationID, e.TransferQuantity = to, &quantity
	return e
}

// naming returns an event whose field, such as ledger.FieldConfirms, names another.
func naming(field *ledger.Field, locationID, id, target string) ledger.Event {
	e := eventAt(locationID, id, 6)
	*field.Text(&e) = target
	return e
}

func (s *shop) addInput(value []byte) ledger.Source {
	s.input = append(s.input, kafka.Record{Topic: s.flow.Input, Value: value})
	s.inputEnd++
	return ledger.Source{Offset: s.inputEnd - 1}
}

// decide returns the entry that the rule gives an event, or nil for a duplicate.
func (s *shop) decide(event ledger.Event, source ledger.Source) *ledger.Entry {
	key := event.Key()
	delivery := ledger.Delivery{Event: event, ID: event.ID(key), Source: source, Format: ledger.LatestFormat}
	decision, err := ledger.Decide(s.book.State(key, s.now), &delivery)
	require.NoError(s, err)
	if decision.Kind == "" {
		return nil
	}
	entry := new(ledger.Entry)
	decision.Record(entry, &delivery, s.book.Levels[key], s.now)
	return entry
}

// receive puts an event in the input, and returns its entry without writing that.
func (s *shop) receive(event ledger.Event) *ledger.Entry {
	return s.decide(event, s.addInput(codec.AppendEvent(nil, &event)))
}

func (s *shop) send(events ...ledger.Event) {
	for _, event := range events {
		if entry := s.receive(event); entry != nil {
			s.put(entry)
		}
	}
}

// put writes an entry with the totals that its effects give, whatever a test has done to those.
func (s *shop) put(entry *ledger.Entry) {
	key := entry.Key()
	level := s.book.Levels[key].After(entry)
	entry.Quantity, entry.Held = level.Quantity, level.Held
	s.book.Put(entry, level)
	s.output = append(s.output,
		kafka.Record{Topic: s.flow.Name.Table(), Key: []byte(key), Value: codec.AppendEntry(nil, entry)},
		kafka.Record{Topic: s.flow.Name.Stock(), Key: []byte(key), Value: stockValue(key, level)})
}

// tamper sends an event, and changes its entry before that is written.
func (s *shop) tamper(event ledger.Event, change func(*ledger.Entry)) {
	entry := s.receive(event)
	change(entry)
	s.put(entry)
}

// overrule applies an event that the rule refuses.
func (s *shop) overrule(event ledger.Event, effect ledger.Effect) {
	delivery := ledger.Delivery{Event: event, Format: ledger.LatestFormat}
	delivery.Source = s.addInput(codec.AppendEvent(nil, &event))
	var entry ledger.Entry
	new(effect.Decision()).Record(&entry, &delivery, s.book.Levels[event.Key()], s.now)
	s.put(&entry)
}

func (s *shop) expiry(key string, name ledger.HoldName) *ledger.Entry {
	hold, isOpen := s.book.Holds[ledger.KeyedHold{Key: key, HoldName: name}]
	require.True(s, isOpen)
	entry := new(ledger.Entry)
	ledger.RecordExpiry(entry, key, hold, s.book.Levels[key], s.now)
	return entry
}

var cart = ledger.HoldName{ID: "cart", Scope: ledger.Scope{LocationID: "LHR"}}

func (s *shop) flush() {
	require.NoError(s, s.flow.Client.Publish(s.Context(), s.input...))
	s.commit(s.output...)
	s.input, s.output = nil, nil
	brokertest.Commit(s, s.flow.Client, s.flow.Name.Group(), s.flow.Input, 0, s.inputEnd)
}

// lastEntry is the offset of the entry that was flushed last. Its transaction's marker follows it.
func (s *shop) lastEntry() int64 { return s.end(s.flow.Name.Table()) - 2 }

func from(origin string, e ledger.Event) ledger.Event {
	e.Origin = origin
	return e
}

func referring(reference string, e ledger.Event) ledger.Event {
	e.Reference = reference
	return e
}

func TestEveryOperationReplaysClean(t *testing.T) {
	s := newStockedShop(t)
	part := naming(ledger.FieldConfirms, "JFK", "part", "basket")
	part.ConfirmQuantity = new(int64(1))
	s.send(
		adjustAt("LHR", "seen by the count", -4, 1), adjustAt("LHR", "sale", -2, 4).NotBelow(5),
		transfer("LHR", "JFK", "van", 1, 1), transfer("JFK", "LHR", "bus", 2, 1), transfer("JFK", "SYD", "ship", 1, 7),
		countAt("LHR", "older", 50, 1), countAt("LHR", "late", 20, 3), countAt("SYD", "late", 4, 6),
		naming(ledger.FieldReverses, "LHR", "undo van", "van"), naming(ledger.FieldReverses, "LHR", "undo", "sale"),
		naming(ledger.FieldReverses, "LHR", "undo again", "sale"), countAt("LHR", "later", 21, 3),
		holdAt("JFK", "basket", 2), naming(ledger.FieldExtends, "JFK", "more time", "basket"), part,
		naming(ledger.FieldReverses, "JFK", "return", "part"), naming(ledger.FieldReleases, "JFK", "early", "next"),
		holdAt("JFK", "next", 1), holdAt("JFK", "too much", 100), holdAt("JFK", "left open", 1),
		adjustAt("", "unnamed", 2, 1))
	s.now = s.now.Add(ledger.DefaultHoldSeconds * time.Second)
	s.put(s.expiry(mug, cart))
	s.flush()

	for _, c := range s.requireClean().Checks {
		require.Equal(t, Passed, c.Result, c.Name)
	}
	// A reversal's entry has its target's time, and its event has another.
	for _, atHour := range []int{4, 6} {
		require.Equal(t, Clean, s.replay(Request{Scope: Scope{From: hour(atHour), To: hour(atHour)}}).Verdict)
	}
}

func TestTheAuditKnowsEventsByTheirLocationOriginAndReference(t *testing.T) {
	s := newShop(t)
	order := func(locationID string) ledger.Event { return adjustAt(locationID, "po-1", 100, 1) }
	s.send(order("LHR"), order("JFK"), from("erp", order("SYD")), from("shop", order("SYD")))
	s.send(order("JFK"), from("erp", order("JFK")), order("SYD"), referring("a", order("LHR"))) // duplicates
	s.send(referring("a", order("CDG")), referring("b", order("CDG")), order(""))               // two conflicts
	s.flush()
	e := s.requireClean()
	require.Equal(t, []int64{5, 4, 2}, []int64{e.Accepted, e.Duplicates, e.Rejected})

	for _, skipped := range []ledger.Event{order("AMS"), from("till", order("SYD")), referring("c", order("CDG"))} {
		s.receive(skipped)
	}
	s.flush()
	require.EqualValues(t, 3, checkNamed(t, s.requireFails(CheckInputAudit), CheckInputAudit).Count)
}

func TestAnEntryThatBreaksARuleIsNamed(t *testing.T) {
	sale := adjustAt("JFK", "sale", -2, 4)
	undoSale := naming(ledger.FieldReverses, "JFK", "undo", "sale")
	release := naming(ledger.FieldReleases, "LHR", "release", "cart")
	confirm := naming(ledger.FieldConfirms, "LHR", "confirm", "cart")
	for name, c := range map[string]struct {
		damage        func(*shop)
		check, detail string
	}{
		"an id again with no location": {
			func(s *shop) { s.overrule(adjustAt("", "delivery", 5, 3), ledger.Effect{Change: 5}) },
			CheckAppliedIDs, "already has the entry at offset 1",
		},
		"an id again in its second location, with an origin": {
			func(s *shop) {
				s.send(adjustAt("SYD", "delivery", 5, 3))
				s.overrule(from("erp", adjustAt("SYD", "delivery", 5, 3)), ledger.Effect{Change: 5})
			},
			CheckAppliedIDs, "already has the entry at offset 3",
		},
		"an entry with another origin than its event": {
			func(s *shop) { s.tamper(sale, func(e *ledger.Entry) { e.Origin = "erp" }) },
			CheckEntrySource, "is not that event",
		},
		"a movement that its count had seen": {
			func(s *shop) { s.overrule(adjustAt("LHR", "old", -1, 2), ledger.Effect{Change: -1}) },
			CheckLocations, `changes location "LHR" by -1`,
		},
		"a movement that no count had seen": {
			func(s *shop) { s.overrule(sale, ledger.Effect{RequestedQuantity: -2}) },
			CheckLocations, `changes location "JFK" by 0`,
		},
		"half a transfer": {
			func(s *shop) {
				s.overrule(transfer("JFK", "SYD", "van", 2, 4), ledger.Effect{Change: -2, ToLocationID: "SYD"})
			},
			CheckLocations, `changes location "SYD" by 0`,
		},
		"a transfer of another quantity": {
			func(s *shop) {
				s.tamper(transfer("JFK", "SYD", "van", 2, 4), func(e *ledger.Entry) { e.ToDeltaQuantity++ })
			},
			CheckLocations, "it moves -3",
		},
		"a count with the wrong change": {
			func(s *shop) { s.tamper(countAt("JFK", "count", 7, 4), func(e *ledger.Entry) { e.DeltaQuantity++ }) },
			CheckLocations, "it leaves 8",
		},
		"a late count that forgets a later movement": {
			func(s *shop) { s.overrule(countAt("JFK", "count", 7, 1), ledger.Effect{Change: 2}) },
			CheckLocations, "the movements dated after it give 12",
		},
		"an older count that changes the stock": {
			func(s *shop) { s.overrule(countAt("LHR", "count", 7, 1), ledger.Effect{Change: -3}) },
			CheckLocations, "has a later count",
		},
		"a hold of another quantity": {
			func(s *shop) { s.tamper(holdAt("JFK", "basket", 2), func(e *ledger.Entry) { e.HeldDelta = 1 }) },
			CheckHolds, "not what its operation does",
		},
		"a hold with too little time": {
			func(s *shop) { s.tamper(holdAt("JFK", "basket", 2), func(e *ledger.Entry) { e.ExpiresAt = s.now }) },
			CheckHolds, "not 900 seconds after",
		},
		"a sale that frees a hold": {
			func(s *shop) { s.tamper(sale, func(e *ledger.Entry) { e.HeldDelta = -1 }) },
			CheckHolds, "not what its operation does",
		},
		"a hold that ends twice": {
			func(s *shop) {
				s.send(confirm)
				s.overrule(release, ledger.Effect{HoldID: "cart", HeldDelta: -3})
			},
			CheckHolds, "is not open",
		},
		"a hold that ends in part": {
			func(s *shop) { s.overrule(release, ledger.Effect{HoldID: "cart", HeldDelta: -2}) },
			CheckHolds, "frees 2 of a hold of 3",
		},
		"a confirmation of more than was held": {
			func(s *shop) {
				more := confirm
				more.ConfirmQuantity = new(int64(4))
				s.overrule(more, ledger.Effect{Change: -4, HoldID: "cart", HeldDelta: -3})
			},
			CheckHolds, "takes 4 from a hold of 3",
		},
		"an expiry that overlooks an extension": {
			func(s *shop) {
				s.now = s.now.Add(time.Minute)
				s.send(naming(ledger.FieldExtends, "LHR", "more time", "cart"))
				s.now = s.now.Add(14 * time.Minute)
				s.put(s.expiry(mug, cart))
			},
			CheckHolds, "1m0s before its time",
		},
		"a reversal of nothing": {
			func(s *shop) { s.overrule(undoSale, ledger.Effect{Change: 2}) },
			CheckReversals, "has no earlier entry",
		},
		"a reversal of a hold": {
			func(s *shop) {
				s.overrule(naming(ledger.FieldReverses, "LHR", "undo", "cart"), ledger.Effect{Change: 3})
			},
			CheckReversals, "no applied adjustment",
		},
		"a second reversal": {
			func(s *shop) {
				s.send(sale, naming(ledger.FieldReverses, "JFK", "first", "sale"))
				s.overrule(undoSale, ledger.Effect{Change: 2, EventTime: sale.EventTime})
			},
			CheckReversals, "reversed already",
		},
		"a reversal of another quantity": {
			func(s *shop) {
				s.send(sale)
				s.tamper(undoSale, func(e *ledger.Entry) { e.DeltaQuantity++ })
			},
			CheckReversals, "not the opposite",
		},
		"a reversal at its own time": {
			func(s *shop) {
				s.send(sale)
				s.overrule(undoSale, ledger.Effect{Change: 2})
			},
			CheckReversals, "not the opposite",
		},
		"a guarded sale of what is held": {
			func(s *shop) { s.overrule(adjustAt("LHR", "sale", -8, 4).NotBelow(0), ledger.Effect{Change: -8}) },
			CheckGuards, `leaves -1 available in location "LHR"`,
		},
		"a hold of what another location has": {
			func(s *shop) {
				effect := ledger.Effect{HoldID: "basket", HeldDelta: 6, ExpiresAt: s.now.Add(15 * time.Minute)}
				s.overrule(holdAt("JFK", "basket", 6), effect)
			},
			CheckGuards, `leaves -1 available in location "JFK"`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStockedShop(t)
			c.damage(s)
			s.flush()

			faults := checkNamed(t, s.requireFails(c.check), c.check).Faults
			require.Len(t, faults, 1)
			require.Equal(t, mug, faults[0].Key)
			require.Equal(t, s.lastEntry(), faults[0].Offset)
			require.Contains(t, faults[0].Detail, c.detail)
		})
	}
}

func TestAnExpiryCannotChangeTheStockOnHand(t *testing.T) {
	s := newStockedShop(t)
	s.now = s.now.Add(time.Hour)
	expiry := s.expiry(mug, cart)
	expiry.DeltaQuantity = 1000
	s.put(expiry)
	s.flush()
	require.Equal(t, []string{CheckEntrySource, CheckLocations}, s.replay(Request{}).FailedChecks)

	plan, err := s.setAside(s.lastEntry(), s.lastEntry()+1, SetAsideRequest{})
	require.NoError(t, err)
	require.Equal(t, []int64{1, -1000}, []int64{plan.Entries, plan.Change})
}

func TestWhatIsHeldDriftsLikeTheQuantity(t *testing.T) {
	s := newStockedShop(t)
	s.flush()
	misstated := s.receive(holdAt("JFK", "basket", 2))
	misstated.Held = 50
	s.output = append(s.output,
		kafka.Record{Topic: s.flow.Name.Table(), Key: []byte(mug), Value: codec.AppendEntry(nil, misstated)})
	s.flush()
	wrong := ledger.Level{Quantity: 15, Held: 50, Seq: 4}
	s.publish(s.flow.Name.Stock(), mug, stockValue(mug, wrong))

	e, err := s.replayWith(&rowView{flowID: s.flow.ID, row: wrong.Stock("acme", "MUG")}, Request{})
	require.NoError(t, err)
	require.Equal(t, Drift, e.Verdict)
	require.Len(t, e.Changes, 3)
	for _, change := range e.Changes {
		require.Equal(t, rowOf(wrong), *change.Before, change.Copy)
		require.Equal(t, Row{Quantity: 15, Held: 5, Seq: 4}, *change.After, change.Copy)
	}
}

func TestLittleMemoryChangesNoFindingAboutOperations(t *testing.T) {
	const keys, rounds = 60, 12
	s := newShop(t)
	for i := range keys * rounds {
		round, id := i/keys, fmt.Sprint(i)
		locationID := fmt.Sprint("bin ", round%3)
		for _, event := range []ledger.Event{
			adjustAt(locationID, "delivery "+id, 5, round+4), holdAt(locationID, id, 1),
			countAt(locationID, "count "+id, 100, round),
		} {
			event.SKU = fmt.Sprint(i % keys)
			s.tamper(event, func(e *ledger.Entry) {
				if e.IsCount() && i%100 == 0 {
					e.DeltaQuantity++
				}
			})
		}
	}
	s.flush()
	for _, memory := range []int{0, 1} {
		config := s.config()
		config.Memory = memory
		e, err := Run(t.Context(), config, Request{})
		require.NoError(t, err)
		require.Equal(t, []string{CheckLocations}, e.FailedChecks)
		require.EqualValues(t, 8, checkNamed(t, e, CheckLocations).Count)
	}
}
