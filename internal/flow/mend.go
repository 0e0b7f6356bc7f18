package flow

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/ledger"
)

// keptRecords are the flow topic's records that count, by key. The topic is
// compacted, so one is in danger as soon as any other record has its key.
type keptRecords map[string]keptRecord

type keptRecord struct {
	value []byte
	// overwritten says that a later record, which does not count, has the same key.
	overwritten bool
}

func (k keptRecords) keep(r *kafka.Record) {
	k[string(r.Key)] = keptRecord{value: bytes.Clone(r.Value)}
}

// noteOverwrite is called for every record, and before keep for one that counts.
func (k keptRecords) noteOverwrite(r *kafka.Record) {
	if record, found := k[string(r.Key)]; found {
		record.overwritten = true
		k[string(r.Key)] = record
	}
}

// Mends returns the records that have to be written again, in a transaction, so that
// compaction loses nothing. forgottenUpTo has the horizons that local stores remember.
//
// None of them can undo what another process writes meanwhile, so any process may write them.
func (f *Flow) Mends(forgottenUpTo map[int32]int64) (records []kafka.Record) {
	for _, key := range slices.Sorted(maps.Keys(f.kept)) {
		if record := f.kept[key]; record.overwritten && !strings.HasPrefix(key, horizonKeyPrefix) {
			records = append(records, f.record(key, record.value))
		}
	}
	if barrier, found := f.kept[barrierKey]; f.Format() > ledger.Format1 && (!found || barrier.overwritten) {
		records = append(records, f.barrier(f.Format()))
	}
	for partition := range f.Partitions {
		kept := f.horizons[partition]
		millis := max(kept.millis, forgottenUpTo[partition])
		if millis == kept.millis && !f.kept[kept.key].overwritten {
			continue
		}
		// Under the owner's key, it could replace a higher horizon that the owner has just written.
		record := f.HorizonRecord(partition, millis)
		record.Key = fmt.Appendf(record.Key, "/%d", millis)
		records = append(records, record)
	}
	return records
}
