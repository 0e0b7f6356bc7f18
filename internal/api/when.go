package api

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/stockledger/stockledger/codec"
)

var (
	days = regexp.MustCompile(`^(\d{1,5})d(.*)$`)
	// A "+" that was not escaped in a URL arrives as a space.
	lostPlus = regexp.MustCompile(`^(\S+T\S+) (\d\d:\d\d)$`)
)

// Since reads a time as people type it: a date (its first instant, in UTC),
// RFC 3339, a Unix time, "now", or how long ago ("2h", "3d"). Empty is zero.
func Since(text string) (time.Time, error) {
	text = strings.TrimSpace(strings.TrimSuffix(text, "ago"))
	switch text {
	case "":
		return time.Time{}, nil
	case "now":
		return time.Now().UTC(), nil
	}
	text = lostPlus.ReplaceAllString(text, "$1+$2")
	for _, layout := range []string{time.RFC3339, time.DateOnly} { // in any year
		if t, err := time.Parse(layout, text); err == nil {
			return t.UTC(), nil
		}
	}
	if t, err := codec.ParseTime([]byte(text), time.UTC); err == nil {
		return t, nil
	}
	duration := strings.TrimPrefix(text, "-")
	if m := days.FindStringSubmatch(duration); m != nil {
		n, _ := strconv.Atoi(m[1])
		duration = strconv.Itoa(24*n) + "h" + m[2]
	}
	if d, err := time.ParseDuration(duration); err == nil && duration != "0" {
		return time.Now().UTC().Add(-d), nil
	}
	return time.Time{}, fmt.Errorf("%.60q is not a time: use 2026-03-04, 2026-03-04T09:15:00Z, or how long ago, such as 2h or 3d", text)
}

// Until is Since for the end of a range, where a date takes in its whole day.
func Until(text string) (time.Time, error) {
	if day, err := time.Parse(time.DateOnly, text); err == nil {
		return day.Add(24*time.Hour - time.Nanosecond), nil
	}
	return Since(text)
}
