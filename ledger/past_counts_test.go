package ledger_test

import (
	"cmp"
	"fmt"
	"iter"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/stockledger/stockledger/ledger"
)

const mugKey = "acme:MUG"

var threeLocations = []string{"", "LHR", "MAN"}

// lastMinute is that of the latest event in these tests, after noon.
const lastMinute = 12

func minute(n int) time.Time { return noon.Add(time.Duration(n) * time.Minute) }

func mugEvent(id, locationID string, at int) ledger.Event {
	return ledger.Event{EventID: id, SellerID: "acme", SKU: "MUG", LocationID: locationID, EventTime: minute(at)}
}

// unguardedEvents returns adjustments, transfers and counts, many of which share a time.
func unguardedEvents(random *rand.Rand) (events []ledger.Event) {
	for i := range 1 + random.IntN(25) {
		place := random.IntN(len(threeLocations))
		e := mugEvent(fmt.Sprint("e", i), threeLocations[place], random.IntN(lastMinute+1))
		switch random.IntN(4) {
		case 0:
			e.CountedQuantity = new(random.Int64N(100))
		case 1:
			e.TransferQuantity = new(1 + random.Int64N(20))
			e.ToLocationID = threeLocations[1+place%2]
		default:
			e.DeltaQuantity = random.Int64N(40) - 20
		}
		events = append(events, e)
	}
	return events
}

// A chronicle is one key's entries, each accepted a second after the one before.
type chronicle struct {
	book    *ledger.Book
	entries []ledger.Entry
}

func acceptance(seq int64) time.Time { return noon.Add(time.Hour + time.Duration(seq)*time.Second) }

func chronicleOf(t *testing.T, events ...ledger.Event) *chronicle {
	c := &chronicle{book: ledger.NewBook()}
	for _, event := range events {
		level := c.book.Levels[mugKey]
		now := acceptance(level.Seq + 1)
		delivery := deliveryOf(event, ledger.LatestFormat)
		decision, err := ledger.Decide(c.book.State(mugKey, now), delivery)
		require.NoError(t, err)
		require.Equal(t, ledger.Accepted, decision.Outcome, "%+v: %v", event, decision.Fault)
		var entry ledger.Entry
		decision.Record(&entry, delivery, level, now)
		c.book.Put(&entry, level.After(&entry))
		c.entries = append(c.entries, entry)
	}
	return c
}

// mixedChronicle decides the events in a random order, and then reverses some. It also returns those that stand.
func mixedChronicle(t *testing.T, random *rand.Rand, events []ledger.Event) (*chronicle, []ledger.Event) {
	sent := slices.Clone(events)
	random.Shuffle(len(sent), func(i, j int) { sent[i], sent[j] = sent[j], sent[i] })
	var standing []ledger.Event
	for _, target := range events {
		if target.CountedQuantity != nil || random.IntN(5) > 0 {
			standing = append(standing, target)
			continue
		}
		reversal := mugEvent("undo-"+target.EventID, target.LocationID, 50)
		reversal.Reverses = target.EventID
		sent = append(sent, reversal)
	}
	return chronicleOf(t, sent...), standing
}

// shelvesAt plays the events in the order in which they happened, as a warehouse would see them.
func shelvesAt(events []ledger.Event, at time.Time) map[string]int64 {
	inOrder := slices.Clone(events)
	rank := func(e ledger.Event) string {
		return fmt.Sprint(e.EventTime.Unix(), e.CountedQuantity != nil, e.EventID) // a count is last in its instant
	}
	slices.SortFunc(inOrder, func(a, b ledger.Event) int { return cmp.Compare(rank(a), rank(b)) })
	shelves := map[string]int64{}
	for _, e := range inOrder {
		switch {
		case e.EventTime.After(at):
		case e.CountedQuantity != nil:
			shelves[e.LocationID] = *e.CountedQuantity
		case e.TransferQuantity != nil:
			shelves[e.LocationID] -= *e.TransferQuantity
			shelves[e.ToLocationID] += *e.TransferQuantity
		default:
			shelves[e.LocationID] += e.DeltaQuantity
		}
	}
	return shelves
}

func totalOf(shelves map[string]int64) (total int64) {
	for _, quantity := range shelves {
		total += quantity
	}
	return total
}

func levelAt(t *testing.T, movements iter.Seq[ledger.Movement], happenedBy, acceptedBy int64) ledger.Level {
	level, err := ledger.AsOf(movements, happenedBy, acceptedBy)
	require.NoError(t, err)
	return level
}

func TestUnguardedEventsInAnyOrderGiveTheSameAsOf(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	for range 300 {
		c, standing := mixedChronicle(t, random, unguardedEvents(random))
		movements := ledger.MovementsOf(c.entries)
		for n := -1; n <= lastMinute; n++ {
			at := minute(n).UnixNano()
			shelves := shelvesAt(standing, minute(n))
			require.Equal(t, totalOf(shelves), levelAt(t, movements, at, endOfTime).Quantity)
			for _, id := range threeLocations {
				require.Equal(t, shelves[id], levelAt(t, ledger.InLocation(movements, id), at, endOfTime).Quantity)
			}
		}
	}
}

func TestKnownAtGivesTheStockThatTheLedgerHadThen(t *testing.T) {
	random := rand.New(rand.NewPCG(4, 4))
	for range 100 {
		c, _ := mixedChronicle(t, random, unguardedEvents(random))
		for _, e := range c.entries {
			level := levelAt(t, ledger.MovementsOf(c.entries), endOfTime, e.AcceptedAt.UnixNano())
			require.Equal(t, e.Quantity, level.Quantity)
			require.Equal(t, e.Seq, level.Seq)
		}
	}
}

func TestATimelineWithCountsIsWhatTheShelvesHad(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 5))
	for range 300 {
		c, standing := mixedChronicle(t, random, unguardedEvents(random))
		first := minute(random.IntN(6) - 2)
		points, err := ledger.TimelineFrom(ledger.MovementsOf(c.entries), first.UnixNano(), 2+random.IntN(15))
		require.NoError(t, err)
		require.NotEmpty(t, points)
		for _, point := range points {
			require.False(t, point.Time.Before(first))
			require.Equal(t, totalOf(shelvesAt(standing, point.Time)), point.Quantity)
		}
	}
}

func TestATimelineOfVeryManyCountsHasFewerPointsThatAreStillExact(t *testing.T) {
	const locations, days = 5000, 8
	var movements []ledger.Movement
	for i := range int64(locations * days) {
		day := i / locations
		movements = append(movements, ledger.Movement{
			Cause: ledger.ByCount, Counted: day, LocationID: fmt.Sprint(i % locations), EventNanos: 1000 * (day + 1),
		})
	}
	points, err := ledger.Timeline(slices.Values(movements), 300)
	require.NoError(t, err)
	require.Less(t, len(points), days)
	for _, point := range points {
		require.Equal(t, locations*(point.Time.UnixNano()/1000-1), point.Quantity)
	}
}

func TestWhatWasHeldGoesByAcceptance(t *testing.T) {
	delivery, hold, confirmation := mugEvent("in", "LHR", 0), mugEvent("cart", "LHR", 1), mugEvent("paid", "LHR", 0)
	delivery.DeltaQuantity = 10
	hold.HoldQuantity = new(int64(4))
	confirmation.Confirms, confirmation.ConfirmQuantity = "cart", new(int64(3))
	confirmation.EventTime = acceptance(3)
	movements := ledger.MovementsOf(chronicleOf(t, delivery, hold, confirmation).entries)

	for at, want := range map[time.Time][2]int64{minute(1): {10, 0}, acceptance(2): {10, 4}, acceptance(3): {7, 0}} {
		level := levelAt(t, movements, at.UnixNano(), endOfTime)
		require.Equal(t, want, [2]int64{level.Quantity, level.Held}, at)
	}
	require.EqualValues(t, 4, levelAt(t, movements, endOfTime, acceptance(2).UnixNano()).Held)
	require.Zero(t, levelAt(t, ledger.InLocation(movements, "MAN"), acceptance(2).UnixNano(), endOfTime))
}
