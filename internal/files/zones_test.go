package files

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/stockledger/stockledger/codec"
)

// readTime returns the time of a file's first event, or why there is none.
func readTime(t *testing.T, source, timezone, text string) string {
	t.Helper()
	mapping := codec.Mapping{
		Fields:   map[string]string{"eventTime": source},
		Set:      map[string]string{"sellerId": "acme", "sku": "MUG", "deltaQuantity": "1"},
		Timezone: timezone,
	}
	events, err := readAll(newReader(t, mapping, codec.LatestRules, Spelling{}), text)
	if err != nil {
		return err.Error()
	}
	return events[0].EventTime.Format(time.RFC3339)
}

func TestATimeIsReadInTheZoneThatItNames(t *testing.T) {
	cases := []struct{ time, timezone, want string }{
		{"2026-06-04 15:04:05 PDT", "", "2026-06-04T22:04:05Z"},
		{"24/06/2026 10:30:00 MEST", "Asia/Tokyo", "2026-06-24T08:30:00Z"},
		{"Jun 4 2026 9:15 AM AEST", "", "2026-06-03T23:15:00Z"},
		{"2026/06/04 09:15 GMT-3:30", "", "2026-06-04T12:45:00Z"},
		{"2026/06/04 09:15 Europe/Paris", "", "2026-06-04T07:15:00Z"},
		{"2026-01-04 09:15 CST", "", "several meanings: say which with --timezone America/Chicago or Asia/Shanghai"},
		{"2026-01-04 09:15 CST", "Europe/Paris", "several meanings"},
		{"2026-01-04 09:15 CST", "America/Winnipeg", "2026-01-04T15:15:00Z"},
		{"2026-01-04 09:15 CST", "Asia/Shanghai", "2026-01-04T01:15:00Z"},
		{"2026-01-04 09:15 GST", "Asia/Dubai", "2026-01-04T05:15:00Z"},
		{"2026-01-04 09:15 PST", "Asia/Manila", "2026-01-04T01:15:00Z"},
		{"2026-01-04 09:15 XYZ", "", `unknown time zone "XYZ"`},
	}
	for _, c := range cases {
		require.Contains(t, readTime(t, "at", c.timezone, "at\n"+c.time+"\n"), c.want, c.time)
	}
}

func TestAColumnOfZonesIsNeverPassedOverInSilence(t *testing.T) {
	const eastern = "Eastern Time (US & Canada)"
	cases := []struct{ source, zone, timezone, want string }{
		{"Date+Time", eastern, "", "2026-03-05T00:01:12Z"},
		{"Date+Time", eastern, "America/Toronto", "2026-03-05T00:01:12Z"},
		{"Date+Time", eastern, "Europe/Paris", "not the zone of --timezone"},
		{"Date+Time", "Tokyo", "", "2026-03-04T10:01:12Z"},
		{"Date+Time", "Store time", "", "say which zone that is with --timezone"},
		{"Date+Time", "Store time", "Europe/Paris", "2026-03-04T18:01:12Z"},
		{"Both", eastern, "", "--field 'eventTime=Both+Time Zone'"},
		{"Both+Time Zone", eastern, "", "2026-03-05T00:01:12Z"},
		{"Both", eastern, "UTC", "2026-03-04T19:01:12Z"},
		{"Both", "UTC", "", "2026-03-04T19:01:12Z"},
		{"Date", eastern, "", "2026-03-04T00:00:00Z"},
	}
	for _, c := range cases {
		text := "Date,Time,Both,Time Zone\n2026-03-04,19:01:12,2026-03-04 19:01:12," + c.zone + "\n"
		require.Contains(t, readTime(t, c.source, c.timezone, text), c.want, c)
	}
}
