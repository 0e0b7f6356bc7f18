package transfer

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/internal/refusal"
)

// closeAgain takes up a finished import, unless a processor has run on its flow.
func (im *importer) closeAgain(ctx context.Context) error {
	if err := im.checkNeverRun(ctx); err != nil {
		return err
	}
	im.progress.FinishedAt = time.Time{}
	return im.writer.Transact(ctx, []kafka.Record{im.flow.ImportRecord(im.progress)})
}

// shutOutProcessors is for a flow that was open and has just been closed again. A processor reads the
// flow after it has fenced its partition, so once all are fenced, it has either written or sees it closed.
func (im *importer) shutOutProcessors(ctx context.Context) error {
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
	err := im.checkNeverRun(ctx)
	if refusal.Is(err) { // one was quicker, so the flow stays as it is
		im.progress.FinishedAt = time.Now().UTC()
		return errors.Join(err, im.writer.Transact(ctx, []kafka.Record{im.flow.ImportRecord(im.progress)}))
	}
	im.progress.ChangelogEnds, im.progress.OrdersEnds = nil, nil
	return err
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
	for _, span := range spans[:len(ends)] {
		span.From = ends[span.Partition]
		records, err := im.client.CountTransactional(ctx, span)
		if err != nil || records > 0 {
			return records > 0, err
		}
	}
	return false, nil
}
