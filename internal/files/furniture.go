package files

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/stockledger/stockledger/codec"
)

// These are what a report prints around its rows.
var (
	rule     = regexp.MustCompile(`^[-=_+*:|,;\s─═┼]*(--|==|__|──|══)[-=_+*:|,;\s─═┼]*$`)
	rowCount = regexp.MustCompile(`(?i)^\(?\d[\d,.]* (rows?|records?|row\(s\)|record\(s\)|zeilen?)` +
		`( (affected|selected|returned|exported|found|in set.*))?\.?\)?$|` +
		`^(row|record) count\b|^number of (rows|records)`)
	pageLine = regexp.MustCompile(`(?i)(^|\s)(page|seite|página|pagina):? +\d+( *(of|/|von|de|sur|di) *\d+)?\W*$|` +
		`^\W*(end of (report|list|file|data)|(report )?(generated|printed|exported)( on| at| by|:)|completion time:)`)
)

// isRule reports whether a line is only drawn, as with dashes.
func isRule(line string) bool {
	first, _ := utf8.DecodeRuneInString(line)
	return first != '"' && !unicode.IsLetter(first) && !unicode.IsDigit(first) && rule.MatchString(line)
}

// titleOf returns what stays the same in a title from page to page.
func titleOf(line string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) {
			return r
		}
		return -1
	}, line)
}

// checkFurniture leaves out a line that a report prints around its rows.
func (t *table) checkFurniture(rec *record) *codec.Fault {
	filled := slices.DeleteFunc(slices.Clone(t.cells), func(cell string) bool { return cell == "" })
	if len(filled) > 1 && len(filled) > t.shape.usedWidth/2 { // a bad row's note may name a page, too
		return nil
	}
	text := strings.Join(filled, " ")
	switch {
	case rowCount.MatchString(text):
		return leftOut("a count of the rows")
	case pageLine.MatchString(text):
		return leftOut("a page's header or footer")
	case slices.Contains(t.titles, titleOf(rec.text)):
		return leftOut("the title again")
	}
	return nil
}
