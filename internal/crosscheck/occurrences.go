package crosscheck

import "strings"

// occurrences numbers the rows of one file that are identical but for their location. The numbers go into
// derived ids, so this rule is a stored format.
type occurrences struct {
	// last is the greatest number so far, and lastUnnamed the last that a row without a location got.
	last, lastUnnamed int64
	lastByLocation    map[string]int64
}

// next counts within a location. One id cannot be both in a named location and in the one with no name,
// so rows of these two kinds pass over each other's numbers.
func (o *occurrences) next(locationID string) int64 {
	if locationID == "" {
		o.last++
		o.lastUnnamed = o.last
		return o.last
	}
	if o.lastByLocation == nil {
		o.lastByLocation = map[string]int64{}
	}
	next := max(o.lastByLocation[locationID], o.lastUnnamed) + 1
	o.lastByLocation[strings.Clone(locationID)] = next // the text would keep its whole row in memory
	o.last = max(o.last, next)
	return next
}
