package replay

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/stockledger/stockledger/internal/changelog"
	"github.com/stockledger/stockledger/internal/evidence"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/ledger"
)

// Offsets change in a mirror and in an import, so what is set aside is also known by its hash.

// hashCounted fills in the plan's Records.
func (r *run) hashCounted(ctx context.Context, plan *SetAsidePlan) (err error) {
	if !plan.Counted {
		return nil
	}
	if plan.Entries > evidence.MaxSetAsideRecords {
		const problem = "%d records at fault %s count, and one range can cover %d: name several shorter ones"
		return fmt.Errorf(problem, plan.Entries, describe(plan.Span), evidence.MaxSetAsideRecords)
	}
	plan.Records, err = r.hashRecords(ctx, plan.Span, plan.counted.has)
	return err
}

// hashStrays fills in the plan's StrayRecords. A copy of an earlier record is left out, since
// its hash would name that one too.
func (r *run) hashStrays(ctx context.Context, plan *SetAsidePlan) error {
	isStray := func(offset int64) bool { return plan.named.has(offset) && !plan.counted.has(offset) }
	hashes := map[string]bool{}
	err := r.flow.Client.Each(ctx, plan.Span, func(record *kafka.Record) error {
		if isStray(record.Offset) && r.looksReal(record) && len(hashes) < evidence.MaxSetAsideRecords {
			hashes[evidence.RecordHash(record.Value)] = true
		}
		return nil
	})
	if err != nil || len(hashes) == 0 {
		return err
	}
	fromStart := plan.Span
	fromStart.From = 0
	err = r.flow.Client.Each(ctx, fromStart, func(record *kafka.Record) error {
		if !isStray(record.Offset) {
			delete(hashes, evidence.RecordHash(record.Value))
		}
		return nil
	})
	plan.StrayRecords = slices.Sorted(maps.Keys(hashes))
	return err
}

func (r *run) looksReal(record *kafka.Record) bool {
	if record.Topic == r.flow.Name.Orders() {
		return changelog.DecodeOrder(record, new(ledger.LoggedOrder)) == nil
	}
	return changelog.Decode(record, new(ledger.Logged)) == nil
}
