package timetext_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stockledger/stockledger/internal/timetext"
)

func TestInstantsAreReadInUTC(t *testing.T) {
	for text, want := range map[string]string{
		"":                          "0001-01-01T00:00:00Z",
		"2026-03-04":                "2026-03-04T00:00:00Z",
		"1970-01-02":                "1970-01-02T00:00:00Z",
		"2026-03-04T10:15:00+01:00": "2026-03-04T09:15:00Z",
		"2026-03-04T10:15:00 01:00": "2026-03-04T09:15:00Z",
		"2026-03-04 09:15":          "2026-03-04T09:15:00Z",
		"1772615700":                "2026-03-04T09:15:00Z",
		"1772615700250":             "2026-03-04T09:15:00.25Z",
	} {
		got, err := timetext.Since(text)
		require.NoError(t, err, text)
		assert.Equal(t, want, got.Format(time.RFC3339Nano), text)
	}
}

func TestAgesCountBackFromNow(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for text, want := range map[string]time.Duration{
			"now":    0,
			"0s":     0,
			"2h":     2 * time.Hour,
			"-2h":    2 * time.Hour,
			"2h ago": 2 * time.Hour,
			"3d":     72 * time.Hour,
			"1d30m":  24*time.Hour + 30*time.Minute,
		} {
			got, err := timetext.Since(text)
			require.NoError(t, err, text)
			assert.Equal(t, want, time.Since(got), text)
		}
	})
}

func TestOnlyADateEndsLaterThanItStarts(t *testing.T) {
	for text, want := range map[string]string{
		"2026-03-04":           "2026-03-04T23:59:59.999999999Z",
		" 2026-03-04\u00a0\n":  "2026-03-04T23:59:59.999999999Z",
		"2026-03-04T00:00:00Z": "2026-03-04T00:00:00Z",
	} {
		got, err := timetext.Until(text)
		require.NoError(t, err, text)
		assert.Equal(t, want, got.Format(time.RFC3339Nano), text)
	}
}

func TestOtherTextIsRefusedWithExamples(t *testing.T) {
	for _, text := range []string{"soon", "0", "12", "3w", "2026-02-30", "04/03/2026", "999999d"} {
		_, err := timetext.Until(text)
		assert.ErrorContains(t, err, "is not a time: use 2026-03-04", text)
	}
}

func TestADayInAZoneEndsJustBeforeTheNextBegins(t *testing.T) {
	for _, c := range []struct{ zone, day, nextDay, boundary string }{
		{"Europe/London", "2026-03-29", "2026-03-30", "2026-03-29T23:00:00Z"},    // a day of 23 hours
		{"America/Santiago", "2024-09-07", "2024-09-08", "2024-09-08T04:00:00Z"}, // a day with no midnight
		{"Asia/Beirut", "2024-03-30", "2024-03-31", "2024-03-30T22:00:00Z"},      // the same, east of UTC
	} {
		zone, err := timetext.Zone(c.zone)
		require.NoError(t, err)
		end, err := timetext.UntilIn(c.day, zone)
		require.NoError(t, err)
		start, err := timetext.SinceIn(c.nextDay, zone)
		require.NoError(t, err)
		assert.Equal(t, c.boundary, start.Format(time.RFC3339Nano), c.zone)
		assert.Equal(t, time.Nanosecond, start.Sub(end), c.zone)
	}
}

func TestAZoneMustBeTheSameEverywhere(t *testing.T) {
	for _, name := range []string{"Local", "London"} {
		_, err := timetext.Zone(name)
		assert.ErrorContains(t, err, "use a name such as Europe/London")
	}
}
