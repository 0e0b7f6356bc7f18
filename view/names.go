package view

import (
	"strings"

	"github.com/stockledger/stockledger/ledger"
)

// Canonical returns a seller, a SKU, a location or an id as the view's flow spells it.
// Every query does this to the names that it is given.
func (v *View) Canonical(name string) string {
	if c := v.copies.Load(); c != nil {
		return c.flow().Rules().Canonical(name)
	}
	return name
}

// canonicalPart is Canonical for a piece of a name. White space at its ends may be inside the name, so it stays.
func (v *View) canonicalPart(text string) string {
	enclosed := v.Canonical("!" + text + "!")
	return enclosed[1 : len(enclosed)-1]
}

// keyOf returns the ledger key of a SKU that a query names.
func (v *View) keyOf(sellerID, sku string) string {
	return ledger.Key(v.Canonical(sellerID), v.Canonical(sku))
}

// keyPrefix returns the start of the ledger keys that a query selects.
func (v *View) keyPrefix(q StockQuery) string {
	// White space at the end of a prefix is inside a name, so it must stay.
	prefix := strings.TrimSuffix(v.Canonical(q.Prefix+"!"), "!")
	if q.SellerID == "" {
		return prefix
	}
	return ledger.Key(v.Canonical(q.SellerID), prefix)
}

// canonicalKey returns a ledger key whose seller and SKU are spelled as the flow does.
func (c *copies) canonicalKey(key string) string {
	sellerID, sku := ledger.SplitKey(key)
	rules := c.flow().Rules()
	return ledger.Key(rules.Canonical(sellerID), rules.Canonical(sku))
}
