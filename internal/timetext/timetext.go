// Package timetext reads a time as people type it in a flag or a query parameter.
// White space around it is ignored.
package timetext

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/stockledger/stockledger/codec"
)

var (
	// leadingDays splits "3d12h" into its days and the rest.
	leadingDays = regexp.MustCompile(`^(\d{1,5})d(.*)$`)
	// spaceBeforeOffset matches a time whose "+" was not escaped in a URL, and so arrived as a space.
	spaceBeforeOffset = regexp.MustCompile(`^(\S+T\S+) (\d\d:\d\d)$`)
)

// Since reads the start of a range: a date (its first instant, in UTC), RFC 3339,
// a Unix time, "now", or how long ago ("2h", "3d"). Empty text gives the zero time.
func Since(text string) (time.Time, error) { return SinceIn(text, time.UTC) }

// SinceIn is Since with a zone for a date, or for a time that has no offset.
func SinceIn(text string, zone *time.Location) (time.Time, error) {
	text = strings.TrimSpace(strings.TrimSuffix(strings.TrimSpace(text), "ago"))
	switch text {
	case "":
		return time.Time{}, nil
	case "now":
		return time.Now().UTC(), nil
	}
	text = spaceBeforeOffset.ReplaceAllString(text, "$1+$2")
	if instant, ok := parseInstant(text, zone); ok {
		return instant, nil
	}
	if age, ok := parseAge(text); ok {
		return time.Now().UTC().Add(-age), nil
	}
	const examples = "2026-03-04, 2026-03-04T09:15:00Z, or how long ago, such as 2h or 3d"
	return time.Time{}, fmt.Errorf("%.60q is not a time: use %s", text, examples)
}

// Until reads the end of a range. It differs from Since in that a date takes in its whole day.
func Until(text string) (time.Time, error) { return UntilIn(text, time.UTC) }

// UntilIn is Until with a zone, as for SinceIn.
func UntilIn(text string, zone *time.Location) (time.Time, error) {
	if day, err := time.Parse(time.DateOnly, strings.TrimSpace(text)); err == nil {
		return startOfDay(day.AddDate(0, 0, 1), zone).Add(-time.Nanosecond), nil
	}
	return SinceIn(text, zone)
}

// Zone returns the time zone with an IANA name. The empty name is UTC.
func Zone(name string) (*time.Location, error) {
	zone, err := time.LoadLocation(strings.TrimSpace(name))
	if err != nil || zone == time.Local { // that would be the server's, which the caller cannot know
		return nil, fmt.Errorf("%.60q is not a time zone: use a name such as Europe/London", name)
	}
	return zone, nil
}

// startOfDay returns the first instant that has a day's date in a zone.
func startOfDay(day time.Time, zone *time.Location) time.Time {
	start := time.Date(day.Year(), day.Month(), day.Day(), 0, 0, 0, 0, zone)
	if start.Day() != day.Day() { // the clocks went forward over midnight
		_, start = start.ZoneBounds()
	}
	return start.UTC()
}

func parseInstant(text string, zone *time.Location) (time.Time, bool) {
	// The codec takes only the years that an event may have, but a range may end in any year.
	if instant, err := time.Parse(time.RFC3339, text); err == nil {
		return instant.UTC(), true
	}
	if day, err := time.Parse(time.DateOnly, text); err == nil {
		return startOfDay(day, zone), true
	}
	instant, err := codec.ParseTime([]byte(text), zone)
	return instant, err == nil
}

// parseAge reads a Go duration that may start with a minus sign and with days.
func parseAge(text string) (time.Duration, bool) {
	text = strings.TrimPrefix(text, "-")
	if text == "0" {
		return 0, false // it could mean now, or the Unix epoch
	}
	if match := leadingDays.FindStringSubmatch(text); match != nil {
		days, _ := strconv.Atoi(match[1]) // at most five digits
		text = strconv.Itoa(24*days) + "h" + match[2]
	}
	age, err := time.ParseDuration(text)
	return age, err == nil
}
