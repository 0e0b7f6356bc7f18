package revert

import (
	"context"
	"errors"
	"fmt"

	"github.com/stockledger/stockledger/cluster"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/ledger"
)

// ErrOffsets refuses a request whose Offsets cannot have come from a dry run of its filter on this flow.
var ErrOffsets = errors.New("the offsets are not those of a preview of this flow")

// fixOffsets finds the history that is to be read, and the part of it in which entries can match. All of it is
// read even if the request's offsets end earlier, since a later count or reversal changes what there is to do.
func (r *run) fixOffsets(ctx context.Context) error {
	history, err := r.flow.Client.Spans(ctx, r.flow.Name.Table(), kafka.End)
	if err != nil {
		return err
	}
	r.spans = history
	if r.filter.SellerID != "" && r.filter.SKU != "" {
		owner := ledger.Owner([]byte(ledger.Key(r.filter.SellerID, r.filter.SKU)), r.flow.Partitions)
		r.spans = history[owner : owner+1]
	}
	limits := r.given
	if limits == nil {
		limits = history
	}
	r.covered, err = byPartition(limits, history)
	if err != nil {
		return fmt.Errorf("%w: %w", ErrOffsets, err)
	}
	var offsets []cluster.Span
	for _, span := range r.spans {
		covered, isGiven := r.covered[span.Partition]
		if !isGiven {
			return fmt.Errorf("%w: the filter needs partition %d, which they lack", ErrOffsets, span.Partition)
		}
		offsets = append(offsets, covered)
	}
	r.report.Offsets = offsets
	return nil
}

// byPartition checks that each limit lies within the history, which has a span for each partition.
func byPartition(limits, history []kafka.Span) (map[int32]kafka.Span, error) {
	found := map[int32]kafka.Span{}
	for _, limit := range limits {
		partition := limit.Partition
		_, isRepeated := found[partition]
		switch {
		case limit.Topic != history[0].Topic:
			return nil, fmt.Errorf("its changelog is %s, not %.60q", history[0].Topic, limit.Topic)
		case partition < 0 || int(partition) >= len(history):
			return nil, fmt.Errorf("it has no partition %d", partition)
		case isRepeated:
			return nil, fmt.Errorf("they have partition %d twice", partition)
		case limit.From < 0 || limit.To < limit.From || limit.To > history[partition].To:
			const problem = "partition %d ends at offset %d, so it has no span from %d to %d"
			return nil, fmt.Errorf(problem, partition, history[partition].To, limit.From, limit.To)
		case limit.From > history[partition].From:
			return nil, fmt.Errorf("they leave out the start of partition %d", partition)
		}
		found[partition] = limit
	}
	return found, nil
}
