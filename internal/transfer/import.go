package transfer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/stockledger/stockledger/internal/archive"
	"github.com/stockledger/stockledger/internal/chronicle"
	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/internal/provision"
	"github.com/stockledger/stockledger/internal/refusal"
)

// An Import makes a flow from an export, or adds to one that it has begun.
type Import struct {
	Config
	Dir string
	// Partitions defaults to those of the input topic if that exists, and otherwise to the export's.
	Partitions int32
	InputTopic string
	// Start, if set, is the first input that counts, as provision.StartOffsets reads it.
	Start string
	// Until, if set, restores the ledger as it was then.
	Until time.Time
	// Partial leaves the flow closed, for a later import of the same export to finish.
	Partial bool
	// AcceptLoss finishes such an import although the old flow was still running when it was exported.
	AcceptLoss bool
}

// Imported is what a run of Import has done.
type Imported struct {
	Flow       flow.Name `json:"flow"`
	FlowID     string    `json:"flowId"`
	Partitions int32     `json:"partitions"`
	InputTopic string    `json:"inputTopic"`
	Added      Counts    `json:"added"`
	Total      Counts    `json:"total"`
	// Finished says that the flow can be run. The rest is set only then.
	Finished bool    `json:"finished"`
	Start    []int64 `json:"startOffsets,omitempty"`
	// Pending counts the undecided events and orders that this run has handed on.
	Pending int64 `json:"pending"`
	// Notes say what the export cannot have brought with it.
	Notes []string `json:"notes,omitempty"`
}

// An importer is one run of an Import.
type importer struct {
	Import
	export *archive.Export
	client *kafka.Client
	name   flow.Name
	// flow is nil until it exists.
	flow *flow.Flow
	// wanted is how many lines of each log the flow is to have.
	wanted map[archive.Log]int64
	// unfinished are the lines that the restore to a time has left so.
	unfinished *chronicle.Tally
	writer     *kafka.Writer
	progress   flow.Import
	result     Imported
}

// Run can be stopped at any point, and carries on when it is run again.
func (i Import) Run(ctx context.Context) (_ Imported, err error) {
	im := &importer{Import: i}
	im.name, err = flow.ParseName(i.Flow)
	if err != nil {
		return Imported{}, err
	}
	im.export, err = archive.Open(i.Dir)
	if err != nil {
		return Imported{}, err
	}
	im.client, err = kafka.Connect(ctx, i.Kafka)
	if err != nil {
		return Imported{}, err
	}
	defer im.close()
	err = im.run(ctx)
	if kafka.Fenced(err) {
		const problem = "another import of flow %s has taken over, or this one was paused for too long: %w"
		err = fmt.Errorf(problem, im.name, err)
	}
	if err != nil {
		return Imported{}, err
	}
	f := im.flow
	im.result.Flow, im.result.FlowID, im.result.Partitions, im.result.InputTopic = f.Name, f.ID, f.Partitions, f.Input
	im.result.Total = countsOf(im.taken())
	im.result.Total.Rejections -= im.progress.LeftOut
	im.result.Finished, im.result.Start = !im.progress.FinishedAt.IsZero(), im.progress.Start
	return im.result, nil
}

func (im *importer) close() {
	if im.writer != nil {
		im.writer.Close()
	}
	if im.unfinished != nil {
		im.unfinished.Close()
	}
	im.client.Close()
}

func (im *importer) run(ctx context.Context) error {
	if err := im.findFlow(ctx); err != nil {
		return err
	}
	if im.flow != nil && !im.flow.IsImporting() && im.progress.Run == im.export.Run {
		return nil
	}
	if err := im.checkReachesItsEnd(); err != nil {
		return err
	}
	record, err := im.draft(ctx)
	if err != nil {
		return err
	}
	// An hour's copying must not end in a question that could have been asked first.
	s, err := im.chooseStart(ctx, record.Input)
	if err != nil {
		return err
	}
	if im.flow == nil {
		record.Lineage.InputWasEmpty = s.isEmpty
	}
	if err := im.check(ctx); err != nil {
		return err
	}
	if err := im.takeOver(ctx, record); err != nil {
		return err
	}
	if err := im.copyLogs(ctx); err != nil || im.Partial {
		return err
	}
	return im.finish(ctx)
}

// findFlow loads the flow if it exists, and refuses one that is not this import's.
func (im *importer) findFlow(ctx context.Context) error {
	f, err := flow.Load(ctx, im.client, im.name)
	if errors.Is(err, flow.ErrNoFlow) {
		return nil
	}
	if err != nil {
		return err
	}
	return im.adopt(f)
}

func (im *importer) adopt(f *flow.Flow) error {
	const wayOut = "Give what the first import was given, or use another Config.Flow"
	hasBegun := f.Import.Run > 0
	switch {
	case f.Lineage == nil || f.Lineage.ExportID != im.export.ID:
		return refusal.New("Name a new flow with Config.Flow",
			"flow %s exists, and was not made from this export", f.Name)
	case im.Partitions != 0 && im.Partitions != f.Partitions:
		return refusal.New(wayOut, "flow %s was begun with %d partitions", f.Name, f.Partitions)
	case im.InputTopic != "" && im.InputTopic != f.Input:
		return refusal.New(wayOut, "flow %s was begun with the input topic %s", f.Name, f.Input)
	case hasBegun && !im.Until.Equal(f.Import.Until):
		return refusal.New(wayOut, "flow %s was begun with %s", f.Name, describeUntil(f.Import.Until))
	case hasBegun && (f.Import.Run > im.export.Run || f.Import.Files != im.export.FilesUpTo(f.Import.Run)):
		const problem = "flow %s has taken run %d of this export, and %s lacks that run or has other files for it"
		return refusal.New("Use the copy that it was begun from", problem, f.Name, f.Import.Run, im.Dir)
	}
	im.flow, im.progress = f, f.Import
	return nil
}

func describeUntil(until time.Time) string {
	if until.IsZero() {
		return "no --until"
	}
	return "--until " + until.Format(time.RFC3339Nano)
}

// draft returns the record of the flow, without its ids if it does not exist yet.
func (im *importer) draft(ctx context.Context) (flow.Record, error) {
	if im.flow != nil {
		return im.flow.Record, nil
	}
	old := im.export.Flow.Record
	record := flow.Record{
		Name: im.name, CreatedAt: old.CreatedAt, FirstFormat: old.FirstFormat,
		Input: cmp.Or(im.InputTopic, im.name.DefaultInput()), Mapping: old.Mapping, Opening: old.Opening,
		RejectionRetention: old.RejectionRetention, UsesRegistry: old.UsesRegistry,
		Lineage: &flow.Lineage{ExportID: im.export.ID, Earlier: old.Generations(), Erased: im.export.Erased},
	}
	if err := checkNotWrittenBy(old, record.Input); err != nil {
		return record, err
	}
	input, err := im.client.Topic(ctx, record.Input)
	if err != nil && !kafka.Missing(err) {
		return record, err
	}
	record.Partitions = cmp.Or(im.Partitions, input.Partitions, old.Partitions)
	return record, provision.CheckImported(ctx, im.client, record, input)
}

// taken returns how many lines of each log the flow has.
func (im *importer) taken() map[archive.Log]int64 {
	taken := map[archive.Log]int64{}
	for _, log := range im.export.Logs() {
		taken[log] = im.progress.Lines[log.String()]
	}
	return taken
}

// takeOver makes the flow if it is missing, shuts out any other import, and records that the export is checked.
func (im *importer) takeOver(ctx context.Context, record flow.Record) (err error) {
	f := im.flow
	if f == nil {
		f, err = provision.CreateImported(ctx, im.client, record)
	}
	if err != nil {
		return err
	}
	options := kafka.WriterOptions{TransactionalID: string(im.name) + "-import", Timeout: 15 * time.Minute}
	im.writer, err = kafka.Fence(ctx, im.Kafka, options)
	if err != nil {
		return err
	}
	// An earlier import is shut out now, and may have committed more just before.
	f, err = f.Latest(ctx)
	if err != nil {
		return err
	}
	if err := cmp.Or(im.adopt(f), f.Verify(ctx)); err != nil {
		return err
	}
	if !f.IsImporting() {
		if err := im.closeAgain(ctx); err != nil {
			return err
		}
	}
	if err := im.shutOutProcessors(ctx); err != nil {
		return err
	}
	upgrade, err := im.upgradeRecords(ctx)
	if err != nil {
		return err
	}
	im.progress.Run, im.progress.Files, im.progress.Until = im.export.Run, im.export.FilesUpTo(im.export.Run), im.Until
	im.progress.WasPartial = im.progress.WasPartial || im.Partial
	if err := im.writer.Transact(ctx, append(upgrade, f.ImportRecord(im.progress))); err != nil {
		return err
	}
	im.flow, err = f.Latest(ctx)
	return err
}

// upgradeRecords give the flow the upgrade that the export's has had.
func (im *importer) upgradeRecords(ctx context.Context) ([]kafka.Record, error) {
	old := im.export.Flow.Upgrade
	if old == nil || im.flow.Upgrade != nil {
		return nil, nil
	}
	ordersID, err := provision.AddOrdersTopic(ctx, im.flow)
	if err != nil {
		return nil, err
	}
	upgrade := &flow.Upgrade{V: old.V, Format: old.Format, At: old.At, Unread: old.Unread, OrdersID: ordersID}
	if im.isOldInput(im.flow.InputID) {
		upgrade.InputOffsets = old.InputOffsets
	}
	return im.flow.UpgradeRecords(upgrade)
}

// isOldInput reports whether a topic is the very one that the export's flow has read.
func (im *importer) isOldInput(topicID string) bool {
	return topicID == im.export.Flow.Record.InputID && topicID != flow.TopicID(kafka.Topic{})
}
