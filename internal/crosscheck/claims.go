package crosscheck

import "github.com/stockledger/stockledger/ledger"

// claims are the rows that have one key and eventId, and are different events by their scopes. Thousands of
// tills may each have a receipt 1, so those after the first are indexed.
type claims struct {
	first *suspect
	// further has each row under its scope, and under that scope with anyText for either part or both.
	further map[ledger.Scope]*suspect
	// byContent has the further rows again, for a row with no origin, which may repeat that of any origin.
	byContent map[ledger.Content]*suspect
}

func contentOfAnyOrigin(row *suspect) ledger.Content {
	content := row.event.Content()
	content.Origin, content.Reference = "", 0
	return content
}

// anyText is no location or origin, because it is not UTF-8.
const anyText = "\xff"

func (c *claims) add(row *suspect) {
	if c.further == nil {
		c.further = map[ledger.Scope]*suspect{}
		c.byContent = map[ledger.Content]*suspect{}
	}
	c.byContent[contentOfAnyOrigin(row)] = row
	for _, locationID := range []string{row.event.LocationID, anyText} {
		for _, origin := range []string{row.event.Origin, anyText} {
			c.further[ledger.Scope{LocationID: locationID, Origin: origin}] = row
		}
	}
}

// overlapping returns some of the rows whose scope overlaps this row's: at least one, if there is any.
func (c *claims) overlapping(later *suspect) (rows []*suspect) {
	scope := later.event.Scope()
	if c.first.event.Scope().Overlaps(scope) {
		rows = append(rows, c.first)
	}
	for _, locationID := range textsOverlapping(scope.LocationID) {
		for _, origin := range textsOverlapping(scope.Origin) {
			if row := c.further[ledger.Scope{LocationID: locationID, Origin: origin}]; row != nil {
				rows = append(rows, row)
			}
		}
	}
	if row := c.byContent[contentOfAnyOrigin(later)]; row != nil && scope.Origin == "" {
		rows = append(rows, row)
	}
	return rows
}

func textsOverlapping(text string) []string {
	if text == "" {
		return []string{"", anyText}
	}
	return []string{text, ""}
}
