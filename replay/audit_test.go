package replay

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/internal/broker/brokertest"
	"github.com/stockledger/stockledger/internal/evidence"
	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/intake"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/internal/provision"
	"github.com/stockledger/stockledger/ledger"
)

func adminOf(t *testing.T, client *kafka.Client) *kadm.Client {
	franz, err := kafka.NewFranzClient(client.Config)
	require.NoError(t, err)
	t.Cleanup(franz.Close)
	return kadm.NewClient(franz)
}

func (f *fixture) end(topic string) int64 {
	end, err := f.flow.Client.Offset(f.Context(), topic, 0, kafka.End)
	require.NoError(f, err)
	return end
}

// expire deletes all that a topic holds, as retention would.
func (f *fixture) expire(topic string) {
	require.NoError(f, f.flow.Client.DeleteHeads(f.Context(), []kafka.Span{{Topic: topic, To: f.end(topic)}}))
}

func (f *fixture) requireClean() *Evidence {
	f.Helper()
	e := f.replay(Request{})
	require.Equal(f, Clean, e.Verdict, "%+v", e.Checks)
	return e
}

func (f *fixture) requireFails(check string) *Evidence {
	f.Helper()
	e := f.replay(Request{})
	require.Equal(f, []string{check}, e.FailedChecks, "%+v", e.Checks)
	return e
}

func (f *fixture) losses() []evidence.Loss {
	losses, err := evidence.Losses(f.Context(), f.flow)
	require.NoError(f, err)
	return losses
}

func TestSkippedInputThatARewindRecoveredIsNotLost(t *testing.T) {
	f := newFixture(t)
	skipped := eventOf(mug, "skipped", 5)
	offset := f.pass(skipped).Offset
	f.requireFails(CheckInputAudit)
	brokertest.Commit(f, f.flow.Client, f.flow.Name.Group(), f.flow.Input, 0, 0)
	f.requireFails(CheckInputAudit) // moving the offsets back has not made it count yet

	f.write(f.entryOf(skipped, offset, ""))
	f.expire(f.flow.Input)
	f.requireClean()
	require.Empty(t, f.losses())
}

func TestOnlyAReplayThatCoversSkippedInputTakesItUp(t *testing.T) {
	f := newFixture(t)
	f.pass(eventOf("acme:CUP", "skipped", 5))
	f.requireFails(CheckInputAudit)
	f.expire(f.flow.Input)
	require.Empty(t, f.replay(Request{NoAudit: true}).TookUp)
	require.Empty(t, f.replay(Request{Scope: Scope{SKU: "MUG"}}).TookUp)

	require.Equal(t, lostRunbook, checkNamed(t, f.requireFails(CheckInputAudit), CheckInputAudit).Runbook)
	require.Contains(t, f.requireClean().Meaning, "some input was lost")
	require.Len(t, f.losses(), 1)
	require.True(t, f.losses()[0].Certain)
}

func TestTheAuditOutlivesTheGroupsOffsets(t *testing.T) {
	f := newFixture(t)
	skipped := f.pass(eventOf(mug, "skipped", 5))
	position := flow.Position{Input: kafka.Cursor{Offset: skipped.Offset + 1}}
	require.NoError(t, f.flow.StorePositions(t.Context(), []flow.Position{position}))
	_, err := adminOf(t, f.flow.Client).DeleteGroup(t.Context(), f.flow.Name.Group())
	require.NoError(t, err)
	f.requireFails(CheckInputAudit)
}

func TestAFalseEntryStaysFalseWhenItsSourceIsDeleted(t *testing.T) {
	f := newFixture(t)
	f.write(f.entryOf(eventOf(mug, "extra", 1000), 1, ""))
	f.requireFails(CheckEntrySource)
	f.expire(f.flow.Input)
	f.requireFails(CheckEntrySource)
	require.EqualValues(t, 1, checkNamed(t, f.requireFails(CheckEntrySource), CheckEntrySource).Count)

	plan, err := f.setAside(4, 5, SetAsideRequest{})
	require.NoError(t, err)
	require.EqualValues(t, -1000, plan.Change)
	_, err = f.setAside(4, 5, SetAsideRequest{Keep: true, Execute: true})
	require.NoError(t, err)
	require.Contains(t, f.requireClean().Meaning, "no longer holds the event of")
}

func TestRejectionsThatAreGoneExcuseOnlyWhatCannotCount(t *testing.T) {
	for name, lose := range map[string]func(*fixture){
		"expired": func(f *fixture) { f.expire(f.flow.Name.Rejected()) },
		"made anew": func(f *fixture) {
			admin := adminOf(f.T, f.flow.Client)
			_, err := admin.DeleteTopic(f.Context(), f.flow.Name.Rejected())
			require.NoError(f, err)
			e, err := Run(f.Context(), f.config(), Request{NoAudit: true})
			require.ErrorContains(f, err, "a-topic-is-missing")
			require.Equal(f, Incomplete, e.Verdict)
			_, err = admin.CreateTopic(f.Context(), 1, 1, nil, f.flow.Name.Rejected())
			require.NoError(f, err)
			require.NoError(f, evidence.StoreRemade(f.Context(), f.flow, f.flow.Name.Rejected()))
			f.newWriter()
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.reject(f.passValue([]byte("junk")), ledger.Malformed)
			f.reject(f.pass(eventOf(mug, "sale", -5)), ledger.Conflict)
			lose(f)
			require.EqualValues(t, 2, f.requireClean().Rejected)

			f.pass(eventOf(mug, "skipped", 5))
			f.reject(f.passValue([]byte("junk")), ledger.Malformed)
			f.passValue([]byte("skipped junk"))
			require.EqualValues(t, 2, checkNamed(t, f.requireFails(CheckInputAudit), CheckInputAudit).Count)
		})
	}
}

func (f *fixture) entryFrom(source ledger.Source, event ledger.Event) ledger.Entry {
	entry := f.entryOf(event, 0, "")
	entry.Source = source
	return entry
}

// acceptedNow returns an entry that is later than any loss on record.
func (f *fixture) acceptedNow(event ledger.Event, source ledger.Source) ledger.Entry {
	entry := f.entryFrom(source, event)
	entry.AcceptedAt = time.Now().Add(time.Second)
	return entry
}

func (f *fixture) recordLoss(topic string, from int64, cause string) {
	loss := evidence.Loss{Span: kafka.Span{Topic: topic, From: from, To: from + 1}, Cause: cause}
	require.NoError(f, evidence.StoreLoss(f.Context(), f.flow, loss))
}

func TestACutExcusesOnlyTheEntriesFromBeforeIt(t *testing.T) {
	// The input's offset 2 was an event that has been cut off, and is now another.
	afterACut := func(t *testing.T) *fixture {
		f := newFixture(t)
		f.write(f.entryOf(eventOf(mug, "cut off", 7), 2, ""))
		f.recordLoss(f.flow.Input, 2, evidence.Truncated)
		return f
	}
	t.Run("an older entry", func(t *testing.T) {
		f := afterACut(t)
		f.accept(eventOf(mug, "in its place", 1))
		require.EqualValues(t, 1, f.requireClean().UncheckedEntries)
		f.requireClean()

		f.write(f.entryOf(eventOf(mug, "backdated", 1000), 2, ""))
		f.requireFails(CheckEntrySource)
		f.requireFails(CheckEntrySource)
	})
	t.Run("a later entry", func(t *testing.T) {
		f := afterACut(t)
		f.write(f.acceptedNow(eventOf(mug, "extra", 1000), ledger.Source{Offset: 2}))
		f.requireFails(CheckEntrySource)
	})
	t.Run("an event that was being forwarded", func(t *testing.T) {
		f := afterACut(t)
		event := eventOf(mug, "forwarded", 1)
		f.forward(&kafka.Record{Topic: f.flow.Input, Offset: 3, Value: codec.AppendEvent(nil, &event)})
		f.write(f.acceptedNow(event, ledger.Source{Offset: 3}))
		f.requireClean()
	})
	t.Run("the rejection of the record that had the offset", func(t *testing.T) {
		f := afterACut(t)
		f.reject(&kafka.Record{Topic: f.flow.Input, Offset: 2, Value: []byte("junk")}, ledger.Malformed)
		f.pass(eventOf(mug, "skipped", 5))
		f.requireFails(CheckInputAudit)
	})
}

var earlier = eventOf(mug, "earlier", 3)

// newTakeOver starts at offset 1 of a topic that has the event earlier, whose id is in the history.
func newTakeOver(t *testing.T) *fixture {
	client, _ := brokertest.Start(t, kfake.SeedTopics(1, "orders"))
	record := kafka.Record{Topic: "orders", Value: codec.AppendEvent(nil, &earlier)}
	require.NoError(t, client.Publish(t.Context(), record))
	f := newEmptyFixture(t, client, provision.Spec{Name: flow.Default, Input: "orders", Start: "0:1"})
	f.commit(f.flow.OpenedRecord())
	f.write(f.entryOf(earlier, 0, ledger.BeforeStart))
	return f
}

// passSent sends an event, and moves the group past it.
func (f *fixture) passSent(event ledger.Event) ledger.Source {
	loop := f.flow.Name.Loop()
	offset := f.end(loop)
	sender, err := intake.NewSender(f.flow)
	require.NoError(f, err)
	defer sender.Close()
	require.NoError(f, sender.Start(f.Context(), []ledger.Event{event})())
	brokertest.Commit(f, f.flow.Client, f.flow.Name.Group(), loop, 0, offset+1)
	return ledger.Source{Partition: -1, Offset: offset}
}

func TestTheAuditOfATakeOver(t *testing.T) {
	sent, extra := eventOf(mug, "sent", 4), eventOf(mug, "extra", 1000)
	for name, c := range map[string]struct {
		then  func(f *fixture, source ledger.Source)
		fails string
	}{
		"a retry of an earlier event and of a sent one": {then: func(f *fixture, _ ledger.Source) {
			f.pass(earlier)
			f.passSent(sent)
		}},
		"heads that are deleted": {then: func(f *fixture, _ ledger.Source) {
			f.requireClean()
			f.write(f.acceptedNow(extra, f.passSent(extra)))
			f.expire(f.flow.Input)
			f.expire(f.flow.Name.Loop())
		}},
		"a loop topic that was made anew": {then: func(f *fixture, _ ledger.Source) {
			f.write(f.entryFrom(ledger.Source{Partition: -1, Offset: 99}, extra))
			f.recordLoss(f.flow.Name.Loop(), 0, evidence.Recreated)
		}},
		"a sent event that was skipped": {
			then:  func(f *fixture, _ ledger.Source) { f.passSent(extra) },
			fails: CheckInputAudit,
		},
		"an entry that names another sent event": {
			then:  func(f *fixture, source ledger.Source) { f.write(f.acceptedNow(extra, source)) },
			fails: CheckEntrySource,
		},
		"an entry that names a trimmed event which had its outcome": {
			then: func(f *fixture, source ledger.Source) {
				f.requireClean()
				f.expire(f.flow.Name.Loop())
				f.write(f.acceptedNow(extra, source))
			},
			fails: CheckEntrySource,
		},
		"an entry with no source": {
			then: func(f *fixture, _ ledger.Source) {
				f.expire(f.flow.Name.Loop())
				f.write(f.acceptedNow(extra, ledger.NoSource))
			},
			fails: CheckEntrySource,
		},
		"an applied entry from below the starting point": {
			then: func(f *fixture, _ ledger.Source) {
				f.expire(f.flow.Input)
				f.write(f.entryOf(extra, 0, ""))
			},
			fails: CheckEntrySource,
		},
		"an event that is passed off as an earlier one": {
			then: func(f *fixture, _ ledger.Source) {
				f.write(f.entryOf(extra, f.pass(extra).Offset, ledger.BeforeStart))
			},
			fails: CheckEntrySource,
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newTakeOver(t)
			source := f.passSent(sent)
			f.write(f.entryFrom(source, sent))
			c.then(f, source)
			if c.fails == "" {
				f.requireClean()
			} else {
				f.requireFails(c.fails)
			}
		})
	}
}

func TestOnlyATakeOverHasSentEvents(t *testing.T) {
	f := newFixture(t)
	f.forward(f.pass(eventOf(mug, "sale", -4)))
	f.expire(f.flow.Name.Loop())
	f.write(f.acceptedNow(eventOf(mug, "extra", 1000), ledger.Source{Partition: -1}))
	f.requireFails(CheckEntrySource)
}
