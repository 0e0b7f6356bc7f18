package engine_test

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/datadriven"
	"github.com/stretchr/testify/require"

	"github.com/stockledger/stockledger/internal/engine"
	"github.com/stockledger/stockledger/internal/simulator"
	"github.com/stockledger/stockledger/ledger"
)

// TestInvariant11OrderScripts runs testdata/orders, whose README explains the commands.
func TestInvariant11OrderScripts(t *testing.T) {
	datadriven.Walk(t, "testdata/orders", func(t *testing.T, path string) {
		if !strings.HasSuffix(path, ".txt") {
			return
		}
		s := &orderScript{t: t, store: simulator.NewStore(), now: time.Date(2026, 3, 4, 9, 0, 0, 0, time.UTC)}
		s.failOver()
		datadriven.RunTest(t, path, s.run)
	})
}

// An orderScript drives one partition, which owns every order and every key.
type orderScript struct {
	t        *testing.T
	engine   *engine.Engine
	store    *simulator.Store
	orders   *engine.MemoryOrders
	now      time.Time
	hasStall bool
	// erased is the SKU whose seller an import has erased, if any.
	erased string

	input    []engine.Item
	records  []ledger.OrderRecord
	inFlight []engine.OrderStep
	// delivered are the steps that the loop topic still holds.
	delivered []engine.OrderStep
	out       []string
}

func (s *orderScript) run(t *testing.T, d *datadriven.TestData) string {
	s.t, s.out = t, nil
	var only []string
	for _, arg := range d.CmdArgs {
		only = append(only, arg.Key)
	}
	switch d.Cmd {
	case "send":
		for line := range strings.Lines(d.Input) {
			s.input = append(s.input, s.itemOf(strings.Fields(line)))
			s.read(len(s.input) - 1)
		}
	case "deliver":
		s.deliver(only)
	case "lose":
		s.inFlight = slices.DeleteFunc(s.inFlight, func(step engine.OrderStep) bool { return isNamed(step, only) })
	case "wait":
		s.now = s.now.Add(durationArg(t, d, "for"))
		s.hasStall = d.HasArg("stalled")
		s.tick(d.HasArg("behind"))
	case "fail-over":
		s.failOver()
		s.tick(true)
	case "import":
		d.MaybeScanArgs(t, "erase", &s.erased)
		s.importAll()
	case "rewind":
		s.inFlight = slices.Concat(s.delivered, s.inFlight)
		for offset := range s.input {
			s.read(offset)
		}
		s.deliver(nil)
	case "stock":
		for _, key := range slices.Sorted(maps.Keys(s.store.Levels)) {
			s.say("%s = %d, held %d", key, s.store.Levels[key].Quantity, s.store.Levels[key].Held)
		}
	default:
		t.Fatalf("%s: unknown command", d.Pos)
	}
	return strings.Join(s.out, "\n")
}

func (s *orderScript) say(format string, args ...any) {
	s.out = append(s.out, fmt.Sprintf(format, args...))
}

// failOver starts an engine on the fold of the records, which has no votes.
func (s *orderScript) failOver() {
	s.orders = engine.NewMemoryOrders()
	for _, record := range s.records {
		logged := ledger.LoggedOrder{OrderRecord: record, Transactional: true}
		require.Zero(s.t, s.orders.Fold(ledger.Fold{Partitions: 1}, &logged))
	}
	s.engine = engine.New(0, s.store, 0, engine.NewMemoryQueue)
	s.engine.TakeOrders(s.orders, 1)
}

// importAll leaves what an import does: the records, no steps, and an Ask for each line of a pending order.
func (s *orderScript) importAll() {
	for i := range s.records {
		s.records[i].Lines = s.eraseLines(s.records[i].Lines)
		s.records[i].Source = s.records[i].Source.OnImport()
	}
	s.inFlight, s.delivered = nil, nil
	s.failOver()
	for _, record := range slices.Backward(s.records) {
		if s.orders.Orders[record.OrderID].State != ledger.OrderPending {
			continue
		}
		for _, line := range record.Lines {
			ask := engine.OrderStep{Kind: engine.Ask, Line: ledger.Line{OrderID: record.OrderID, OrderLine: line}}
			s.inFlight = append(s.inFlight, ask)
		}
	}
}

// eraseLines goes by the SKU, since all of a script's lines have one seller.
func (s *orderScript) eraseLines(lines []ledger.OrderLine) []ledger.OrderLine {
	lines = slices.Clone(lines)
	for i := range lines {
		if lines[i].SKU == s.erased {
			lines[i].SellerID = "gone"
		}
	}
	lines, _ = ledger.EraseLines(lines, func(sellerID string) bool { return sellerID == "gone" })
	return lines
}

// itemOf reads "o1 MUG=2 hold=60", "o1 confirm from=1" or "restock MUG=5".
func (s *orderScript) itemOf(words []string) engine.Item {
	item := engine.Item{Kind: engine.Order, Order: &ledger.OrderRequest{OrderID: words[0], EventTime: s.now}}
	for _, word := range words[1:] {
		name, value, _ := strings.Cut(word, "=")
		number, _ := strconv.ParseInt(value, 10, 64)
		switch sku, location, _ := strings.Cut(name, "@"); {
		case value == "":
			item.Order.Action = ledger.OrderAction(name)
		case name == "hold":
			item.Order.HoldSeconds = number
		case name == "ago":
			item.Arrival.Micros -= number * time.Second.Microseconds()
		case name == "from":
			item.Arrival.Lane.Partition = int32(number)
		default:
			line := ledger.OrderLine{SellerID: "acme", SKU: sku, LocationID: location, Quantity: number}
			item.Order.Lines = append(item.Order.Lines, line)
		}
	}
	item.Source = ledger.Source{Partition: item.Arrival.Lane.Partition, Offset: int64(len(s.input))}
	item.Arrival.Micros += s.now.UnixMicro()
	if words[0] == "restock" {
		line := item.Order.Lines[0]
		item.Kind, item.Order, item.Format = engine.Event, nil, ledger.LatestFormat
		item.Event = ledger.Event{
			EventID: fmt.Sprint("e", len(s.input)), SellerID: line.SellerID, SKU: line.SKU, LocationID: line.LocationID,
			DeltaQuantity: line.Quantity, EventTime: s.now,
		}
		item.ID = item.Event.ID(item.Key())
	}
	return item
}

func (s *orderScript) read(offset int) {
	item := s.input[offset]
	if item.Kind == engine.Order {
		item.Order = new(*item.Order)
		item.Order.Lines = s.eraseLines(item.Order.Lines)
		s.step(engine.OrderKey(item.Order.OrderID), item)
	} else {
		s.step(item.Key(), item)
	}
}

var stepNames = map[engine.Kind]string{
	engine.Prepare: "prepare", engine.Vote: "vote", engine.Settle: "settle", engine.Ask: "ask",
}

// isNamed reports whether each word is the step's kind, its order or its SKU.
func isNamed(step engine.OrderStep, words []string) bool {
	names := []string{stepNames[step.Kind], step.OrderID, step.SKU}
	return !slices.ContainsFunc(words, func(word string) bool { return !slices.Contains(names, word) })
}

// deliver goes on until no step that the words name is on its way.
func (s *orderScript) deliver(words []string) {
	for {
		i := slices.IndexFunc(s.inFlight, func(step engine.OrderStep) bool { return isNamed(step, words) })
		if i < 0 {
			return
		}
		step := s.inFlight[i]
		s.inFlight = slices.Delete(s.inFlight, i, i+1)
		s.delivered = append(s.delivered, step)
		s.step(step.Key(), engine.Item{Kind: step.Kind, Step: &step})
	}
}

// tick does all the work that is due. Unless the processors are behind, all input up to now is settled.
func (s *orderScript) tick(isBehind bool) {
	tick := engine.Item{Kind: engine.Tick, Time: engine.TickTime{MaxDue: 2, HasStall: s.hasStall}}
	if !isBehind {
		tick.Time.SettledMillis = s.now.UnixMilli()
	}
	for {
		due := s.step("", tick).Agenda.Due
		if len(due) == 0 {
			return
		}
		for _, item := range due {
			s.step(item.Key(), item)
		}
	}
}

func (s *orderScript) step(key string, item engine.Item) engine.Result {
	item.Arrival.NoteRead(s.now)
	isDue := item.Kind == engine.Resume
	result, err := s.engine.Step(key, &item, s.store.Levels[key], s.now)
	require.NoError(s.t, err)
	s.inFlight = append(s.inFlight, result.Steps...)
	if entry := result.Entry; entry != nil {
		s.store.Put(entry, result.Level)
		s.say("%s", describeLineEntry(entry))
	}
	if result.Order != nil {
		s.orders.Put(result.Order)
		s.records = append(s.records, result.Order.Record)
		s.say("%s", describeOrderRecord(&result.Order.Record))
	}
	switch {
	case result.Parked && !isDue && item.Step != nil:
		s.say("%s: %s waits", item.Step.SKU, item.Step.OrderID)
	case result.Parked && !isDue:
		s.say("%s waits", strings.TrimSpace(item.Order.OrderID+" "+string(item.Order.Action)))
	case result.Rejection != nil:
		s.say("  %s as %s: %s", result.Outcome, result.Rejection.Reason, result.Rejection.Detail)
	case result.Outcome == ledger.Duplicate && item.Kind == engine.Order:
		s.say("%s is a duplicate", strings.TrimSpace(item.Order.OrderID+" "+string(item.Order.Action)))
	}
	return result
}

func describeLineEntry(e *ledger.Entry) string {
	text := strings.TrimSuffix(e.SKU+"@"+e.LocationID, "@") + ": " + strings.TrimSpace(e.Operation+" "+e.OrderID)
	switch {
	case e.Kind == ledger.Refused:
		text += " is refused as " + string(e.Reason)
	case !e.ExpiresAt.IsZero():
		text += " until " + e.ExpiresAt.Format(clockTime)
	}
	return fmt.Sprintf("%s; stock %d, held %d", text, e.Quantity, e.Held)
}

func describeOrderRecord(r *ledger.OrderRecord) string {
	text := fmt.Sprintf("%s record %d: %s", r.OrderID, r.Seq, r.State)
	if r.State == ledger.OrderUnknown {
		text += "unknown"
	}
	if !r.ExpiresAt.IsZero() {
		text += " until " + r.ExpiresAt.Format(clockTime)
	}
	if r.Action != ledger.PlaceOrder {
		text += ", after " + string(r.Action)
	}
	for _, fault := range r.Faults {
		text += ", for " + fault.SKU
	}
	return text
}
