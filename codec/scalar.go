package codec

import (
	"errors"
	"fmt"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/stockledger/stockledger/ledger"
)

// maxScalarBytes keeps the cost of reading a number or a time small.
const maxScalarBytes = 80

var (
	errNotWhole = errors.New("is not a whole number")
	errRange    = errors.New("does not fit in 64 bits")
	errNotTime  = errors.New("is not a time: use RFC 3339, such as 2026-03-04T09:15:00Z, or a Unix time")
	errYear     = fmt.Errorf("is outside the years %d to %d", ledger.FirstYear, ledger.LastYear)

	decimalSyntax = regexp.MustCompile(`^[+-]?\d+(\.\d*)?([eE][+-]?\d{1,2})?$`)

	firstTime = time.Date(ledger.FirstYear, 1, 1, 0, 0, 0, 0, time.UTC)
	endTime   = time.Date(ledger.LastYear+1, 1, 1, 0, 0, 0, 0, time.UTC)
)

// parseDecimal reads a number exactly; a float would lose digits.
func parseDecimal(text []byte) (*big.Rat, bool) {
	if len(text) > maxScalarBytes || !decimalSyntax.Match(text) {
		return nil, false
	}
	return new(big.Rat).SetString(string(text))
}

func parseWhole(text []byte) (int64, error) {
	if n, err := strconv.ParseInt(string(text), 10, 64); err == nil {
		return n, nil
	}
	r, ok := parseDecimal(text)
	switch {
	case !ok || !r.IsInt():
		return 0, errNotWhole
	case !r.Num().IsInt64():
		return 0, errRange
	}
	return r.Num().Int64(), nil
}

// ParseTime reads an event time: ISO 8601 text, in zone if it names none, or a
// Unix time in whichever unit lands in the allowed years. The result is in UTC.
func ParseTime(text []byte, zone *time.Location) (time.Time, error) {
	var t time.Time
	switch {
	case len(text) > maxScalarBytes:
		return t, errNotTime
	case len(text) < len(time.DateOnly) || text[4] != '-':
		return parseUnix(text)
	case t.UnmarshalText(text) != nil:
		var ok bool
		t, ok = parseISO(string(text), zone)
		if !ok {
			return t, errNotTime
		}
	}
	if t.Before(firstTime) || !t.Before(endTime) {
		return time.Time{}, errYear
	}
	return t.UTC(), nil
}

var isoLayouts = []string{
	"2006-01-02T15:04:05", "2006-01-02T15:04:05Z07:00", "2006-01-02T15:04:05Z0700", "2006-01-02T15:04:05Z07",
	"2006-01-02T15:04", "2006-01-02T15:04Z07:00", time.DateOnly,
}

func parseISO(s string, zone *time.Location) (time.Time, bool) {
	s, _, named := strings.Cut(strings.ToUpper(s), "[") // Java appends [Europe/Paris] to the offset
	if rest, ok := strings.CutSuffix(s, " UTC"); ok {
		s, zone = rest, time.UTC
	}
	s = strings.ReplaceAll(strings.Replace(s, " ", "T", 1), " ", "")
	for _, layout := range isoLayouts {
		if t, err := time.ParseInLocation(layout, s, zone); err == nil {
			return t, !named || strings.Contains(layout, "Z")
		}
	}
	return time.Time{}, false
}

func parseUnix(text []byte) (time.Time, error) {
	whole, err := strconv.ParseInt(string(text), 10, 64)
	fraction := new(big.Rat)
	if err != nil {
		r, ok := parseDecimal(text)
		if !ok {
			return time.Time{}, errNotTime
		}
		floor := new(big.Int).Quo(r.Num(), r.Denom())
		if !floor.IsInt64() {
			return time.Time{}, errYear
		}
		whole = floor.Int64()
		fraction.Sub(r, new(big.Rat).SetInt(floor))
	}
	for nanos := int64(time.Second); nanos > 0; nanos /= 1000 {
		if whole < firstTime.UnixNano()/nanos || whole >= endTime.UnixNano()/nanos {
			continue
		}
		whole *= nanos
		if fraction.Sign() > 0 {
			scaled := new(big.Int).Mul(fraction.Num(), big.NewInt(nanos))
			whole += scaled.Quo(scaled, fraction.Denom()).Int64()
		}
		return time.Unix(0, whole).UTC(), nil
	}
	return time.Time{}, errYear
}
