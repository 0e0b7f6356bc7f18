package e2e

import (
	"slices"
	"strings"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/stockledger/stockledger/internal/kafka"
)

// A mirror is a copy of a flow's topics on another cluster.
type mirror struct {
	source *rig
	// target has the source's flow name, and the other cluster's brokers.
	target *rig
	// prefix is in front of each topic's name there.
	prefix string
}

func (r *rig) mirrorOn(brokers, prefix string) mirror {
	target := unconnectedRig(r.t, string(r.name))
	target.connect(brokers)
	return mirror{source: r, target: target, prefix: prefix}
}

// topics are those that an export reads.
func (m mirror) topics() []string {
	name := m.source.name
	return []string{name.FlowTopic(), name.Table(), name.Orders(), name.Evidence(), name.Rejected()}
}

// A choice returns those of a partition's records that a mirror is to write.
type choice func(partition kafka.Span, records []*kgo.Record) []*kgo.Record

func everyRecord(_ kafka.Span, records []*kgo.Record) []*kgo.Record { return records }

// copy writes as MirrorMaker does: to the same partition, at new offsets, and outside transactions.
func (m mirror) copy(choose choice) {
	producer := m.target.manual()
	for _, topic := range m.topics() {
		spans := m.source.spans(topic)
		if _, err := m.target.client.Topic(m.source.t.Context(), m.prefix+topic); kafka.Missing(err) {
			m.target.createTopic(m.prefix+topic, int32(len(spans)))
		}
		byPartition := make([][]*kgo.Record, len(spans))
		m.source.read(topic, func(record *kgo.Record) {
			byPartition[record.Partition] = append(byPartition[record.Partition], m.copyOf(record))
		})
		var chosen []*kgo.Record
		for _, span := range spans {
			for _, record := range choose(span, byPartition[span.Partition]) {
				chosen = append(chosen, m.copyOf(record)) // a producer may be given a record only once
			}
		}
		m.target.produce(producer, chosen...)
	}
}

func (m mirror) copyOf(record *kgo.Record) *kgo.Record {
	copied := &kgo.Record{
		Topic: m.prefix + strings.TrimPrefix(record.Topic, m.prefix), Partition: record.Partition,
		Key: slices.Clone(record.Key), Value: slices.Clone(record.Value), Timestamp: record.Timestamp,
	}
	for _, header := range record.Headers {
		copied.Headers = append(copied.Headers, kgo.RecordHeader{Key: header.Key, Value: slices.Clone(header.Value)})
	}
	return copied
}

// successor returns a flow on the mirror's cluster that is to carry on with the source's ledger.
func (m mirror) successor() *rig { return m.source.successorOn(m.target.brokers) }

// carriesOnFrom sends an imported flow all of an older one's input again, and requires the model's ledger.
func (r *rig) carriesOnFrom(old *rig) {
	r.t.Helper()
	r.process()
	r.produce(r.kgo, old.wholeInput()...)
	r.exact()
	r.clean()
}

// tradeUntilStopped runs a processor until there are so many more orders, and stops it in the middle of its work.
func (r *rig) tradeUntilStopped(orders int) {
	wanted := r.decidedOrders() + orders
	processor := r.process()
	stopLoading := r.keepLoading(40)
	eventually(r.t, "orders have been decided", func() bool { return r.decidedOrders() >= wanted })
	processor.stop()
	stopLoading()
}

// abortEntry leaves an entry in the changelog as a processor does that is killed before it commits.
func (r *rig) abortEntry(record *kgo.Record) {
	producer := r.manual(kgo.TransactionalID("aborter-" + string(r.name)))
	require.NoError(r.t, producer.BeginTransaction())
	r.produce(producer, record)
	require.NoError(r.t, producer.EndTransaction(r.t.Context(), kgo.TryAbort))
}

// finishTrading sends what exact would, so that the input is whole for each of several successors.
func (r *rig) finishTrading() { r.produce(r.kgo, r.trade.expect(r.trade.traffic.Rest())...) }
