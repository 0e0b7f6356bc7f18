package replay

import (
	"context"
	"sync"

	"github.com/stockledger/stockledger/internal/changelog"
	"github.com/stockledger/stockledger/internal/evidence"
	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/kafka"
)

// wasImported reports whether a record of the history is an earlier flow's. The source
// that it names is then in that flow's logs, and any record here with that offset is another.
func (r *run) wasImported(at location) bool {
	return r.flow.Lineage != nil && r.flow.WasImported(r.historyTopic(at), at.partition(), at.offset())
}

// checkSameImport fails if the flow's import has been taken up again since the replay began.
func (r *run) checkSameImport(latest *flow.Flow) error {
	if !latest.Import.FinishedAt.Equal(r.flow.Import.FinishedAt) {
		return flow.ErrImporting
	}
	return nil
}

// earlierEvidence is what earlier flows' evidence says of imported records. It goes by
// their hashes, since they had other offsets there.
type earlierEvidence struct {
	setAside   map[string]*evidence.SetAside
	foundFalse map[string]bool

	mu sync.Mutex
	// setAsideAt has the set-aside records that the replay has come to.
	setAsideAt map[location]*evidence.SetAside
}

func (e *earlierEvidence) load(ctx context.Context, f *flow.Flow) error {
	if f.Lineage == nil {
		return nil
	}
	return kafka.OutlastElection(ctx, func() error {
		all, err := evidence.ImportedSetAsides(ctx, f)
		if err != nil {
			return err
		}
		e.setAside, e.setAsideAt = evidence.ByRecordHash(all), map[location]*evidence.SetAside{}
		e.foundFalse = map[string]bool{}
		return f.Client.ReadAll(ctx, f.Name.Evidence(), kafka.Stable, func(record *kafka.Record) error {
			e.addReport(record)
			return nil
		})
	})
}

func (e *earlierEvidence) addReport(record *kafka.Record) {
	report, err := DecodeEvidence(record.Value)
	if err != nil || !changelog.IsImported(record) {
		return
	}
	if report.Complete() && report.Request.Everything() { // it has found again all that is still false
		clear(e.foundFalse)
	}
	for _, hash := range report.FalseRecords {
		e.foundFalse[hash] = true
	}
}

// recognize must be given each imported record that counts, before that is checked.
// It reports whether an earlier flow's audit found the record false.
func (e *earlierEvidence) recognize(at location, value []byte) (wasFoundFalse bool) {
	if len(e.setAside)+len(e.foundFalse) == 0 {
		return false
	}
	hash := evidence.RecordHash(value)
	if aside := e.setAside[hash]; aside != nil {
		e.mu.Lock()
		defer e.mu.Unlock()
		e.setAsideAt[at] = aside
	}
	return e.foundFalse[hash]
}

// findSetAside returns nil unless the record was set aside.
func (e *earlierEvidence) findSetAside(at location) *evidence.SetAside {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.setAsideAt[at]
}
