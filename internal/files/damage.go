package files

import (
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/ledger"
)

// A damage is what a spreadsheet or a script leaves in a cell in place of its value.
type damage struct {
	pattern *regexp.Regexp
	// fields are those that it is looked for in, or nil for every id and name.
	fields []*ledger.Field
	cause  string
}

const (
	saveAsText            = ": export the file again, and open it with this column as text or not at all"
	spreadsheetErrorCause = "is a spreadsheet's error: mend the formula, or widen the column, and save it again"
	months                = `(Jan|Feb|M[aä]r|Mrz|Apr|Ma[iy]|Jun|Jul|Aug|Sept?|O[ck]t|Nov|De[cz])`
	// smallMonths are those of the languages that write them in lower case: French, Spanish, Italian,
	// Portuguese, Dutch, the Nordic ones, Polish and Russian.
	smallMonths = `(janv?|f[eé][bv]r?|mars?|mrt|a[bpv]r|ma[ijy]|mei|jui?[nl]|ao[uû]t|aug|ago|sept?|o[ckt]t|nov|` +
		`d[eéi][csz]|ene|giu|lug|sty|lut|kwi|cze|sie|wrz|paź|lis|gru|` +
		`янв|фев|мар|апр|ма[йя]|ию[нл]|авг|сен|окт|ноя|дек)\.?`
	// wordlikeMonths are also English words, as in 4-set, so they count only after a day such as 04.
	wordlikeMonths = `(gen|mag|set|out|lip)`
	dateCause      = "looks like a code that a spreadsheet has turned into a date" + saveAsText
)

var (
	spreadsheetError = regexp.MustCompile(`^(#[\p{Lu}/0_¡¿]{3,}[!?]|#{3,}|Err:\d{3}|` +
		`#(N/[ABD]|NV|I/T|Н/Д|Δ/Υ|YOK|HIÁNYZIK|NENÍ_K_DISPOZICI|GETTING_DATA))$`)

	rounding = damage{
		pattern: regexp.MustCompile(`^\d([.,]\d+[eE][+-]?|[eE]\+)\d{2,3}$`),
		cause:   "is a number that a spreadsheet has rounded" + saveAsText,
	}
	keyFields = []*ledger.Field{ledger.FieldSKU, ledger.FieldLocationID, ledger.FieldToLocationID}
	damages   = []damage{
		rounding,
		{
			pattern: regexp.MustCompile(`^(\d\d?(-|\. ?)` + months + `(-\d\d(\d\d)?)?|` + months + `[- ]\d\d|` +
				`[0-3]?\d/[0-3]?\d/(19|20)\d\d|[0-3]\d\.[01]\d\.(19|20)\d\d|\d{4}-\d\d-\d\d[ T]00:00:00)$`),
			fields: keyFields,
			cause:  dateCause,
		},
		{
			pattern: wholly(`[0-3]?\d[-./ ]` + smallMonths + `([-./ ]\d\d(\d\d)?)?|` + smallMonths + `[-./]\d\d|` +
				`0\d[-/]` + wordlikeMonths),
			fields: keyFields,
			cause:  dateCause,
		},
		{
			// Chinese, Japanese and Korean have a sign after each of the year, the month and the day.
			pattern: wholly(`(\d{4}[年년] ?)?\d\d?[月월] ?\d\d?[日일]|\d{4}[年년] ?\d\d?[月월]`),
			fields:  keyFields,
			cause:   dateCause,
		},
		{
			pattern: wholly(`(Loading|Wird geladen|Laden|Chargement( en cours)?|Cargando|Carregando|Caricamento|` +
				`Загрузка)(\.\.\.|…)`),
			cause: "is a formula that had no result yet: wait for it, and save the file again",
		},
		{
			pattern: regexp.MustCompile(`^(\d{3,}\.0|\d{9,}[.,]00|\d{1,3}(,\d{3}){2,})$`),
			fields:  []*ledger.Field{ledger.FieldEventID, ledger.FieldSKU, ledger.FieldLocationID},
			cause:   "looks like a code that was formatted as a number" + saveAsText,
		},
		{
			pattern: regexp.MustCompile(`^(N/A|n/a|None|undefined)$`),
			fields:  []*ledger.Field{ledger.FieldEventID, ledger.FieldSellerID, ledger.FieldSKU},
			cause:   "stands for a missing value: fill it in",
		},
	}
)

func isSpreadsheetError(cell string) bool {
	return (cell[0] == '#' || strings.HasPrefix(cell, "Err:")) && spreadsheetError.MatchString(cell)
}

// isNull reports whether a cell is how a database or a data frame writes that it has no value.
func isNull(cell string) bool {
	switch cell {
	case "NULL", "null", `\N`, "(null)", "(NULL)", "[NULL]", "<null>", "NaN", "nan", "<NA>":
		return true
	}
	return false
}

// startsMarkOrNull has the first bytes of an apostrophe, of a spreadsheet's error and of a null.
var startsMarkOrNull = [256]bool{
	'\'': true, '#': true, 'E': true, 'N': true, 'n': true, '\\': true, '(': true, '[': true, '<': true,
}

// A checkedColumn is a column that a field is read from, and so is looked at for damage.
type checkedColumn struct {
	fieldColumn
	isText bool
	// mayBeNull says that the field may be absent.
	mayBeNull bool
	// keepsApostrophes is for a flow that began in format 1, where a file that is sent again must not count twice.
	keepsApostrophes bool
	// isAllMarked says that each of the first rows has an apostrophe in front of this cell.
	isAllMarked bool
}

func (r *Reader) checkedColumns(h *Header, sample []record) (columns []checkedColumn) {
	keepsKeys := !r.isStock && (r.rules.Format == ledger.Format1 || r.rules.Upgraded)
	for f := range codec.FieldCount {
		declared := f.Declared()
		if declared == ledger.FieldReference && !r.mapping.DeriveIDs { // it is then only shown
			continue
		}
		for _, column := range h.Columns(f) {
			isUnmarked := func(rec record) bool { return !strings.HasPrefix(cleanCell(cellAt(rec.cells, column)), "'") }
			columns = append(columns, checkedColumn{
				fieldColumn:      fieldColumn{field: f, column: column},
				isText:           declared.Text != nil,
				mayBeNull:        !declared.Required || f == codec.EventID && r.mapping.DeriveIDs,
				keepsApostrophes: keepsKeys && declared.Text != nil,
				isAllMarked:      len(sample) > 1 && !slices.ContainsFunc(sample, isUnmarked),
			})
		}
	}
	return columns
}

// read returns the value of a cell that is not empty. asWritten still has its ="…", if any.
func (c *checkedColumn) read(cell, asWritten string) (string, *codec.Fault) {
	switch {
	case len(cell) < len(asWritten) && isTextFormula(strings.TrimSpace(asWritten)):
		return cell, nil
	case c.field.Declared() == ledger.FieldReference: // derived ids are made of it, so it stays as it is written
		return cell, c.find(rounding, cell)
	case cell[0] == '\'' && !c.keepsApostrophes && (c.isAllMarked || !c.isText || needsTextMark.MatchString(cell[1:])):
		return strings.TrimSpace(cell[1:]), nil
	case isNull(cell) && c.mayBeNull:
		return "", nil
	case isNull(cell):
		return cell, c.fault(cell, "stands for a missing value: fill it in")
	case c.isText && isSpreadsheetError(cell):
		return cell, c.fault(cell, spreadsheetErrorCause)
	case !c.isText || !mayBeDamaged(cell):
		return cell, nil
	}
	for _, d := range damages {
		if fault := c.find(d, cell); fault != nil {
			return cell, fault
		}
	}
	return cell, nil
}

func (c *checkedColumn) find(d damage, cell string) *codec.Fault {
	isOfField := d.fields == nil || slices.Contains(d.fields, c.field.Declared())
	if !isOfField || !mayBeDamaged(cell) || !d.pattern.MatchString(cell) {
		return nil
	}
	return c.fault(cell, d.cause+`. If it is right, write it as ="`+cell+`"`)
}

func (c *checkedColumn) fault(cell, cause string) *codec.Fault {
	return ledger.Faultf(ledger.Invalid, "%s %.40q %s", c.field, cell, cause)
}

// needsTextMark matches what a spreadsheet would take for a number, a date or a formula, or for such a mark.
// An apostrophe before anything else, as in '90s-TEE, is part of the text.
var needsTextMark = regexp.MustCompile(`^ *[=+\-@']|^\d[^a-z]*$`)

// mayBeDamaged spares most cells the patterns of damages.
func mayBeDamaged(cell string) bool {
	const longest = len("1.2345678901234567E+123")
	if len(cell) < len("N/A") || len(cell) > longest {
		return false
	}
	digits := 0
	for digits < len(cell) && '0' <= cell[digits] && cell[digits] <= '9' {
		digits++
	}
	switch {
	case digits == len(cell):
		return false
	case strings.HasSuffix(cell, "...") || strings.HasSuffix(cell, "…"):
		return true
	case digits == 0: // a month, or a word for a missing value
		endsInYear := strings.IndexByte("-./ ", cell[len(cell)-len("-26")]) >= 0 && cell[len(cell)-1] <= '9'
		isMonthAndYear := endsInYear && len(cell) <= len("févr.-26") && cell[1] >= 'a'
		return isMonthAndYear || cell[1] == '/' || cell == "None" || cell == "undefined"
	case cell[digits] == '-': // after a day or a year
		return digits <= 2 || strings.HasSuffix(cell, "00:00:00")
	}
	return strings.IndexByte(".,/ eE", cell[digits]) >= 0 || cell[digits] >= utf8.RuneSelf
}
