package transfer

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/stockledger/stockledger/internal/archive"
	"github.com/stockledger/stockledger/internal/chronicle"
	"github.com/stockledger/stockledger/internal/erasure"
	"github.com/stockledger/stockledger/internal/evidence"
	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/refusal"
	"github.com/stockledger/stockledger/internal/store"
	"github.com/stockledger/stockledger/ledger"
)

// An Export adds to a folder all of a ledger that it does not have yet.
type Export struct {
	Config
	Dir string
	// FromDataDir, if set, is a server's data folder to read instead of Kafka.
	FromDataDir string
	// MirrorPrefix, such as "east.", chooses among the copies that mirrors have made of the flow.
	MirrorPrefix   string
	ExcludeSellers []string
	// AcceptLoss exports what is left of a history that has lost its end.
	AcceptLoss bool
	// CacheDir, if set, spares the next run the reading of what the export has already.
	CacheDir string
}

// Counts are the lines of an export, or of a part of one.
type Counts struct {
	Entries    int64 `json:"entries"`
	Orders     int64 `json:"orderRecords"`
	Evidence   int64 `json:"evidence"`
	Rejections int64 `json:"rejections"`
}

func countsOf(lines map[archive.Log]int64) (c Counts) {
	for log, n := range lines {
		c.add(log.Kind, n)
	}
	return c
}

func (c *Counts) add(kind archive.Kind, n int64) {
	switch kind {
	case archive.Entries:
		c.Entries += n
	case archive.Orders:
		c.Orders += n
	case archive.Evidence:
		c.Evidence += n
	case archive.Rejections:
		c.Rejections += n
	}
}

// Exported is what a run of Export has done.
type Exported struct {
	ExportID string    `json:"exportId"`
	Run      int       `json:"run"`
	Flow     flow.Name `json:"flow"`
	// Source is FromFlow or one of its neighbours.
	Source string `json:"source"`
	Added  Counts `json:"added"`
	Total  Counts `json:"total"`
	Bytes  int64  `json:"bytes"`
	// Pending counts the events and orders that the flow may not have decided yet.
	Pending int64 `json:"pending"`
	// Strays do not count in the flow either. In a mirror, they include its repeats.
	Strays int64 `json:"strays"`
	// ErasedEntries were left out by this run.
	ErasedEntries int64 `json:"erasedEntries"`
	ErasedSellers int   `json:"erasedSellers"`
	// HeldBack counts the records of a mirror or a folder that lie behind a part of an order whose cause is not there.
	HeldBack      int64    `json:"heldBack"`
	MissingTopics []string `json:"missingTopics,omitempty"`
}

// An exporter is one run of an Export.
type exporter struct {
	Export
	source  *source
	folder  *archive.Folder
	run     *archive.Run
	dossier *dossier
	history history
	// backlog is nil unless the source is the flow's own cluster.
	backlog *backlog
	// erasing are the sellers that the source has, and the export leaves out.
	erasing      erasure.Sellers
	sellersFound map[string]bool

	next   archive.Manifest
	result Exported
}

// Run adds one run to the folder. Until it returns without an error, the export is as it was before.
func (x Export) Run(ctx context.Context) (Exported, error) {
	exported, err := x.runOnce(ctx)
	if errors.Is(err, store.ErrDamaged) { // that is the cache, which is now made again
		return x.runOnce(ctx)
	}
	return exported, err
}

func (x Export) runOnce(ctx context.Context) (_ Exported, err error) {
	e := &exporter{Export: x, sellersFound: map[string]bool{}}
	if err := e.openSource(ctx); err != nil {
		return Exported{}, err
	}
	defer e.source.close()
	if err := e.source.check(ctx); err != nil {
		return Exported{}, err
	}
	e.folder, err = archive.Lock(x.Dir)
	if err == nil {
		defer e.folder.Close()
		err = e.export(ctx)
	}
	if _, isDamage := errors.AsType[*archive.Damage](err); isDamage {
		const wayOut = "Put back a good copy of it, or export to a new folder"
		err = refusal.New(wayOut, "the export in %s is damaged: %v", x.Dir, err)
	}
	return e.result, err
}

func (e *exporter) openSource(ctx context.Context) (err error) {
	if e.FromDataDir != "" {
		e.source, err = openFolder(e.Config, e.FromDataDir)
		return err
	}
	e.source, err = openFlowOrMirror(ctx, e.Config, e.MirrorPrefix)
	if err == nil && e.AcceptLoss && e.source.kind == FromFlow {
		e.source.kind = FromRemains
	}
	return err
}

func (e *exporter) export(ctx context.Context) error {
	if err := e.begin(); err != nil {
		return err
	}
	e.run = e.folder.NewRun()
	defer e.run.Close()
	tally, err := e.openTally(ctx)
	if err != nil {
		return err
	}
	defer tally.Close()
	steps := []func(context.Context) error{
		e.fixEnds,
		e.addReceipts,
		func(ctx context.Context) error { return e.addHistory(ctx, tally) },
		e.addDocuments,
		e.noteFlow,
	}
	for _, step := range steps {
		if err := step(ctx); err != nil {
			return err
		}
	}
	if err := e.checkErasedFound(); err != nil {
		return err
	}
	before := e.folder.Lines()
	if err := e.run.Commit(e.next); err != nil {
		return fmt.Errorf("%w; the export is as it was before this run", err)
	}
	e.summarize(before)
	if e.CacheDir != "" {
		_ = tally.Save(markOf(e.folder.Manifest)) // without it, the next run only takes longer
	}
	return nil
}

// begin starts the next manifest, if the folder's export is of this source.
func (e *exporter) begin() error {
	last, f := e.folder.Manifest, e.source.flow
	const wayOut = "Export to a new folder"
	switch {
	case last.Run > 0 && last.Flow.Record.ID != f.ID:
		record := last.Flow.Record
		return refusal.New(wayOut, "%s is an export of another flow: %s, with the id %s", e.Dir, record.Name, record.ID)
	case last.Run > 0 && last.Source.Kind != e.source.kind:
		const problem = "%s was exported from a source of kind %q, and this one is of kind %q"
		return refusal.New(wayOut, problem, e.Dir, last.Source.Kind, e.source.kind)
	}
	e.next = archive.Manifest{V: archive.Version, ID: last.ID, ExportedAt: time.Now().UTC(), Flaws: last.Flaws}
	e.next.Source = *fromStart()
	e.next.Source.Kind, e.next.Source.Imported = e.source.kind, last.Source.Imported
	maps.Copy(e.next.Source.Read, last.Source.Read)
	return e.chooseErased()
}

// fixEnds goes from causes to effects, so that the history has all that the evidence and the positions say of it.
func (e *exporter) fixEnds(ctx context.Context) (err error) {
	if e.source.kind != FromFlow || len(e.erasing) > 0 {
		e.dossier, err = e.source.readDossier(ctx)
	}
	if err != nil {
		return err
	}
	switch e.source.kind {
	case FromFolder:
		e.next.Input = archive.Input{Positions: e.source.folder.InputPositions()}
	case FromFlow, FromRemains:
		e.backlog, err = fixBacklog(ctx, e.source.flow, e.source.kind == FromFlow)
		if err != nil {
			return err
		}
		e.next.Input = e.backlog.describe()
	}
	e.history, err = e.source.fixHistory(ctx)
	e.history.dossier = e.dossier
	return err
}

func (e *exporter) addHistory(ctx context.Context, tally *chronicle.Tally) (err error) {
	walk := &chronicle.Walk{Tally: tally, Erase: e.erasing}
	walk.Take = func(r *chronicle.Record) error {
		if r.Flaws != 0 {
			e.next.Flaws++
		}
		return e.run.Add(r.Log, r.Text)
	}
	walk.Stray = func(r *chronicle.Record) error {
		e.result.Strays++
		return e.checkStray(r)
	}
	walk.Erased = func(r *chronicle.Record) {
		e.result.ErasedEntries++
		e.noteErased(r.Entry.SellerID)
	}
	if e.dossier != nil {
		walk.HasNoCause = e.dossier.isSetAside
	}
	if e.source.kind != FromFlow { // there, the cut is past all that the positions cover
		walk.HoldBack = e.holdBack
	}
	if err := e.history.walk(ctx, e.Config, "exporting", walk, &e.next.Source); err != nil {
		return err
	}
	err = tally.EachUnfinished(ctx, func(line chronicle.UnfinishedLine) error {
		return e.run.Add(archive.Log{Kind: archive.Pending}, pendingLine{Unfinished: &line}.encode())
	})
	if err != nil || e.backlog == nil {
		return err
	}
	return e.addBacklog(ctx)
}

// holdBack has the input of a record that is left out read again.
func (e *exporter) holdBack(r *chronicle.Record) {
	e.result.HeldBack++
	positions, source := e.next.Input.Positions, r.Source()
	if 0 <= source.Partition && int(source.Partition) < len(positions) {
		floor := e.source.flow.Floor(source.Partition)
		positions[source.Partition] = max(floor, min(positions[source.Partition], source.Offset))
	}
}

// checkStray refuses a record that shows the source to be unsound.
func (e *exporter) checkStray(r *chronicle.Record) error {
	if e.source.kind == FromMirror {
		return checkMirroredStray(r)
	}
	return nil
}

func (e *exporter) addDocuments(ctx context.Context) error {
	name := e.source.flow.Name
	err := e.addTopic(ctx, name.Evidence(), archive.Evidence, func(value []byte) []byte {
		if evidence.IsHeartbeat(value) {
			return nil
		}
		return withoutErased(value, e.erasing)
	})
	if err != nil {
		return err
	}
	return e.addTopic(ctx, name.Rejected(), archive.Rejections, e.rejectionWithoutErased)
}

// addTopic adds what a filter leaves of a topic's new records.
func (e *exporter) addTopic(ctx context.Context, topic string, kind archive.Kind, filter func([]byte) []byte) error {
	found, err := e.source.eachDocument(ctx, topic, &e.next.Source, func(d document) error {
		d.Value = filter(d.Value)
		if d.Value == nil {
			return nil
		}
		return e.run.Add(archive.Log{Kind: kind}, d.line())
	})
	if !found && err == nil {
		e.result.MissingTopics = append(e.result.MissingTopics, e.source.prefix+topic)
	}
	return err
}

var errUpgradedMeanwhile = errors.New("the flow was upgraded during the export; run it again")

// noteFlow reads the flow again, so that its horizons cover all that was refused by one.
func (e *exporter) noteFlow(ctx context.Context) (err error) {
	latest := e.source.flow
	if e.backlog != nil {
		latest, err = latest.Latest(ctx)
	}
	if err != nil {
		return err
	}
	if latest.Format() != e.source.flow.Format() {
		return errUpgradedMeanwhile
	}
	e.next.Flow, err = latest.Snapshot()
	return err
}

func (e *exporter) summarize(before map[archive.Log]int64) {
	m, r := e.folder.Manifest, &e.result
	r.ExportID, r.Run, r.Flow, r.Source = m.ID, m.Run, m.Flow.Record.Name, m.Source.Kind
	r.Total, r.ErasedSellers = countsOf(m.Lines()), len(m.Erased)
	for log, lines := range m.Lines() {
		r.Added.add(log.Kind, lines-before[log])
	}
	for _, file := range m.Files {
		r.Bytes += file.Bytes
	}
}

// walkExport walks an export, in which every line must count.
func walkExport(ctx context.Context, config Config, step string, w *chronicle.Walk, export *archive.Export) error {
	total := countsOf(export.Lines())
	w.Memory, w.Progress = config.memory(), config.meter(step, total.Entries+total.Orders)
	w.Stray = func(r *chronicle.Record) error { return archive.Damagef("%s: %s", r.Place, describeFlaw(r)) }
	return w.RunExport(ctx, export)
}

// describeFlaw says what is wrong with a record.
func describeFlaw(r *chronicle.Record) string {
	switch {
	case r.Unreadable != nil:
		return r.Unreadable.Error()
	case r.Flaws.Has(ledger.WrongPartition):
		return r.Subject() + " belongs in another partition"
	case r.Flaws.Has(ledger.OutOfSequence):
		return fmt.Sprintf("%s has seq %d where %d should come", r.Subject(), r.Seq(), r.SeqBefore+1)
	case r.Flaws.Has(ledger.Overflows):
		return r.Subject() + " would go outside 64 bits"
	case r.Flaws != 0 && r.IsEntry():
		return r.Subject() + " has a quantity or held that is not the sum of its entries"
	case r.Flaws != 0:
		return r.Subject() + " cannot have this record in its state"
	case r.IsEntry():
		return fmt.Sprintf("%s has a line of order %q, which has not asked for it", r.Subject(), r.Entry.OrderID)
	}
	return r.Subject() + " is decided, and one of its lines has no entry"
}
