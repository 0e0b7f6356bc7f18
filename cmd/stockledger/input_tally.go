package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/internal/files"
)

const maxBadRowsShown = 20

// A rowTally accounts for the rows of files that are not used.
type rowTally struct {
	BadRows int64 `json:"badRows"`
	// Errors explain the first bad rows.
	Errors []string `json:"errors,omitempty"`
	// Ignored counts the rows that the mapping passes over.
	Ignored int64 `json:"ignored"`
	// LeftOut counts the rows that are no data, such as totals, and LeftOutRows names the first.
	LeftOut     int64    `json:"leftOut"`
	LeftOutRows []string `json:"leftOutRows,omitempty"`

	firstBad []badRow
}

// A badRow has its advice apart if many rows may share that.
type badRow struct {
	file, line      int
	problem, advice string
}

// add counts a row if it is not used, and reports whether it is.
func (t *rowTally) add(file int, fileName string, row *files.Row) (isUsed bool) {
	switch {
	case row.Bad != nil:
		t.BadRows++
		if len(t.firstBad) < maxBadRowsShown {
			t.explain(badRow{file: file, line: row.Line, problem: row.Bad.Error()})
		}
	case row.Ignored:
		t.Ignored++
	case row.LeftOut != "":
		t.LeftOut++
		if len(t.LeftOutRows) < maxExamples {
			t.LeftOutRows = append(t.LeftOutRows, fmt.Sprintf("%s:%d: left out: %s", fileName, row.Line, row.LeftOut))
		}
	default:
		return true
	}
	return false
}

// explain puts a bad row among the Errors, which are in the files' order and give each advice once.
func (t *rowTally) explain(bad badRow) {
	t.firstBad = append(t.firstBad, bad)
	slices.SortStableFunc(t.firstBad, func(a, b badRow) int {
		return cmp.Or(cmp.Compare(a.file, b.file), cmp.Compare(a.line, b.line))
	})
	t.firstBad = t.firstBad[:min(len(t.firstBad), maxBadRowsShown)]
	t.Errors = nil
	isGiven := map[string]bool{"": true}
	for _, row := range t.firstBad {
		text := row.problem
		if !isGiven[row.advice] {
			text += ": " + row.advice
		}
		isGiven[row.advice] = true
		t.Errors = append(t.Errors, text)
	}
}

// noteRows names the first rows that are bad or left out.
func (t *rowTally) noteRows() {
	noteFirst(t.LeftOutRows, t.LeftOut, "more row left out", "more rows left out")
	noteFirst(t.Errors, t.BadRows, "more bad row", "more bad rows")
}

func noteFirst(first []string, all int64, singular, plural string) {
	for _, text := range first {
		note(text)
	}
	if more := all - int64(len(first)); more > 0 {
		note("…and " + countAs(more, singular, plural))
	}
}

// unused puts the counts into a sentence, which is empty if every row is used.
func (t *rowTally) unused() string {
	var parts []string
	if t.BadRows > 0 {
		parts = append(parts, count(t.BadRows, "bad row"))
	}
	if t.Ignored > 0 {
		parts = append(parts, countAs(t.Ignored, "row ignored", "rows ignored")+" by the mapping")
	}
	if t.LeftOut > 0 {
		parts = append(parts, countAs(t.LeftOut, "row left out", "rows left out")+" as no data")
	}
	if len(parts) == 0 {
		return ""
	}
	return "Not used: " + strings.Join(parts, ", ") + ".\n"
}

// refuseBadRows is the error of a command that has done nothing because of them.
func (t *rowTally) refuseBadRows(nothingDone, verb string) error {
	return fmt.Errorf("%s, so %s; mend the file, or %s the rest with --skip-bad-rows",
		countAs(t.BadRows, "row is bad", "rows are bad"), nothingDone, verb)
}

// checkSomeMatched takes a filter that leaves nothing for a mistake in it.
func (t *rowTally) checkSomeMatched(m codec.Mapping, used int64, flagPrefix string) error {
	if len(m.Where) == 0 || used > 0 || t.BadRows > 0 || t.Ignored == 0 {
		return nil
	}
	return errors.New(countAs(t.Ignored, "row was", "rows were") + " ignored, and none is left: " +
		"check the column and the value of --" + flagPrefix + "where, which is case-sensitive")
}
