package checkpoint

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/stockledger/stockledger/internal/archive"
	"github.com/stockledger/stockledger/internal/chronicle"
	"github.com/stockledger/stockledger/internal/erasure"
	"github.com/stockledger/stockledger/internal/evidence"
	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/store"
)

var (
	firstLog    = archive.Log{Kind: archive.Entries, Generation: 1}
	generations = []flow.Generation{{FlowID: "first"}, {FlowID: "second"}}
)

// entriesOf returns a record for each text, whose first word is its seller.
func entriesOf(log archive.Log, texts ...string) (records []*chronicle.Record) {
	for _, text := range texts {
		r := &chronicle.Record{Log: log, Text: []byte(text)}
		r.Entry.SellerID, _, _ = strings.Cut(text, " ")
		records = append(records, r)
	}
	return records
}

func without(records []*chronicle.Record, erased erasure.Sellers) []*chronicle.Record {
	isErased := func(r *chronicle.Record) bool { return erased.Has(r.Entry.SellerID) }
	return slices.DeleteFunc(slices.Clone(records), isErased)
}

func addAll(t *testing.T, records []*chronicle.Record, add func(*chronicle.Record) error) {
	for _, r := range records {
		require.NoError(t, add(r))
	}
}

func newTestDigest(t *testing.T, maxHashes int) *Digest {
	tally, err := chronicle.NewTally(store.DefaultMemory / 8)
	require.NoError(t, err)
	t.Cleanup(tally.Close)
	digest := NewDigest(tally, 0)
	digest.maxHashes = maxHashes
	return digest
}

func statementOf(t *testing.T, records []*chronicle.Record, maxHashes int) *Statement {
	digest := newTestDigest(t, maxHashes)
	addAll(t, records, digest.Add)
	logs, err := digest.Prefixes(t.Context())
	require.NoError(t, err)
	return &Statement{ID: "c1", FlowID: "second", Generation: 2, Logs: logs}
}

func addJSON[Value Record | Receipt](t *testing.T, stored *Stored, value Value) {
	encoded, err := json.Marshal(value)
	require.NoError(t, err)
	stored.Add(encoded)
}

func compare(
	t *testing.T, statement *Statement, stored *Stored, erased erasure.Sellers, records []*chronicle.Record,
) (Match, []string) {
	comparison := NewComparison(statement, generations, erased, stored, newTestDigest(t, 2))
	addAll(t, records, comparison.Add)
	match, faults, err := comparison.Finish(t.Context())
	require.NoError(t, err)
	return match, faults
}

func hashOf(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }

func TestTheHashesAreAsDocumentedHoweverFewSellersFitInMemory(t *testing.T) {
	var texts, list []string
	for round := range 3 {
		for seller := range 100 {
			texts = append(texts, fmt.Sprintf("s%d %d", seller, round))
		}
	}
	for seller := range 100 {
		own := fmt.Sprintf("s%[1]d 0\ns%[1]d 1\ns%[1]d 2\n", seller)
		list = append(list, hashOf(fmt.Sprint("s", seller))+" "+hashOf(own)+"\n")
	}
	slices.Sort(list)
	want := []Prefix{{
		Log: firstLog, Lines: 300,
		SHA256: hashOf(strings.Join(texts, "\n") + "\n"), Erasable: hashOf(strings.Join(list, "")),
	}}
	for _, maxHashes := range []int{1, 7, 1000} {
		require.Equal(t, want, statementOf(t, entriesOf(firstLog, texts...), maxHashes).Logs)
	}
}

func TestACheckpointOutlastsOneErasureAfterAnother(t *testing.T) {
	log := archive.Log{Kind: archive.Entries, Generation: 2}
	history := entriesOf(log, "a 1", "b 1", "c 1", "a 2", "b 2", "d 1", "a 3", "b 3", "c 2", "e 1")
	statement, stored := statementOf(t, history[:6], 2), new(Stored)
	text, err := statement.Sign(testKey)
	require.NoError(t, err)
	addJSON(t, stored, Record{V: evidence.Version, Type: evidence.TypeCheckpoint, Text: string(text)})

	var erased erasure.Sellers
	for _, step := range []struct {
		sellers []string
		left    int64
	}{{[]string{"b", "e"}, 4}, {[]string{"d"}, 3}, {[]string{"a", "c"}, 0}} {
		cashier := NewCashier(stored, erasure.Sellers{}.With(step.sellers...), erased)
		addAll(t, history, cashier.Add)
		erased = erased.With(step.sellers...)
		history = without(history, erased)
		_, faults := compare(t, statement, stored, erased, history)
		require.Contains(t, faults, noReceipt)

		for _, receipt := range cashier.Receipts() {
			addJSON(t, stored, receipt)
		}
		match, faults := compare(t, statement, stored, erased, history)
		require.Empty(t, faults)
		require.Equal(t, Match{Entries: step.left, ErasedEntries: 6 - step.left}, match)
	}
}

func TestAReceiptStandsForNothingButItsOwnSellersLines(t *testing.T) {
	history := entriesOf(firstLog, "a 1", "b 1")
	statement := statementOf(t, history, 2)
	require.Less(t, erasure.Tag("b"), erasure.Tag("a"))
	erased := erasure.Sellers{}.With("b")
	honest := Prefix{Log: firstLog, Lines: 1, SHA256: hashOf("b 1\n")}
	faultsWith := func(records []*chronicle.Record, logs ...Prefix) []string {
		stored := new(Stored)
		id := receiptID(statement.ID, erasure.Tag("b"))
		addJSON(t, stored, Receipt{V: evidence.Version, Type: evidence.TypeErasure, ID: id, Logs: logs})
		_, faults := compare(t, statement, stored, erased, records)
		return faults
	}
	require.Empty(t, faultsWith(history[:1], honest))

	both := Prefix{Log: firstLog, Lines: 2, SHA256: honest.SHA256 + "\n" + erasure.Tag("a") + " " + hashOf("a 1\n")}
	require.NotEmpty(t, faultsWith(nil, both), "a second seller in the hash")

	unsigned := archive.Log{Kind: archive.Entries, Generation: 1, Partition: 1}
	room := Prefix{Log: unsigned, Lines: -1, SHA256: honest.SHA256}
	require.NotEmpty(t, faultsWith(append(entriesOf(unsigned, "c 1"), history[0]), honest, room), "a count below zero")
}
