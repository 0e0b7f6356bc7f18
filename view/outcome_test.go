package view

import (
	"context"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/stockledger/stockledger/ledger"
)

// The fixture's entries are all from the first record of the input.
var (
	firstRecord = ledger.Source{}
	laterRecord = ledger.Source{Offset: 7}
)

func TestAnOutcomeIsThatOfTheVeryRecord(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	applied := f.apply("acme:MUG", 5, hour(1)).Event
	refused := eventOf("acme:MUG", "too many", -9, hour(2))
	f.refuse(refused, ledger.BelowMinimum)
	conflict := eventOf("acme:MUG", applied.EventID, 6, hour(1))
	f.refuse(conflict, ledger.Conflict)
	otherContent := eventOf("acme:MUG", applied.EventID, 7, hour(1))
	otherLocation := applied
	otherLocation.LocationID = "LHR"
	v := f.open(Config{})

	over, cancel := context.WithCancel(f.ctx)
	cancel()
	outcomes := v.AwaitOutcomes(over, []Sent{
		{Event: &otherContent, Source: laterRecord},
		{Event: &otherLocation, Source: laterRecord},
		{Event: &applied, Source: firstRecord},
		{Event: &applied, Source: laterRecord},
		{Event: &refused, Source: firstRecord},
		{Event: &refused, Source: laterRecord},
		{Event: &conflict, Source: laterRecord},
	})
	type summary struct {
		outcome ledger.Outcome
		reason  ledger.Reason
		seq     int64
	}
	var got []summary
	for _, o := range outcomes {
		got = append(got, summary{outcome: o.Outcome, reason: o.Reason})
		if o.Entry != nil {
			got[len(got)-1].seq = o.Entry.Seq
		}
	}
	require.Equal(t, []summary{
		{}, {}, // undecided, which holds up none of the rest
		{outcome: ledger.Accepted, seq: 1},
		{outcome: ledger.Duplicate, seq: 1},
		{outcome: ledger.Rejected, reason: ledger.BelowMinimum, seq: 2},
		{outcome: ledger.Duplicate, reason: ledger.BelowMinimum, seq: 2},
		{outcome: ledger.Rejected, reason: ledger.Conflict, seq: 3},
	}, got)
}

func TestARejectionWithNoEntryAnswersOnlyItsOwnRecord(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	key := keyOnPartitionOfRejection(laterRecord.Offset)
	old := eventOf(key, "old", 1, hour(1))
	f.reject(laterRecord.Offset, key, old.EventID, ledger.TooOld)
	v := f.open(Config{})
	require.NoError(t, v.CatchUp(f.ctx))

	outcomes := v.AwaitOutcomes(f.ctx, []Sent{{Event: &old, Source: laterRecord}})
	require.Equal(t, []Outcome{{Outcome: ledger.Rejected, Reason: ledger.TooOld, Detail: "about old"}}, outcomes)

	brief, cancel := context.WithTimeout(f.ctx, 2*entriesOnlyFor)
	defer cancel()
	outcomes = v.AwaitOutcomes(brief, []Sent{{Event: &old, Source: ledger.Source{Offset: laterRecord.Offset + 1}}})
	require.Equal(t, []Outcome{{}}, outcomes)
}

func TestAnOutcomeHasTheDetailOfItsRejection(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	key := keyOnPartitionOfRejection(firstRecord.Offset)
	refused, unexplained := eventOf(key, "too many", -9, hour(2)), eventOf(key, "no rejection", -9, hour(2))
	f.refuse(refused, ledger.BelowMinimum)
	f.reject(firstRecord.Offset, key, refused.EventID, ledger.BelowMinimum)
	f.refuse(unexplained, ledger.BelowMinimum)
	v := f.open(Config{})
	require.NoError(t, v.CatchUp(f.ctx))

	var details []string
	for _, outcome := range v.AwaitOutcomes(f.ctx, []Sent{
		{Event: &refused, Source: firstRecord},
		{Event: &refused, Source: laterRecord},
		{Event: &unexplained, Source: firstRecord},
	}) {
		details = append(details, outcome.Detail)
	}
	require.Equal(t, []string{"about too many", "about too many", ""}, details)
	require.NoError(t, f.ctx.Err(), "a missing rejection is waited for only briefly")
}

// keyOnPartitionOfRejection returns a key whose partition is the one on which the fixture rejects an offset.
func keyOnPartitionOfRejection(offset int64) string {
	wanted := keyed("", fmt.Sprint("input:0:", offset), nil).Partition
	for i := 0; ; i++ {
		if key := fmt.Sprint("acme:K", i); keyed("", key, nil).Partition == wanted {
			return key
		}
	}
}
