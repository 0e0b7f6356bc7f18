package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/stockledger/stockledger/internal/folder"
	"github.com/stockledger/stockledger/internal/kafka"
)

func recordText(r *kgo.Record) string {
	return fmt.Sprintf("%d:%d %q %q", r.Partition, r.Offset, r.Key, r.Value)
}

// readFolder returns the changelog's records in a stopped server's folder, and the input's positions.
func (r *rig) readFolder(dataDir string) (records []string, positions []int64) {
	kept, err := folder.Open(dataDir, r.name)
	require.NoError(r.t, err)
	spans, err := kept.Spans(r.t.Context(), r.name.Table(), kafka.End)
	require.NoError(r.t, err)
	for _, span := range spans {
		require.NoError(r.t, kept.Scan(r.t.Context(), span, func(chunk kafka.Chunk) error {
			for _, record := range chunk.Records {
				records = append(records, recordText((*kgo.Record)(record)))
			}
			return nil
		}))
	}
	positions = kept.InputPositions()
	require.NoError(r.t, kept.Close())
	return records, positions
}

func TestAKilledServersFolderOutlastsTheChangelog(t *testing.T) {
	r := newFlow(t, 2)
	processor := r.process()
	dir := r.view().dir
	stopLoading := r.keepLoading(50)
	for range 3 {
		r.load(500)
		r.server.kill()
		r.readFolder(dir)
		r.server = r.start("serve", dir).ready()
		require.NotContains(t, r.server.log(), "rebuilding")
	}
	stopLoading()
	r.exact()
	var changelog []string
	r.read(r.name.Table(), func(record *kgo.Record) { changelog = append(changelog, recordText(record)) })
	var inputEnds []int64
	for _, span := range r.spans(r.input) {
		inputEnds = append(inputEnds, span.To)
	}
	noted, err := json.Marshal(inputEnds)
	require.NoError(t, err)
	eventually(t, "the folder has the input's ends", func() bool {
		note, _ := os.ReadFile(filepath.Join(r.viewFolder(), "input-positions.json"))
		return bytes.Contains(note, append([]byte(`"input":`), noted...))
	})
	r.server.kill()
	processor.stop()

	r.deleteTopic(r.name.Table())
	r.start("serve", dir).refuses("was deleted or recreated")
	records, positions := r.readFolder(dir)
	require.Equal(t, changelog, records)
	require.Equal(t, inputEnds, positions)
}
