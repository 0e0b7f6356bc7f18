package files

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/ledger"
)

const rowOfTotals = "a row of totals"

// totals tells rows of totals and subtotals from data. A label alone does not, since Total is also a brand:
// the row's quantity has to be a sum, or the row has to lack what data has.
type totals struct {
	// These columns are -1 where the table has none.
	sku, location, id, time int
	// all is the data so far, and group that since the last row of totals.
	all, group runningSum
	// previous is the last row of data.
	previous []string
}

type runningSum struct {
	rows int
	sum  float64
}

func (s *runningSum) add(quantity float64) { s.rows, s.sum = s.rows+1, s.sum+quantity }

func (s runningSum) is(quantity float64, leastRows int) bool {
	return s.rows >= leastRows && math.Abs(s.sum-quantity) < 1e-4
}

func newTotals(h *Header) totals {
	return totals{
		sku: h.firstColumn(codec.SKU), location: h.firstColumn(locationID),
		id: h.firstColumn(codec.EventID), time: h.firstColumn(codec.EventTime),
	}
}

// check takes each row in turn. It leaves out one of totals, and refuses one that may be totals and may be data.
func (t *totals) check(cells []string, quantity float64) *codec.Fault {
	isTotals, doubted := t.judge(cells, quantity)
	switch {
	case isTotals:
		t.group = runningSum{}
		return leftOut(rowOfTotals)
	case doubted != "":
		t.group = runningSum{}
		const detail = `%.40q looks like the label of a row of totals: remove the row, or pass over it with --where. ` +
			`If it is data, write the cell as ="%.40[1]s"`
		return ledger.Faultf(ledger.Invalid, detail, doubted)
	case !math.IsNaN(quantity):
		t.all.add(quantity)
		t.group.add(quantity)
		t.previous = append(t.previous[:0], cells...)
	}
	return nil
}

// parseQuantity returns NaN, which equals no sum, if a cell holds no number.
func parseQuantity(cell string, s Spelling) float64 {
	if whole, err := strconv.Atoi(cell); err == nil {
		return float64(whole)
	}
	if !numberLike.MatchString(cell) {
		return math.NaN()
	}
	number, _ := s.number(cell)
	quantity, err := strconv.ParseFloat(number, 64)
	if err != nil {
		return math.NaN()
	}
	return quantity
}

func (t *totals) isSum(quantity float64, leastRows int) bool {
	return t.all.is(quantity, leastRows) || t.group.is(quantity, leastRows)
}

// judge returns the label of a row that it cannot decide on.
func (t *totals) judge(cells []string, quantity float64) (isTotals bool, doubted string) {
	lacks := func(column int) bool { return column >= 0 && isBlank(cellAt(cells, column)) }
	when := cellAt(cells, t.time)
	if when != "" && '0' <= when[0] && when[0] <= '9' && !lacks(t.sku) && !t.isSum(quantity, 1) { // the usual movement
		return false, ""
	}
	label, found := t.findLabel(cells, lacks(t.sku))
	if !found {
		return t.judgeUnlabelled(cells, quantity)
	}
	isSum := t.isSum(quantity, 1)
	// A plain label says no more than "total", or names what the rows above have in common.
	isPlain := label.subject == "" || t.namesPrevious(label.subject)
	isReadAsName := label.column == t.sku || label.column == t.location || label.column == t.id
	id := cellAt(cells, t.id)
	switch {
	case label.column == t.time:
		return true, ""
	case lacks(t.sku) || lacks(t.time): // it cannot be data, so it is totals or a bad row
		return isSum || isPlain, ""
	case label.column != t.id && !isBlank(id) && id != cellAt(t.previous, t.id):
		return false, ""
	case strings.Contains(when, ":") && when != cellAt(t.previous, t.time): // it happened at a moment of its own
		return false, ""
	case !isReadAsName && (!isPlain || !isSum || !t.mayBeSubtotal(cells, label)): // it is a brand
		return false, ""
	case t.isSparse(cells) && (isSum && isPlain || t.isSum(quantity, 2)), isSum && strings.Trim(label.text, "*") == "":
		return true, ""
	case isSum && isPlain: // it has all that data has, and any product's quantity can be a sum by chance
		return false, label.text
	case t.isSum(quantity, 2) && t.time < 0:
		return false, label.text
	case !isPlain || t.time >= 0 || strings.EqualFold(label.text, "sum"): // which is too likely a code
		return false, ""
	case t.isSparse(cells) || countTexts(cells) == 1 || label.column != t.sku:
		return false, label.text
	}
	return false, ""
}

// mayBeSubtotal reports whether a row has the SKU of the row above, and the label where that has something else.
func (t *totals) mayBeSubtotal(cells []string, label totalsLabel) bool {
	isNewHere := strings.TrimSpace(cellAt(t.previous, label.column)) != label.text
	return isNewHere && cellAt(cells, t.sku) == cellAt(t.previous, t.sku)
}

// judgeUnlabelled is for a row with no word that is known to mean a total.
func (t *totals) judgeUnlabelled(cells []string, quantity float64) (isTotals bool, doubted string) {
	hasOwnIDOrTime := !isBlank(cellAt(cells, t.id)) || !isBlank(cellAt(cells, t.time))
	if t.sku < 0 || hasOwnIDOrTime || quantity == 0 || !t.isSum(quantity, 2) {
		return false, ""
	}
	sku := strings.TrimSpace(cellAt(cells, t.sku))
	if isBlank(sku) {
		return countTexts(cells) == 0, ""
	}
	// A word under codes, such as "Razem" or "3 items", may be a label in any language.
	isWordUnderCodes := endsInWord.MatchString(sku) && !endsInWord.MatchString(cleanCell(cellAt(t.previous, t.sku)))
	if isWordUnderCodes && countTexts(cells) == 1 {
		return false, sku
	}
	return false, ""
}

var endsInWord = regexp.MustCompile(`^(\d+ )?[\pL ]+\p{Ll}{2}:?$`)

func isBlank(cell string) bool {
	cell = strings.TrimSpace(cell)
	return cell == "" || isNull(cell)
}

// countTexts counts the cells that hold more than a number.
func countTexts(cells []string) (count int) {
	for _, cell := range cells {
		if !isBlank(cell) && !numberLike.MatchString(strings.Trim(cell, " $€£%")) {
			count++
		}
	}
	return count
}

// isSparse reports whether the row leaves a cell blank that the data above it fills.
func (t *totals) isSparse(cells []string) bool {
	if t.previous == nil {
		return slices.ContainsFunc(cells, isBlank)
	}
	for column, above := range t.previous {
		if !isBlank(above) && isBlank(cellAt(cells, column)) {
			return true
		}
	}
	return false
}

func (t *totals) namesPrevious(subject string) bool {
	return slices.ContainsFunc(t.previous, func(cell string) bool { return cleanCell(cell) == subject })
}

// A totalsLabel is a cell such as "Grand Total", or "Total for Depot", whose subject is "Depot".
type totalsLabel struct {
	column        int
	text, subject string
}

// findLabel looks in every cell of a row that has no SKU, and else where a label would be taken for data.
func (t *totals) findLabel(cells []string, lacksSKU bool) (totalsLabel, bool) {
	lookEverywhere := lacksSKU || t.sku < 0 || cellAt(cells, t.sku) == cellAt(t.previous, t.sku)
	for column, cell := range cells {
		isKey := column == t.sku || column == t.location || column == t.id || column == t.time
		if column > 0 && !isKey && !lookEverywhere {
			continue
		}
		cell = strings.TrimSpace(cell)
		if subject, isLabel := readTotalsLabel(cell); isLabel {
			return totalsLabel{column: column, text: cell, subject: subject}, true
		}
		if strings.HasPrefix(cell, "*") && (lacksSKU || column == t.sku) { // SAP marks totals with stars
			if subject := strings.TrimLeft(cell, "*"); subject == "" || subject[0] == ' ' {
				return totalsLabel{column: column, text: cell, subject: strings.TrimSpace(subject)}, true
			}
		}
	}
	return totalsLabel{}, false
}

var (
	wordsForTotal = []string{
		"total", "totals", "subtotal", "subtotals", "sub-total", "grandtotal", "sum", "summe", "gesamt", "gesamtsumme",
		"zwischensumme", "ergebnis", "gesamtergebnis", "totaal", "totale", "totalt", "sous-total",
		"合計", "総計", "小計", "合计", "总计", "小计",
	}
	wordsBesideTotal = []string{"grand", "sub", "report", "page", "overall", "general", "général", "for", "of"}
)

func readTotalsLabel(cell string) (subject string, isLabel bool) {
	if !mayHoldWordForTotal(cell) {
		return "", false
	}
	words := strings.FieldsFunc(cell, func(r rune) bool { return strings.ContainsRune(" :*()'", r) })
	isAmong := func(list []string) func(string) bool {
		return func(word string) bool { return slices.Contains(list, strings.ToLower(word)) }
	}
	if !slices.ContainsFunc(words, isAmong(wordsForTotal)) {
		return "", false
	}
	words = slices.DeleteFunc(slices.DeleteFunc(words, isAmong(wordsForTotal)), isAmong(wordsBesideTotal))
	return strings.Trim(strings.Join(words, " "), " -"), true
}

// mayHoldWordForTotal spares most cells the search among wordsForTotal.
func mayHoldWordForTotal(cell string) bool {
	const lowerCase = 0x20
	for i := 0; i+2 < len(cell); i++ {
		if cell[i] < 'A' {
			continue
		}
		switch [3]byte{cell[i] | lowerCase, cell[i+1] | lowerCase, cell[i+2] | lowerCase} {
		case [3]byte{'t', 'o', 't'}, [3]byte{'s', 'u', 'm'}, [3]byte{'g', 'e', 's'}, [3]byte{'e', 'r', 'g'}:
			return true
		}
	}
	return strings.HasSuffix(cell, "計") || strings.HasSuffix(cell, "计")
}
