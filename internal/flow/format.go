package flow

import (
	"encoding/json"
	"fmt"
	"math"
	"time"

	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/internal/refusal"
	"github.com/stockledger/stockledger/ledger"
)

// UpgradeVersion is the format version of an upgrade record.
const UpgradeVersion = 1

// An Upgrade says where in its logs a flow left format 1. No processor was
// running at that point.
type Upgrade struct {
	V      int           `json:"v"`
	Format ledger.Format `json:"format"`
	At     time.Time     `json:"upgradedAt"`
	// Unread names the fields that are still read as format 1 reads them.
	Unread []string `json:"unread,omitempty"`
	// InputOffsets are how far the group had come. Records before them are always
	// read by format 1, so that no rewind decides them differently.
	InputOffsets []int64 `json:"inputOffsets"`
	// PendingLoop holds the forwarded events that no owner had decided yet.
	PendingLoop []kafka.Span `json:"pendingLoop"`
	// ChangelogOffsets are the changelog's ends.
	ChangelogOffsets []int64 `json:"changelogOffsets"`
	// OrdersID is that of the orders topic, which the upgrade made.
	OrdersID string `json:"ordersTopicId,omitempty"`
}

// Rules returns the rules of decoding after the upgrade.
func (u *Upgrade) Rules() codec.Rules {
	return codec.Rules{Format: u.Format, Upgraded: true, Unread: u.Unread}
}

func (f *Flow) readUpgrade(r *kafka.Record) error {
	u := new(Upgrade)
	err := json.Unmarshal(r.Value, u)
	if versionOf(r) > UpgradeVersion || u.V == UpgradeVersion && u.Format > ledger.LatestFormat {
		return refusal.New(refusal.NewerRelease, "%s holds an upgrade that this release cannot read", r.Topic)
	}
	isSound := err == nil && u.V == UpgradeVersion && u.Format > ledger.Format1 && string(r.Key) == upgradeKey(u.Format)
	if isSound {
		f.Upgrade = u
		f.kept.keep(r)
	}
	return nil
}

func upgradeKey(format ledger.Format) string { return fmt.Sprint(upgradeKeyPrefix, format) }

// UpgradeRecords raise the flow's format. They belong in one transaction.
func (f *Flow) UpgradeRecords(u *Upgrade) ([]kafka.Record, error) {
	value, err := json.Marshal(u)
	return []kafka.Record{f.barrier(u.Format), f.record(upgradeKey(u.Format), value)}, err
}

// barrier keeps the processors of format 1 out. They read only a flow's first
// record, but refuse to go on past a horizon whose version is not 1.
func (r *Record) barrier(format ledger.Format) kafka.Record {
	return r.record(barrierKey, fmt.Appendf(nil, `{"v":%d}`, format))
}

func (f *Flow) readBarrier(r *kafka.Record) {
	if versionOf(r) == int(ledger.LatestFormat) {
		f.kept.keep(r)
		f.wasUpgraded = f.wasUpgraded || r.Transactional() && !f.isMirrored
	}
}

// checkUpgradeKept refuses a flow that would otherwise go back to format 1 in silence.
func (f *Flow) checkUpgradeKept() error {
	if f.wasUpgraded && f.Format() == ledger.Format1 {
		return refusal.New(refusal.NewFlow, "%s has lost the record of the flow's upgrade", f.Name.FlowTopic())
	}
	return nil
}

// Rules returns the flow's present rules of decoding.
func (f *Flow) Rules() codec.Rules {
	if f.Upgrade != nil {
		return f.Upgrade.Rules()
	}
	return codec.Rules{Format: f.FirstFormat}
}

// Format returns the flow's present format.
func (f *Flow) Format() ledger.Format { return f.Rules().Format }

// PassedBeforeUpgrade reports whether format 1 had dealt with an input record.
func (f *Flow) PassedBeforeUpgrade(source ledger.Source) bool {
	return f.Upgrade != nil && source.Offset < offsetIn(f.Upgrade.InputOffsets, source.Partition)
}

// PendingAtUpgrade reports whether a loop record was waiting for its owner then.
func (f *Flow) PendingAtUpgrade(partition int32, offset int64) bool {
	return f.Upgrade != nil && int(partition) < len(f.Upgrade.PendingLoop) &&
		f.Upgrade.PendingLoop[partition].Has(offset)
}

// LoopPassedBeforeUpgrade reports whether format 1 had dealt with a loop record.
func (f *Flow) LoopPassedBeforeUpgrade(partition int32, offset int64) bool {
	return f.Upgrade != nil && int(partition) < len(f.Upgrade.PendingLoop) &&
		offset < f.Upgrade.PendingLoop[partition].From
}

// Decoder returns the decoder of an input record.
func (f *Flow) Decoder(source ledger.Source) *codec.Decoder {
	if f.PassedBeforeUpgrade(source) {
		return f.firstDecoder
	}
	return f.decoder
}

// PresentDecoder returns the decoder of an input record that is written now.
func (f *Flow) PresentDecoder() *codec.Decoder { return f.decoder }

// Fold returns the fold of a changelog partition.
func (f *Flow) Fold(partition int32) ledger.Fold {
	fold := ledger.Fold{Partition: partition, Partitions: f.Partitions}
	switch {
	case f.FirstFormat != ledger.Format1:
	case f.Upgrade == nil || f.IsImporting():
		fold.StrictFrom = math.MaxInt64
	default: // an import has written only entries that counted
		upgradedAt := offsetIn(f.Upgrade.ChangelogOffsets, partition)
		fold.StrictFrom = max(upgradedAt, offsetIn(f.Import.ChangelogEnds, partition))
	}
	return fold
}
