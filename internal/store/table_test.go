package store

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/stockledger/stockledger/ledger"
)

func writeTableCut(t *testing.T, table *Table, cut *TableCut) {
	t.Helper()
	require.NoError(t, table.db.WriteJournaled(cut.Put))
	table.Written(cut)
}

func scanTable(t *testing.T, table *Table, start, limit string) (rows []string) {
	t.Helper()
	require.NoError(t, table.Scan(t.Context(), start, limit, func(key string, value []byte) bool {
		rows = append(rows, key+"="+string(value))
		return true
	}))
	return rows
}

func TestATableMatchesAMapThroughCutsEvictionsAndResets(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	table := NewTable(newDB(t), 't', 10*rowOverheadBytes)
	table.LoadFilter(1000)
	rows, onDisk := map[string]string{}, map[string]string{}
	var sealed *TableCut
	var whenSealed map[string]string
	someKey := func() string { return fmt.Sprint(random.IntN(60)) }
	for step := range 5000 {
		key, value := someKey(), fmt.Sprint(step)
		switch choice := random.IntN(100); {
		case choice < 50 && rows[key] == "":
			table.Insert([]byte(key), []byte(value))
			rows[key] = value
		case choice < 60:
			table.Put([]byte(key), []byte(value))
			rows[key] = value
		case choice < 92:
			table.Delete([]byte(key))
			delete(rows, key)
		case choice < 99 && sealed == nil:
			sealed, whenSealed = table.Seal(), maps.Clone(rows)
		case choice < 99:
			writeTableCut(t, table, sealed)
			sealed, onDisk = nil, whenSealed
		default:
			table.Reset()
			sealed, rows = nil, maps.Clone(onDisk)
		}

		key = someKey()
		if rows[key] != "" {
			table.Cache([]byte(key), []byte(rows[key]))
		}
		key = someKey()
		got, err := table.Get([]byte(key))
		require.NoError(t, err)
		require.Equal(t, rows[key], string(got), "step %d", step)

		if isQuietSpell := step%200 < 100; isQuietSpell { // long enough for the order to be given up
			continue
		}
		start, limit := min(key, "4"), max(someKey(), "4")
		var want []string
		for _, key := range slices.Sorted(maps.Keys(rows)) {
			if start <= key && key < limit {
				want = append(want, key+"="+rows[key])
			}
		}
		require.Equal(t, want, scanTable(t, table, start, limit), "step %d", step)
	}
}

func TestARowThatComesAndGoesWithinACutCostsNothing(t *testing.T) {
	table := NewTable(newDB(t), 't', 0)
	table.Insert([]byte("hold"), []byte("1"))
	table.Put([]byte("hold"), []byte("22"))
	table.Delete([]byte("hold"))
	require.Zero(t, table.Unwritten())
}

func TestDetailsListOnlyTheirOwnKeysLocationsAndHolds(t *testing.T) {
	details, err := NewDetails(newDB(t), Budget{Memory: MinMemory, Partitions: 1})
	require.NoError(t, err)
	hold := func(id string, expiresMillis int64) ledger.OpenHold {
		name := ledger.HoldName{ID: id, Scope: ledger.Scope{LocationID: "LHR", Origin: "shop"}}
		return ledger.OpenHold{HoldName: name, Quantity: 2, AcceptedMillis: 1, ExpiresMillis: expiresMillis}
	}
	for _, key := range []string{"acme:MU", "acme:MUG", "acme:MUG\x00", "acme:MUGé"} {
		details.SetLocation(key, "é", ledger.Location{Quantity: 1})
		details.SetLocation(key, "", ledger.Location{Quantity: 2})
		details.AddHold(key, hold("h2", 10))
		details.AddHold(key, hold("h1", 20))
	}

	var locations []string
	require.NoError(t, details.Locations(t.Context(), "acme:MUG", "", func(id string, l ledger.Location) bool {
		locations = append(locations, fmt.Sprint(id, "=", l.Quantity))
		return true
	}))
	require.Equal(t, []string{"=2", "é=1"}, locations)

	var holds []ledger.OpenHold
	require.NoError(t, details.Holds(t.Context(), "acme:MUG", ledger.HoldName{}, func(h ledger.OpenHold) bool {
		holds = append(holds, h)
		return true
	}))
	require.Equal(t, []ledger.OpenHold{hold("h1", 20), hold("h2", 10)}, holds)
	require.EqualValues(t, 8, details.OpenHolds())
}
