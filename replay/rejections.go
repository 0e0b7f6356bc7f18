package replay

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/stockledger/stockledger/internal/changelog"
	"github.com/stockledger/stockledger/internal/intake"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/ledger"
)

// rejectionsHeld says which rejections the rejected topic can still be expected to hold.
type rejectionsHeld struct {
	spans []kafka.Span
	// first is the least source offset among the rejections that are held.
	first map[rejectionPath]int64
}

// A rejectionPath leads from a log of sources to a partition of the rejected topic. Along
// it rejections are written in their sources' order, so those that are gone come first.
type rejectionPath struct {
	log       location
	partition int32
}

// rejectionMayBeGone reports whether a source's rejection, if it had one in that partition, may have been deleted.
func (a *audit) rejectionMayBeGone(source location, partition int32) bool {
	spans := a.rejections.spans
	hasExpired := int(partition) < len(spans) && spans[partition].From > 0
	if !hasExpired && !a.past.rejectionsLost {
		return false
	}
	first, anyHeld := a.rejections.first[rejectionPath{log: source.log(), partition: partition}]
	return (!anyHeld || source.offset() < first) && !a.past.wasSkipped(source)
}

// readSideTopics spills what explains a record that has no entry of its own.
func (in *inspection) readSideTopics(ctx context.Context) error {
	marks := in.spills.bySource.writer()
	for _, p := range in.audit.loop {
		span := kafka.Span{Topic: p.Topic, Partition: p.Partition, From: max(p.Offset, p.Start), To: p.End}
		in.total.Add(max(0, span.To-span.From))
		err := in.scanRecords(ctx, "reading forwarded events", span, func(record *kafka.Record) error {
			source, isForwarded := intake.ForwardedFrom(record)
			if !isForwarded || !canLocate(source) {
				return nil
			}
			return marks.addBySource(&mark{source: locate(source.Partition, source.Offset), flags: isPending})
		})
		if err != nil {
			return err
		}
	}
	held := &in.audit.rejections
	held.first = map[rejectionPath]int64{}
	for i, span := range held.spans {
		deletedBefore, err := in.scanHeld(ctx, "reading rejections", span, func(record *kafka.Record) error {
			return in.markRejection(marks, record)
		})
		if err != nil {
			return err
		}
		held.spans[i].From = max(span.From, deletedBefore)
	}
	return marks.flush()
}

func (in *inspection) markRejection(marks *spillWriter, record *kafka.Record) error {
	if changelog.IsImported(record) { // its source is in an earlier flow's logs
		return nil
	}
	var rejection struct {
		Source                 *ledger.Source
		SellerID, SKU, EventID string
	}
	// No processor writes outside a transaction.
	if !record.Transactional() || json.Unmarshal(record.Value, &rejection) != nil || rejection.Source == nil {
		return nil
	}
	source, hasSource := in.rejectedSource(record, *rejection.Source)
	if !hasSource {
		return nil
	}
	m := mark{source: source, flags: isRejection}
	if in.isSharedSource(source) {
		m.id = ledger.NewID(ledger.Key(rejection.SellerID, rejection.SKU), rejection.EventID)
	}
	path := rejectionPath{log: source.log(), partition: record.Partition}
	if first, anyHeld := in.audit.rejections.first[path]; !anyHeld || source.offset() < first {
		in.audit.rejections.first[path] = source.offset()
	}
	return marks.addBySource(&m)
}

func (in *inspection) rejectedSource(record *kafka.Record, named ledger.Source) (source location, found bool) {
	switch {
	case canLocate(named):
		return locate(named.Partition, named.Offset), true
	case named.Sent():
		return locateInLoop(record.Partition, named.Offset), true
	}
	// A rejection with no source has its loop record in its key.
	place, isOfLoop := strings.CutPrefix(string(record.Key), in.flow.Name.Loop()+":")
	_, err := fmt.Sscanf(place, "%d:%d", &named.Partition, &named.Offset)
	return locateInLoop(named.Partition, named.Offset), isOfLoop && err == nil
}
