package ledger

import "slices"

// ErasedLine stands in an order for all its lines of sellers who have been erased. No key has its stock.
var ErasedLine = OrderLine{SellerID: "(erased)", SKU: "(erased)", Quantity: 1}

// EraseLines returns an order's lines with one ErasedLine for all those of erased sellers, and
// whether that has changed them. The given lines stay as they are.
func EraseLines(lines []OrderLine, isErased func(sellerID string) bool) (left []OrderLine, changed bool) {
	if !slices.ContainsFunc(lines, func(line OrderLine) bool { return isErased(line.SellerID) }) {
		return lines, false
	}
	isGone := func(line OrderLine) bool { return line == ErasedLine || isErased(line.SellerID) }
	return append(slices.DeleteFunc(slices.Clone(lines), isGone), ErasedLine), true
}

// ErasedFault stands in an order's record for all the faults of erased sellers' lines.
var ErasedFault = LineFault{OrderLine: ErasedLine, Reason: Erased}

// Erase takes erased sellers out of the record's lines and faults, and reports whether it had any.
func (r *OrderRecord) Erase(isErased func(sellerID string) bool) (changed bool) {
	r.Lines, changed = EraseLines(r.Lines, isErased)
	if !slices.ContainsFunc(r.Faults, func(fault LineFault) bool { return isErased(fault.SellerID) }) {
		return changed
	}
	isGone := func(fault LineFault) bool { return fault == ErasedFault || isErased(fault.SellerID) }
	r.Faults = append(slices.DeleteFunc(slices.Clone(r.Faults), isGone), ErasedFault)
	return true
}
