package codec_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/ledger"
)

const changedAtMillis = 1772615700000

func changeOf(op, before, after string, lsn int) string {
	const envelope = `{"before":%s,"after":%s,"source":{"ts_ms":%d,"lsn":%d},"op":%q,"ts_ms":1}`
	return fmt.Sprintf(envelope, before, after, changedAtMillis, lsn, op)
}

func level(sku string, quantity int) string {
	return fmt.Sprintf(`{"id":1,"sku":%q,"qty":%d,"at":"2026-03-01T00:00:00Z"}`, sku, quantity)
}

var (
	movementsMapping = mapped("eventId=after.id", "sku=after.sku", "deltaQuantity=after.qty", "eventTime=after.at")
	levelsMapping    = mapped("eventId=after.id", "sku=after.sku", "countedQuantity=after.qty")
)

func countsOf(t *testing.T, m codec.Mapping, values ...string) (counts []ledger.Event) {
	t.Helper()
	decoder := newDecoder(t, codec.LatestRules, m)
	var e ledger.Event
	for offset, value := range values {
		for fault := range decoder.Events(&e, []byte(value), codec.Headers{Offset: int64(offset + 9)}) {
			require.Nil(t, fault, value)
			counts = append(counts, e)
		}
	}
	return counts
}

func requireCounts(t *testing.T, counts []ledger.Event, want ...string) {
	t.Helper()
	var got, ids []string
	for _, e := range counts {
		got, ids = append(got, fmt.Sprint(e.SKU, " ", *e.CountedQuantity)), append(ids, e.EventID)
	}
	require.Equal(t, want, got)
	require.True(t, slices.IsSorted(ids), "of counts with one time the greatest id wins: %q", ids)
	require.Len(t, slices.Compact(ids), len(want))
}

func TestOnlyTheInsertOfAMovementCounts(t *testing.T) {
	bare := mapped("eventId=id", "deltaQuantity=qty", "eventTime=at")
	inPayload := mapped("eventId=payload.after.id", "sku=payload.after.sku",
		"deltaQuantity=payload.after.qty", "eventTime=payload.after.at")
	row := level("MUG", 4)
	for value, want := range map[string]string{
		changeOf("c", "null", row, 1):    "1 MUG 4",
		changeOf("r", "null", row, 1):    "1 MUG 4",
		changeOf("u", row, row, 1):       "an update of a movement",
		changeOf("u", "null", row, 1):    "an update of a movement",
		changeOf("d", row, "null", 1):    "a delete of a movement",
		changeOf("t", "null", "null", 1): "a truncation",
	} {
		requireOutcomes(t, movementsMapping, value, want)
		requireOutcomes(t, bare, value, want)
		requireOutcomes(t, movementsMapping, `{"schema":null,"payload":`+value+`}`, want)
	}
	requireOutcomes(t, inPayload, `{"schema":null,"payload":`+changeOf("u", row, row, 1)+`}`, "an update of a movement")
	requireOutcomes(t, codec.Mapping{}, withMembers(`"__deleted":"true"`), "a delete of a movement")
	requireOutcomes(t, codec.Mapping{}, withMembers(`"__op":"u","__deleted":"false"`), "an update of a movement")
}

func TestAnEventThatTellsOfBeforeAndAfterIsNoChange(t *testing.T) {
	requireOutcomes(t, codec.Mapping{}, withMembers(`"op":"u","before":{"n":1},"after":{"n":5}`), "e1 MUG 4")
}

func TestEveryChangeOfAStockLevelIsACountInTheOrderOfTheLog(t *testing.T) {
	counts := countsOf(t, levelsMapping,
		changeOf("r", "null", level("MUG", 10), 98),
		changeOf("u", "null", level("MUG", 8), 98),
		changeOf("u", level("MUG", 8), level("MUG", 10), 99),
		changeOf("u", level("MUG", 10), level("CUP", 10), 100),
		changeOf("d", level("CUP", 10), "null", 101),
		changeOf("c", "null", level("CUP", 3), 101))
	requireCounts(t, counts, "MUG 10", "MUG 8", "MUG 10", "MUG 0", "CUP 10", "CUP 0", "CUP 3")
	require.Equal(t, time.UnixMilli(changedAtMillis).UTC(), counts[1].EventTime)
	require.Equal(t, counts[1].EventTime.Add(-time.Second), counts[0].EventTime, "a snapshot loses to what follows it")
	require.Equal(t, "00000000000000000098-0-1772615700000:1", counts[0].EventID, "this id is a stored format")
}

func TestAChangeWithNoPositionGoesByItsOffset(t *testing.T) {
	m := mapped("eventId=after.id", "sku=after.sku", "countedQuantity=after.qty", "eventTime=after.at")
	counts := countsOf(t, m, `{"op":"u","after":`+level("MUG", 5)+`}`, `{"op":"d","before":`+level("MUG", 5)+`}`)
	requireCounts(t, counts, "MUG 5", "MUG 0")
}

func TestADeleteIsDatedByTheSameClockAsTheInsertAfterIt(t *testing.T) {
	m := mapped("sku=after.sku", "countedQuantity=after.qty", "eventTime=after.at")
	counts := countsOf(t, m, changeOf("d", level("MUG", 5), "null", 1), changeOf("c", "null", level("MUG", 6), 2))
	requireCounts(t, counts, "MUG 0", "MUG 6")
	require.Equal(t, counts[0].EventTime, counts[1].EventTime)
	requireOutcomes(t, m, changeOf("d", `{"sku":"MUG"}`, "null", 1), "does not say the row's eventTime")
}

func TestADeleteThatLacksItsKeyOrLocationIsRejected(t *testing.T) {
	requireOutcomes(t, levelsMapping, changeOf("d", level("", 0), "null", 1), "REPLICA IDENTITY FULL")
	m := mapped("sku=after.sku", "countedQuantity=after.qty", "locationId=after.site")
	requireOutcomes(t, m, changeOf("d", level("MUG", 0), "null", 1), "does not say the row's locationId")
}

func TestAConditionHidesNoEndOfARowThatMetIt(t *testing.T) {
	row := func(status string) string { return strings.Replace(level("MUG", 5), "{", `{"status":`+status+",", 1) }
	levels, movements := levelsMapping, movementsMapping
	levels.Where, movements.Where = []string{"after.status=posted"}, []string{"after.status=posted"}
	voided := changeOf("u", row(`"posted"`), row(`"void"`), 1)
	requireOutcomes(t, movements, voided, "a delete of a movement", "ignored")
	requireOutcomes(t, levels, voided, "MUG 0", "ignored")
	for _, m := range []codec.Mapping{levels, movements} {
		requireOutcomes(t, m, changeOf("d", row(`null`), "null", 1), "which --where needs")
		requireOutcomes(t, m, changeOf("d", row(`"void"`), "null", 1), "ignored")
		requireOutcomes(t, m, changeOf("u", row(`"draft"`), row(`"void"`), 1), "ignored")
	}
}

func TestATombstoneIsIgnoredOnlyInAChangeStream(t *testing.T) {
	requireOutcomes(t, levelsMapping, "", "ignored")
	requireOutcomes(t, codec.Mapping{}, "", "malformed")
	got := outcomesOf(newDecoder(t, format1, movementsMapping), "", codec.Headers{})
	require.Contains(t, got[0], "malformed")
}

func TestAQuantityThatMayBeADecimalNeedsItsSchema(t *testing.T) {
	row := func(quantity string) string { return `{"id":1,"sku":"BOLT","at":"2026-03-01","qty":` + quantity + `}` }
	requireOutcomes(t, movementsMapping, changeOf("c", "null", row(`"9934"`), 1), "may be Kafka Connect's Decimal")
	requireOutcomes(t, movementsMapping, changeOf("c", "null", row(`"4.000"`), 1), "1 BOLT 4")
}

func connectSale(quantity string) string {
	const decimal = `"type":"bytes","name":"org.apache.kafka.connect.data.Decimal","parameters":{"scale":"%d"}`
	return fmt.Sprintf(`{"schema":{"type":"struct","fields":[{"field":"eventId",`+decimal+`},
		{"field":"deltaQuantity",`+decimal+`},
		{"field":"day","type":"int32","name":"org.apache.kafka.connect.data.Date"}]},
		"payload":{"eventId":"Bw==","sellerId":"acme","sku":"BOLT","deltaQuantity":%s,
		"eventTime":1772615700000,"day":20516}}`, 0, 3, quantity)
}

func TestConnectsDecimalAndDateAreReadByTheirSchema(t *testing.T) {
	requireOutcomes(t, codec.Mapping{}, connectSale(`"9934"`), "7 BOLT -533")
	requireOutcomes(t, mapped("deltaQuantity=payload.deltaQuantity", "eventId=payload.eventId", "sku=payload.sku",
		"eventTime=payload.eventTime"), connectSale(`"9934"`), "7 BOLT -533")
	event := decode(t, newDecoder(t, codec.LatestRules, mapped("eventTime=day")), connectSale(`"D6A="`))
	require.Equal(t, time.Date(2026, 3, 4, 0, 0, 0, 0, time.UTC), event.EventTime)
	requireOutcomes(t, codec.Mapping{}, withTime("20516"), "looks like a count of days since 1970 (2026-03-04)")
}

func TestAnUpgradeKeepsTheIDThatFormat1ReadWithoutTheSchema(t *testing.T) {
	require.Equal(t, "Bw==", decodeBy(t, format1, connectSale("4")).EventID)
	require.Equal(t, decodeBy(t, format1, connectSale("4")), decodeBy(t, upgraded, connectSale("4")))
	require.EqualValues(t, -533, decodeBy(t, upgraded, connectSale(`"9934"`)).DeltaQuantity)
}

func TestAnOutboxsHeaderStandsInForAMissingID(t *testing.T) {
	h, withoutID := codec.Headers{OutboxID: []byte("row-7")}, with(`"eventId":"e1",`, "")
	require.Equal(t, []string{"row-7 MUG 4"}, outcomesOf(codec.Plain, withoutID, h))
	require.Equal(t, []string{"e1 MUG 4"}, outcomesOf(codec.Plain, plain, h))
	for _, converted := range []string{`"row-7"`, `{"schema":{"type":"string"},"payload":"row-7"}`} {
		got := outcomesOf(codec.Plain, withoutID, codec.Headers{OutboxID: []byte(converted)})
		require.Equal(t, []string{"row-7 MUG 4"}, got)
	}
	deriving := newDecoder(t, codec.LatestRules, codec.Mapping{DeriveIDs: true})
	require.Equal(t, []string{codec.DeriveID(&mug, 1) + " MUG 4"}, outcomesOf(deriving, withoutID, h))
}
