package replay

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/stockledger/stockledger/codec"
	"github.com/stockledger/stockledger/internal/broker/brokertest"
	"github.com/stockledger/stockledger/internal/engine"
	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/intake"
	"github.com/stockledger/stockledger/internal/provision"
	"github.com/stockledger/stockledger/ledger"
)

func TestOneElementsRejectionDoesNotExplainAnotherThatWasSkipped(t *testing.T) {
	client, _ := brokertest.Start(t)
	mapping := codec.Mapping{Each: "lines", Where: []string{"type!=quote"}}
	f := newEmptyFixture(t, client, provision.Spec{Name: flow.Default, InputPartitions: 1, Mapping: mapping})
	first, second := eventOf(mug, "first", 10), eventOf(mug, "second", 5)
	r := f.passValue(fmt.Appendf(nil, `{"lines":[{"sku":"no more"},%s,%s,{"type":"quote"}]}`,
		codec.AppendEvent(nil, &first), codec.AppendEvent(nil, &second)))
	var item engine.Item
	intake.ReadFirst(f.flow, r, &item)
	f.commit(intake.Reject(f.flow, r, &item, item.Fault, hour(20)))
	f.write(f.entryOf(first, r.Offset, ""))
	f.requireFails(CheckInputAudit)

	f.write(f.entryOf(second, r.Offset, ""))
	evidence := f.requireClean()
	require.EqualValues(t, 1, evidence.Rejected)
	require.EqualValues(t, 1, evidence.Ignored)
}

var avroValue = []byte("\x00\x00\x00\x00\x07\x04e1\x08acme")

func TestARecordWhoseSchemaIsLackingMakesNoEntryFalse(t *testing.T) {
	f := newFixture(t)
	f.reject(f.passValue(avroValue), ledger.UnknownSchema)
	f.requireClean()

	counted := f.passValue(avroValue)
	f.reject(counted, ledger.UnknownSchema) // as it was before its schema came, and a rewind
	f.write(f.entryOf(eventOf(mug, "e1", 1), counted.Offset, ""))
	evidence, _ := Run(t.Context(), f.config(), Request{})
	require.Equal(t, Incomplete, evidence.Verdict)
	require.Contains(t, evidence.Error, "cannot be audited without its schema")
	require.Empty(t, evidence.FalseRecords)
}

func TestARecordWhoseSchemaIsLackingIsNotCalledSkipped(t *testing.T) {
	f := newFixture(t)
	f.passValue(avroValue) // it may have been a duplicate
	evidence, _ := Run(t.Context(), f.config(), Request{})
	require.Equal(t, Incomplete, evidence.Verdict)
	require.Empty(t, evidence.FailedChecks)
}
