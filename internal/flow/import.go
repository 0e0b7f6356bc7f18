package flow

import (
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/stockledger/stockledger/internal/erasure"
	"github.com/stockledger/stockledger/internal/kafka"
	"github.com/stockledger/stockledger/ledger"
)

const importVersion = 1

// ErrImporting says why an imported flow cannot be used yet.
var ErrImporting = errors.New("the flow's import is not finished; if `stockledger import` is not running, run it again")

// A Lineage is what never changes about a flow that was made by an import.
type Lineage struct {
	ExportID string `json:"exportId"`
	// Earlier are the flows that the ledger has been in, the first first.
	Earlier []Generation    `json:"earlierFlows"`
	Erased  erasure.Sellers `json:"erasedSellers,omitempty"`
	// InputWasEmpty says that the input topic held nothing when the import began, so it is no copy of an older one.
	InputWasEmpty bool `json:"inputWasEmpty,omitempty"`
}

// A Generation is one of the flows that a ledger has been in.
type Generation struct {
	FlowID     string `json:"flowId"`
	Name       Name   `json:"flow"`
	Partitions int32  `json:"partitions"`
}

// An Import says how far a flow's import has come. It is written in the transaction of the records that it counts.
type Import struct {
	V int `json:"v"`
	// Run is the latest run of the export that has been checked, and Files stands for its files up to that run.
	Run   int    `json:"run"`
	Files string `json:"filesSha256"`
	// CopiedRun is the latest run that has been copied whole.
	CopiedRun int `json:"copiedRun"`
	// WasPartial says that some run was meant to be followed by another, as in a cut-over.
	WasPartial bool `json:"wasPartial,omitempty"`
	// Until, if set, is the time that the ledger is restored to.
	Until time.Time `json:"until,omitzero"`
	// Lines counts what has been taken of each of the export's logs.
	Lines map[string]int64 `json:"lines"`
	// Records counts the entries and the orders' records among them.
	Records int64 `json:"records"`
	// LeftOut counts the rejections among them that had expired, or were from after Until.
	LeftOut int64 `json:"rejectionsLeftOut,omitempty"`

	// FinishedAt is zero until the flow is whole. The rest is set with it.
	FinishedAt time.Time `json:"finishedAt,omitzero"`
	// Start takes the place of the flow record's.
	Start []int64 `json:"startOffsets,omitempty"`
	// SkippedInput says that the ledger does not know all the events before some flow's starting point.
	SkippedInput bool `json:"skippedInput,omitempty"`
	// In each partition, what is below these offsets was imported.
	ChangelogEnds []int64 `json:"changelogEnds,omitempty"`
	OrdersEnds    []int64 `json:"ordersEnds,omitempty"`
}

// ImportRecord stores how far the import has come.
func (r *Record) ImportRecord(progress Import) kafka.Record {
	progress.V = importVersion
	value, _ := json.Marshal(progress) // its times have years of four digits
	return r.record(importKey, value)
}

func (f *Flow) readImport(r *kafka.Record) {
	var progress Import
	if json.Unmarshal(r.Value, &progress) == nil && progress.V == importVersion && progress.Files != "" {
		f.Import = progress
		f.kept.keep(r)
	}
}

// IsImporting reports whether the flow is made by an import that has not finished.
func (f *Flow) IsImporting() bool { return f.Lineage != nil && f.Import.FinishedAt.IsZero() }

// WasImported reports whether a record of the changelog or the orders topic is from an earlier
// flow. It goes by the offset, since any producer could add the header.
func (f *Flow) WasImported(topic string, partition int32, offset int64) bool {
	ends := f.Import.ChangelogEnds
	if topic == f.Name.Orders() {
		ends = f.Import.OrdersEnds
	}
	return f.IsImporting() || offset < offsetIn(ends, partition)
}

// Erased returns the sellers of whom the flow must hold nothing.
func (r *Record) Erased() erasure.Sellers {
	if r.Lineage == nil {
		return nil
	}
	return r.Lineage.Erased
}

// Generations returns the flows that the ledger has been in, of which this is the last.
func (r *Record) Generations() []Generation {
	var earlier []Generation
	if r.Lineage != nil {
		earlier = slices.Clone(r.Lineage.Earlier)
	}
	return append(earlier, Generation{FlowID: r.ID, Name: r.Name, Partitions: r.Partitions})
}

// TakesSentEvents reports whether the loop topic can hold events that are in no input record. An
// import puts those there that the earlier flow had not decided.
func (r *Record) TakesSentEvents() bool { return r.TookOver() || r.Lineage != nil }

// barrierFormat keeps the processors of format 1 out of an imported flow too.
func (r *Record) barrierFormat() ledger.Format {
	if r.Lineage != nil {
		return ledger.LatestFormat
	}
	return r.FirstFormat
}
