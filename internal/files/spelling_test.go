package files

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAShortYearMayFollowANamedMonthAndItsDay(t *testing.T) {
	for text, want := range map[string]string{"Mar-04-26": "2026-03-04", "Mar-04-26 19:01:12": "2026-03-04T19:01:12"} {
		got, doubt := Spelling{}.date(text)
		require.Empty(t, doubt)
		require.Equal(t, want, got)
	}
}
