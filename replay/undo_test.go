package replay

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/stockledger/stockledger/internal/changelog"
	"github.com/stockledger/stockledger/ledger"
)

// forge writes the entry of an event that nobody sent, and returns its offset.
func (s *shop) forge(event ledger.Event) int64 {
	s.put(s.decide(event, ledger.Source{}))
	s.flush()
	return s.lastEntry()
}

func (s *shop) location(locationID string) (quantityAndHeld [2]int64) {
	location, err := ledger.LocationOf(s.book, mug, s.book.Levels[mug], locationID)
	require.NoError(s, err)
	return [2]int64{location.Quantity, location.Held}
}

func TestUndoingAFalseEntryLeavesEachLocationAsItWouldHaveBeen(t *testing.T) {
	for name, c := range map[string]struct {
		forged ledger.Event
		then   []ledger.Event
		change int64
		jfk    int64
	}{
		"a delivery":      {forged: adjustAt("JFK", "false", 100, 4), change: -100, jfk: 5},
		"a transfer":      {forged: transfer("JFK", "LHR", "false", 4, 4), jfk: 5},
		"half a transfer": {forged: transfer("JFK", "LHR", "false", 4, 1), change: 4, jfk: 5},
		"a hold":          {forged: holdAt("JFK", "false", 2), jfk: 5},
		"a counted delivery": {
			forged: adjustAt("JFK", "false", 100, 4), then: []ledger.Event{countAt("JFK", "count", 7, 5)}, jfk: 7,
		},
		"a count that hid a sale": {
			forged: countAt("JFK", "false", 100, 5),
			then:   []ledger.Event{adjustAt("JFK", "hidden", -1, 4), adjustAt("JFK", "later", -2, 6)},
			change: -96, jfk: 2,
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStockedShop(t)
			offset := s.forge(c.forged)
			s.send(append(c.then, adjustAt("SYD", "unrelated", 1, 1))...)
			s.flush()
			plan, err := s.setAside(offset, offset+1, SetAsideRequest{})
			require.NoError(t, err)
			require.Equal(t, c.change, plan.Change)

			s.send(plan.undo...)
			s.flush()
			require.Equal(t, [2]int64{10, 3}, s.location("LHR"))
			require.Equal(t, [2]int64{c.jfk, 0}, s.location("JFK"))
			// It finds those events done, so it needs no processor.
			_, err = s.setAside(offset, offset+1, SetAsideRequest{Execute: true})
			require.NoError(t, err)
			s.requireClean()
		})
	}
}

func TestACopyOfAHoldIsNotUndoneByEndingTheRealOne(t *testing.T) {
	s := newShop(t)
	s.send(adjustAt("LHR", "delivery", 10, 1))
	hold := s.receive(holdAt("LHR", "cart", 3))
	s.put(hold)
	hold.Seq++
	s.put(hold)
	s.flush()
	require.Equal(t, []string{CheckAppliedIDs, CheckHolds}, s.replay(Request{}).FailedChecks)

	_, err := s.setAside(2, 3, SetAsideRequest{})
	require.ErrorContains(t, err, "would also end the real hold")
	_, err = s.setAside(2, 3, SetAsideRequest{Keep: true, Execute: true})
	require.NoError(t, err)
	s.requireClean()

	// Any view has the hold once, though the totals have it twice. No reset could end that as drift.
	var checksum changelog.DetailsChecksum
	checksum.AddLocation("LHR", 10, 6)
	checksum.AddHold(hold.Hold().HoldName, 3)
	view := rowView{flowID: s.flow.ID, row: s.book.Levels[mug].Stock("acme", "MUG")}
	view.checksums = []uint64{uint64(checksum)}
	e, err := s.replayWith(&view, Request{})
	require.NoError(t, err)
	require.Equal(t, Clean, e.Verdict)
}
