// Package transfer copies a ledger out of a flow and into another, and proves its history.
package transfer

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/stockledger/stockledger/cluster"
	"github.com/stockledger/stockledger/internal/archive"
	"github.com/stockledger/stockledger/internal/changelog"
	"github.com/stockledger/stockledger/internal/chronicle"
	"github.com/stockledger/stockledger/internal/evidence"
	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/folder"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/internal/refusal"
	"github.com/stockledger/stockledger/internal/store"
)

// Config is what all the jobs have in common.
type Config struct {
	Kafka cluster.Config
	Flow  string
	// Memory is the bytes to stay within. The default is 512 MiB.
	Memory int
	// Progress, if set, is told how far a step has come.
	Progress func(step string, done, total int64)
}

func (c Config) memory() int { return cmp.Or(c.Memory, store.DefaultMemory) }

// meter returns the function that adds to a step's progress.
func (c Config) meter(step string, total int64) func(more int64) {
	var done int64
	return func(more int64) {
		done += more
		if c.Progress != nil {
			c.Progress(step, min(done, total), total)
		}
	}
}

// The kinds of source.
const (
	// FromFlow is a flow in its own cluster, which is proved to have lost nothing.
	FromFlow = "flow"
	// FromRemains is such a flow, whose history may have lost its end.
	FromRemains = "remains"
	FromMirror  = "mirror"
	FromFolder  = "folder"
)

// A source is where a flow's topics are read.
type source struct {
	kind   string
	flow   *flow.Flow
	topics chronicle.Topics
	// prefix is in front of the names of a mirror's topics.
	prefix string
	// folder is set if that is the kind.
	folder *folder.Folder
	close  func()
}

// openFlow opens a flow in its own cluster.
func openFlow(ctx context.Context, config Config) (*source, error) {
	f, err := flow.Open(ctx, config.Kafka, config.Flow)
	if err != nil {
		return nil, err
	}
	return &source{kind: FromFlow, flow: f, topics: f.Client, close: f.Client.Close}, nil
}

func openFolder(config Config, dataDir string) (*source, error) {
	name, err := flow.ParseName(config.Flow)
	if err != nil {
		return nil, err
	}
	opened, err := folder.Open(dataDir, name)
	if err != nil {
		return nil, err
	}
	s := &source{kind: FromFolder, topics: opened, folder: opened, close: func() { opened.Close() }}
	s.flow, err = opened.Flow().Flow()
	if err != nil {
		s.close()
	}
	return s, err
}

// check refuses a flow whose history is not whole.
func (s *source) check(ctx context.Context) error {
	f := s.flow
	switch {
	case f.IsImporting():
		return flow.ErrImporting
	case !f.Opened:
		return refusal.New("If `stockledger init` is not running, run it again", "flow %s is not complete", f.Name)
	case s.kind == FromMirror || s.kind == FromFolder:
		return nil
	}
	if err := f.VerifyTable(ctx); err != nil {
		return err
	}
	if f.Format().HasOrders() {
		if err := f.VerifyOrders(ctx); err != nil {
			return err
		}
	}
	if s.kind == FromRemains {
		return nil
	}
	return f.ProveEnds(ctx, func(int32) bool { return true })
}

// A history is a flow's changelog and orders topic, up to fixed ends.
type history struct {
	*source
	// spans and certain have the changelog's partitions, and then those of the orders topic.
	spans, certain []kafka.Span
	// dossier is needed only for a mirror.
	dossier *dossier
}

// fixHistory takes a flow's own ends twice. A record is written only once its cause is committed,
// so the later ends take in the cause of all that is below the earlier ones.
func (s *source) fixHistory(ctx context.Context) (h history, err error) {
	h.source = s
	if s.kind == FromFlow {
		h.certain, err = s.historySpans(ctx)
	}
	if err == nil {
		h.spans, err = s.historySpans(ctx)
	}
	return h, err
}

func (s *source) historySpans(ctx context.Context) (all []kafka.Span, err error) {
	topics := []string{s.flow.Name.Table()}
	if s.flow.Format().HasOrders() {
		topics = append(topics, s.flow.Name.Orders())
	}
	for _, topic := range topics {
		spans, err := s.topics.Spans(ctx, s.prefix+topic, kafka.End)
		if err != nil {
			return nil, err
		}
		if len(spans) != int(s.flow.Partitions) {
			const problem = "%s has %d partitions, and flow %s has %d"
			if s.kind == FromMirror || len(spans) < int(s.flow.Partitions) {
				return nil, fmt.Errorf(problem, s.prefix+topic, len(spans), s.flow.Name, s.flow.Partitions)
			}
			spans = spans[:s.flow.Partitions] // no processor writes to one that was added
		}
		if i := slices.IndexFunc(spans, func(span kafka.Span) bool { return span.From > 0 }); i >= 0 {
			const problem = "%s has lost its first %d records in partition %d"
			return nil, refusal.New(refusal.HistoryDamaged, problem, spans[i].Topic, spans[i].From, i)
		}
		all = append(all, spans...)
	}
	return all, nil
}

func placeOf(span kafka.Span) string { return fmt.Sprint(span.Topic, "/", span.Partition) }

// feeds returns a feed for each span, which carries on after the last record that was read there.
func (h history) feeds(read map[string]changelog.Checkpoint) (feeds []*chronicle.Feed, offsets int64, err error) {
	generation := len(h.flow.Generations())
	for i, span := range h.spans {
		feed := &chronicle.Feed{
			Log:    archive.Log{Kind: archive.Entries, Generation: generation, Partition: span.Partition},
			Fold:   h.flow.Fold(span.Partition),
			Within: fmt.Sprintf("%s partition %d offset", span.Topic, span.Partition),
			Last:   read[placeOf(span)],
		}
		if i >= int(h.flow.Partitions) {
			feed.Log.Kind = archive.Orders
		}
		if h.kind == FromFlow {
			feed.CertainBelow = h.certain[i].To
		}
		if h.kind == FromMirror { // its offsets are its own, and a repeat must never count
			feed.Fold.StrictFrom = 0
		}
		if err := feed.Last.CheckEnd(span.Topic, span.Partition, span.To); err != nil {
			return nil, 0, err
		}
		feed.Stream = h.stream(span, feed.Last)
		feeds = append(feeds, feed)
		offsets += span.To - feed.Last.Position
	}
	return feeds, offsets, nil
}

// stream reads the last record again, which proves that the log is still the same one.
func (h history) stream(span kafka.Span, last changelog.Checkpoint) chronicle.Stream {
	span.From = last.LastOffset
	isProved := last.Position == 0
	lostRecords := func(cause string) error {
		return refusal.New(refusal.HistoryDamaged, "%s partition %d %s", span.Topic, span.Partition, cause)
	}
	check := func(chunk kafka.Chunk) error {
		if chunk.Compacted {
			return lostRecords("has lost records to compaction")
		}
		if isProved || len(chunk.Records) > 0 && changelog.After(chunk.Records[0]) == last {
			isProved = true
			return nil
		}
		return lostRecords(fmt.Sprint("no longer holds the record that was exported from offset ", last.LastOffset))
	}
	wasTransactional := h.transactionalIn(span)
	add := func(batch *chronicle.Batch, r *kafka.Record) error {
		if r.Offset >= last.Position {
			batch.Add(chronicle.Line{
				Key: nonNil(r.Key), Value: r.Value, Offset: r.Offset, Birth: changelog.BirthOf(r),
				Transactional: wasTransactional(r),
			})
		}
		return nil
	}
	return &chronicle.TopicStream{Topics: h.topics, Rest: span, Check: check, Add: add}
}

// transactionalIn returns the function that says whether a record was first written in a transaction.
func (h history) transactionalIn(span kafka.Span) func(*kafka.Record) bool {
	switch h.kind {
	case FromFolder: // a server keeps no other
		return func(*kafka.Record) bool { return true }
	case FromMirror: // it does not say, so only an operator's word tells a stray
		strays := h.dossier.straysIn(h.flow, strings.TrimPrefix(span.Topic, h.prefix), span.Partition)
		return func(r *kafka.Record) bool { return len(strays) == 0 || !strays[evidence.RecordHash(r.Value)] }
	}
	return (*kafka.Record).Transactional
}

func nonNil(key []byte) []byte {
	if key == nil {
		return []byte{}
	}
	return key
}

// walk runs a walk over the history from where an export has read it to, and moves that place on.
func (h history) walk(
	ctx context.Context, config Config, step string, w *chronicle.Walk, read *archive.Source,
) error {
	feeds, offsets, err := h.feeds(read.Read)
	if err != nil {
		return err
	}
	w.Memory, w.Progress = config.memory(), config.meter(step, offsets)
	w.Earlier = h.flow.Generations()[:len(h.flow.Generations())-1]
	w.ToImport, w.Imported = h.flow.Import.Records, read.Imported
	if err := w.Run(ctx, feeds); err != nil {
		return err
	}
	if w.Imported < w.ToImport {
		const problem = "the history lacks record %d of the %d that were imported into flow %s"
		return refusal.New(refusal.HistoryDamaged, problem, w.Imported+1, w.ToImport, h.flow.Name)
	}
	read.Imported = w.Imported
	for i, feed := range feeds {
		if feed.Last.Position > 0 {
			read.Read[placeOf(h.spans[i])] = feed.Last
		}
	}
	return nil
}

// fromStart is the place of one who has read nothing.
func fromStart() *archive.Source { return &archive.Source{Read: map[string]changelog.Checkpoint{}} }
