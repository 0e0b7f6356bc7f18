package server

import (
	"os"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/stockledger/stockledger/ledger"
	"github.com/stockledger/stockledger/revert"
)

// keysOfObject returns the keys of a constant in one of the console's scripts, which Prettier has laid out.
func keysOfObject[Key ~string](t *testing.T, file, constant string) (keys []Key) {
	script, err := embeddedConsole.ReadFile("console/" + file)
	require.NoError(t, err)
	object := regexp.MustCompile(`(?s)const ` + constant + ` = \{\n.*?\n\};`).Find(script)
	for _, match := range regexp.MustCompile(`(?m)^  (\w+):`).FindAllSubmatch(object, -1) {
		keys = append(keys, Key(match[1]))
	}
	return keys
}

func TestTheConsoleExplainsEveryReason(t *testing.T) {
	require.ElementsMatch(t, ledger.Reasons, keysOfObject[ledger.Reason](t, "parts/reasons.js", "reasonMeanings"))
}

func TestTheConsoleExplainsEveryEntryThatARevertDoesNotReverse(t *testing.T) {
	// The package exports no list of its statuses.
	source, err := os.ReadFile("../../revert/report.go")
	require.NoError(t, err)
	notReversed := []revert.Status{revert.AlreadyReversed}
	for _, constant := range regexp.MustCompile(`Status = "(\w+)"`).FindAllSubmatch(source, -1) {
		if status := revert.Status(constant[1]); status.IsLeft() {
			notReversed = append(notReversed, status)
		}
	}
	require.ElementsMatch(t, notReversed, keysOfObject[revert.Status](t, "pages/revert.js", "leftStatuses"))
}
