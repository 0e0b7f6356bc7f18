package replay

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/internal/broker/brokertest"
	"github.com/stockledger/stockledger/internal/engine"
	"github.com/stockledger/stockledger/internal/evidence"
	"github.com/stockledger/stockledger/internal/intake"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/ledger"
)

// crowd gives many keys two entries each, among strays, rejections and drift.
func (f *fixture) crowd(keys int) {
	var input, output []kafka.Record
	first := f.end(f.flow.Input)
	for i := range 2 * keys {
		key := fmt.Sprint("acme:", i%keys)
		event := eventOf(key, fmt.Sprint("e", i), 1)
		entry := f.entryOf(event, first+int64(len(input)), "")
		f.levels[key] = f.levels[key].After(&entry)
		logged := kafka.Record{Topic: f.flow.Name.Table(), Key: []byte(key), Value: codec.AppendEntry(nil, &entry)}
		output = append(output, logged)
		if i%100 == 0 {
			output = append(output, logged)
		}
		// So few stock records make the keys outgrow the memory in the changelog, as well as here.
		if i%5 == 0 {
			stock := stockValue(key, f.levels[key])
			output = append(output, kafka.Record{Topic: f.flow.Name.Stock(), Key: []byte(key), Value: stock})
		}
		junk := kafka.Record{Topic: f.flow.Input, Offset: entry.Source.Offset + 1, Value: []byte("junk")}
		var item engine.Item
		intake.ReadFirst(f.flow, &junk, &item)
		output = append(output, intake.Reject(f.flow, &junk, &item, item.Fault, hour(20)))
		input = append(input, kafka.Record{Topic: f.flow.Input, Value: codec.AppendEvent(nil, &event)}, junk)
	}
	require.NoError(f, f.flow.Client.Publish(f.Context(), input...))
	f.commit(output...)
	brokertest.Commit(f, f.flow.Client, f.flow.Name.Group(), f.flow.Input, 0, f.end(f.flow.Input))
}

func TestLittleMemoryChangesNoFinding(t *testing.T) {
	const keys = 1000
	f := newFixture(t)
	f.crowd(keys)
	findings := func(memory int) (found []any, offsetsRead int64) {
		config := f.config()
		config.Memory = memory
		if memory > 0 { // one worker
			config.OnProgress = func(p Progress) { offsetsRead = p.Done }
		}
		e, err := Run(t.Context(), config, Request{})
		require.NoError(t, err)
		require.EqualValues(t, keys+1, e.KeysChecked)
		require.EqualValues(t, 2*keys, e.Rejected)
		found = []any{e.EventsRead, e.Accepted, e.Duplicates, e.ChangedRows, e.HistorySHA256, e.Offsets}
		for _, c := range e.Checks {
			found = append(found, c.Name, c.Result, c.Count)
		}
		return found, offsetsRead
	}
	inOnePass, _ := findings(0)
	inManyPasses, offsetsRead := findings(1)
	require.Equal(t, inOnePass, inManyPasses)
	require.Greater(t, offsetsRead, 8*f.end(f.flow.Name.Table()), "the changelog is read in several passes")
}

func TestEvidenceIsCutToFitItsTopic(t *testing.T) {
	const phantoms = 120
	f := newFixture(t)
	var records []kafka.Record
	for i := range phantoms {
		key := fmt.Appendf(nil, "%d%s", i, strings.Repeat("\x01", 1000)) // JSON takes six bytes for each
		records = append(records, kafka.Record{Topic: f.flow.Name.Stock(), Key: key, Value: []byte("junk")})
	}
	require.NoError(t, f.flow.Client.Publish(t.Context(), records...))
	for _, limit := range []int{512 << 10, 16 << 10} {
		setting := []kadm.AlterConfig{{Name: "max.message.bytes", Value: new(fmt.Sprint(limit))}}
		_, err := adminOf(t, f.flow.Client).AlterTopicConfigs(t.Context(), setting, f.flow.Name.Evidence())
		require.NoError(t, err)

		stored, err := evidence.Read[json.RawMessage](t.Context(), f.flow, f.replay(Request{}).ID)
		require.NoError(t, err)
		require.Less(t, len(stored[1]), limit)
		e, err := DecodeEvidence(stored[1])
		require.NoError(t, err)
		require.True(t, e.Abridged)
		require.Equal(t, Drift, e.Verdict)
		require.EqualValues(t, phantoms, e.ChangedRows)
	}
}

func TestAKeyThatIsTooLongHasAShortNameOfItsOwn(t *testing.T) {
	longest := strings.Repeat("k", ledger.MaxKeyBytes)
	require.Equal(t, longest, string(keyName([]byte(longest))))
	huge := strings.Repeat("k", 500_000)
	require.Less(t, len(keyName([]byte(huge))), 2*ledger.MaxKeyBytes)
	require.NotEqual(t, keyName([]byte(huge+"a")), keyName([]byte(huge+"b")))
}
