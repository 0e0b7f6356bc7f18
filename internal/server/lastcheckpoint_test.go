package server

import (
	"crypto/ed25519"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/stockledger/stockledger/client"
	"github.com/stockledger/stockledger/internal/archive"
	"github.com/stockledger/stockledger/internal/checkpoint"
	"github.com/stockledger/stockledger/internal/evidence"
)

func TestTheLastCheckpointIsTheOneThatWasSignedLast(t *testing.T) {
	_, key, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	logs := []checkpoint.Prefix{
		{Log: archive.Log{Kind: archive.Entries, Generation: 1}, Lines: 3},
		{Log: archive.Log{Kind: archive.Entries, Generation: 1, Partition: 1}, Lines: 4},
		{Log: archive.Log{Kind: archive.Orders, Generation: 1}, Lines: 50},
	}
	recordOf := func(id string, at time.Time) []byte {
		text, err := checkpoint.Statement{ID: id, TakenAt: at, Logs: logs}.Sign(key)
		require.NoError(t, err)
		record := checkpoint.Record{V: evidence.Version, Type: evidence.TypeCheckpoint, ID: id, Text: string(text)}
		return []byte(asJSON(t, record))
	}
	var last lastCheckpoint
	last.add([]byte(`{"v":1,"type":"checkpoint","checkpoint":"damaged"}`))
	assert.Nil(t, last.summary.Load())

	older := recordOf("older", noon.Add(-time.Hour))
	last.add(older)
	last.add(recordOf("newer", noon))
	last.add(older)
	assert.Equal(t, &client.CheckpointSummary{ID: "newer", SignedAt: noon, Entries: 7}, last.summary.Load())
}
