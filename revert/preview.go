package revert

import (
	"cmp"
	"context"
	"math/big"
	"slices"
)

// The lengths of a Preview's lists.
const (
	PreviewSKUs    = 100
	PreviewMatches = 200
)

// A Preview is a dry run's report with the start of its details, for a person to decide on.
type Preview struct {
	Report Report `json:"report"`
	// SKUs are the first of those that have an entry to reverse, by seller and SKU. SKUCount counts them all.
	SKUs     []SKUChange `json:"skus"`
	SKUCount int64       `json:"skuCount"`
	// Matches are the earliest entries to reverse. The Report counts them all, and has examples of those that are left.
	Matches []Match `json:"matches"`
}

// A SKUChange is what a revert would do to one SKU.
type SKUChange struct {
	SellerID string `json:"sellerId"`
	SKU      string `json:"sku"`
	// Entries is how many it would reverse, and Change what that would add to the stock on hand.
	Entries int64    `json:"entries"`
	Change  *big.Int `json:"change"`
}

// PreviewOf makes a dry run of a filter. It stores and sends nothing. To reverse just
// what it shows, execute a Request with the Filter and the Offsets of its Report.
func PreviewOf(ctx context.Context, config Config, filter Filter) (*Preview, error) {
	preview := &Preview{SKUs: []SKUChange{}, Matches: []Match{}}
	tellCaller := config.OnMatch
	config.OnMatch = func(match Match) {
		if match.Status == ToReverse {
			preview.addMatch(match)
			preview.addToSKU(match)
		}
		if tellCaller != nil {
			tellCaller(match)
		}
	}
	r, err := dryRun(ctx, config, Request{Filter: filter})
	if err != nil {
		return nil, err
	}
	preview.Report, preview.SKUCount = *r.report, r.skusToReverse.Load()
	return preview, nil
}

func (p *Preview) addMatch(match Match) {
	at, _ := slices.BinarySearchFunc(p.Matches, match, func(a, b Match) int {
		return cmp.Or(
			a.AcceptedAt.Compare(b.AcceptedAt),
			cmp.Compare(a.SellerID, b.SellerID),
			cmp.Compare(a.SKU, b.SKU),
			cmp.Compare(a.Seq, b.Seq),
		)
	})
	p.Matches = insertWithin(PreviewMatches, p.Matches, at, match)
}

// addToSKU gives whole totals although it forgets most SKUs: one that is not among the first now never will be.
func (p *Preview) addToSKU(match Match) {
	at, found := slices.BinarySearchFunc(p.SKUs, match, func(sku SKUChange, match Match) int {
		return cmp.Or(cmp.Compare(sku.SellerID, match.SellerID), cmp.Compare(sku.SKU, match.SKU))
	})
	if found {
		sku := &p.SKUs[at]
		sku.Entries++
		sku.Change.Add(sku.Change, big.NewInt(match.Change))
		return
	}
	sku := SKUChange{SellerID: match.SellerID, SKU: match.SKU, Entries: 1, Change: big.NewInt(match.Change)}
	p.SKUs = insertWithin(PreviewSKUs, p.SKUs, at, sku)
}

// insertWithin inserts an item, and drops the last if the list is then over its limit.
func insertWithin[T any](limit int, list []T, at int, item T) []T {
	list = slices.Insert(list, at, item)
	return list[:min(len(list), limit)]
}
