package ledger_test

import (
	"encoding/json"
	"math"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/stockledger/stockledger/ledger"
)

func TestFieldsKeepTheirStoredTags(t *testing.T) {
	tags := map[string]byte{}
	for _, field := range ledger.Fields {
		tags[field.Name] = field.Tag
	}
	require.Subset(t, tags, map[string]byte{
		"eventId":       1,
		"sellerId":      2,
		"sku":           3,
		"eventTime":     4,
		"reference":     5,
		"deltaQuantity": 6,
		"minQuantity":   7,
	})
}

func TestNoTwoFieldsShareATagOrASpelling(t *testing.T) {
	tags := map[byte]bool{}
	spellings := map[string]bool{}
	for _, field := range ledger.Fields {
		spelling := strings.ToLower(field.Name)
		require.NotContains(t, tags, field.Tag, field.Name)
		require.NotContains(t, spellings, spelling)
		tags[field.Tag] = true
		spellings[spelling] = true
	}
}

func TestEachFieldHasOneTypeAndAKnownFormat(t *testing.T) {
	for _, field := range ledger.Fields {
		accessors := []bool{field.Text != nil, field.Number != nil, field.OptionalNumber != nil, field.Time != nil}
		require.ElementsMatch(t, []bool{true, false, false, false}, accessors, field.Name)
		require.GreaterOrEqual(t, field.Since, ledger.Format1, field.Name)
		require.LessOrEqual(t, field.Since, ledger.LatestFormat, field.Name)
	}
}

func TestEachMemberOfEventIsDeclaredUnderItsJSONName(t *testing.T) {
	require.Len(t, ledger.Fields, reflect.TypeFor[ledger.Event]().NumField()-1, "all but OrderID")
	for _, field := range ledger.Fields {
		var event ledger.Event
		var want string
		switch {
		case field.IsNumber():
			field.SetNumber(&event, 42)
			want = `42`
		case field.Text != nil:
			*field.Text(&event) = "text"
			want = `"text"`
		default:
			*field.Time(&event) = noon
			want = `"2026-03-04T12:00:00Z"`
		}
		encoded, err := json.Marshal(event)
		require.NoError(t, err)
		require.Contains(t, string(encoded), `"`+field.Name+`":`+want)
	}
}

func TestEachOperationIsAskedForByItsOwnFieldAndHasItsOwnName(t *testing.T) {
	names := map[string]bool{}
	for _, operation := range ledger.Operations {
		require.NotContains(t, names, operation.Name)
		names[operation.Name] = true

		var event ledger.Event
		if operation.Field.IsNumber() {
			operation.Field.SetNumber(&event, 0)
		} else {
			*operation.Field.Text(&event) = "text"
		}
		require.Same(t, operation, ledger.OperationOf(&event))
		require.Contains(t, operation.Fields(), operation.Field)
	}
}

func TestReadFieldsUndoesAppendFields(t *testing.T) {
	events := map[string]ledger.Event{
		"no optional field": adjustment(0),
		"a minimum of zero": adjustment(-1).NotBelow(0),
		"extreme numbers":   adjustment(math.MinInt64).NotBelow(math.MaxInt64),
		"nanoseconds":       delayed(adjustment(1), time.Nanosecond),
		"the longest text":  withReference(adjustment(1), strings.Repeat("é", ledger.MaxTextBytes/2)),
		"tags inside text":  withReference(adjustment(1), "\x00\x06\x07"),
	}
	for name, want := range events {
		var got ledger.Event
		ledger.ReadFields(string(ledger.AppendFields(nil, &want, ledger.Fields)), &got)
		require.Equal(t, want, got, name)
	}
}

func TestAppendFieldsAddsOnlyTheGivenFieldsThatAreSet(t *testing.T) {
	event := adjustment(-5)
	fields := ledger.FieldsExcept(ledger.FieldSellerID, ledger.FieldSKU, ledger.FieldEventTime)
	require.Equal(t, "head\x01\x04e1\x06\x09", string(ledger.AppendFields([]byte("head"), &event, fields)))
	require.Contains(t, ledger.Fields, ledger.FieldSKU, "FieldsExcept works on a copy")
}
