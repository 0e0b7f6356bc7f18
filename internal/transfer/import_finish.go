package transfer

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/internal/archive"
	"github.com/stockledger/stockledger/internal/changelog"
	"github.com/stockledger/stockledger/internal/chronicle"
	"github.com/stockledger/stockledger/internal/engine"
	"github.com/stockledger/stockledger/internal/evidence"
	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/intake"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/ledger"
)

// importEvidence is the record that an import leaves in the evidence topic.
type importEvidence struct {
	V          int             `json:"v"`
	Type       string          `json:"type"`
	ID         string          `json:"id"`
	FlowID     string          `json:"flowId"`
	From       flow.Generation `json:"from"`
	ExportID   string          `json:"exportId"`
	ExportedAt time.Time       `json:"exportedAt"`
	Source     string          `json:"source"`
	Until      time.Time       `json:"until,omitzero"`
	Entries    int64           `json:"entries"`
	RunBy      string          `json:"runBy"`
	At         time.Time       `json:"importedAt"`
}

// finish opens the flow, in one transaction with the work that the old flow had left.
func (im *importer) finish(ctx context.Context) error {
	s, err := im.chooseStart(ctx, im.flow.Input)
	if err != nil {
		return err
	}
	progress := im.progress
	progress.FinishedAt, progress.Start, progress.SkippedInput = time.Now().UTC(), s.offsets, s.skipsInput
	progress.ChangelogEnds, err = im.client.Offsets(ctx, im.name.Table(), im.flow.Partitions, kafka.End)
	if err == nil && im.flow.Format().HasOrders() {
		progress.OrdersEnds, err = im.client.Offsets(ctx, im.name.Orders(), im.flow.Partitions, kafka.End)
	}
	if err != nil {
		return err
	}
	if err := im.writer.Begin(); err != nil {
		return err
	}
	if err := im.handOn(ctx, s); err != nil {
		return err
	}
	im.writer.Add(im.horizonRecords())
	im.writer.Add(im.flow.PositionRecords(im.positions(progress)))
	im.writer.Add([]kafka.Record{im.evidenceRecord(progress), im.flow.ImportRecord(progress)})
	if err := im.writer.Commit(ctx); err != nil {
		return err
	}
	im.progress, im.result.Notes = progress, im.notes(s)
	return nil
}

// horizonRecords keep an event that was refused as too old from counting when it is read again.
func (im *importer) horizonRecords() (records []kafka.Record) {
	old := im.export.Flow
	for partition := range im.flow.Partitions {
		var horizon time.Time
		for oldPartition, oldHorizon := range old.Horizons {
			mayShareKeys := oldPartition == partition || old.Record.Partitions != im.flow.Partitions
			if mayShareKeys && oldHorizon.After(horizon) {
				horizon = oldHorizon
			}
		}
		if !im.Until.IsZero() && horizon.After(im.Until) {
			horizon = im.Until
		}
		if !horizon.IsZero() {
			records = append(records, im.flow.HorizonRecord(partition, horizon.UnixMilli()))
		}
	}
	return records
}

// positions let the first owners prove that the history has its end, and spare them the steps of orders that are done.
func (im *importer) positions(progress flow.Import) (positions []flow.Position) {
	for partition := range im.flow.Partitions {
		position := flow.Position{
			Partition: partition, Input: kafka.CursorAt(progress.Start[partition]),
			Loop: kafka.CursorAt(0), LoopID: im.flow.LoopID,
			Changelog: changelog.Checkpoint{Position: progress.ChangelogEnds[partition]},
		}
		if progress.OrdersEnds != nil {
			position.Orders.Position = progress.OrdersEnds[partition]
		}
		positions = append(positions, position)
	}
	return positions
}

func (im *importer) evidenceRecord(progress flow.Import) kafka.Record {
	earlier := im.flow.Lineage.Earlier
	id := fmt.Sprint("import-", progress.FinishedAt.UnixMilli())
	value, _ := json.Marshal(importEvidence{ // its times have years of four digits
		V: evidence.Version, Type: evidence.TypeImport, ID: id, FlowID: im.flow.ID, From: earlier[len(earlier)-1],
		ExportID: im.export.ID, ExportedAt: im.export.ExportedAt, Source: im.export.Source.Kind, Until: im.Until,
		Entries: countsOf(im.taken()).Entries, RunBy: evidence.WhoAmI(), At: progress.FinishedAt,
	})
	return kafka.Record{Topic: im.name.Evidence(), Key: []byte(id), Value: value}
}

// A handover puts what the old flow had not finished in the new one's loop topic.
type handover struct {
	*importer
	ctx   context.Context
	start start
	// records are on their way, and so are steps.
	records []kafka.Record
	bytes   int
	steps   intake.Outbox
}

func (im *importer) handOn(ctx context.Context, s start) (err error) {
	h := &handover{importer: im, ctx: ctx, start: s}
	if im.Until.IsZero() {
		err = im.export.Each(archive.Log{Kind: archive.Pending}, h.addLine)
	} else {
		err = im.unfinished.EachUnfinished(ctx, h.ask)
	}
	if err != nil {
		return err
	}
	return h.flush()
}

func (h *handover) addLine(text []byte) error {
	var line pendingLine
	if err := json.Unmarshal(text, &line); err != nil {
		return archive.Damagef("a line of %s cannot be read: %.200s", archive.Pending, err.Error())
	}
	if line.Unfinished != nil {
		return h.ask(*line.Unfinished)
	}
	if h.start.reads(line.Source) {
		return nil
	}
	var item engine.Item
	decoder, plain := h.flow.PresentDecoder(), codec.Headers{Plain: true}
	if line.Order != nil {
		item.Order = new(ledger.OrderRequest)
		_, item.Fault = decoder.DecodeOrder(item.Order, line.Order, plain)
	} else {
		item.Fault = decoder.DecodeInto(&item.Event, line.Event, plain)
	}
	if item.Fault != nil {
		return archive.Damagef("a line of %s is no valid event or order: %v", archive.Pending, item.Fault)
	}
	h.result.Pending++
	h.records = append(h.records, intake.SentRecord(h.flow, &item))
	h.bytes += len(text)
	return h.flushIfFull()
}

// ask has a line's order send it the step that it is waiting for.
func (h *handover) ask(unfinished chronicle.UnfinishedLine) error {
	line := ledger.Line{OrderID: unfinished.OrderID, OrderLine: unfinished.OrderLine}
	h.steps.Add(h.flow, &engine.OrderStep{Kind: engine.Ask, Line: line})
	return h.flushIfFull()
}

func (h *handover) flushIfFull() error {
	if h.bytes+h.steps.Bytes < parcelBytes {
		return nil
	}
	return h.flush()
}

func (h *handover) flush() error {
	h.writer.Add(h.steps.Records)
	h.writer.Add(h.records)
	h.records, h.bytes, h.steps = nil, 0, intake.Outbox{}
	return h.writer.Flush(h.ctx)
}
