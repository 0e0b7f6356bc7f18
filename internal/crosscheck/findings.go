package crosscheck

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/internal/files"
	"github.com/stockledger/stockledger/ledger"
)

const (
	// maxExamples is how many refusals, and how many repeats, the findings explain.
	maxExamples = 20
	// maxDifferences is how many of two rows' differences a refusal shows.
	maxDifferences = 3
)

// Findings are what the checks found.
type Findings struct {
	// Refused counts the rows that would be taken for an earlier row, and differ from it.
	Refused  int64
	Refusals []Refusal
	// Repeats counts the rows that are alike an earlier row, and are its duplicates.
	Repeats        int64
	RepeatExamples []string
}

// A Refusal explains one of the first rows that are refused.
type Refusal struct {
	File, Line int
	// Problem names both rows and what they differ in. Advice is the way out, which many rows may share.
	Problem, Advice string
}

// A pair is a row, and an earlier one that it would be taken for.
type pair struct{ earlier, later *suspect }

func (c *Checker) refuse(p pair) {
	c.refused.Set(p.later.index)
	c.firstClashes = keepFirst(c.firstClashes, p)
}

func (c *Checker) noteRepeat(p pair) {
	c.repeats++
	c.firstRepeats = keepFirst(c.firstRepeats, p)
}

// keepFirst puts a pair in its place in the files' order, and drops those beyond maxExamples.
func keepFirst(first []pair, p pair) []pair {
	i, _ := slices.BinarySearchFunc(first, p, func(a, b pair) int { return cmp.Compare(a.later.index, b.later.index) })
	first = slices.Insert(first, i, p)
	return first[:min(len(first), maxExamples)]
}

func (c *Checker) findings() Findings {
	found := Findings{Refused: int64(c.refused.Count()), Repeats: c.repeats}
	for _, p := range c.firstClashes {
		found.Refusals = append(found.Refusals, c.explain(p))
	}
	for _, p := range c.firstRepeats {
		found.RepeatExamples = append(found.RepeatExamples, c.placeOf(p.later)+" repeats "+c.placeOfEarlier(p))
	}
	return found
}

func (c *Checker) placeOf(row *suspect) string {
	return fmt.Sprintf("%s:%d", c.fileNames[row.file], row.line)
}

func (c *Checker) placeOfEarlier(p pair) string {
	switch {
	case p.earlier.file != p.later.file:
		return c.placeOf(p.earlier)
	case p.earlier.line == p.later.line:
		return "an earlier one on its line"
	}
	return fmt.Sprintf("line %d", p.earlier.line)
}

func (c *Checker) explain(p pair) Refusal {
	e := &p.later.event
	var shared, advice string
	switch {
	case isCountWithoutID(e) && countGroup(e) == countGroup(&p.earlier.event):
		shared = fmt.Sprintf("count %s at the same time", files.PlaceOf(e))
		advice = c.reader.AdviceOnRepeat(e, c.tellingCell(p).later.Name)
	case e.EventID == "":
		shared = fmt.Sprintf("get the same derived id for %q", e.Key())
		advice = c.adviceOnDerivedID(p)
	default:
		shared = fmt.Sprintf("share the id %q of %q", e.EventID, e.Key())
		advice = c.adviceOnGivenID(p)
	}
	problem := fmt.Sprintf("%s: this row and %s %s, and differ in %s",
		c.placeOf(p.later), c.placeOfEarlier(p), shared, c.describeDifferences(p))
	return Refusal{File: p.later.file, Line: p.later.line, Problem: problem, Advice: advice}
}

// describeDifferences names the columns that the rows differ in, the most telling first.
func (c *Checker) describeDifferences(p pair) string {
	var described []string
	describe := func(name, here, there string) {
		described = append(described, fmt.Sprintf("%.60q (%.40q here, %.40q there)", name, here, there))
	}
	cells := c.rankedCells(p)
	showsReadCells := slices.ContainsFunc(cells, func(cells cellPair) bool { return cells.later.IsRead })
	if !showsReadCells && !isSameEvent(p.earlier, p.later) {
		for _, f := range ledger.Fields {
			here, there := textOf(f, &p.later.event), textOf(f, &p.earlier.event)
			if here != there {
				describe(c.sourceOf(f), here, there)
			}
		}
	}
	for _, cell := range cells {
		describe(cell.later.Name, cell.later.Text, cell.earlier.Text)
	}
	if more := len(described) - maxDifferences; more > 0 {
		return fmt.Sprintf("%s and %d more", strings.Join(described[:maxDifferences], ", "), more)
	}
	return strings.Join(described, ", ")
}

func textOf(f *ledger.Field, e *ledger.Event) string {
	switch {
	case !f.IsSet(e):
		return ""
	case f.Text != nil:
		return *f.Text(e)
	case f.Time != nil:
		return f.Time(e).Format(time.RFC3339Nano)
	}
	return strconv.FormatInt(f.GetNumber(e), 10)
}

func (c *Checker) sourceOf(f *ledger.Field) string {
	return cmp.Or(c.reader.Source(codec.FieldOf(f)), f.Name)
}

// namesANumbering matches the name of a column that is likely to number lines or documents.
var namesANumbering = regexp.MustCompile(`(?i)(line|item|pos|position|seq|id|no|nr|number)\W*$`)

// rankedCells returns the differing cells, in the order in which they are likely to say why the rows are two.
func (c *Checker) rankedCells(p pair) []cellPair {
	rank := func(cells cellPair) int {
		switch {
		case cells.later.IsRead:
			return 2
		case c.tellsFilesApart(p, cells):
			return 0
		case namesANumbering.MatchString(cells.later.Name):
			return 1
		}
		return 3
	}
	cells := differingCells(p.earlier, p.later)
	slices.SortStableFunc(cells, func(a, b cellPair) int { return cmp.Compare(rank(a), rank(b)) })
	return cells
}

// tellingCell returns the best of the differing cells that are not read, or a pair with no name.
func (c *Checker) tellingCell(p pair) cellPair {
	for _, cells := range c.rankedCells(p) {
		if !cells.later.IsRead {
			return cells
		}
	}
	return cellPair{}
}

func (c *Checker) tellsFilesApart(p pair, cells cellPair) bool {
	return c.constants[p.earlier.file].has(cells.earlier) && c.constants[p.later.file].has(cells.later)
}

// canBeOrigin reports whether reading a column as the origin keeps the two files' events apart. That is the
// best way out, since it changes no id.
func (c *Checker) canBeOrigin(p pair, cells cellPair) bool {
	isFree := p.earlier.event.Origin == "" && p.later.event.Origin == ""
	return isFree && c.reader.Format() >= ledger.FieldOrigin.Since && c.tellsFilesApart(p, cells)
}

const (
	ifTwoEvents = "if these are two events, "
	ifOneEvent  = "; if they are one, --skip-bad-rows sends only the first"
	newIDs      = " (the ids change, so rows that were sent before would count again)"
)

func (c *Checker) adviceOnGivenID(p pair) string {
	telling := c.tellingCell(p)
	if c.canBeOrigin(p, telling) {
		return ifTwoEvents + "add " + files.FieldFlag(ledger.FieldOrigin, telling.later.Name) + ifOneEvent
	}
	column := "line"
	if namesANumbering.MatchString(telling.later.Name) {
		column = telling.later.Name
	}
	source := c.sourceOf(ledger.FieldEventID)
	derived := "--field eventId= --derive-ids"
	if source != ledger.FieldEventID.Name {
		derived = "--derive-ids in place of " + files.FieldFlag(ledger.FieldEventID, source)
	}
	return ifTwoEvents + "join the id with a column that numbers them, as in " +
		files.FieldFlag(ledger.FieldEventID, source+"+"+column) + ", or use " + derived + newIDs + ifOneEvent
}

func (c *Checker) adviceOnDerivedID(p pair) string {
	if p.earlier.event.LocationID != p.later.event.LocationID {
		return "give both rows a locationId, or neither" + ifOneEvent
	}
	telling := c.tellingCell(p)
	column := telling.later.Name
	if c.canBeOrigin(p, telling) {
		return ifTwoEvents + "add " + files.FieldFlag(ledger.FieldOrigin, column) + ifOneEvent
	}
	// An origin that varies within a file would not do: where two exports overlap in part, one row has
	// another occurrence in each, and would count twice. A reference goes into the id before that is counted.
	if p.later.event.Reference != "" {
		column = c.sourceOf(ledger.FieldReference) + "+" + column
	}
	return ifTwoEvents + "use " + files.FieldFlag(ledger.FieldReference, column) + newIDs + ifOneEvent
}
