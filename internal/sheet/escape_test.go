package sheet

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestACellCannotBecomeAFormula(t *testing.T) {
	for text, want := range map[string]string{"": "", "a=b": "a=b", "=1": "'=1", " @x": "' @x", "-1": "'-1"} {
		assert.Equal(t, want, safeCell(text))
	}
}
