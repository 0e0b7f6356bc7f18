package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/stockledger/stockledger/internal/flow"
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

func TestAServerAnswersOnlyOnceAnImportHasFinished(t *testing.T) {
	r := newFlow(t, 2)
	ctx := t.Context()
	f, err := flow.Load(ctx, r.client, r.name)
	require.NoError(t, err)
	writer, err := kafka.Fence(ctx, r.client.Config, kafka.WriterOptions{TransactionalID: "test", Timeout: time.Minute})
	require.NoError(t, err)
	defer writer.Close()
	commit := func(records ...kafka.Record) {
		require.NoError(t, writer.Begin())
		writer.Add(records)
		require.NoError(t, writer.Commit(ctx))
	}
	f.Lineage = &flow.Lineage{ExportID: "export"}
	proposal, err := f.Proposal()
	require.NoError(t, err)
	commit(proposal[1]) // in a transaction, it takes the place of the first

	server := r.start("serve", t.TempDir())
	server.says("following the flow's import")
	for _, route := range [][3]string{
		{"GET", "/v1/stock"},
		{"GET", "/v1/stock/acme/MUG"},
		{"GET", "/v1/stock/acme/MUG/history"},
		{"GET", "/v1/rejections"},
		{"GET", "/v1/orders/o1"},
		{"POST", "/v1/orders/o1/release"},
		{"POST", "/v1/events", mug("e1", 1).json()},
	} {
		eventually(t, route[1]+" names the import", func() bool {
			answer := server.call(route[0], route[1], route[2])
			require.Equal(t, http.StatusServiceUnavailable, answer.status, answer.body)
			return strings.Contains(answer.body, "import is not finished")
		})
	}
	server.answers(http.StatusServiceUnavailable, "GET", "/readyz", "")

	commit(f.ImportRecord(flow.Import{Files: "files", FinishedAt: time.Now()}))
	server.ready()
	server.answers(http.StatusNotFound, "GET", "/v1/stock/acme/MUG", "")
	server.answers(http.StatusAccepted, "POST", "/v1/events", mug("e1", 1).json())
}
