package processor

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/stockledger/stockledger/internal/broker/brokertest"
	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/ledger"
)

func saleWith(members string) kafka.Record {
	const sale = `{"eventId":"o1","sku":"MUG","deltaQuantity":-1,"eventTime":"2026-03-01T12:00:00Z",`
	return kafka.Record{Topic: "events", Value: []byte(sale + members + "}")}
}

func format1Flow(client *kafka.Client) *flow.Flow {
	return &flow.Flow{Client: client, Record: flow.Record{FirstFormat: ledger.Format1, Input: "events"}}
}

func TestDifferences(t *testing.T) {
	for name, c := range map[string]struct {
		members string
		unread  []string
		change  string
		field   string
	}{
		"read alike":     {members: `"sellerId":"acme","minQuantity":0`},
		"rejected alike": {members: `"colour":"red"`},
		"becomes an event": {
			members: `"seller_id":"acme"`, change: "rejected now, and would be events", field: "sellerId",
		},
		"gains a guard": {
			members: `"sellerId":"acme","min_quantity":0`, change: "would gain a value", field: "minQuantity",
		},
		"becomes invalid": {
			members: `"sellerId":"acme","min_quantity":"few"`, change: "rejected as invalid", field: "minQuantity",
		},
		"gains a location": {
			members: `"sellerId":"acme","locationId":"LHR"`, change: "from the new field", field: "locationId",
		},
		"gains a second operation": {
			members: `"sellerId":"acme","countedQuantity":3`, change: "rejected as invalid", field: "countedQuantity",
		},
		"new field left unread": {members: `"sellerId":"acme","origin":"CN"`, unread: []string{"origin"}},
		"left unread":           {members: `"sellerId":"acme","min_quantity":0`, unread: []string{"minQuantity"}},
		"keeps its key":         {members: `"sellerId":"acme","seller_id":"other"`},
	} {
		t.Run(name, func(t *testing.T) {
			upgrade := flow.Upgrade{Format: ledger.LatestFormat, Unread: c.unread}
			comparison, err := newComparison(format1Flow(nil), upgrade.Rules())
			require.NoError(t, err)

			record := saleWith(c.members)
			d, differs := comparison.difference(&record, &record)
			require.Equal(t, c.change != "", differs, d.Change)
			if differs {
				require.Contains(t, d.Change, c.change)
				require.Equal(t, []string{c.field}, d.Fields)
			}
		})
	}
}

func TestARecordThatWouldBecomeAnOrderIsADifference(t *testing.T) {
	upgrade := flow.Upgrade{Format: ledger.LatestFormat}
	comparison, err := newComparison(format1Flow(nil), upgrade.Rules())
	require.NoError(t, err)
	const order = `{"orderId":"o1","eventTime":"2026-03-01T12:00:00Z",` +
		`"lines":[{"sellerId":"a","sku":"M","quantity":1}]}`
	record := &kafka.Record{Topic: "events", Value: []byte(order)}
	d, differs := comparison.difference(record, record)
	require.True(t, differs)
	require.Contains(t, d.Change, "would be orders")
}

func TestAnUpgradeSamplesTheLatestRecordsAndGroupsTheirDifferences(t *testing.T) {
	client, _ := brokertest.Start(t, kfake.SeedTopics(2, "events"))
	long := saleWith(`"sellerId":"acme","min_quantity":0,"note":"` + strings.Repeat("n", 1000) + `"`)
	require.NoError(t, client.Publish(t.Context(),
		saleWith(`"seller_id":"before the sample"`),
		saleWith(`"sellerId":"acme"`), long, saleWith(`"sellerId":"acme","min_quantity":5`)))

	var report UpgradeReport
	upgrade := flow.Upgrade{Format: ledger.LatestFormat}
	require.NoError(t, report.compare(t.Context(), format1Flow(client), upgrade.Rules(), 3))
	require.EqualValues(t, 3, report.Sampled)
	require.Equal(t, []Difference{{
		Change: "would gain a value from another spelling of minQuantity", Fields: []string{"minQuantity"},
		Records: 2, Source: ledger.Source{Offset: 2}, Example: string(long.Value[:maxExampleBytes]),
	}}, report.Differences)
}

func TestAnUpgradeRefusesAFieldThatDoesNotExist(t *testing.T) {
	require.NoError(t, Upgrade{Unread: []string{"minQuantity"}}.Check())
	require.ErrorContains(t, Upgrade{Unread: []string{"colour"}}.Check(), "colour")
}
