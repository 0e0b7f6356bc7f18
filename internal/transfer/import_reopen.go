package transfer

import (
	"context"
	"errors"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/internal/refusal"
)

// closeAgain takes up a finished import, if no processor has run on its flow. A processor reads the
// flow after it has fenced its partition, so once they are all fenced, one has either written or sees it closed.
func (im *importer) closeAgain(ctx context.Context) error {
	if err := im.checkNeverRun(ctx); err != nil {
		return err
	}
	finished := im.progress
	im.progress.FinishedAt = time.Time{}
	if err := im.writer.Transact(ctx, []kafka.Record{im.flow.ImportRecord(im.progress)}); err != nil {
		return err
	}
	err := im.checkAlone(ctx)
	if refusal.Is(err) {
		return errors.Join(err, im.writer.Transact(ctx, []kafka.Record{im.flow.ImportRecord(finished)}))
	}
	return err
}

// checkAlone is for a flow that was once open, and has been closed again since anything was imported.
func (im *importer) checkAlone(ctx context.Context) error {
	if im.progress.ChangelogEnds == nil {
		return nil
	}
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(16)
	for partition := range im.flow.Partitions {
		group.Go(func() error {
			options := kafka.WriterOptions{TransactionalID: im.name.TransactionalID(partition), Timeout: time.Minute}
			fenced, err := kafka.Fence(groupCtx, im.Kafka, options)
			if err == nil {
				fenced.Close()
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	if err := im.checkNeverRun(ctx); err != nil {
		return err
	}
	im.progress.ChangelogEnds, im.progress.OrdersEnds = nil, nil
	return nil
}

func (im *importer) checkNeverRun(ctx context.Context) error {
	f := im.flow
	hasRun, err := im.client.HasOffsets(ctx, f.Name.Group())
	if err == nil && !hasRun {
		hasRun, err = im.hasRecordsPast(ctx, f.Name.Table(), im.progress.ChangelogEnds)
	}
	if err == nil && !hasRun {
		hasRun, err = im.hasRecordsPast(ctx, f.Name.Orders(), im.progress.OrdersEnds)
	}
	if err != nil || !hasRun {
		return err
	}
	const wayOut = "Import into a new flow. For a cut-over, give --partial to every import but the last"
	return refusal.New(wayOut, "flow %s has been run since its import, so nothing more can be added to it", f.Name)
}

func (im *importer) hasRecordsPast(ctx context.Context, topic string, ends []int64) (bool, error) {
	if len(ends) == 0 {
		return false, nil
	}
	spans, err := im.client.Spans(ctx, topic, kafka.End)
	if err != nil {
		return false, err
	}
	found := slices.ContainsFunc(spans[:len(ends)], func(span kafka.Span) bool {
		span.From = ends[span.Partition]
		var records int
		records, err = im.client.CountTransactional(ctx, span)
		return records > 0 || err != nil
	})
	return found, err
}
