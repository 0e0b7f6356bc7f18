package view

import (
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/stockledger/stockledger/internal/changelog"
	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/folder"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/internal/store"
	"github.com/stockledger/stockledger/ledger"
)

// serverFolder returns a --data-dir, and the configuration of the view that `serve` would keep in it.
func serverFolder(t *testing.T) (dataDir string, config Config) {
	dataDir = t.TempDir()
	return dataDir, Config{DataDir: filepath.Join(dataDir, "serve", string(flow.Default))}
}

// fill runs a view until it has everything and has noted the input's positions.
func (f *fixture) fill(config Config) {
	v := f.open(config)
	require.NoError(f, v.saveInputPositions(f.ctx, v.copies.Load()))
	require.NoError(f, v.Close())
}

func filesIn(t *testing.T, dir string) map[string]string {
	files := map[string]string{}
	require.NoError(t, filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		content, _ := os.ReadFile(path) // a folder has none
		files[path] = string(content)
		return err
	}))
	return files
}

func describeRecord(r *kafka.Record) string {
	return fmt.Sprintf("%s %d:%d %d %q %q %q",
		r.Topic, r.Partition, r.Offset, r.Timestamp.UnixMilli(), r.Key, r.Value, r.Headers)
}

// readInSteps reads a topic from a folder with a new Scan after each few records.
func (f *fixture) readInSteps(kept *folder.Folder, topic string) (records []string) {
	spans, err := kept.Spans(f.ctx, topic, kafka.End)
	require.NoError(f, err)
	errEnough := errors.New("enough")
	for _, span := range spans {
		for span.From < span.To {
			err := kept.Scan(f.ctx, span, func(chunk kafka.Chunk) error {
				span.From = chunk.Next
				if len(chunk.Records) > 30 {
					span.From, chunk.Records = chunk.Records[30].Offset, chunk.Records[:30]
				}
				for _, r := range chunk.Records {
					records = append(records, describeRecord(r))
				}
				return errEnough
			})
			require.Equal(f, errEnough, err)
		}
	}
	return records
}

func TestAFolderHasTheRecordsOfItsFlow(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	name := f.flow.Name
	dataDir, config := serverFolder(t)
	for n := range 600 {
		key := fmt.Sprint("acme:S", n%7)
		f.apply(key, 1, hour(1))
		f.grant(f.place(fmt.Sprint("o", n), 60))
		f.reject(int64(n), key, "bad", ledger.Invalid)
	}
	for range 2 {
		f.pending = append(f.pending, kafka.Record{Topic: name.Evidence(), Value: []byte(`{"v":1,"type":"later"}`)})
	}
	for i := range f.pending[:100] {
		f.pending[i].Headers = []kafka.Header{changelog.ImportedHeader([]byte("1:0:1"))}
	}
	f.fill(config)
	f.apply(mug, 1, hour(2))
	f.pending = append(f.pending, f.flow.HorizonRecord(1, hour(1).UnixMilli()))
	strays := []kafka.Record{keyed(name.Table(), mug, nil), keyed(name.Orders(), "o1", nil)}
	require.NoError(t, f.flow.Client.Publish(f.ctx, strays...))
	v := f.open(config)
	require.NoError(t, v.Reset(f.ctx, 0))
	require.NoError(t, v.CatchUp(f.ctx))
	require.NoError(t, v.Close())
	before := filesIn(t, dataDir)

	kept, err := folder.Open(dataDir, name)
	require.NoError(t, err)
	for _, topic := range []string{name.Table(), name.Orders(), name.Evidence(), name.Rejected()} {
		var want []string
		require.NoError(t, f.flow.Client.ReadAll(f.ctx, topic, kafka.End, func(r *kafka.Record) error {
			if r.Transactional() {
				want = append(want, describeRecord(r))
			}
			return nil
		}))
		require.NotEmpty(t, want)
		require.Equal(t, want, f.readInSteps(kept, topic))
	}
	require.Equal(t, f.flow.ID, kept.Flow().Record.ID)
	require.Equal(t, map[int32]time.Time{1: hour(1)}, kept.Flow().Horizons)
	require.Equal(t, []int64{0, 0}, kept.InputPositions())
	require.NoError(t, kept.Close())
	require.Equal(t, before, filesIn(t, dataDir))
}

// storesOf returns the paths of a topic's stores.
func storesOf(t *testing.T, config Config, topic string) []string {
	paths, err := filepath.Glob(filepath.Join(config.DataDir, "stores", topic+"-*"))
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	return paths
}

func TestAFolderThatHasLostOutcomesKnowsNoInputPositions(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	dataDir := t.TempDir()
	config := Config{DataDir: filepath.Join(dataDir, "dev", "serve", string(flow.Default))}
	f.reject(0, mug, "bad", ledger.Invalid)
	f.fill(config)
	require.NoError(t, os.RemoveAll(storesOf(t, config, f.flow.Name.Rejected())[0]))

	kept, err := folder.Open(dataDir, f.flow.Name)
	require.NoError(t, err)
	require.Nil(t, kept.InputPositions())
	require.NoError(t, kept.Close())
}

func TestAFolderThatCannotBeExportedSaysWhy(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	requireRefused := func(dataDir string, name flow.Name, cause string) {
		t.Helper()
		_, err := folder.Open(dataDir, name)
		require.ErrorContains(t, err, cause)
	}
	dataDir, config := serverFolder(t)
	requireRefused(dataDir, flow.Default, "is not the data folder of a server")
	v := f.open(config)
	requireRefused(dataDir, flow.Default, "a running process is using")
	require.NoError(t, v.Close())
	requireRefused(dataDir, "other", `its folders are of ["inventory"]`)
	requireRefused(config.DataDir, "other", "is the folder of flow inventory")
	require.NoError(t, os.Remove(filepath.Join(config.DataDir, "flow.json")))
	requireRefused(dataDir, flow.Default, "an older release")
	require.NoError(t, os.Rename(filepath.Join(dataDir, "serve"), filepath.Join(dataDir, "process")))
	requireRefused(dataDir, flow.Default, "a processor's data folder")

	stockOnly := Config{DataDir: t.TempDir(), StockOnly: true}
	require.NoError(t, f.open(stockOnly).Close())
	requireRefused(stockOnly.DataDir, flow.Default, "a stock-only view")
}

// logLostRecord puts a record that Kafka never gets in a record log, and not in the rows, as a kill may leave it.
func (f *fixture) logLostRecord(position int64, keep func(kafka.Chunk) error) {
	lost := &kafka.Record{Offset: position, Value: []byte("lost")}
	require.NoError(f, keep(kafka.Chunk{Records: []*kafka.Record{lost}, Next: position + 1}))
}

func TestAFolderWhoseRecordLogAloneIsAheadOfKafkaIsRefused(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	_, config := serverFolder(t)
	v := f.open(config)
	p := v.copies.Load().owner(mug)
	f.logLostRecord(p.Position(), p.store.Keep)
	require.NoError(t, v.Close())
	f.apply(mug, 1, hour(2))
	f.commit()

	f.requireOpenRefused(config, "no longer holds the record")
}

func TestACopyOfOrdersThatIsAheadOfKafkaIsNeverRebuilt(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	_, config := serverFolder(t)
	v := f.open(config)
	require.NoError(t, v.CatchUp(f.ctx))
	orders := v.copies.Load().orders.store
	f.logLostRecord(0, func(chunk kafka.Chunk) error { return orders.Keep(ledger.OrderOwner("o1", partitions), chunk) })
	require.NoError(t, v.Close())
	f.place("o1", 60)
	f.commit()
	path := storesOf(t, config, f.flow.Name.Orders())[0]
	for file := range filesIn(t, path) {
		if strings.Contains(file, "FORMAT-") {
			require.NoError(t, os.Rename(file, file+"-older"))
		}
	}
	before := filesIn(t, path)

	v = f.open(config)
	_, err := v.Order(f.ctx, "o1")
	require.ErrorContains(t, err, "no longer holds the record")
	require.NoError(t, v.Close())
	require.NoError(t, os.WriteFile(filepath.Join(config.DataDir, "running"), []byte("another boot"), 0o600))
	f.requireOpenRefused(config, "no longer holds the record")
	require.Equal(t, before, filesIn(t, path))
}

func TestRejectionsAreKeptWhenKafkaLosesTheChangelogToo(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	_, config := serverFolder(t)
	f.reject(0, mug, "bad", ledger.Invalid)
	f.fill(config)
	dir, err := store.OpenDir(config.DataDir, slog.New(slog.DiscardHandler))
	require.NoError(t, err)
	defer dir.Close()
	config.Kafka, config.Logger = f.flow.Client.Config, slog.New(slog.DiscardHandler)
	v, err := New(config)
	require.NoError(t, err)
	c, err := v.openCopies(f.ctx, dir)
	require.NoError(t, err)
	defer c.close()
	f.deleteTopics(f.flow.Name.Table(), f.flow.Name.Rejected())

	_, _, err = c.rejections.reconcile(f.ctx)
	require.ErrorIs(t, err, errTopicUnusable)
	require.Len(t, storesOf(t, config, f.flow.Name.Rejected()), 1)
}

func (f *fixture) deleteTopics(names ...string) {
	cl, err := kafka.NewFranzClient(f.flow.Client.Config)
	require.NoError(f, err)
	defer cl.Close()
	deleted, err := kadm.NewClient(cl).DeleteTopics(f.ctx, names...)
	require.NoError(f, errors.Join(err, deleted.Error()))
}
