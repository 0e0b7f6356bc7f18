package files

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/ledger"
)

// A suggestion is the flags that a file seems to need. It is only shown, so it may guess, and its notes say where.
type suggestion struct {
	reader     *Reader
	candidates []candidate
	// hasElements says that the candidates are those of an array's elements and of their record.
	hasElements bool
	// prefersComma says that the file is likely to come from where 1,5 is a number and the day comes first.
	prefersComma bool

	// sendsRowsTwice says that a row may make an event in each of two runs, so that its own id will not do.
	sendsRowsTwice bool

	flags, notes []string
	// chosen has the source of each field that a flag gives one.
	chosen map[codec.Field]string
}

var countedQuantity = codec.FieldOf(ledger.FieldCountedQuantity)

// suggestForTable returns lines to add to a refusal.
func (r *Reader) suggestForTable(h *Header, lines []string) string {
	s := suggestion{reader: r, candidates: h.candidates(h.sample(lines)), prefersComma: h.delimiter == ';'}
	if len(s.candidates) < 2 {
		return ""
	}
	lookalikes := r.lookalikes(h)
	missing := h.missing
	if slices.ContainsFunc(lookalikes, isOperation) && !r.mapsAnOperation() {
		missing = append(slices.Clone(missing), deltaQuantity)
	}
	s.addFields(missing)
	for _, f := range lookalikes {
		if _, isChosen := s.chosen[f]; !isChosen {
			s.flags = append(s.flags, FieldFlag(f.Declared(), ""))
			s.note("The column %q is left unread, since it may not mean what %s does.", h.names[h.columns[f]], f)
		}
	}
	for _, f := range []codec.Field{deltaQuantity, countedQuantity, codec.EventTime} {
		if column := h.firstColumn(f); column >= 0 {
			s.addSpelling(f, s.named(asSource(h.names[column])))
		}
	}
	return s.String()
}

// candidates leaves out the columns that no flag can name.
func (h *Header) candidates(sample []record) (candidates []candidate) {
	for column, name := range h.names {
		c := candidate{source: asSource(name)}
		for _, rec := range sample {
			cell := cleanCell(cellAt(rec.cells, column))
			c.cells = append(c.cells, cell)
			if !isBlank(cell) {
				c.values = append(c.values, cell)
			}
		}
		if c.source != "" && len(columnsNamed(h.names, name, strings.TrimSpace)) == 1 {
			candidates = append(candidates, c)
		}
	}
	return candidates
}

// asSource returns a column's name without a leading -, which a flag would take for a sign.
func asSource(name string) string {
	return strings.TrimSpace(strings.TrimLeft(asPrintable(name), " -"))
}

func (s *suggestion) String() string {
	if len(s.flags) == 0 {
		return ""
	}
	heading := "\nThese flags may suit the file. Add them, and check the result with --dry-run:\n  "
	if s.reader.isStock {
		heading = "\nThese flags may suit the file:\n  "
	}
	return strings.Join(append([]string{heading + strings.Join(s.flags, " ")}, s.notes...), "\n")
}

func (s *suggestion) note(format string, arguments ...any) {
	s.notes = append(s.notes, fmt.Sprintf(format, arguments...))
}

// quoted lists the first few of some texts, as alternatives.
func quoted(texts []string) string {
	const most = 6
	var words []string
	for _, text := range texts[:min(len(texts), most)] {
		words = append(words, fmt.Sprintf("%.60q", text))
	}
	if len(texts) > most {
		words = append(words, "another")
	}
	return strings.Join(words, " or ")
}

func (s *suggestion) named(source string) *candidate {
	i := slices.IndexFunc(s.candidates, func(c candidate) bool { return c.source == source })
	if i < 0 {
		return nil
	}
	return &s.candidates[i]
}

func (s *suggestion) addFields(missing []codec.Field) {
	s.chosen = map[codec.Field]string{}
	if slices.Contains(missing, codec.SellerID) {
		s.addSeller()
	}
	if slices.Contains(missing, codec.SKU) {
		s.addSKU()
	}
	if slices.ContainsFunc(missing, isOperation) {
		s.addQuantity()
	}
	if slices.Contains(missing, codec.EventTime) {
		s.addTime()
	}
	if slices.Contains(missing, codec.EventID) {
		s.addID()
	}
	if !s.reader.isStock && s.chosen[countedQuantity] == "" && !s.reader.decoder.IsMapped(countedQuantity) {
		s.leaveOutUndoneRows()
	}
	for _, f := range missing {
		if source, isGiven := s.reader.mapping.Fields[f.String()]; isGiven && source != "" && !s.reader.isStock {
			s.note("Take out your %s.", FieldFlag(f.Declared(), source))
		}
	}
}

func (s *suggestion) addField(f codec.Field, source string) {
	s.chosen[f] = source
	if source != s.reader.decoder.Source(f) {
		s.flags = append(s.flags, FieldFlag(f.Declared(), source))
	}
}

// addColumn leaves a place to fill in if c is nil.
func (s *suggestion) addColumn(f codec.Field, c *candidate) {
	if c == nil {
		s.addField(f, "COLUMN")
		s.note("Nothing in the file looks like %s: put its name in place of COLUMN.", f)
		return
	}
	s.addField(f, c.source)
	s.addSpelling(f, c)
}

// addUndecided leaves a place to fill in, since one of the columns is as likely as another.
func (s *suggestion) addUndecided(f codec.Field, columns []*candidate) {
	s.addField(f, "COLUMN")
	s.note("%s could be %s: put the right one in place of COLUMN.", f, quoted(sourcesOf(columns)))
}

// noteOthers names the columns that a field could have been read from.
func (s *suggestion) noteOthers(f codec.Field, chosen *candidate, columns []*candidate) {
	others := slices.DeleteFunc(columns, func(c *candidate) bool { return c == chosen })
	if chosen != nil && len(others) > 0 {
		s.note("%s is read from %q, and not from %s.", f, chosen.source, quoted(sourcesOf(others)))
	}
}

func (s *suggestion) addSKU() {
	if tied := skuRole.tied(s.candidates); tied != nil {
		s.addUndecided(codec.SKU, tied)
		return
	}
	c := skuRole.best(s.candidates)
	s.addColumn(codec.SKU, c)
	if c != nil && fold(c.source) != "sku" {
		s.noteOthers(codec.SKU, c, skuRole.all(s.candidates))
	}
}

func (s *suggestion) addSeller() {
	if c := sellerRole.best(s.candidates); c != nil {
		s.addColumn(codec.SellerID, c)
		return
	}
	s.flags = append(s.flags, "--set sellerId=shop")
	s.note("The file names no seller: put yours in place of shop.")
}

func (s *suggestion) addQuantity() {
	change, level := changeRole.best(s.candidates), levelRole.best(s.candidates)
	in, out := inRole.best(s.candidates), outRole.best(s.candidates)
	switch {
	case s.reader.isStock:
		s.addColumn(deltaQuantity, cmp.Or(level, change, anyQuantityRole.best(s.candidates)))
		s.addLocation()
	case in != nil && out != nil && (change == nil || change == in || change == out):
		s.addTwoColumns(in, out)
	case change == nil && level != nil && s.reader.reads(countedQuantity):
		s.addColumn(countedQuantity, level)
		s.note("%q is read as a count, which sets the stock. For a change, use deltaQuantity.", level.source)
		s.noteOthers(countedQuantity, level, levelRole.all(s.candidates))
		s.addLocation()
	default:
		s.addChange()
	}
}

// reads reports whether the flow's format has a field.
func (r *Reader) reads(f codec.Field) bool { return f.Declared().Since <= r.rules.Format }

// addLocation is for stock and counts, which give each location of a SKU a row.
func (s *suggestion) addLocation() {
	c := locationRole.best(s.candidates)
	if c != nil && len(c.kinds()) > 1 && s.mayAdd(locationID) && fold(c.source) != fold(locationID.String()) {
		s.addField(locationID, c.source)
	}
}

// mayAdd reports whether an optional field is one that the flow has and the user has said nothing about.
func (s *suggestion) mayAdd(f codec.Field) bool {
	_, isGiven := s.reader.mapping.Fields[f.String()]
	return !isGiven && !s.reader.decoder.IsMapped(f) && s.reader.reads(f)
}

func (s *suggestion) addTime() {
	c := cmp.Or(timeRole.best(s.candidates), anyDateRole.best(s.candidates))
	if s.listsReturns() || s.listsPurchases() {
		c = cmp.Or(arrivalTimeRole.best(s.candidates), c)
	}
	if c == nil || len(c.values) == 0 && !c.isNamed(timeRole.names[0]) {
		s.flags = append(s.flags, "--set eventTime=TIME")
		s.note("The file has no time: put one such as 2026-03-04T18:00:00Z in place of TIME.")
		return
	}
	clock, source := clockRole.best(s.candidates), c.source
	zone := slices.IndexFunc(s.candidates, func(c candidate) bool { return isZoneColumn(c.source) })
	switch {
	case len(c.values) == 0:
	case clock != nil && len(clock.values) > 0 && !strings.Contains(c.values[0], ":"):
		source += "+" + clock.source
	case zone >= 0 && s.reader.spelling.zone == nil && hasLocalClockTime(c.values[0]):
		source += "+" + s.candidates[zone].source
	}
	s.addField(codec.EventTime, source)
	s.addSpelling(codec.EventTime, c)
}

func hasLocalClockTime(value string) bool {
	m := clockPart.FindStringSubmatch(value)
	return m != nil && m[2] != "" && m[7] == ""
}

// addID never takes an order's id alone, which would merge two lines of one SKU.
func (s *suggestion) addID() {
	own := slices.DeleteFunc(slices.Clone(s.candidates), func(c candidate) bool { return c.ofRecord })
	id, line, order := rowIDRole.best(own), lineRole.best(own), orderRole.best(s.candidates)
	if s.hasElements {
		order, line = cmp.Or(s.named("$.id"), order), cmp.Or(id, line)
	}
	isFilled := func(c *candidate) bool { return c != nil && len(c.values) > 0 && c.source != s.chosen[codec.SKU] }
	mayBeOfOrder := id != nil && fold(id.source) == "id" && (order != nil || s.listsSales())
	switch {
	case isFilled(id) && id.source == codec.EventID.String():
		s.addField(codec.EventID, id.source)
	case s.chosen[countedQuantity] != "": // a report of stock has the same ids every day
		s.flags = append(s.flags, "--derive-ids")
	case s.sendsRowsTwice:
		s.flags = append(s.flags, "--derive-ids")
	case isFilled(id) && id.isUnique() && !id.countsFromOne() && !mayBeOfOrder:
		s.addField(codec.EventID, id.source)
	case isFilled(order) && isFilled(line):
		s.addField(codec.EventID, order.source+"+"+line.source)
	default:
		s.flags = append(s.flags, "--derive-ids")
		if reference := codec.FieldOf(ledger.FieldReference); isFilled(order) && s.mayAdd(reference) {
			s.addField(reference, order.source)
			s.note("%q may be shared by several lines, so it is no eventId. Ids are made from each row.", order.source)
		}
		if till := tillRole.best(s.candidates); isFilled(till) && s.mayAdd(codec.Origin) {
			s.addField(codec.Origin, till.source)
		}
	}
}
