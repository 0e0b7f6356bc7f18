package e2e

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/stockledger/stockledger/replay"
)

// mugIn returns the members that an event or an entry of acme's mug in a location begins with.
func mugIn(locationID, eventID string) string {
	const format = `"sellerId":"acme","sku":"MUG","locationId":%q,"eventId":%q,"eventTime":"2026-03-04T09:15:00Z"`
	return fmt.Sprintf(format, locationID, eventID)
}

func TestAFalseTransferIsUndoneAndWhatItSaysIsHeldIsRepaired(t *testing.T) {
	r := newFlow(t, 1)
	r.process()
	r.produce(r.kgo,
		&kgo.Record{Topic: r.input, Value: []byte(`{"deltaQuantity":10,` + mugIn("LHR", "delivery") + `}`)},
		&kgo.Record{Topic: r.input, Value: []byte(`{"holdQuantity":3,` + mugIn("LHR", "cart") + `}`)})
	r.drained()
	const transfer = `{"v":1,"kind":"applied","operation":"transfer","seq":3,"quantity":10,"held":50,` +
		`"deltaQuantity":0,"transferQuantity":4,"toLocationId":"JFK","toDeltaQuantity":4,` +
		`"acceptedAt":"2026-03-04T09:15:01Z","source":{"partition":0,"offset":0},`
	value := transfer + mugIn("LHR", "false") + `}`
	forged := &kgo.Record{Topic: r.name.Table(), Key: []byte("acme:MUG"), Value: []byte(value)}
	r.commit(forged)
	require.Equal(t, []string{replay.CheckEntrySource}, r.namesRecord(forged).FailedChecks)

	r.ok("set-aside", position(forged), "--reason", "forged", "--execute")
	locations := r.ok("stock", "acme", "MUG", "--locations", "--csv", "--server", r.view().url)
	require.Contains(t, locations, "LHR,10,3,7")

	e := r.replay(0, "--publish")
	require.Equal(t, replay.Repaired, e.Verdict)
	require.Equal(t, []int64{50, 3}, []int64{e.Changes[0].Before.Held, e.Changes[0].After.Held})
	r.clean()
}
