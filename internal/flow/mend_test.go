package flow

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/ledger"
)

// junk returns records under each key that no release can have written.
func junk(keys ...string) (records []kafka.Record) {
	for _, key := range keys {
		for _, value := range []string{"junk", "null", "{}", `{"v":"1"}`, `[1]`} {
			records = append(records, keyed(key, value))
		}
		records = append(records, kafka.Record{Topic: Default.FlowTopic(), Key: []byte(key)})
	}
	return records
}

// compacted returns a new topic that holds only the last record of each key.
func (t flowTopic) compacted() flowTopic {
	var records []kafka.Record
	transactional := map[string]bool{}
	require.NoError(t, t.client.ReadAll(t.Context(), Default.FlowTopic(), kafka.End, func(r *kafka.Record) error {
		records = slices.DeleteFunc(records, func(old kafka.Record) bool { return string(old.Key) == string(r.Key) })
		records = append(records, keyed(string(r.Key), string(r.Value)))
		transactional[string(r.Key)] = r.Transactional()
		return nil
	}))
	after := newFlowTopic(t.T)
	for _, record := range records {
		if transactional[string(record.Key)] {
			after.commit(record)
		} else {
			after.publish(record)
		}
	}
	return after
}

func (t flowTopic) horizons() map[int32]int64 {
	horizons, err := t.load().Horizons(t.Context())
	require.NoError(t, err)
	return horizons
}

func TestJunkNeitherMakesNorOpensNorUpgradesAFlow(t *testing.T) {
	topic := newFlowTopic(t)
	topic.publish(junk("flow/old")...)
	for _, change := range [][2]string{
		{`"flow":"inventory"`, `"flow":"other"`},
		{`"id":"old"`, `"id":"another"`},
		{`"partitions":2`, `"partitions":0`},
	} {
		topic.publish(keyed("flow/old", strings.Replace(format1Record, change[0], change[1], 1)))
	}
	topic.publish(keyed("flow/old", strings.Replace(format1Record, "{}", `{},"knowsEarlierIds":true`, 1)))
	topic.commit(junk("opened", "upgrade/2", "horizon/0", "earlier")...)
	topic.publish(keyed("opened", `{"v":1}`), keyed("horizon/0", `{"v":9}`), keyed("upgrade/9", `{"v":9}`))
	topic.publish(topic.load().HorizonRecord(0, 1000))

	f := topic.load()
	require.True(t, f.KnowsEarlierIDs)
	require.False(t, f.Opened)
	require.Equal(t, ledger.Format1, f.Format())
	require.Empty(t, topic.horizons())
	require.Empty(t, f.Mends(nil))
}

func TestAMendedFlowOutlivesCompaction(t *testing.T) {
	topic := newFlowTopic(t)
	topic.publish(keyed("flow/old", strings.Replace(format1Record, "{}", `{},"knowsEarlierIds":true`, 1)))
	topic.propose("loser", Opening{})
	f := topic.load()
	upgrade, err := f.UpgradeRecords(&Upgrade{V: UpgradeVersion, Format: ledger.Format2})
	require.NoError(t, err)
	topic.commit(append(upgrade, f.OpenedRecord(), f.HorizonRecord(0, 1000), f.HorizonRecord(0, 2000))...)
	require.Empty(t, topic.load().Mends(map[int32]int64{0: 2000}))

	topic.publish(junk("flow/old", "opened", "upgrade/2", "horizon/0", "horizon/format")...)
	topic.commit(topic.load().Mends(map[int32]int64{1: 500})...)
	for _, topic := range []flowTopic{topic, topic.compacted()} {
		f := topic.load()
		require.Equal(t, "old", f.ID)
		require.True(t, f.Opened)
		require.Equal(t, ledger.Format2, f.Format())
		require.Equal(t, map[int32]int64{0: 2000, 1: 500}, topic.horizons())
		require.Empty(t, f.Mends(map[int32]int64{1: 500}))
	}
}

func TestAFlowThatHasLostItsUpgradeIsRefused(t *testing.T) {
	topic := newFlowTopic(t)
	topic.publish(keyed("flow/old", format1Record))
	topic.commit(topic.load().barrier(ledger.Format2))
	topic.requireRefused("has lost the record of the flow's upgrade")
}
