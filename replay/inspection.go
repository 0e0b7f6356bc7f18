package replay

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"slices"
	"sync"

	"github.com/stockledger/stockledger/internal/engine"
	"github.com/stockledger/stockledger/internal/evidence"
	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/intake"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/internal/refusal"
)

// An inspection is one reading of some changelog partitions, which runs the checks.
type inspection struct {
	*run
	partitions []int32
	checks     []*check
	found      *findings
	// audit is nil without the input audit, and spills if only the copies are being checked.
	audit         *audit
	spills        *spills
	backlog       *backlog
	horizonMillis map[int32]int64
	// repairs is nil unless drift is to be repaired.
	repairs *repairList

	// onRecordFault, if set, is told of each fault in a changelog record, from any goroutine.
	onRecordFault func(recordFault)
	// onFalseEntry, if set, is told in the same way of each entry that counts and should not.
	onFalseEntry func(location)
	// setAsides are read when they are first needed.
	readSetAsides sync.Once
	setAsides     []evidence.SetAside
	setAsidesErr  error
}

func (r *run) newInspection(partitions []int32) *inspection {
	checks := newChecks(r.views)
	return &inspection{run: r, partitions: partitions, checks: checks, found: newFindings(checks)}
}

func (in *inspection) check(name string) *check {
	return in.checks[slices.IndexFunc(in.checks, func(c *check) bool { return c.name == name })]
}

// checkAll runs every check that the request asks for.
func (in *inspection) checkAll(ctx context.Context) (err error) {
	if err := in.requireHistory(ctx, in.flow.VerifyTable); err != nil || in.found.unread {
		return err
	}
	if err := in.awaitTopics(ctx); err != nil {
		return err
	}
	if err := in.requireHistory(ctx, in.verifyOrders); err != nil || in.found.unread {
		return err
	}
	if err := in.requireHistory(ctx, in.proveNotedEnds); err != nil || in.found.unread {
		return err
	}
	if err := in.earlier.load(ctx, in.flow); err != nil {
		return err
	}
	// The offsets are fixed before the changelog's ends, so all that they cover is inside those.
	if !in.request.NoAudit {
		in.audit, err = in.newAudit(ctx)
	}
	if err != nil {
		return err
	}
	in.backlog, err = in.readBacklog(ctx)
	if err != nil {
		return err
	}
	table, err := in.fixEnds(ctx)
	if err != nil {
		return err
	}
	orders, err := in.orderSpans(ctx)
	if err != nil {
		return err
	}
	in.spills = in.newSpills(table, orders)
	defer in.spills.close()
	if err := in.readHistory(ctx, table, orders); err != nil {
		return err
	}
	if err := in.checkIDsAndSources(ctx); err != nil {
		return err
	}
	return in.nameKeys(ctx)
}

// readHistory runs the checks that need no ids, and spills what the others need.
func (in *inspection) readHistory(ctx context.Context, table, orders []kafka.Span) error {
	in.total.Add(offsetsIn(orders))
	if in.audit != nil {
		in.total.Add(in.audit.size() + offsetsIn(in.audit.rejections.spans))
		for _, loss := range in.audit.past.losses {
			in.found.lost = append(in.found.lost, loss.Span)
		}
		if err := in.readSideTopics(ctx); err != nil {
			return err
		}
	}
	if err := in.readOrders(ctx, orders); err != nil {
		return err
	}
	if err := in.checkPartitions(ctx, table); err != nil {
		return err
	}
	if err := in.joinHolds(ctx); err != nil {
		return err
	}
	return in.joinOrders(ctx)
}

func (in *inspection) checkIDsAndSources(ctx context.Context) (err error) {
	in.horizonMillis, err = in.horizons(ctx)
	if err == nil && in.audit != nil {
		err = in.readInput(ctx)
	}
	if err != nil {
		return err
	}
	return in.join(ctx)
}

// spills hold what the joins bring together.
type spills struct{ byID, bySource, byHold, byOrder *spill }

func (in *inspection) newSpills(table, orders []kafka.Span) *spills {
	var entries, rejections int64
	for _, p := range in.partitions {
		entries += table[p].To - table[p].From
	}
	if in.audit != nil {
		rejections = offsetsIn(in.audit.rejections.spans)
	}
	return &spills{
		byID:     in.newSpill((entries + offsetsIn(orders)) * keptMarkBytes),
		bySource: in.newSpill(rejections * keptMarkBytes),
		byHold:   in.newSpill(entries * openHoldBytes),
		byOrder:  in.newSpill(offsetsIn(orders) * usualOrderLoad),
	}
}

func (s *spills) close() {
	s.byID.close()
	s.bySource.close()
	s.byHold.close()
	s.byOrder.close()
}

// checkCopies runs only the checks that need neither ids nor the input.
func (in *inspection) checkCopies(ctx context.Context) error {
	if err := in.requireHistory(ctx, in.flow.VerifyTable); err != nil || in.found.unread {
		return err
	}
	table, err := in.fixEnds(ctx)
	if err != nil {
		return err
	}
	return in.checkPartitions(ctx, table)
}

// proveNotedEnds refuses a changelog or an orders topic that has lost its end. The audit would take that
// for skipped input.
func (in *inspection) proveNotedEnds(ctx context.Context) error {
	return in.flow.ProveEnds(ctx, func(partition int32) bool { return slices.Contains(in.partitions, partition) })
}

// requireHistory fails a check, and ends the inspection, if verify refuses the changelog or the orders topic.
func (in *inspection) requireHistory(ctx context.Context, verify func(context.Context) error) error {
	err := kafka.OutlastElection(ctx, func() error { return verify(ctx) })
	if !refusal.Is(err) {
		return err
	}
	in.found.fail(in.check(CheckLogStart), Fault{Topic: in.flow.Name.Table()}, err.Error())
	in.found.unread = true
	return nil
}

// fixEnds returns the changelog's spans.
func (in *inspection) fixEnds(ctx context.Context) ([]kafka.Span, error) {
	table, err := in.spans(ctx, in.flow.Name.Table())
	if err != nil {
		return nil, err
	}
	// The ends may take in entries from after an upgrade that has only just been made.
	return table, kafka.OutlastElection(ctx, func() error {
		latest, err := flow.Load(ctx, in.flow.Client, in.flow.Name)
		if err == nil {
			err = in.checkSameImport(latest)
		}
		if err == nil {
			in.flow = latest
		}
		return err
	})
}

func (in *inspection) checkPartitions(ctx context.Context, table []kafka.Span) error {
	stock, err := in.spans(ctx, in.flow.Name.Stock())
	if err != nil {
		return err
	}
	for _, p := range in.partitions {
		in.total.Add(table[p].To - table[p].From + stock[p].To - stock[p].From)
	}
	digests := make([][]byte, len(in.partitions))
	err = in.inParallel(ctx, len(in.partitions), func(ctx context.Context, i int) (err error) {
		p := in.partitions[i]
		digests[i], err = in.checkPartition(ctx, table[p], stock[p])
		return err
	})
	if err != nil {
		return err
	}
	digest := sha256.Sum256(slices.Concat(digests...))
	in.found.digest = hex.EncodeToString(digest[:])
	return nil
}

// A recordFault is a fault in one record of the changelog or the orders topic.
type recordFault struct {
	at          location
	key, detail string
	// counted says that the record is an entry which counts in the stock.
	counted bool
	// unproven says that the entry is not of the event that it names.
	unproven bool
	// isFalse says that no event or request caused it, as only the check of sources can show.
	isFalse bool
}

// effect ends a fault's detail.
func (f recordFault) effect() string {
	switch {
	case f.at.inOrders() && f.counted:
		return ""
	case f.at.inOrders():
		return "; it changes no order"
	case f.counted:
		return "; it counts in the stock"
	}
	return "; it does not count in the stock"
}

// failRecord fails a check, unless an operator has set the record aside.
func (in *inspection) failRecord(ctx context.Context, c *check, fault recordFault) error {
	if in.onRecordFault != nil {
		in.onRecordFault(fault)
	}
	aside, err := in.findSetAside(ctx, fault.at, fault.counted)
	if err != nil {
		return err
	}
	if aside != nil {
		in.found.passOver(*aside)
		return nil
	}
	topic := in.historyTopic(fault.at)
	if fault.unproven {
		in.found.doubt(topic, fault.at)
	}
	if fault.isFalse {
		in.found.noteFalse(fault.at)
	}
	at := Fault{Key: fault.key, Topic: topic, Partition: fault.at.partition(), Offset: fault.at.offset()}
	in.found.fail(c, at, fault.detail+fault.effect())
	return nil
}

// findSetAside returns nil unless an operator has set the record aside.
func (in *inspection) findSetAside(ctx context.Context, at location, isCounted bool) (*evidence.SetAside, error) {
	in.readSetAsides.Do(func() { in.setAsides, in.setAsidesErr = in.allSetAside(ctx) })
	for i, aside := range slices.Backward(in.setAsides) {
		if in.isIn(aside.Span, at) && (aside.Counted || !isCounted) {
			return &in.setAsides[i], in.setAsidesErr
		}
	}
	return in.earlier.findSetAside(at), in.setAsidesErr
}

// failEntry fails a check at a record that counts, unless the detail is empty.
func (in *inspection) failEntry(ctx context.Context, checkName string, at location, detail string) error {
	if detail == "" {
		return nil
	}
	return in.failRecord(ctx, in.check(checkName), recordFault{at: at, counted: true, detail: detail})
}

// failInput reports a processed input record that has no outcome.
func (in *inspection) failInput(at location, isEvent bool) {
	fault := Fault{Topic: in.topicOf(at), Partition: at.partition(), Offset: at.offset()}
	in.found.skip(fault.Topic, at)
	for _, c := range in.checks {
		if c.ofInput != nil {
			in.found.fail(c, fault, c.ofInput(isEvent))
		}
	}
}

// hashFalseRecords returns the evidence's FalseRecords.
func (in *inspection) hashFalseRecords(ctx context.Context) (hashes []string, err error) {
	spans := map[location]kafka.Span{}
	for at := range in.found.falseRecords {
		spans[at.log()] = widen(spans[at.log()], in.historyTopic(at), at)
	}
	for log, span := range spans {
		isFalse := func(offset int64) bool { return in.found.falseRecords[log+location(offset)] }
		more, err := in.hashRecords(ctx, span, isFalse)
		if err != nil {
			return nil, err
		}
		hashes = append(hashes, more...)
	}
	return hashes, nil
}

// nameKeys looks up the keys of the sampled faults that came from marks, which
// are too small to hold them.
func (in *inspection) nameKeys(ctx context.Context) error {
	for _, c := range in.checks {
		if c.ofLog != nil || c.ofRecord != nil {
			continue
		}
		faults := in.found.results[c].Faults
		for i, fault := range faults {
			err := in.readAt(ctx, fault.Topic, locate(fault.Partition, fault.Offset), func(r *kafka.Record) error {
				faults[i].Key = shorten(in.keyOf(ctx, r))
				return nil
			})
			// Retention may have taken the record meanwhile.
			if err != nil && !errors.Is(err, kafka.ErrOffsetOutOfRange) {
				return err
			}
		}
	}
	return nil
}

func (in *inspection) keyOf(ctx context.Context, r *kafka.Record) string {
	if r.Topic != in.flow.Input {
		return string(r.Key)
	}
	_ = in.audit.translator.Translate(ctx, r) // what can be read is enough
	var item engine.Item
	key := intake.ReadFirst(in.flow, r, &item)
	switch {
	case item.Order != nil:
		return item.Order.OrderID
	case item.SKU == "":
		return ""
	}
	return string(key)
}
