package files

import (
	"slices"
	"strings"
)

// addChange chooses the column of deltaQuantity, its sign, and the rows that have that sign.
func (s *suggestion) addChange() {
	r := s.roleOfChange()
	if tied := r.tied(s.candidates); tied != nil {
		s.addUndecided(deltaQuantity, tied)
		s.note("If it is a sale, put - before the name.")
		return
	}
	c := r.best(s.candidates)
	if c == nil {
		s.addColumn(deltaQuantity, nil)
		return
	}
	direction, isSale := s.directionColumn(), s.isSale(c)
	switch {
	case direction == nil || s.hasCondition(*direction):
		s.addSignedChange(c, isSale)
	case slices.ContainsFunc(c.values, isNegative):
		s.addSignedChange(c, isSaleBySigns(c, direction, isSale))
	default:
		s.addDirectedChange(c, direction, isSale)
	}
	s.noteOthers(deltaQuantity, c, anyQuantityRole.all(s.candidates))
	s.addSpelling(deltaQuantity, c)
}

// roleOfChange prefers what arrived to what was ordered.
func (s *suggestion) roleOfChange() role {
	switch {
	case s.listsReturns() && returnedRole.best(s.candidates) != nil:
		return returnedRole
	case s.listsPurchases() && receivedRole.best(s.candidates) != nil:
		return receivedRole
	case changeRole.best(s.candidates) != nil:
		return changeRole
	}
	return anyQuantityRole
}

func isNegative(quantity string) bool {
	return strings.ContainsAny(quantity, "-(\u2212") && strings.ContainsAny(quantity, "123456789")
}

// isSale guesses, from the names of the columns, whether a positive quantity is taken off the stock.
func (s *suggestion) isSale(c *candidate) bool {
	isSigned := c.isNamed(changeRole.names[0]) || !c.mostly(func(value string) bool { return !isNegative(value) })
	if isSigned || returnedRole.has(c) || s.listsReturns() || s.listsPurchases() {
		return false
	}
	return s.hasElements || s.listsSales() || outRole.has(c)
}

func (s *suggestion) addSignedChange(c *candidate, isSale bool) {
	if isSale {
		s.addField(deltaQuantity, "-"+c.source)
		s.note("The - takes %q off the stock, as for sales. Leave it out if these are deliveries.", c.source)
		return
	}
	s.addField(deltaQuantity, c.source)
	s.note("A positive %q adds to the stock. If it is a sale, put - before the name.", c.source)
}

func (s *suggestion) listsSales() bool {
	return slices.ContainsFunc(s.candidates, func(c candidate) bool { return signOfSales.MatchString(fold(c.source)) })
}

// listsReturns needs a sign in every row, since a list of sales may have such a column for the few that came back.
func (s *suggestion) listsReturns() bool {
	return slices.ContainsFunc(s.candidates, func(c candidate) bool {
		return c.isNamed(signOfReturns) && len(c.values) >= max(1, len(c.cells))
	})
}

// listsPurchases needs more than a supplier or a purchase order, since a list of sales may name either.
func (s *suggestion) listsPurchases() bool {
	hasBoth := supplierRole.best(s.candidates) != nil && purchaseOrderRole.best(s.candidates) != nil
	return hasBoth || len(receivedRole.all(s.candidates)) > 0
}

// directionColumn returns the likeliest column to say which way each row goes, or nil.
func (s *suggestion) directionColumn() *candidate {
	columns := append(directionRole.all(s.candidates), typeRole.all(s.candidates)...)
	for _, c := range columns {
		if out, in := c.directions(); len(out)+len(in) > 0 {
			return c
		}
	}
	if len(columns) == 0 {
		return nil
	}
	return columns[0]
}

// addDirectedChange is for quantities with no sign. One run has one sign, so it can send only one direction.
// isSale is the guess from the names of the columns.
func (s *suggestion) addDirectedChange(quantity, direction *candidate, isSale bool) {
	out, in := direction.directions()
	isOfPurchases := s.listsPurchases()
	if isOfPurchases { // with a supplier, an order comes in and a return goes out
		out, in = nil, nil
	}
	mayDecide := isOfPurchases || directionRole.has(direction) || len(direction.kindsThat(meansCancelled)) > 0
	others := slices.DeleteFunc(direction.kinds(), func(value string) bool {
		return slices.Contains(out, value) || slices.Contains(in, value)
	})
	switch {
	case len(out) > 0:
		s.addSignedChange(quantity, true)
		s.keepOnly(direction, out, others)
		s.noteSecondRun(quantity, direction, in)
	case len(in) > 0 && (len(others) == 0 || !isSale):
		s.addSignedChange(quantity, false)
		s.keepOnly(direction, in, others)
	case len(in) > 0:
		s.addSignedChange(quantity, true)
		s.flags = append(s.flags, whereFlags(direction, "!=", append(in, direction.kindsThat(meansCancelled)...)...))
		s.noteSecondRun(quantity, direction, in)
	case len(others) > 1 && mayDecide:
		s.addSignedChange(quantity, isSale)
		s.flags = append(s.flags, whereFlags(direction, "=", "VALUE"))
		s.note("%q may decide the sign: put %s in place of VALUE, and send each with its own sign.",
			direction.source, quoted(others))
	default:
		s.addSignedChange(quantity, isSale)
		s.note("Rows get that sign whatever their %q. If some go the other way, send them apart with %s.",
			direction.source, whereFlags(direction, "=", "VALUE"))
	}
}

func (s *suggestion) keepOnly(direction *candidate, kept, unknown []string) {
	s.flags = append(s.flags, whereFlags(direction, "=", kept...))
	s.note("Only rows whose %q is %s are sent.", direction.source, quoted(kept))
	if len(unknown) > 0 {
		s.note("If those with %s moved stock, send them in another run, with their own --where and sign.",
			quoted(unknown))
	}
}

func (s *suggestion) noteSecondRun(quantity, direction *candidate, in []string) {
	if len(in) > 0 {
		s.note("Rows with %s are left out, since they go the other way. If those goods came in, run it again with "+
			"%s %s in place of that field and that column's conditions.",
			quoted(in), FieldFlag(deltaQuantity.Declared(), quantity.source), whereFlags(direction, "=", in...))
	}
}

// isSaleBySigns is for quantities that have signs. It reports whether a negative one adds to the stock.
func isSaleBySigns(quantity, direction *candidate, guess bool) bool {
	out, in := direction.directions()
	for row, cell := range quantity.cells {
		switch {
		case isNegative(cell) && slices.Contains(out, direction.cells[row]):
			return false
		case isNegative(cell) && slices.Contains(in, direction.cells[row]):
			guess = true
		}
	}
	return guess
}

// addTwoColumns is for a ledger with one column for each direction.
func (s *suggestion) addTwoColumns(in, out *candidate) {
	s.sendsRowsTwice = true
	s.addField(deltaQuantity, in.source)
	s.flags = append(s.flags, whereFilled(in))
	taken := "-" + out.source
	if slices.ContainsFunc(out.values, isNegative) {
		taken = out.source
	}
	s.note("This sends only %q. For %q, run it again with %s %s in place of that field and its conditions.",
		in.source, out.source, FieldFlag(deltaQuantity.Declared(), taken), whereFilled(out))
	s.addSpelling(deltaQuantity, in)
	s.addSpelling(deltaQuantity, out)
}

// whereFilled passes over blanks, and over zeros as the column writes them.
func whereFilled(quantity *candidate) string {
	isNotZero := func(value string) bool { return strings.Trim(value, "0.,-") != "" }
	return whereFlags(quantity, "!=", append(slices.DeleteFunc(quantity.kinds(), isNotZero), "")...)
}
