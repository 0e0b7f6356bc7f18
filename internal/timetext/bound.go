package timetext

import (
	"fmt"
	"time"
)

// Bound reads one end of a range with Since or Until, where only empty text may leave that end open.
// Other texts that give the zero time, such as a lone "ago", are refused.
func Bound(text string, read func(string) (time.Time, error)) (time.Time, error) {
	bound, err := read(text)
	if err == nil && text != "" && bound.IsZero() {
		return bound, fmt.Errorf("%.60q sets no limit: give a time, or leave it out", text)
	}
	return bound, err
}

// IsFixed reports whether a text is a time that means the same whenever it is read, which "2h" does not.
func IsFixed(text string) bool {
	_, isInstant := parseInstant(text, time.UTC)
	return isInstant
}
