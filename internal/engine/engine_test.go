package engine_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/datadriven"
	"github.com/stretchr/testify/require"

	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/internal/engine"
	"github.com/stockledger/stockledger/internal/simulator"
	"github.com/stockledger/stockledger/ledger"
)

// TestEngineScripts runs testdata/engine. testdata/README.md explains the commands.
func TestEngineScripts(t *testing.T) {
	datadriven.Walk(t, "testdata/engine", func(t *testing.T, path string) {
		s := newScript()
		datadriven.RunTest(t, path, s.run)
	})
}

// A script drives the engine of partition 0.
type script struct {
	engine *engine.Engine
	store  *simulator.Store
	fold   ledger.Fold
	rules  codec.Rules
	now    time.Time

	input         [][]byte
	horizonMillis int64
	// floor is the first input offset that counts.
	floor int
	// upgradedAt is the input offset at which the flow left format 1.
	upgradedAt int
	// changelogEnd is the offset of the next entry.
	changelogEnd int64

	// isBehind says that settledMillis no longer follows the clock.
	isBehind      bool
	settledMillis int64
	// lane and arrived are those of what is being sent.
	lane    engine.Lane
	arrived time.Time
}

func newScript() *script {
	s := &script{
		store: simulator.NewStore(),
		fold:  ledger.Fold{Partitions: 1},
		rules: codec.LatestRules,
		now:   time.Date(2026, 3, 4, 9, 0, 0, 0, time.UTC),
	}
	s.engine = engine.New(0, s.store, 0, engine.NewMemoryQueue)
	return s
}

func (s *script) run(t *testing.T, d *datadriven.TestData) string {
	commands := map[string]func(*testing.T, *datadriven.TestData) []string{
		"flow": s.flow, "send": s.send, "earlier": s.earlier,
		"rewind": s.rewind, "wait": s.wait, "forget": s.forget,
		"append": s.append, "repair": s.repair, "upgrade": s.upgrade, "stock": s.stock,
		"lose-horizon": s.loseHorizon, "opening": s.opening,
		"fall-behind": s.fallBehind, "catch-up": s.catchUp, "offsets": s.offsets, "restart": s.restart,
	}
	require.Contains(t, commands, d.Cmd, d.Pos)
	return strings.Join(commands[d.Cmd](t, d), "\n")
}

func (s *script) flow(t *testing.T, d *datadriven.TestData) []string {
	format, partitions := int(ledger.LatestFormat), 1
	d.MaybeScanArgs(t, "format", &format)
	d.MaybeScanArgs(t, "partitions", &partitions)
	s.rules.Format = ledger.Format(format)
	s.fold.Partitions = int32(partitions)
	return nil
}

func (s *script) send(t *testing.T, d *datadriven.TestData) (out []string) {
	kind := engine.Event
	if d.HasArg("forwarded") {
		kind = engine.Forwarded
	}
	s.readArrival(t, d)
	for line := range strings.Lines(d.Input) {
		s.input = append(s.input, recordOf(t, line))
		out = append(out, s.deliver(t, kind, len(s.input)-1))
	}
	return out
}

// earlier gives the engine what init found before the starting point.
func (s *script) earlier(t *testing.T, d *datadriven.TestData) (out []string) {
	for line := range strings.Lines(d.Input) {
		s.input = append(s.input, recordOf(t, line))
		out = append(out, s.deliver(t, engine.Earlier, len(s.input)-1))
	}
	s.floor = len(s.input)
	return out
}

func (s *script) rewind(t *testing.T, _ *datadriven.TestData) (out []string) {
	for offset := s.floor; offset < len(s.input); offset++ {
		out = append(out, s.deliver(t, engine.Event, offset))
	}
	return out
}

// loseHorizon starts an engine that Kafka tells of no horizon.
func (s *script) loseHorizon(*testing.T, *datadriven.TestData) []string {
	s.engine = engine.New(0, s.store, 0, engine.NewMemoryQueue)
	return nil
}

// deliver has the engine decide the input record at an offset.
func (s *script) deliver(t *testing.T, kind engine.Kind, offset int) string {
	item := engine.Item{Kind: kind}
	item.Source = ledger.Source{Offset: int64(offset)}
	item.BeforeUpgrade = offset < s.upgradedAt
	rules := s.rules
	if item.BeforeUpgrade {
		rules = codec.Rules{Format: ledger.Format1}
	}
	decoder, err := rules.NewDecoder(codec.Mapping{})
	require.NoError(t, err)
	item.Format = rules.Format
	item.Event, item.Fault = decoder.Decode(s.input[offset], codec.Headers{})
	item.ID = ledger.NewID(item.Key(), item.EventID)
	item.Place = engine.Place{InLoop: kind != engine.Event, Offset: int64(offset)}
	item.Arrival = engine.Arrival{Lane: s.lane, Micros: s.arrived.UnixMicro()}
	item.Arrival.NoteRead(s.now)
	require.Empty(t, s.tick(t))
	result := s.step(t, &item)
	return strings.TrimSpace(item.EventID + " " + describe(&item, &result))
}

// step also requires that Screen, where it answers, agrees with Step.
func (s *script) step(t *testing.T, item *engine.Item) engine.Result {
	item.Owner = ledger.Owner([]byte(item.Key()), s.fold.Partitions)
	screened, final, err := s.engine.Screen(item)
	require.NoError(t, err)
	result, err := s.engine.Step(item.Key(), item, s.store.Levels[item.Key()], s.now)
	require.NoError(t, err)
	if final {
		require.Equal(t, result, screened)
	}
	if result.Entry != nil {
		s.store.Put(result.Entry, result.Level)
		s.changelogEnd++
	}
	return result
}

func (s *script) wait(t *testing.T, d *datadriven.TestData) []string {
	s.now = s.now.Add(durationArg(t, d, "for"))
	return append([]string{"it is " + s.now.Format(clockTime)}, s.tick(t)...)
}

// forget does what a processor does now and then: it raises the horizon over the
// ids that have expired, and only then deletes them.
func (s *script) forget(t *testing.T, d *datadriven.TestData) (out []string) {
	cutoffMillis := s.now.Add(-durationArg(t, d, "retention")).UnixMilli()
	tick := engine.TickTime{HorizonMillis: s.store.LatestExpired(cutoffMillis)}
	result := s.step(t, &engine.Item{Kind: engine.Tick, Time: tick})
	if result.HorizonMillis != 0 {
		s.horizonMillis = result.HorizonMillis
		out = append(out, "the horizon rises to "+time.UnixMilli(s.horizonMillis).UTC().Format(clockTime))
	}
	return append(out, fmt.Sprint("ids forgotten: ", s.store.Forget(s.horizonMillis, cutoffMillis)))
}

// append folds changelog records that the engine did not write.
func (s *script) append(t *testing.T, d *datadriven.TestData) (out []string) {
	for line := range strings.Lines(d.Input) {
		logged := ledger.Logged{Offset: s.changelogEnd, Transactional: !d.HasArg("no-transaction")}
		require.NoError(t, json.Unmarshal(recordOf(t, "kind=applied "+line), &logged.Entry))
		logged.RecordKey = []byte(logged.Key())
		s.changelogEnd++
		out = append(out, logged.EventID+" "+describeFolded(s.store.Fold(s.fold, &logged)))
	}
	return out
}

func (s *script) repair(t *testing.T, d *datadriven.TestData) []string {
	item := engine.Item{Kind: engine.Repair}
	item.SellerID, item.SKU = "acme", "MUG"
	d.MaybeScanArgs(t, "sku", &item.SKU)
	d.ScanArgs(t, "seq", &item.Repair.Seq)
	d.ScanArgs(t, "sum", &item.Repair.Sum)
	d.ScanArgs(t, "recorded", &item.Repair.Recorded)
	result := s.step(t, &item)
	return []string{describeRepair(&result)}
}

func (s *script) upgrade(*testing.T, *datadriven.TestData) []string {
	s.rules = codec.Rules{Format: ledger.LatestFormat, Upgraded: true}
	s.upgradedAt = len(s.input)
	return nil
}

func (s *script) stock(*testing.T, *datadriven.TestData) (out []string) {
	for _, key := range slices.Sorted(maps.Keys(s.store.Levels)) {
		level := s.store.Levels[key]
		out = append(out, key+" = "+describeBalance(level.Quantity, level.Held))
		var locations []string
		for keyed, l := range s.store.Locations {
			if keyed.Key == key {
				balance := describeBalance(l.Quantity, l.Held)
				locations = append(locations, fmt.Sprintf("  %q = %s", keyed.LocationID, balance))
			}
		}
		slices.Sort(locations)
		out = append(out, locations...)
	}
	return out
}

// opening gives the usual key an opening stock that is dated now.
func (s *script) opening(t *testing.T, d *datadriven.TestData) []string {
	opening := ledger.Opening{SellerID: "acme", SKU: "MUG"}
	d.ScanArgs(t, "quantity", &opening.Quantity)
	entry := ledger.OpeningEntry(opening, ledger.Level{}, s.rules.Format, s.now, s.now)
	s.store.Put(&entry, ledger.Level{}.After(&entry))
	return nil
}

func durationArg(t *testing.T, d *datadriven.TestData, name string) time.Duration {
	var text string
	d.ScanArgs(t, name, &text)
	duration, err := time.ParseDuration(text)
	require.NoError(t, err)
	return duration
}
