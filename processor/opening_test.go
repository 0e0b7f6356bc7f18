package processor

import (
	"errors"
	"fmt"
	"iter"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/internal/broker/brokertest"
	"github.com/stockledger/stockledger/internal/changelog"
	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/internal/refusal"
	"github.com/stockledger/stockledger/ledger"
)

func acme(sku string, quantity int64) ledger.Stock {
	return ledger.Stock{SellerID: "acme", SKU: sku, Quantity: quantity}
}

func openingOf(rows ...ledger.Stock) iter.Seq2[ledger.Stock, error] {
	return func(yield func(ledger.Stock, error) bool) {
		for _, row := range rows {
			if !yield(row, nil) {
				return
			}
		}
	}
}

func described(t *testing.T, rows ...ledger.Stock) Opening {
	t.Helper()
	opening, err := DescribeOpening(openingOf(rows...))
	require.NoError(t, err)
	return opening
}

// A flow record holds the digest, so the init of a format 1 flow can be repeated only while it is the same.
func TestTheOpeningDigestIsThatOfFormat1(t *testing.T) {
	want := Opening{Keys: 1, Digest: "50323b117caa90dad39f6df3f48826452b5dd5c298c116a2eed97688164ee221"}
	require.Equal(t, want, described(t, acme("MUG", 10)))
}

func TestTheOpeningDigestDependsOnTheRowsAndNotTheirOrder(t *testing.T) {
	opening := described(t, acme("MUG", 10), acme("CUP", -4), acme("POT", 0))
	require.Equal(t, opening, described(t, acme("POT", 0), acme("MUG", 10), acme("CUP", -4)))
	require.NotEqual(t, opening, described(t, acme("MUG", -4), acme("CUP", 10), acme("POT", 0)))
	require.NotEqual(t, opening, described(t, acme("MUG", 10), acme("CUP", -4), acme("JUG", 0)))
}

func TestABadOpeningStockIsRefused(t *testing.T) {
	unreadable := func(yield func(ledger.Stock, error) bool) { yield(ledger.Stock{}, errors.New("line 2")) }
	for problem, opening := range map[string]iter.Seq2[ledger.Stock, error]{
		"is empty":           openingOf(),
		`"acme:MUG" twice`:   openingOf(acme("MUG", 1), acme("CUP", 1), acme("MUG", 1)),
		"not a valid seller": openingOf(acme("", 1)),
		"line 2":             unreadable,
	} {
		_, err := DescribeOpening(opening)
		require.ErrorContains(t, err, problem)
	}
}

func TestInitWritesTheOpeningStockOnce(t *testing.T) {
	client, _ := brokertest.Start(t)
	setup := Setup{Kafka: client.Config, Partitions: 2, Opening: openingOf(acme("MUG", 10), acme("CUP", -4))}
	created, err := Init(t.Context(), setup)
	require.NoError(t, err)
	again, err := Init(t.Context(), setup)
	require.NoError(t, err)
	require.Equal(t, created, again)

	f, err := flow.Load(t.Context(), client, flow.Default)
	require.NoError(t, err)
	require.True(t, f.Opened)
	var opened []ledger.Stock
	err = client.ReadAll(t.Context(), f.Name.Table(), kafka.End, func(r *kafka.Record) error {
		var entry ledger.Logged
		require.NoError(t, changelog.Decode(r, &entry))
		folded := f.Fold(r.Partition).Next(ledger.Level{}, &entry)
		require.Zero(t, folded.Flaws)
		opened = append(opened, acme(entry.SKU, folded.Level.Quantity))
		return nil
	})
	require.NoError(t, err)
	require.ElementsMatch(t, []ledger.Stock{acme("MUG", 10), acme("CUP", -4)}, opened)

	for problem, change := range map[string]func(*Setup){
		"the input topic":           func(s *Setup) { s.InputTopic = "other" },
		"another way of decoding":   func(s *Setup) { s.Mapping = codec.Mapping{DeriveIDs: true} },
		"a different opening stock": func(s *Setup) { s.Opening = openingOf(acme("MUG", 11), acme("CUP", -4)) },
		"the starting point":        func(s *Setup) { s.Start = "latest" },
	} {
		other := setup
		change(&other)
		_, err := Init(t.Context(), other)
		require.ErrorContains(t, err, problem)
		require.True(t, refusal.Is(err))
	}
}

func TestInitThatNamesUTCRefusesAFlowOfAnotherZone(t *testing.T) {
	client, _ := brokertest.Start(t)
	initIn := func(zone string) error {
		_, err := Init(t.Context(), Setup{Kafka: client.Config, Mapping: codec.Mapping{Timezone: zone}})
		return err
	}
	require.NoError(t, initIn("Europe/Paris"))
	require.NoError(t, initIn(""))
	require.ErrorContains(t, initIn("UTC"), "another way of decoding")
}

func TestAnOpeningStockThatOutlastsItsTransactionNamesTheSetting(t *testing.T) {
	client, _ := brokertest.Start(t, kfake.BrokerConfigs(map[string]string{"transaction.max.timeout.ms": "1000"}))
	readings := 0
	slow := func(yield func(ledger.Stock, error) bool) {
		readings++
		for i := range openingFlushRecords / 2 { // each key has two records
			if !yield(acme(fmt.Sprint(i), 1), nil) {
				return
			}
		}
		if readings == 1 {
			return
		}
		require.Eventually(t, func() bool {
			stable, err := client.Offset(t.Context(), flow.Default.Table(), 0, kafka.Stable)
			return err == nil && stable > 0
		}, time.Minute, 20*time.Millisecond, "the broker aborts the transaction")
	}
	_, err := Init(t.Context(), Setup{Kafka: client.Config, Partitions: 1, Opening: slow})
	require.ErrorContains(t, err, "raise the brokers' transaction.max.timeout.ms")
}

func TestAnOpeningStockThatChangesBetweenItsReadingsIsNotWritten(t *testing.T) {
	client, _ := brokertest.Start(t)
	var readings int64
	changing := func(yield func(ledger.Stock, error) bool) {
		readings++
		yield(acme("MUG", readings), nil)
	}
	_, err := Init(t.Context(), Setup{Kafka: client.Config, Partitions: 1, Opening: changing})
	require.ErrorContains(t, err, "changed while it was being read")

	f, err := flow.Load(t.Context(), client, flow.Default)
	require.NoError(t, err)
	require.False(t, f.Opened)
}
