package replay

import (
	"context"
	"sync"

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

// importedSetAsides finds the records that were set aside in an earlier flow, where they had other offsets.
type importedSetAsides struct {
	byHash map[string]*evidence.SetAside

	mu sync.Mutex
	// byLocation has those that the replay has come to.
	byLocation map[location]*evidence.SetAside
}

func (s *importedSetAsides) load(ctx context.Context, f *flow.Flow) error {
	s.byLocation = map[location]*evidence.SetAside{}
	return kafka.OutlastElection(ctx, func() error {
		all, err := evidence.ImportedSetAsides(ctx, f)
		s.byHash = evidence.ByRecordHash(all)
		return err
	})
}

// note must be given each imported record that counts, before that is checked.
func (s *importedSetAsides) note(at location, value []byte) {
	if len(s.byHash) == 0 {
		return
	}
	aside := s.byHash[evidence.RecordHash(value)]
	if aside == nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.byLocation[at] = aside
}

// find returns nil unless the record was set aside.
func (s *importedSetAsides) find(at location) *evidence.SetAside {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.byLocation[at]
}
