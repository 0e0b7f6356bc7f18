package engine_test

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/stockledger/stockledger/internal/engine"
	"github.com/stockledger/stockledger/ledger"
)

// clockTime is how scripts write a time. They all happen on one day.
const clockTime = "15:04"

// recordOf turns a line such as "e1 deltaQuantity=5" into a JSON record.
// A line that starts with "raw " is taken as it is.
func recordOf(t *testing.T, line string) []byte {
	if raw, found := strings.CutPrefix(line, "raw "); found {
		return []byte(raw)
	}
	words := strings.Fields("sellerId=acme sku=MUG eventTime=09:00 " + line)
	fields := map[string]json.RawMessage{}
	for _, word := range words {
		name, value, named := strings.Cut(word, "=")
		if !named {
			name, value = "eventId", word
		}
		if name == "eventTime" {
			value = "2026-03-04T" + value + ":00Z"
		}
		if _, err := strconv.ParseFloat(value, 64); err != nil {
			value = strconv.Quote(value)
		}
		fields[name] = json.RawMessage(value)
	}
	record, err := json.Marshal(fields)
	require.NoError(t, err)
	return record
}

func describe(item *engine.Item, result *engine.Result) string {
	text := string(result.Outcome)
	switch {
	case result.Parked:
		return "waits"
	case result.Forward:
		return fmt.Sprint("forwarded to partition ", item.Owner)
	case item.Kind == engine.Earlier && result.Entry != nil:
		text = "recorded as " + string(result.Entry.Reason)
	case item.Kind == engine.Earlier:
		text = "needs no entry"
	case result.Redelivered && result.Rejection != nil:
		text += " (the same record), and its " + string(result.Rejection.Reason) + " rejection is written again"
	case result.Redelivered:
		text += " (the same record)"
	case result.Rejection != nil:
		text += " as " + string(result.Rejection.Reason)
	}
	if item.Kind == engine.Earlier && (result.Outcome != "" || result.Rejection != nil) {
		text += " with an outcome"
	}
	if result.Entry != nil {
		text += ": " + describeEntry(result.Entry)
	}
	return text
}

func describeEntry(e *ledger.Entry) string {
	text := fmt.Sprintf("entry %d, %s, stock %s", e.Seq, e.Kind, describeBalance(e.Quantity, e.Held))
	if !e.ExpiresAt.IsZero() {
		text += ", until " + e.ExpiresAt.Format(clockTime)
	}
	if e.RequestedQuantity != 0 {
		text += fmt.Sprintf(", a count had seen its %+d", e.RequestedQuantity)
	}
	if !e.RequestedTime.IsZero() {
		text += ", dated " + e.EventTime.Format(clockTime)
	}
	return text
}

func describeBalance(quantity, held int64) string {
	if held == 0 {
		return fmt.Sprint(quantity)
	}
	return fmt.Sprintf("%d with %d held", quantity, held)
}

func describeRepair(result *engine.Result) string {
	text := "no entry"
	if result.Entry != nil {
		text = describeEntry(result.Entry)
	}
	switch {
	case !result.WriteStock:
		return text
	case result.Level == ledger.Level{}:
		return text + "; the stock record is deleted"
	}
	return fmt.Sprintf("%s; the stock record says %d", text, result.Level.Quantity)
}

var flawNames = []struct {
	flaw ledger.Flaws
	name string
}{
	{flaw: ledger.OutsideTransaction, name: "outside a transaction"},
	{flaw: ledger.WrongPartition, name: "on the wrong partition"},
	{flaw: ledger.OutOfSequence, name: "out of sequence"},
	{flaw: ledger.Overflows, name: "overflows"},
	{flaw: ledger.Misstated, name: "misstated"},
}

func describeFolded(folded ledger.Folded) string {
	parts := []string{"is a stray"}
	if folded.Counted {
		parts = []string{fmt.Sprint("counts, stock ", folded.Level.Quantity)}
	}
	for _, known := range flawNames {
		if folded.Flaws.Has(known.flaw) {
			parts = append(parts, known.name)
		}
	}
	return strings.Join(parts, ", ")
}
