package replay

import (
	"bytes"
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/internal/broker/brokertest"
	"github.com/stockledger/stockledger/internal/changelog"
	"github.com/stockledger/stockledger/internal/engine"
	"github.com/stockledger/stockledger/internal/erasure"
	"github.com/stockledger/stockledger/internal/evidence"
	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/intake"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/internal/provision"
	"github.com/stockledger/stockledger/ledger"
)

const erasedSeller = "gone-ltd"

// beginImport makes all that the shop has decided, and not flushed, an earlier flow's. The input is left behind.
func (s *shop) beginImport() {
	s.flow.Lineage = &flow.Lineage{Earlier: make([]flow.Generation, 1), Erased: erasure.Sellers{}.With(erasedSeller)}
	proposal, err := s.flow.Proposal()
	require.NoError(s, err)
	markImported(s.output)
	s.commit(append(s.output, proposal...)...)
	s.input, s.output, s.inputEnd = nil, nil, 0
}

func markImported(records []kafka.Record) {
	for i := range records {
		records[i].Headers = []kafka.Header{changelog.ImportedHeader(nil)}
	}
}

func (s *shop) finishImport(at time.Time) {
	s.flow.Import = flow.Import{
		Files: "some", FinishedAt: at,
		ChangelogEnds: []int64{s.end(s.flow.Name.Table())}, OrdersEnds: []int64{s.end(s.flow.Name.Orders())},
	}
	s.commit(s.flow.ImportRecord(s.flow.Import))
}

func (s *shop) importAll() {
	s.beginImport()
	s.finishImport(time.Now())
}

func (s *shop) putEvidence(id string, value []byte) {
	s.output = append(s.output, kafka.Record{Topic: s.flow.Name.Evidence(), Key: []byte(id), Value: value})
}

func (s *shop) putSetAside(aside evidence.SetAside) {
	aside.V, aside.Type, aside.ID, aside.Counted = evidence.Version, evidence.TypeSetAside, "set-aside-0-0-99", true
	aside.Span = kafka.Span{Topic: s.flow.Name.Table(), To: 100}
	value, err := json.Marshal(aside)
	require.NoError(s, err)
	s.putEvidence(aside.ID, value)
}

func TestAnUnfinishedImportIsRefused(t *testing.T) {
	s := newStockedShop(t)
	s.beginImport()
	_, err := Run(t.Context(), s.config(), Request{})
	require.ErrorIs(t, err, flow.ErrImporting)
	_, err = s.setAside(0, 1, SetAsideRequest{})
	require.ErrorIs(t, err, flow.ErrImporting)
}

func TestInputThatRepeatsImportedHistoryAtTheSameOffsetsIsNotItsSource(t *testing.T) {
	s := newOrderShop(t)
	s.granted("taken", 0).settle(ledger.FieldConfirms, mugLine, teaLine)
	s.send(holdAt("JFK", "refused", 1), adjustAt("LHR", "delivery", 1, 1))
	sameInput := s.input
	s.importAll()
	require.EqualValues(t, 8, s.requireClean().ImportedEntries)

	s.input, s.inputEnd = sameInput, int64(len(sameInput))
	s.send(adjustAt("LHR", "new", 1, 7))
	s.flush()
	conflict := &kafka.Record{Topic: s.flow.Input, Offset: 4, Value: sameInput[4].Value}
	require.Equal(t, conflict.Offset, checkNamed(t, s.requireFails(CheckInputAudit), CheckInputAudit).Faults[0].Offset)

	s.reject(conflict, ledger.Conflict)
	e := s.requireClean()
	require.Equal(t, []int64{9, 8, 4, 1}, []int64{e.EventsRead, e.ImportedEntries, e.Duplicates, e.Rejected})
	require.Contains(t, e.Meaning, "8 imported entries were not compared")
}

func TestImportedEntriesGetTheOtherChecks(t *testing.T) {
	s := newStockedShop(t)
	s.overrule(adjustAt("JFK", "oversold", -9, 4).NotBelow(0), ledger.Effect{Change: -9})
	s.importAll()
	s.requireFails(CheckGuards)
}

func TestNoLaterEntryPassesForImportedOrForOpeningStock(t *testing.T) {
	s := newShop(t)
	s.flow.Opening = flow.Opening{Keys: 1}
	putOpening := func(sku string) {
		stock := ledger.Opening{SellerID: "acme", SKU: sku, Quantity: 5}
		s.put(new(ledger.OpeningEntry(stock, ledger.Level{}, ledger.LatestFormat, s.flow.CreatedAt, s.flow.CreatedAt)))
	}
	putOpening("MUG")
	s.importAll()
	s.requireClean()

	putOpening("TEA")
	markImported(s.output)
	s.flush()
	s.requireFails(CheckEntrySource)
}

func TestAnEarlierFlowsRejectionsAndLossesExcuseNothing(t *testing.T) {
	s := newStockedShop(t)
	junk := &kafka.Record{Topic: s.flow.Input, Value: []byte("junk")}
	var item engine.Item
	intake.ReadFirst(s.flow, junk, &item)
	s.output = append(s.output, intake.Reject(s.flow, junk, &item, item.Fault, hour(20)))
	cut, err := json.Marshal(evidence.Loss{
		Type: evidence.TypeLost, ID: "lost-", Span: kafka.Span{Topic: s.flow.Input, To: 9},
		Cause: evidence.Truncated, FoundAt: time.Now(),
	})
	require.NoError(t, err)
	s.putEvidence("lost-", cut)
	s.putSetAside(evidence.SetAside{})
	s.importAll()

	s.addInput(junk.Value)
	s.forge(adjustAt("LHR", "false", 1, 7))
	require.Equal(t, []string{CheckEntrySource, CheckInputAudit}, s.replay(Request{}).FailedChecks)
	require.Empty(t, s.losses())
}

func TestWhatWasSetAsideIsKnownByItsHashAndNotUndoneTwice(t *testing.T) {
	s := newStockedShop(t)
	again := s.receive(adjustAt("JFK", "sale", -1, 4))
	s.put(again)
	again.Seq++
	s.put(again)
	copied := s.output[len(s.output)-2].Value
	s.putSetAside(evidence.SetAside{Records: []string{evidence.RecordHash(copied)}, UndoneBy: "earlier"})
	s.importAll()

	passedOver := s.requireClean().SetAside
	require.Len(t, passedOver, 1)
	require.Empty(t, passedOver[0].Records)
	_, err := s.setAside(4, 5, SetAsideRequest{})
	require.ErrorContains(t, err, "has already been undone, by the event earlier")
}

func TestAnEntryThatWasFoundFalseFailsAfterAnImportToo(t *testing.T) {
	old := newStockedShop(t)
	old.forge(adjustAt("LHR", "false", 1, 7))
	found := old.requireFails(CheckEntrySource)

	client, _ := brokertest.Start(t)
	s := &shop{fixture: newEmptyFixture(t, client, provision.Spec{Name: flow.Default, InputPartitions: 1})}
	for _, topic := range []string{s.flow.Name.Table(), s.flow.Name.Stock(), s.flow.Name.Evidence()} {
		require.NoError(t, old.flow.Client.ReadAll(t.Context(), topic, kafka.End, func(r *kafka.Record) error {
			copied := kafka.Record{Topic: topic, Key: bytes.Clone(r.Key), Value: bytes.Clone(r.Value)}
			s.output = append(s.output, copied)
			return nil
		}))
	}
	s.importAll()
	require.Len(t, found.FalseRecords, 1)
	require.Equal(t, found.FalseRecords, s.requireFails(CheckEntrySource).FalseRecords)
	plan, err := s.setAside(3, 4, SetAsideRequest{})
	require.NoError(t, err)
	require.EqualValues(t, -1, plan.Change)
	_, err = s.setAside(3, 4, SetAsideRequest{Keep: true, Execute: true})
	require.NoError(t, err)
	require.Empty(t, s.requireClean().FalseRecords)
}

func TestAnEventThatTheImportSentHasItsSourceInTheLoop(t *testing.T) {
	s := newStockedShop(t)
	s.importAll()
	event := adjustAt("LHR", "undecided", 1, 7)
	record := intake.SentRecord(s.flow, &engine.Item{Delivery: ledger.Delivery{Event: event}})
	s.commit(record)
	s.put(s.decide(event, ledger.Source{Partition: -1}))
	s.flush()
	require.Zero(t, s.requireClean().UncheckedEntries)
}

func TestAnImportedOrderIsInFlightUntilTheNewProcessorsHaveHadTheirChance(t *testing.T) {
	s := newOrderShop(t)
	s.place("pending", 0, mugLine)
	s.importAll()
	require.EqualValues(t, 1, s.requireClean().OrdersInFlight)

	s.finishImport(time.Now().Add(-2 * stepTime))
	s.requireFails(CheckOrders)
}

func TestAnErasedLineNeedsNoEntryAndMakesNoRepeat(t *testing.T) {
	s := newOrderShop(t)
	o := s.place("taken", 0, mugLine, ledger.ErasedLine)
	o.hold(mugLine)
	o.write(o.Decided(nil, s.now))
	o.settle(ledger.FieldConfirms, mugLine)
	o.ask(o.Request()) // it was a conflict, by the erased seller's lines
	s.beginImport()
	s.finishImport(time.Now().Add(-2 * stepTime))
	s.requireClean()

	o.ask(o.Request())
	s.flush()
	s.requireFails(CheckAppliedIDs)
}

func TestAReportNamesNoErasedSeller(t *testing.T) {
	s := newStockedShop(t)
	s.importAll()
	event := eventOf(erasedSeller+":SECRET", "sale", 1)
	s.reject(s.pass(event), ledger.Erased)
	require.EqualValues(t, 1, s.requireClean().Rejected)

	s.pass(event)
	s.publish(s.flow.Name.Stock(), event.Key(), stockValue(event.Key(), ledger.Level{Seq: 1}))
	stray := codec.AppendEntry(nil, new(s.entryOf(event, 0, "")))
	s.publish(s.flow.Name.Table(), event.Key(), stray)
	s.publish(s.flow.Name.Table(), mug, stray)

	e := s.replay(Request{})
	require.Equal(t, []string{CheckDecode, CheckEntrySource, CheckInputAudit}, e.FailedChecks)
	require.Len(t, e.Changes, 1)
	report, err := json.Marshal(e)
	require.NoError(t, err)
	require.NotRegexp(t, erasedSeller+"|SECRET", string(report))

	_, err = Run(t.Context(), s.config(), Request{Scope: Scope{SellerID: erasedSeller}})
	require.ErrorIs(t, err, evidence.ErrErasedSeller)
}
