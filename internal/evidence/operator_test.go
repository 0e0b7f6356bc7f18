package evidence

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAStatedNameIsOneShortLine(t *testing.T) {
	for _, name := range []string{"", "Équipe de nuit", "joined\u200cletters", strings.Repeat("a", MaxNameBytes)} {
		assert.NoError(t, CheckStatedName(name), "%q", name)
	}
	for _, name := range []string{"a\nb", "a\x1b[2K", "a\u202eb", "a\u2028b", "\xff", strings.Repeat("a", 101)} {
		assert.Error(t, CheckStatedName(name), "%q", name)
	}
}
