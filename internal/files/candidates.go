package files

import (
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/stockledger/stockledger/codec"
)

// A candidate is a column or a JSON member that a field could be read from.
type candidate struct {
	source string
	// values are the first ones that are not blank.
	values []string
	// cells are those of a table's first rows, blank or not.
	cells []string
	// isNumber says that it is a JSON number, which can be read in only one way.
	isNumber bool
	// ofRecord says that it is outside the array that --each unfolds.
	ofRecord bool
}

// A role is what a column is for. Its patterns match names after fold, and the likeliest comes first.
type role struct {
	names []*regexp.Regexp
	// suits is nil if any values will do.
	suits func(value string) bool
}

func newRole(suits func(value string) bool, names ...string) role {
	r := role{suits: suits}
	for _, name := range names {
		r.names = append(r.names, wholly(name))
	}
	return r
}

func wholly(pattern string) *regexp.Regexp { return regexp.MustCompile("^(?:" + pattern + ")$") }

const (
	aQuantity = `(quantity|qty|menge|units)`
	aNumber   = `(id|no|nr|num|number|nummer|code|ref)`
)

var (
	sellerRole = newRole(nil, `(seller|merchant)`+aNumber+`?`)
	skuRole    = newRole(nil,
		`sku`, `(variant|lineitem|item|product|seller|merchant|m)?sku`+aNumber+`?|customlabel`, `.*sku`,
		`(stock|item|product|part|article|artikel|material|variant)(code|no|nr|num|number|nummer|ref)|material|matnr`,
		`(item|product|part|article|variant)id|internalreference|code`, `barcode|ean|upc|gtin|isbn|asin`,
		`item|product|part|article|artikel`)
	changeRole = newRole(isQuantity,
		aQuantity+`?(delta|change|adjustment|adjusted|movement)`+aQuantity+`?`,
		`quantity|qty|menge`,
		`(lineitem|line|item|product|order|net)?`+aQuantity+`(purchased|sold|shipped|ordered|received|invoiced)?`,
		`(items?|sold|shipped|ordered|received|sales)(sold|`+aQuantity+`)|sold|anzahl`)
	levelRole = newRole(isQuantity,
		`.*onhand.*|counted.*|physical.*|ending.*balance|closing.*|qoh`,
		`(current|in)?(stock|inventory|balance)(level|`+aQuantity+`)?|.*inventory`+aQuantity,
		`.*bestand|unrestricted.*`,
		`current`+aQuantity+`.*|afnwarehousequantity|count`, `.*available.*|.*fulfillable.*`)
	anyQuantityRole = newRole(isQuantity, `.*`+aQuantity+`.*`)
	receivedRole    = newRole(isQuantity, aQuantity+`received|received`+aQuantity)
	returnedRole    = newRole(isQuantity, aQuantity+`?return(ed)?`+aQuantity+`?`)
	inRole          = newRole(isQuantity,
		aQuantity+`?(stock)?(in|inward|received|receipts|zugang|eingang)`+aQuantity+`?`)
	outRole = newRole(isQuantity,
		aQuantity+`?(stock)?(out|outward|issued|issues|sold|abgang|ausgang)`+aQuantity+`?`)

	arrivalTimeRole = newRole(isTime, `(date)?(return(ed)?|received|receipt)(date|at|on)?`)
	timeRole        = newRole(isTime,
		`(event|order|purchase|sale|invoice|transaction|posting|pstng|movement)?(date(time)?|time(stamp)?|datum)`,
		`(created|occurred|placed|posted|sold|counted|processed)(at|on|date|time)?|datecreated.*|at|ts`,
		`.*(date|time|datum|day).*`)
	anyDateRole = newRole(func(value string) bool { return isTime(value) && !numberLike.MatchString(value) }, `.*`)
	clockRole   = newRole(regexp.MustCompile(`(?i)^\d\d?:\d\d(:\d\d)?( ?[ap]m)?$`).MatchString, `.*(time|zeit).*`)
	rowIDRole   = newRole(nil, `(event|movement|lineitem|orderitem|orderline|entry)id|uuid|guid|id`)
	orderRole   = newRole(nil,
		`(amazon|sales)?(order|invoice|transaction|receipt|document|doc|matdoc|materialdocument|beleg)`+aNumber+`?`)
	lineRole     = newRole(isQuantity, `(order)?(line|lineitem|position|pos)`+aNumber+`?|item`)
	locationRole = newRole(nil, `(location|warehouse|storagelocation|sloc|store|site|lager)(name|`+aNumber+`)?`)
	tillRole     = newRole(nil, `(till|register|terminal|kasse)(name|`+aNumber+`)?`)

	supplierRole      = newRole(nil, `(supplier|vendor|lieferant)(name|`+aNumber+`)?`)
	purchaseOrderRole = newRole(nil, `(po|purchaseorder)`+aNumber+`?`)

	signOfReturns = wholly(`(return|rma|retouren?)(request)?(date|datum|reason|` + aNumber + `)|rma|datereturned`)
	// signOfSales is in the names of a file that lists sales.
	signOfSales = regexp.MustCompile(`order|invoice|sale|sold|purchased|lineitem|receipt|customer|till|transactionid`)
)

func isQuantity(value string) bool {
	return !math.IsNaN(parseQuantity(value, Spelling{Decimal: "point"})) ||
		!math.IsNaN(parseQuantity(value, Spelling{Decimal: "comma"}))
}

// isTime also holds for a time that needs a flag, or that is refused with advice.
func isTime(value string) bool {
	v, fault := Spelling{}.normalize(codec.EventTime, codec.Text(value))
	return fault != nil && !serialDate.MatchString(value) || isPlainTime(v.Bytes)
}

// best returns the likeliest candidate for a role, or nil. One whose values are all blank comes last.
func (r role) best(candidates []candidate) *candidate {
	for _, mayBeBlank := range []bool{false, true} {
		for _, name := range r.names {
			i := slices.IndexFunc(candidates, func(c candidate) bool {
				return c.isNamed(name) && (len(c.values) == 0) == mayBeBlank && c.mostly(r.suits)
			})
			if i >= 0 {
				return &candidates[i]
			}
		}
	}
	return nil
}

// all returns the candidates for a role that have values, the likeliest first.
func (r role) all(candidates []candidate) (found []*candidate) {
	for _, name := range r.names {
		for i := range candidates {
			c := &candidates[i]
			if c.isNamed(name) && len(c.values) > 0 && c.mostly(r.suits) && !slices.Contains(found, c) {
				found = append(found, c)
			}
		}
	}
	return found
}

// tied returns a table's likeliest columns for a role if there are several and their cells differ, or else nil.
func (r role) tied(candidates []candidate) []*candidate {
	all := r.all(candidates)
	tied := slices.DeleteFunc(slices.Clone(all), func(c *candidate) bool { return r.rank(c) != r.rank(all[0]) })
	if !slices.ContainsFunc(tied, func(c *candidate) bool { return !slices.Equal(c.cells, tied[0].cells) }) {
		return nil
	}
	return tied
}

// rank is 0 for the likeliest name, and -1 for one that is not the role's.
func (r role) rank(c *candidate) int { return slices.IndexFunc(r.names, c.isNamed) }

func (r role) has(c *candidate) bool { return r.rank(c) >= 0 }

func sourcesOf(candidates []*candidate) (sources []string) {
	for _, c := range candidates {
		sources = append(sources, c.source)
	}
	return sources
}

// isNamed tries the whole of a JSON path, and then its last step unless that is an inner object's id.
func (c *candidate) isNamed(name *regexp.Regexp) bool {
	last := fold(c.source[strings.LastIndexByte(c.source, '.')+1:])
	return name.MatchString(fold(c.source)) || last != "id" && name.MatchString(last)
}

// mostly allows for a few bad rows.
func (c *candidate) mostly(holds func(value string) bool) bool {
	count := 0
	for _, value := range c.values {
		if holds == nil || holds(value) {
			count++
		}
	}
	return 2*count >= len(c.values)
}

// kinds returns each value once.
func (c *candidate) kinds() []string { return slices.Compact(slices.Sorted(slices.Values(c.values))) }

func (c *candidate) isUnique() bool { return len(c.kinds()) == len(c.values) }

// countsFromOne reports whether the values are a file's own row numbers, which the next file has again.
func (c *candidate) countsFromOne() bool {
	return len(c.values) > 1 && (c.values[0] == "1" && c.values[1] == "2" || c.values[0] == "0" && c.values[1] == "1")
}
