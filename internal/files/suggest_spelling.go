package files

import (
	"slices"
	"strings"

	"github.com/stockledger/stockledger/codec"
)

// addSpelling adds the flags without which a column's first values would be refused.
func (s *suggestion) addSpelling(f codec.Field, c *candidate) {
	switch {
	case c == nil || c.isNumber:
	case f.Declared().IsNumber() && s.reader.spelling.Decimal == "":
		s.addDecimal(c)
	case f.Declared().Time != nil:
		if s.reader.spelling.DateOrder == "" {
			s.addDateOrder(c)
		}
		if s.reader.spelling.zone == nil {
			s.addTimezone(c)
		}
	}
}

func (s *suggestion) addDecimal(c *candidate) {
	doubtful := slices.IndexFunc(c.values, func(value string) bool {
		_, doubt := Spelling{}.number(value)
		return strings.Contains(doubt, "--decimal")
	})
	if doubtful < 0 {
		return
	}
	marks := []string{"point", "comma"}
	if s.prefersComma {
		slices.Reverse(marks)
	}
	mark := mostFitting(marks, c.values, func(mark, value string) bool {
		quantity := parseQuantity(value, Spelling{Decimal: mark})
		return quantity == float64(int64(quantity))
	})
	reading, _ := Spelling{Decimal: mark}.number(c.values[doubtful])
	s.addOnce("--decimal "+mark, "With --decimal %s, %q is %s.", mark, c.values[doubtful], reading)
}

func (s *suggestion) addDateOrder(c *candidate) {
	daysIn := func(order, value string) []string {
		day := clockPart.FindStringSubmatch(strings.Join(strings.Fields(value), " "))[1]
		return Spelling{DateOrder: order}.days(day)
	}
	doubtful := slices.IndexFunc(c.values, func(value string) bool { return len(daysIn("", value)) > 1 })
	if doubtful < 0 {
		return
	}
	orders := []string{"mdy", "dmy", "ymd"}
	if s.prefersComma || !strings.Contains(c.values[doubtful], "/") {
		orders = []string{"dmy", "mdy", "ymd"}
	}
	order := mostFitting(orders, c.values, func(order, value string) bool { return len(daysIn(order, value)) == 1 })
	s.addOnce("--date-order "+order, "With --date-order %s, %q is on %s. The orders are dmy, mdy and ymd.",
		order, c.values[doubtful], strings.Join(daysIn(order, c.values[doubtful]), ""))
}

func (s *suggestion) addTimezone(c *candidate) {
	for _, value := range c.values {
		abbreviation := value[strings.LastIndexByte(value, ' ')+1:]
		if zones := sharedAbbreviations[abbreviation]; zones != nil {
			others := strings.Join(zones[1:], " or ")
			s.addOnce("--timezone "+zones[0], "%s may also be the time of %s.", abbreviation, others)
			return
		}
	}
}

func (s *suggestion) addOnce(flag, note string, arguments ...any) {
	if !slices.Contains(s.flags, flag) {
		s.flags = append(s.flags, flag)
		s.note(note, arguments...)
	}
}

// mostFitting returns the first of the choices that fits as many values as any.
func mostFitting(choices, values []string, fits func(choice, value string) bool) string {
	best, most := choices[0], 0
	for _, choice := range choices {
		count := 0
		for _, value := range values {
			if fits(choice, value) {
				count++
			}
		}
		if count > most {
			best, most = choice, count
		}
	}
	return best
}
