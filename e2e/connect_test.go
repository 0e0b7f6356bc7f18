package e2e

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// The tables and their changes are in scripts/fixtures. Debezium followed them, and JsonConverter wrote the records.

func TestATableOfMovementsCountsItsInsertsOnly(t *testing.T) {
	t.Parallel()
	const row = "--set sellerId=acme --field eventId=after.id --field sku=after.sku "
	// Each file has three inserts, an update, a delete and its tombstone.
	for name, s := range map[string]story{
		// Base64 with no schema cannot be read, though -533.000 is "9934" there.
		"decimals in each format, and a zoned time": {
			files:   []string{"movements-bare", "movements", "movements-numeric", "movements-bare-numeric"},
			mapping: row + "--field deltaQuantity=after.qty --field eventTime=after.moved_at",
			applied: []string{
				"MUG +40 2026-03-04T09:15:00.25Z", "MUG -3 2026-03-05T09:16:00Z", "CUP -533 2026-03-06T09:17:00Z",
			},
			stock:    map[string]int64{"MUG": 37, "CUP": -533},
			rejected: map[string]int{"invalid": 5 + 3*2}, duplicates: 2 * 3, ignored: 4,
		},
		"decimals of any scale, and a date": {
			files:   []string{"movements"},
			mapping: row + "--field deltaQuantity=after.kg*1000 --field eventTime=after.booked_on",
			applied: []string{
				"MUG +12500 2026-03-04T00:00:00Z", "MUG -375 2026-03-05T00:00:00Z", "CUP -2000 2026-03-06T00:00:00Z",
			},
			stock:    map[string]int64{"MUG": 12125, "CUP": -2000},
			rejected: map[string]int{"invalid": 2}, ignored: 1,
		},
		"a time with no zone": {
			files: []string{"movements"},
			mapping: row + "--field deltaQuantity=after.qty --field eventTime=after.local_time " +
				"--timezone Europe/Berlin",
			applied: []string{
				"MUG +40 2026-03-04T09:15:00.25Z", "MUG -3 2026-03-05T09:16:00Z", "CUP -533 2026-03-06T09:17:00Z",
			},
			stock:    map[string]int64{"MUG": 37, "CUP": -533},
			rejected: map[string]int{"invalid": 2}, ignored: 1,
		},
	} {
		t.Run(name, func(t *testing.T) { newRig(t).tell(s) })
	}
}

func TestATableOfStockLevelsBecomesCounts(t *testing.T) {
	changes := savedLines[savedRecord](t, "levels-bare")
	// at returns when the database made a change, which differs each time that the script is run.
	at := func(change int) string {
		var envelope struct {
			Op     string
			Source struct {
				Micros int64 `json:"ts_us"`
			}
		}
		require.NoError(t, json.Unmarshal([]byte(changes[change].Text), &envelope))
		made := time.UnixMicro(envelope.Source.Micros).UTC()
		if envelope.Op == "r" {
			made = made.Truncate(time.Second).Add(-time.Second)
		}
		return made.Format(time.RFC3339Nano)
	}
	newRig(t).tell(story{
		files: []string{"levels", "levels-bare"},
		mapping: "--set sellerId=acme --field sku=after.sku --field locationId=after.warehouse " +
			"--field countedQuantity=after.qty",
		applied: []string{
			"MUG +40 " + at(0), "MUG +5 " + at(1), "CUP +7 " + at(2), // the snapshot
			"MUG -2 " + at(3), "MUG -7 " + at(4), // one transaction
			"CUP -7 " + at(5),                    // a delete
			"JUG +9 " + at(7), "JUG +2 " + at(8), // one COPY
			"JUG -2 " + at(9), "JUG +2 " + at(11), // a new primary key
		},
		stock:      map[string]int64{"MUG": 36, "CUP": 0, "JUG": 11},
		duplicates: 10, ignored: 4,
	})
}

func TestAnOutboxRecordHasItsIDInAHeader(t *testing.T) {
	// Two rows with the same payload, each as a string and as an object, with and without a schema.
	newRig(t).tell(story{
		files:      []string{"outbox"},
		applied:    []string{"MUG -2 2026-03-04T09:15:00Z", "MUG -2 2026-03-04T09:15:00Z"},
		stock:      map[string]int64{"MUG": -4},
		duplicates: 6,
	})
}
