package files

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-faster/jx"

	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/ledger"
)

// Spelling settles what a file's own text cannot.
type Spelling struct {
	// DateOrder is "dmy", "mdy" or "ymd". Decimal is "point" or "comma".
	DateOrder, Decimal string
	// zone is that of --timezone, or nil.
	zone *time.Location
}

func (s Spelling) check() error {
	if !slices.Contains([]string{"", "dmy", "mdy", "ymd"}, s.DateOrder) {
		return fmt.Errorf("--date-order is dmy, mdy or ymd, not %q", s.DateOrder)
	}
	if !slices.Contains([]string{"", "point", "comma"}, s.Decimal) {
		return fmt.Errorf("--decimal is point or comma, not %q", s.Decimal)
	}
	return nil
}

// normalize rewrites a person's numbers and dates as the decoder reads them.
// What it does not recognise it leaves, for the decoder to name.
func (s Spelling) normalize(f codec.Field, v codec.Value) (codec.Value, *codec.Fault) {
	if v.Type != jx.String || v.Missing() || len(v.Bytes) > 80 {
		return v, nil
	}
	var text, doubt string
	switch {
	case f.Declared().IsNumber() && !isPlainNumber(v.Bytes):
		text, doubt = s.number(string(v.Bytes))
	case f.Declared().Time != nil && !hasISOShape(v.Bytes) && !isPlainTime(v.Bytes):
		text, doubt = s.date(string(v.Bytes))
	default:
		return v, nil
	}
	if isSpreadsheetError(string(v.Bytes)) {
		doubt = spreadsheetErrorCause
	}
	if doubt != "" {
		return v, ledger.Faultf(ledger.Invalid, "%s %q %s", f, v.Bytes, doubt)
	}
	return codec.Text(text), nil
}

func isPlainNumber(text []byte) bool {
	_, err := strconv.ParseInt(string(text), 10, 64)
	return err == nil
}

// hasISOShape spares the usual time, such as 2026-03-04 09:15:00 with or without a Z, from being parsed twice.
func hasISOShape(text []byte) bool {
	const length = len(time.DateTime)
	hasLength := len(text) == length || len(text) == length+1 && text[length] == 'Z'
	return hasLength && text[4] == '-' && text[7] == '-' && (text[10] == 'T' || text[10] == ' ') &&
		text[13] == ':' && text[16] == ':'
}

func isPlainTime(text []byte) bool {
	_, err := codec.ParseTime(text, time.UTC)
	return err == nil
}

var (
	numberSigns = strings.NewReplacer(
		"\u2212", "-", "\u2013", "-", // minus signs
		"\u00a0", " ", "\u202f", " ", "\u2009", " ", "'", " ", "\u2019", " ", // marks between groups
	)
	// Each is a number with that decimal mark, and any other mark between groups.
	withPoint = regexp.MustCompile(`^(\d+|[1-9]\d{0,2}([, ]\d{3})+|[1-9]\d?(,\d\d)+,\d{3})(\.\d*)?$`)
	withComma = regexp.MustCompile(`^(\d+|[1-9]\d{0,2}([. ]\d{3})+)(,\d*)?$`)
	exponent  = regexp.MustCompile(`^\d[.,](\d+)[eE]\+?(\d\d?)$`)
)

func (s Spelling) number(text string) (number, doubt string) {
	digits, sign := strings.TrimSpace(numberSigns.Replace(text)), ""
	for _, negative := range [][2]string{{"(", ")"}, {"-", ""}, {"", "-"}} {
		if len(digits) > 1 && strings.HasPrefix(digits, negative[0]) && strings.HasSuffix(digits, negative[1]) {
			digits, sign = strings.TrimSpace(digits[len(negative[0]):len(digits)-len(negative[1])]), "-"
			break
		}
	}
	digits = strings.TrimPrefix(digits, "+")
	if m := exponent.FindStringSubmatch(digits); m != nil {
		if power, _ := strconv.Atoi(m[2]); power > len(m[1]) {
			return "", "may have been rounded by a spreadsheet: format the column as a whole number and save it again"
		}
		return sign + strings.Replace(digits, ",", ".", 1), ""
	}
	var readings []string
	if s.Decimal != "comma" && withPoint.MatchString(digits) {
		readings = append(readings, sign+strings.NewReplacer(",", "", " ", "").Replace(digits))
	}
	if s.Decimal != "point" && withComma.MatchString(digits) {
		readings = append(readings, sign+strings.NewReplacer(".", "", " ", "", ",", ".").Replace(digits))
	}
	readings = slices.Compact(readings)
	switch {
	case len(readings) == 2:
		const doubt = "could be %s or %s: say which with --decimal point or --decimal comma"
		return "", fmt.Sprintf(doubt, readings[0], readings[1])
	case len(readings) == 1:
		return readings[0], ""
	case s.Decimal != "":
		return "", "is not a number with --decimal " + s.Decimal
	}
	return text, ""
}

var (
	clockPart = regexp.MustCompile(`(?i)^(.*?)(?:[ ,T]+(?:at )?(\d{1,2}):(\d\d)(?::(\d\d)([.,]\d+)?)?` +
		` ?(?:([ap])\.?m\.?)? ?([a-z+-].*)?)?$`)
	numericDate = regexp.MustCompile(`^(\d{4}|\d\d?)([-/.]) ?(\d\d?)[-/.] ?(\d{4}|\d\d?)\.?$`)
	compactDate = regexp.MustCompile(`^(\d{4})(\d\d)(\d\d)(?:[T ]?(\d\d)(\d\d)(\d\d)(Z?))?$`)
	serialDate  = regexp.MustCompile(`^\d{5}([.,]\d+)?$`)
	dateNoise   = regexp.MustCompile(`(?i)^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*|(\d)(?:st|nd|rd|th)\b|(sep)t\b|[-,./]`)
	namedDates  = []string{
		"2 Jan 2006", "2 January 2006", "Jan 2 2006", "January 2 2006", "2006 Jan 2", "2 Jan 06", "Jan 2 06",
	}
)

func (s Spelling) date(text string) (iso, doubt string) {
	text = strings.Join(strings.Fields(text), " ")
	if m := compactDate.FindStringSubmatch(text); m != nil {
		iso = fmt.Sprintf("%s-%s-%sT%s:%s:%s%s", m[1], m[2], m[3], m[4], m[5], m[6], m[7])
		return strings.TrimSuffix(iso, "T::"), ""
	}
	if serialDate.MatchString(text) {
		return "", "looks like a spreadsheet's day number: format the column as a date and save it again"
	}
	m := clockPart.FindStringSubmatch(text)
	days := s.days(m[1])
	switch {
	case len(days) > 1:
		return "", fmt.Sprintf("could be %s: say which with --date-order dmy, mdy or ymd", strings.Join(days, " or "))
	case len(days) == 0:
		return text, ""
	case m[2] == "":
		return days[0], ""
	}
	hour, _ := strconv.Atoi(m[2])
	if half := strings.ToLower(m[6]); half != "" && hour <= 12 {
		hour %= 12
		if half == "p" {
			hour += 12
		}
	}
	iso = fmt.Sprintf("%sT%02d:%s:%02s%s", days[0], hour, m[3], m[4], m[5])
	if m[7] == "" {
		return iso, ""
	}
	return s.inZone(iso, m[7])
}

// days returns every day that a date can mean.
func (s Spelling) days(text string) (days []string) {
	add := func(layout, value string) {
		t, err := time.Parse(layout, value)
		day := t.Format(time.DateOnly)
		if err == nil && t.Year() >= ledger.FirstYear && !slices.Contains(days, day) {
			days = append(days, day)
		}
	}
	m := numericDate.FindStringSubmatch(text)
	if m == nil {
		for _, layout := range namedDates {
			add(layout, strings.Join(strings.Fields(dateNoise.ReplaceAllString(text, "$1$2 ")), " "))
		}
		return days
	}
	value, year, order := m[1]+" "+m[3]+" "+m[4], "06", s.DateOrder
	switch {
	case len(m[1]) == 4:
		year, order = "2006", "ymd"
	case len(m[4]) == 4:
		year = "2006"
		if m[2] == "." && order == "" { // with dots, the day always comes first
			order = "dmy"
		}
	}
	for _, reading := range [][2]string{{"dmy", "2 1 " + year}, {"mdy", "1 2 " + year}, {"ymd", year + " 1 2"}} {
		if order == "" || order == reading[0] {
			add(reading[1], value)
		}
	}
	return days
}
