package files

import (
	"regexp"
	"slices"
	"strings"
)

// These are the columns that say whether a row moved any stock, and which way.
var (
	statusRole = newRole(nil, `.*status|(order|line|item)state`)
	// The values of a directionRole decide the sign even if they are codes that are not known here.
	directionRole = newRole(nil,
		debitOrCredit, `direction|inout|(movement|mvt|transaction|trans|txn)(type|kind)|bewegungsart`)
	typeRole = newRole(nil, `(event|entry|document|doc|record|line|order)?(type|typ|kind)|action`)
)

const debitOrCredit = `(debitcredit|dc|drcr|sollhaben)(ind|indicator|kennzeichen)?|shkzg`

// These match values after fold.
var (
	meansCancelled = wholly(`cancell?(ed|ation)|void(ed)?|failed|declined|rejected|deleted|draft|` +
		`storn(o|iert)|annul(é|ée|lato)|(cancel|anul)ad[oa]`)
	meansReturned = wholly(`refund(s|ed)?|(customer|sales)?return(s|ed)?|credit(note|memo)|retoure|erstattung`)
	meansOut      = wholly(`sales?|sold|order|out(bound|going)?|(goods)?issued?|shipments?|verkauf|abgang|ausgang`)
	meansIn       = wholly(`in(bound|coming)?|received|goodsreceipt|restock|einkauf|zugang|eingang`)
	// Beside sales these are deliveries. Alone they may be a customer's purchase, or a till's receipt.
	mayMeanIn = wholly(`purchases?|receipts?|delivery`)
	// S and H are SAP's Soll and Haben. A debit adds to the stock.
	meansDebit, meansCredit = wholly(`s|d|dr|debit|soll`), wholly(`h|c|cr|credit|haben`)
)

// kindsThat returns the values that have one of the meanings.
func (c *candidate) kindsThat(meanings ...*regexp.Regexp) []string {
	return slices.DeleteFunc(c.kinds(), func(value string) bool {
		return !slices.ContainsFunc(meanings, func(m *regexp.Regexp) bool { return m.MatchString(fold(value)) })
	})
}

// directions returns the values that take stock away, and those that add to it.
func (c *candidate) directions() (out, in []string) {
	if c.isNamed(directionRole.names[0]) {
		return c.kindsThat(meansCredit), c.kindsThat(meansDebit)
	}
	out = c.kindsThat(meansOut)
	if len(out) > 0 {
		return out, c.kindsThat(meansIn, meansReturned, mayMeanIn)
	}
	return nil, c.kindsThat(meansIn, meansReturned)
}

// whereFlags writes a condition for each value. The comparison is = or !=.
func whereFlags(c *candidate, comparison string, values ...string) string {
	var flags []string
	for _, value := range values {
		source := strings.ReplaceAll(c.source, "=", " ") // a condition's source ends at its first =
		flags = append(flags, "--where "+shellWord(source+comparison+asPrintable(value)))
	}
	return strings.Join(flags, " ")
}

// hasCondition reports whether the user has already chosen rows by a column.
func (s *suggestion) hasCondition(c candidate) bool {
	return slices.ContainsFunc(s.reader.mapping.Where, func(condition string) bool {
		source, _, _ := strings.Cut(condition, "=")
		return fold(source) == fold(c.source)
	})
}

// leaveOutUndoneRows adds conditions against the rows that were cancelled or refunded.
func (s *suggestion) leaveOutUndoneRows() {
	for _, c := range statusRole.all(s.candidates) {
		if s.hasCondition(*c) {
			continue
		}
		undone := c.kindsThat(meansCancelled, meansReturned)
		if s.listsReturns() {
			undone = c.kindsThat(meansCancelled)
		}
		if len(undone) == 0 {
			s.note("Rows are sent whatever their %q. If some moved no stock, add %s.",
				c.source, whereFlags(c, "!=", "VALUE"))
			continue
		}
		s.flags = append(s.flags, whereFlags(c, "!=", undone...))
		s.note("Rows whose %q is %s are left out. If they did change the stock, drop that --where. "+
			"Only the first rows were looked at, so add one for any other such value.", c.source, quoted(undone))
	}
}
